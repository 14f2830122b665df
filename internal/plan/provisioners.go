package plan

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
)

// provisioned returns the vertices that create an object which has provisioners, sorted.
func provisioned(vertices []*vertex) []*vertex {
	return sortVertices(slices.DeleteFunc(slices.Clone(vertices), func(v *vertex) bool {
		return v.step != StepCreate || len(v.node.Resource.Provisioners) == 0
	}))
}

func sortVertices(vertices []*vertex) []*vertex {
	slices.SortFunc(vertices, func(a, b *vertex) int { return a.instance().Compare(b.instance()) })
	return vertices
}

// instance returns the address of what a vertex of a resource plans.
func (v *vertex) instance() addr.Instance { return v.in.AddrOf(v.node, v.key) }

// checkProvisioners reports the errors that provisioners are sure to have once their objects are made. It sees
// nothing of an object that changes, as an old provider may give that other values than it has planned.
func (p *planner) checkProvisioners(creates []*vertex) {
	if len(creates) == 0 {
		return
	}
	opts := p.sideOptions(func(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
		if c := p.changes[a.Current()]; a.Mode == addr.Ephemeral || c != nil && (c.Action != NoOp || c.Wait) {
			return cty.NilVal, false
		}
		return p.value(r, a)
	})
	opts.OnlyFixed = true
	view := p.prog.NewView(p.ctx, opts)
	var diags hcl.Diagnostics
	for _, v := range creates {
		in, _ := view.Find(v.in.Addr)
		for _, provisioner := range v.node.Resource.Provisioners {
			if in == nil || provisioner.Config.OnDestroy || provisioner.Timely() {
				continue
			}
			if _, more := resource.Provisioning(in.Scope(v.node, v.key), provisioner); more.HasErrors() {
				diags = append(diags, more...)
			}
		}
	}
	p.report.Report(nil, eval.Distinct(diags))
}

// orderSiblings makes an instance whose provisioners read other instances of its resource wait for those,
// and reports those that read each other. It returns whether it has added a soft edge.
func (p *planner) orderSiblings(creates []*vertex, all map[addr.Object]*changeSteps) (added bool) {
	var tracing *eval.View
	var readers []*draft
	needs := map[*draft][]*draft{}
	for _, v := range creates {
		if !v.node.Resource.NamesItself() {
			continue
		}
		if v.node.Cycle != nil {
			p.checkMemberSiblings(v)
			continue
		}
		if tracing == nil {
			tracing = p.tracingView()
		}
		in, _ := tracing.Find(v.in.Addr)
		if in == nil {
			continue
		}
		scope := in.Scope(v.node, v.key)
		stepOf := func(key addr.Key) *draft {
			if sibling := all[v.instance().WithKey(key).Current()]; sibling != nil {
				return sibling.build
			}
			return nil
		}
		for _, key := range siblingsRead(scope, v) {
			if d := stepOf(key); d != nil {
				needs[v.draft] = append(needs[v.draft], d)
			}
		}
		// Terraform and OpenTofu wait for an instance that is named, even if only its known values are read.
		for _, key := range scope.NamedSiblings() {
			if d := stepOf(key); d != nil {
				v.draft.softEdges, added = append(v.draft.softEdges, softEdge{d, rankWide}), true
			}
		}
		readers = append(readers, v.draft)
	}
	for _, component := range graph.Components(readers, func(d *draft) []*draft { return needs[d] }) {
		d := component[0]
		if len(component) == 1 {
			d.after = append(d.after, needs[d]...)
			continue
		}
		var names []string
		for _, step := range graph.Path(d, d, func(d *draft) []*draft { return needs[d] }) {
			names = append(names, step.Addr.String())
		}
		p.refuseSiblings(p.prog.Resource(d.Addr.Block()), "The provisioners of "+strings.Join(names, " and ")+
			" read values of each other that exist only once the other is made, so none of them can come first.")
	}
	return added
}

// checkMemberSiblings is for a member of a cycle, whose provisioners see only the members that its arguments wait for.
func (p *planner) checkMemberSiblings(v *vertex) {
	scope := v.in.Member(v.node, v.key, func(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
		if a == v.instance() || v.draft.Sees(a, p.changes[a.Current()]) {
			return p.value(r, a)
		}
		return cty.NilVal, false
	})
	if keys := siblingsRead(scope, v); len(keys) > 0 {
		p.refuseSiblings(v.node, "A provisioner of "+v.instance().String()+" reads "+v.instance().WithKey(keys[0]).String()+
			", but the resource is in a cycle, which alone decides the order of its instances.")
	}
}

func (p *planner) refuseSiblings(n *eval.Node, problem string) {
	p.report.Report(nil, event.Errorf(n.Resource.Provisioners[0].Config.Range, "Provisioner reads an instance that does not exist yet",
		"%s Read the instance's own values from self, and move what needs the others into a terraform_data resource that refers to %s.", problem, n.Name))
}

// siblingsRead returns the other instances of a resource whose marked unknowns land in the provisioners of one.
func siblingsRead(scope *eval.Scope, v *vertex) (keys []addr.Key) {
	for _, provisioner := range v.node.Resource.Provisioners {
		if provisioner.Config.OnDestroy {
			continue
		}
		for _, body := range append([]*eval.Body{provisioner.Body}, provisioner.Connections...) {
			value, _ := scope.Decode(body) // Its errors are checkProvisioners's to report.
			for _, origin := range origins(value) {
				if isSibling(origin, v.instance()) {
					keys = append(keys, origin.Addr.Key)
				}
			}
		}
	}
	return keys
}

func isSibling(origin mark.Partner, of addr.Instance) bool {
	return origin.Addr != of && origin.Addr.WithKey(of.Key) == of
}
