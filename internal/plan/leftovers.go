package plan

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
)

// planLeftovers does the work of a leftoversPart.
func (w *walk) planLeftovers(v *vertex) bool {
	group := v.object.Instance
	var objects []addr.Object
	for _, a := range w.groups[group] {
		if !w.scope.hasStored(a.Instance) {
			continue
		}
		objects = append(objects, a)
		if a.Mode == addr.Managed && !w.mayStayUnread(a) {
			w.refreshed(a) // It need not wait for the instances to be known.
		}
	}
	n := w.prog.Resource(group.Block())
	switch {
	case len(objects) == 0:
		return true
	case n == nil:
		return w.removeAll(v, objects, nil, nil)
	case w.opts.Mode == Destroy && len(n.Resource.PreventDestroy.References()) == 0:
		return w.removeAll(v, objects, nil, nil)
	}
	return w.locate(v, group.Module, func(in *eval.Instance, known bool) bool {
		if in == nil {
			// The module's keys have changed, so the keys in an -exclude cannot be compared with the stored ones.
			if w.opts.Mode != Destroy && touches(w.opts.Excludes, group.Block()) {
				return true
			}
			return !known && w.opts.Mode != Destroy || w.removeAll(v, objects, nil, nil)
		}
		return w.await(v, func() bool {
			x, _ := in.Expand(n)
			var unclaimed []addr.Object
			for _, a := range objects {
				if w.opts.Mode == Destroy || a.Deposed != "" || x.Known && !x.Has(a.Key) {
					unclaimed = append(unclaimed, a)
				}
			}
			return w.removeAll(v, unclaimed, in, x)
		}, w.expansion(in, n))
	})
}

// awaitAllLeftovers does the work of an allLeftoversPart.
func (w *walk) awaitAllLeftovers(v *vertex) bool {
	var all []*vertex
	for _, group := range w.groupsOf[v.node.Resource.Block] {
		all = append(all, w.leftovers(group))
	}
	return w.await(v, nil, all...)
}

// removeAll plans the end of stored objects. In and x are nil if their module instance or block is gone, or does not matter.
func (w *walk) removeAll(v *vertex, objects []addr.Object, in *eval.Instance, x *eval.Expansion) bool {
	var tasks []*graph.Task
	for _, a := range objects {
		switch {
		case a.Mode != addr.Managed && w.opts.Mode == Destroy:
			// A provider may be configured from it, so it goes at the end of apply.
		case a.Mode != addr.Managed:
			w.store(a, nil)
		case w.opts.Mode != RefreshOnly:
			remove := func(*graph.Task) bool { return w.report.Report(a, w.planRemoval(a, in, x)) }
			tasks = append(tasks, w.scheduler.AddTo(w.groupOf(v), 1, remove, w.refreshed(a).task))
		}
	}
	return w.taskOf(v).Then(nil, tasks...)
}

// forgets reports whether an object is left in place when the state lets go of it.
func (p *planner) forgets(a addr.Object) bool {
	if n := p.prog.Resource(a.Block()); n != nil {
		return n.Resource.Config.Forget
	}
	// A move to an address that no block has must not carry an object past its removed block.
	if r := cmp.Or(p.prog.Removal(a.Block()), p.prog.Removal(p.previous(a.Instance).Block())); r != nil {
		return !r.Config.Destroy
	}
	return p.stored.Objects[a].Forget
}

func (p *planner) planRemoval(a addr.Object, in *eval.Instance, x *eval.Expansion) (diags hcl.Diagnostics) {
	before := p.prior(a)
	if before.stored == nil {
		return nil
	}
	r := before.instance
	c := &Change{
		Addr: a, Provider: r.Provider, Action: Forget, Before: before.Value, BeforeIdentity: before.Identity, After: r.Null().Value,
		CreateBeforeDestroy: before.stored.CreateBeforeDestroy || p.stored.Objects[a].CreateBeforeDestroy,
	}
	if p.opts.Mode == Normal && a.Deposed == "" {
		c.Reason = deleteReason(a.Key, r.Node, x, p.previous(a.Instance) != a.Instance)
	}
	if !p.forgets(a) {
		c.Action = Delete
		c.Private, diags = r.ProposeDelete(before.Object)
		if diags.HasErrors() {
			return diags
		}
		if a.Deposed == "" {
			diags = append(diags, p.protected(a, r.Node, in)...)
		}
	}
	p.record(c)
	return diags
}

// protected is preventDestroy for an object whose instance, module instance or block may be gone.
func (p *planner) protected(a addr.Object, n *eval.Node, in *eval.Instance) hcl.Diagnostics {
	switch {
	case n == nil:
		return nil
	case in != nil:
		return p.preventDestroy(in.Member(n, a.Key, eval.Blind), n, a)
	case len(n.Resource.PreventDestroy.References()) == 0:
		return p.preventDestroy(p.view.Detached(n.Module, a.Key, cty.DynamicVal), n, a)
	}
	return event.Errorf(n.Resource.PreventDestroy.Range(), "Invalid prevent_destroy",
		"The plan would destroy %s, and its prevent_destroy cannot be evaluated without its module instance. Destroy it with -target first, or make prevent_destroy a constant.", a)
}

// deleteReason says why no instance claims an object. X is nil if its module instance is gone.
func deleteReason(key addr.Key, n *eval.Node, x *eval.Expansion, moved bool) Reason {
	switch {
	case n == nil && moved:
		return DeleteBecauseNoMoveTarget
	case n == nil:
		return DeleteBecauseNoResourceConfig
	case x == nil:
		return DeleteBecauseNoModule
	case key.Kind != x.Kind:
		return DeleteBecauseWrongRepetition
	}
	return [...]Reason{addr.NoKey: DeleteBecauseEnabledFalse, addr.IntKey: DeleteBecauseCountIndex, addr.StringKey: DeleteBecauseEachKey}[key.Kind]
}
