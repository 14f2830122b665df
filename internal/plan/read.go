package plan

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
)

// planRead reads a data source or opens an ephemeral resource, unless that has to wait for apply.
func (w *walk) planRead(v *vertex, scope *eval.Scope, a addr.Instance, provider addr.ProviderConfig) bool {
	return w.await(v, func() bool {
		diags := w.read(v, scope, a, w.retrier(v))
		if w.hasWrongLink(a) {
			return false
		}
		if namesUnknownState(diags) {
			return w.postpone(v, AbsentPrerequisite, "names a state that is not known yet", diags)
		}
		if v.node.Resource.Config.Check != "" && diags.HasErrors() {
			w.setValue(a, cty.NilVal)
			w.view.Checks.Unreadable(a.Module, v.node)
			diags = event.AsWarnings(diags)
		}
		return w.conclude(v, a, provider, diags)
	}, w.decided(v.in, v.node)...)
}

// decided returns the vertices after which it is known whether the blockers of a read change. Those in its own cycle are left out.
func (w *walk) decided(in *eval.Instance, reader *eval.Node) (all []*vertex) {
	for _, n := range slices.Concat(w.blockers(reader), w.sourcesInOtherRoots(reader)) {
		switch group := in.AddrOf(n, addr.Key{}); {
		case n.Cycle != nil && n.Cycle == reader.Cycle:
		case n.Module != reader.Module:
			all = append(all, w.everywhere(n))
			if w.groupsOf[n.Resource.Block] != nil {
				all = append(all, w.at(place{part: allLeftoversPart, node: n}))
			}
		case w.groups[group] != nil:
			all = append(all, w.whole(in, n), w.leftovers(group))
		default:
			all = append(all, w.whole(in, n))
		}
	}
	return all
}

