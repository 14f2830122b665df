package plan

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
)

// StateLink says that a terraform_remote_state reads another root module of the same plan.
type StateLink struct {
	Reader addr.Instance
	Root   addr.Root
}

func linksOf(prog *eval.Program) (list []StateLink) {
	links := prog.Links()
	for _, reader := range slices.SortedFunc(maps.Keys(links), addr.Instance.Compare) {
		list = append(list, StateLink{reader, links[reader]})
	}
	return list
}

// EvalLinks returns the links with which the plan's program was compiled.
func (p *Plan) EvalLinks() eval.Links {
	links := eval.Links{}
	for _, link := range p.Links {
		links[link.Reader] = link.Root
	}
	return links
}

// remoteReads returns Plan.RemoteReads. It leaves out the data source of a check block, which the apply reads again.
func (p *planner) remoteReads() (readers []addr.Instance) {
	for a, o := range p.plan.Prior.Objects {
		// An object that this plan has not read, as under -target, is still the stored one.
		if !eval.IsRemoteState(a.Resource) || o == p.stored.Objects[a] || p.prog.Links()[a.Instance] != "" {
			continue
		}
		if n := p.prog.Resource(a.Block()); n != nil && n.Resource.Config.Check == "" {
			readers = append(readers, a.Instance)
		}
	}
	slices.SortFunc(readers, addr.Instance.Compare)
	return readers
}

// unknownState is the Extra of the error for a terraform_remote_state whose arguments are not known yet.
type unknownState struct{}

func namesUnknownState(diags hcl.Diagnostics) bool {
	return slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool { return d.Extra == unknownState{} })
}

// readIfLinked sets the value of a terraform_remote_state that names the state of another root module of the run. It calls no
// backend and never waits for the apply, because references to the data source get this run's outputs directly.
func (p *planner) readIfLinked(v *vertex, r *resource.Instance, config cty.Value) (linked bool, diags hcl.Diagnostics) {
	if p.opts.Locate == nil || !eval.IsRemoteState(r.Addr.Resource) {
		return false, nil
	}
	if !config.IsWhollyKnown() {
		if p.opts.Mode != Normal {
			return false, nil
		}
		// An apply that read it from its backend might find a state that the same apply has half changed.
		diags = event.Errorf(r.Range(), "The remote state is not known yet", "The arguments of %s must be known before Loam can tell which root module it reads. Compute them from other values.", r.Addr)
		diags[0].Extra = unknownState{}
		return false, diags
	}
	root, err := p.opts.Locate(r.Addr, resource.Plain(config))
	if err != nil {
		return false, event.Errorf(r.Range(), "Cannot read the remote state", "%s", err)
	}
	if root != p.prog.Links()[r.Addr] {
		p.setValue(r.Addr, r.Unread(config))
		p.mu.Lock()
		defer p.mu.Unlock()
		p.wrongLinks[r.Addr] = true
		return true, nil
	}
	if root == "" {
		return false, nil
	}
	value := r.RemoteState(config, p.storedOutputs()[root])
	stored, diags := r.Encode(resource.Object{Value: value}, nil)
	p.store(r.Addr.Current(), stored)
	p.setValue(r.Addr, value)
	if v.node.IsCheckedUnchanged() && p.opts.Mode == Normal {
		v.step = StepKeep
	}
	return true, diags
}

func (p *planner) hasWrongLink(a addr.Instance) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.wrongLinks[a]
}

// abandon ends a plan that has found that a link was guessed wrong. It returns nil, which tells
// the caller to plan again, unless there is also an error to show.
func (p *planner) abandon() *Plan {
	p.leases.Close()
	if !p.report.Failed() {
		return nil
	}
	p.plan.Errored, p.plan.Drift, p.plan.Outputs = true, nil, nil
	return p.plan
}

// sourcesInOtherRoots returns the resources of other root modules whose values reach the arguments of a data source directly.
func (p *planner) sourcesInOtherRoots(reader *eval.Node) []*eval.Node {
	if !p.prog.IsSet() || p.opts.Mode != Normal {
		return nil
	}
	p.mu.RLock()
	found, known := p.sources[reader]
	p.mu.RUnlock()
	if known {
		return found
	}
	for n := range graph.Reach([]*eval.Node{reader}, func(n *eval.Node) []*eval.Node {
		if n != reader && (n.Kind == eval.ResourceNode || n.Kind == eval.ProviderNode) {
			return nil
		}
		return n.Deps
	}) {
		if n.Kind == eval.ResourceNode && n.Resource.Block.Mode == addr.Managed && n.Module.Root() != reader.Module.Root() {
			found = append(found, n)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sources[reader] = found
	return found
}

// awaitsOtherRoot reports whether a data source may look up an object that another root module has yet to create, for example by a
// name that is already known. The configuration was written for runs in which that root is applied first.
func (p *planner) awaitsOtherRoot(reader *eval.Node) bool {
	sources := p.sourcesInOtherRoots(reader)
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.ContainsFunc(sources, func(n *eval.Node) bool { return p.createsIn(n.Resource.Block) })
}

// followsUpdateInOtherRoot reports whether a data source may look up an object that another root module will update.
func (p *planner) followsUpdateInOtherRoot(reader *eval.Node) bool {
	sources := p.sourcesInOtherRoots(reader)
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.ContainsFunc(sources, func(n *eval.Node) bool { return p.changesBlock(n.Resource.Block) })
}

// unrecordedUses returns the root modules that an object may depend on, if its block has been removed and its state does not
// say. Only a run of several roots records dependencies on other roots, and Terraform and OpenTofu drop them. So this guesses
// from the remote states that the object read, and from its root's inputs in loam.hcl.
func (p *planner) unrecordedUses(a addr.Object) []addr.Root {
	o := p.stored.Objects[a]
	if !p.prog.IsSet() || o == nil || p.prog.Resource(a.Block()) != nil {
		return nil
	}
	roots := p.prog.InputRoots(a.Module.Root())
	for b := range o.Dependencies.All() {
		roots = append(roots, p.prog.LinkedRoots(b)...)
	}
	slices.Sort(roots)
	return slices.DeleteFunc(slices.Compact(roots), func(root addr.Root) bool {
		return o.Dependencies.ContainsFunc(func(b addr.Block) bool { return b.Module.Root() == root })
	})
}

// orderUnrecordedUses makes the deletes in a root module wait for the deletes of the objects that may use that root.
func orderUnrecordedUses(drafts []*draft) {
	users := map[addr.Root]*draft{}
	for _, d := range drafts {
		for _, root := range d.mayUse {
			if users[root] == nil {
				users[root] = newJoin()
			}
			users[root].after = append(users[root].after, d)
		}
	}
	for _, d := range drafts {
		if gone := users[d.Addr.Module.Root()]; gone != nil && d.Kind == StepDelete {
			d.softEdges = append(d.softEdges, softEdge{gone, rankGuesses})
		}
	}
}