// blockers returns the managed resources whose pending changes make a read wait for apply:
// those that it names itself, and all behind its depends_on and that of the calls around it.
// With conditions it is all that it depends on, as they could fail on a value that is about to change.
// A member of a cycle that an earlier apply has left without its links counts at any distance.
func (p *planner) blockers(n *eval.Node) []*eval.Node {
	if p.opts.Mode != Normal {
		return nil
	}
	p.mu.RLock()
	found, known := p.blocked[n]
	p.mu.RUnlock()
	if known {
		return found
	}
	seen := map[*eval.Node]bool{}
	add := func(dep *eval.Node) {
		if dep.Kind == eval.ResourceNode && dep.Resource.Block.Mode == addr.Managed && !seen[dep] {
			seen[dep], found = true, append(found, dep)
		}
	}
	addUpstream := func(dep *eval.Node) {
		for b := range p.prog.Upstream(dep).All() {
			add(p.prog.Resource(b))
		}
	}
	for reader := n; reader != nil; reader = reader.Module.Call {
		for _, ref := range reader.Refs {
			switch {
			case ref.From != nil:
			case ref.Explicit && (ref.Node.Kind != eval.ResourceNode || reader != n):
				add(ref.Node)
				addUpstream(ref.Node)
			case ref.Explicit || reader == n:
				add(ref.Node)
			}
		}
	}
	if n.HasConditions() {
		addUpstream(n)
	} else if incomplete := p.incomplete(); len(incomplete) > 0 {
		for b := range p.prog.Upstream(n).All() {
			if incomplete[b] {
				add(p.prog.Resource(b))
			}
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blocked[n] = found
	return found
}

// removedBlockers returns the blocks that have been removed from the modules in a read's depends_on, or in that of a call around it,
// and whose objects this plan ends. They make the read wait for apply, as its blockers do.
func (p *planner) removedBlockers(n *eval.Node) (found addr.BlockSet) {
	if p.opts.Mode != Normal {
		return found
	}
	for reader := n; reader != nil; reader = reader.Module.Call {
		for _, ref := range reader.Refs {
			if ref.Explicit && ref.From == nil && ref.Node.Kind == eval.ContentsNode {
				found = found.Union(p.removedIn[ref.Node.Child.Tree.Path])
			}
		}
	}
	return found
}

// removedBlocks returns, for each module, the blocks in it and below it that the configuration no longer has, but the plan's scope does.
func (p *planner) removedBlocks() map[addr.Module]addr.BlockSet {
	found := map[addr.Module]addr.BlockSet{}
	for b, groups := range p.groupsOf {
		if b.Mode != addr.Managed || p.prog.Resource(b) != nil {
			continue
		}
		inScope := func(a addr.Object) bool { return p.scope.hasStored(a.Instance) }
		if slices.ContainsFunc(groups, func(group addr.Instance) bool { return slices.ContainsFunc(p.groups[group], inScope) }) {
			for _, within := range containing(groups[0].Current()) {
				m := within.module.Module()
				found[m] = found[m].Union(addr.NewBlockSet(b))
			}
		}
	}
	return found
}

// pending reports whether one of the resources changes. Those of in's own module count in that instance of it only.
func (p *planner) pending(in *eval.Instance, resources []*eval.Node) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.ContainsFunc(resources, func(n *eval.Node) bool {
		if n.Module == in.Module {
			return p.activityOf(in.AddrOf(n, addr.Key{})).changed
		}
		return p.changesBlock(n.Resource.Block)
	})
}

func (p *planner) read(v *vertex, scope *eval.Scope, a addr.Instance, retrier resource.Retrier) hcl.Diagnostics {
	var diags event.Gathered
	conditions := func(results hcl.Diagnostics) bool {
		if p.opts.Mode != Normal {
			results = event.AsWarnings(results)
		}
		return diags.Add(results)
	}
	r, more := resource.Configured(p.ctx, p.providers, scope, v.node, a)
	if !diags.Add(more) || !conditions(scope.Preconditions()) {
		return diags.All
	}
	config, more := r.Config()
	if !diags.Add(more) {
		return diags.All
	}
	if linked, more := p.readIfLinked(v, r, config); linked || more.HasErrors() {
		if value, _ := p.value(v.node.Resource, a); diags.Add(more) {
			conditions(scope.Postconditions(value))
		}
		return diags.All
	}
	var reason Reason
	switch {
	case !config.IsWhollyKnown():
		reason = ReadBecauseConfigUnknown
	case p.pending(v.in, p.blockers(v.node)), !p.removedBlockers(v.node).IsEmpty(), p.awaitsOtherRoot(v.node):
		reason = ReadBecauseDependencyPending
	case v.node.Cycle != nil && p.followsUpdateInOtherRoot(v.node):
		reason = ReadBecauseDependencyPending
	}
	var value cty.Value
	if a.Mode == addr.Ephemeral {
		value, more = p.open(v, r, config, reason != "", retrier)
	} else {
		value, more = p.readData(v, r, config, reason, retrier)
	}
	if diags.Add(more) {
		p.setValue(a, value)
		conditions(scope.Postconditions(value))
	}
	return diags.All
}

func (p *planner) open(v *vertex, r *resource.Instance, config cty.Value, later bool, retrier resource.Retrier) (cty.Value, hcl.Diagnostics) {
	v.step = StepOpen
	if later {
		return r.Unread(config).Mark(mark.Ephemeral), nil
	}
	return p.leases.Open(r, config, retrier)
}

// readData reads a data source now if there is no reason to wait. That of a check block is read again at apply.
func (p *planner) readData(v *vertex, r *resource.Instance, config cty.Value, reason Reason, retrier resource.Retrier) (value cty.Value, diags hcl.Diagnostics) {
	a := r.Addr.Current()
	readLater := func(reason Reason, after cty.Value) {
		if p.opts.Mode == Normal {
			v.step = StepRead
			p.record(&Change{Addr: a, Provider: r.Provider, Action: Read, Reason: reason, Before: r.Null().Value, After: after})
		}
	}
	if reason != "" {
		readLater(reason, r.Unread(config))
		if p.opts.Mode == Normal {
			p.store(a, nil)
		}
		return r.Unread(config), nil
	}
	value, diags = r.ReadWithRetry(config, retrier)
	if isCheck := v.node.Resource.Config.Check != ""; isCheck && diags.HasErrors() {
		readLater(ReadBecauseCheckNested, r.Unread(config))
	} else if isCheck {
		readLater(ReadBecauseCheckNested, value)
	}
	if diags.HasErrors() {
		p.store(a, nil)
		return value, diags
	}
	stored, more := r.Encode(resource.Object{Value: value}, nil)
	if stored != nil {
		p.store(a, stored)
	}
	if v.step == "" && v.node.IsCheckedUnchanged() && p.opts.Mode == Normal {
		v.step = StepKeep
	}
	// To put the read off would make its values unknown, and so a new tag on a network would replace all that is built on them.
	if v.step != StepRead && p.followsUpdateInOtherRoot(v.node) {
		v.step, v.reread = StepKeep, true
	}
	return value, append(diags, more...)
}
