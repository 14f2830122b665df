package plan

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
)

// scope is the part of the configuration and the state that a plan covers.
// Dependencies are followed by block, so a target brings in all instances of what it refers to.
type scope struct {
	prog              *eval.Program
	mode              Mode
	targets, excludes []addr.Target
	// invoking is set with -invoke.
	invoking bool
	// nodes is nil if the plan covers all nodes.
	nodes map[*eval.Node]bool
	// doomed holds the stored instances that a destroy covers, or is nil if it covers all.
	doomed map[addr.Instance]bool
	// eager holds, if nodes is not nil, those to which create_before_destroy spreads from within the scope.
	eager map[*eval.Node]bool
}

func touches(list []addr.Target, b addr.Block) bool {
	return slices.ContainsFunc(list, func(t addr.Target) bool { return t.Touches(b) })
}

func contains(list []addr.Target, a addr.Instance) bool {
	return slices.ContainsFunc(list, func(t addr.Target) bool { return t.Contains(a) })
}

func (p *planner) newScope() scope {
	s := scope{prog: p.prog, mode: p.opts.Mode, targets: p.opts.Targets, excludes: p.opts.Excludes}
	if p.opts.Invoke != nil {
		s.invoking, s.nodes = true, p.invokedNodes()
		return s
	}
	if !s.partial() {
		return s
	}
	p.report.Report(nil, event.Warnf(hcl.Range{}, "The plan is partial",
		"With -target or -exclude, the plan may leave out changes that the configuration asks for. Afterwards, plan again without them."))
	switch {
	case s.mode == Destroy:
		s.doomed = p.doomed()
	case len(s.targets) > 0:
		s.nodes = p.targetedNodes()
	default:
		s.nodes = p.nodesNotExcluded()
	}
	s.eager = graph.Reach(slices.DeleteFunc(slices.Clone(p.prog.Nodes), func(n *eval.Node) bool {
		return !s.nodes[n] || n.Kind != eval.ResourceNode || !n.Resource.Config.CreateBeforeDestroy || s.excludesAll(n.Resource.Block)
	}), eval.SpreadsTo)
	return s
}

// excludesAll reports whether -exclude names a block as a whole.
func (s scope) excludesAll(b addr.Block) bool {
	return slices.ContainsFunc(s.excludes, func(t addr.Target) bool {
		return t.Touches(b) && t.Key == (addr.Key{}) && t.Module == t.Module.Module().Instance()
	})
}

// createsFirst is create_before_destroy for a replacement. It does not spread from a block that the plan leaves out.
func (s scope) createsFirst(n *eval.Node) bool {
	return n.Resource.CreateBeforeDestroy && (s.nodes == nil || s.eager[n])
}

func (s scope) partial() bool { return s.invoking || len(s.targets)+len(s.excludes) > 0 }

// includes reports whether -target and -exclude leave a node in the plan.
func (s scope) includes(n *eval.Node) bool { return s.nodes == nil || s.nodes[n] }

// wants reports whether a node is planned for its own sake, and not only if another needs it.
func (s scope) wants(n *eval.Node) bool {
	switch {
	case n.Module.IsRoot() && (n.Kind == eval.InputNode || n.Kind == eval.ValidationNode) && s.prog.Upstream(n).IsEmpty():
		return true
	case s.mode == Destroy, n.Kind == eval.ProviderNode, n.Kind == eval.ContentsNode, n.Kind == eval.ActionNode, n.Kind == eval.TriggerNode:
		return false
	}
	return s.includes(n)
}

// has reports whether a configured instance that something asks for is planned. If not, it keeps its stored value.
func (s scope) has(a addr.Instance) bool {
	if s.nodes == nil || a.Mode == addr.Ephemeral {
		return true
	}
	b := a.Block()
	n := s.prog.Resource(b)
	if touches(s.targets, b) && (n == nil || n.Cycle == nil || !n.Cycle.Ring) {
		return contains(s.targets, a)
	}
	return s.nodes[n] && !contains(s.excludes, a)
}

// hasStored reports whether the plan may remove the stored objects of an instance.
func (s scope) hasStored(a addr.Instance) bool {
	switch {
	case !s.partial():
		return true
	case s.mode == Destroy:
		return s.doomed[a]
	case s.prog.Resource(a.Block()) != nil:
		return s.has(a)
	}
	return contains(s.targets, a) || len(s.excludes) > 0 && !contains(s.excludes, a)
}

// covers reports whether a value depends on at least one resource, and the function in returns true for all of them.
func covers(prog *eval.Program, n *eval.Node, in func(addr.Block) bool) bool {
	upstream := prog.Upstream(n)
	return !upstream.IsEmpty() && !upstream.ContainsFunc(func(b addr.Block) bool { return !in(b) })
}

func (p *planner) targetedNodes() map[*eval.Node]bool {
	var named []*eval.Node
	for _, n := range p.prog.Nodes {
		inModule := func(t addr.Target) bool { return t.IsModule() && t.Module.Module().Contains(n.Module.Tree.Path) }
		switch {
		case n.Kind == eval.ResourceNode && touches(p.opts.Targets, n.Resource.Block),
			n.Kind == eval.ImportNode && touches(p.opts.Targets, n.Import.Target),
			n.Kind == eval.CheckNode && slices.ContainsFunc(p.opts.Targets, inModule):
			named = append(named, n)
		}
	}
	for a, o := range p.stored.Objects {
		if n := p.prog.ProviderNode(o.Provider); n != nil && p.prog.Resource(a.Block()) == nil && contains(p.opts.Targets, a.Instance) {
			named = append(named, n)
		}
	}
	nodes := graph.Reach(named, withTriggers)
	for _, n := range p.prog.RootOutputs() {
		nodes[n] = covers(p.prog, n, func(b addr.Block) bool { return nodes[p.prog.Resource(b)] })
	}
	return nodes
}

func (p *planner) nodesNotExcluded() map[*eval.Node]bool {
	var first []*eval.Node
	for _, n := range p.prog.Nodes {
		for _, dep := range n.Deps {
			if dep.Kind == eval.ResourceNode && touches(p.opts.Excludes, dep.Resource.Block) {
				first = append(first, n)
			}
		}
	}
	// The outputs of an excluded root module stay as they are stored, so their readers must not act on new values.
	for _, n := range p.prog.RootOutputs() {
		if slices.ContainsFunc(p.opts.Excludes, func(t addr.Target) bool { return t.IsModule() && t.Module == n.Module.Tree.Path.Instance() }) {
			first = append(first, n)
		}
	}
	excluded := p.prog.WithDependents(first)
	nodes := map[*eval.Node]bool{}
	for _, n := range p.prog.Nodes {
		nodes[n] = !excluded[n]
	}
	// As with -target, an output that has no resource behind it is left alone.
	for _, n := range p.prog.RootOutputs() {
		nodes[n] = nodes[n] && !p.prog.Upstream(n).IsEmpty()
	}
	return nodes
}

// doomed returns the instances that a partial destroy covers: the targets and all that depend
// on them, or else all but the excluded ones and what they depend on.
func (p *planner) doomed() map[addr.Instance]bool {
	// An instance stands for itself. Between instances, edges pass through a block as a whole,
	// or through the resource in one module instance if both ends are in the same module.
	// They get there through the parts of a set of dependencies, which the instances share.
	type hop struct {
		addr.Instance
		group, block bool
		dependencies addr.BlockSet
	}
	edges := map[hop][]hop{}
	link := func(dependent, dependency hop) {
		if len(p.opts.Targets) > 0 {
			dependent, dependency = dependency, dependent
		}
		edges[dependent] = append(edges[dependent], dependency)
	}
	group := func(m addr.ModuleInstance, r addr.Resource) hop {
		return hop{Instance: addr.Instance{Module: m, Resource: r}, group: true}
	}
	block := func(b addr.Block) hop {
		return hop{Instance: addr.Instance{Module: b.Module.Instance(), Resource: b.Resource}, block: true}
	}
	linked := map[hop]bool{}
	var linkAll func(dependent hop, dependencies addr.BlockSet)
	linkAll = func(dependent hop, dependencies addr.BlockSet) {
		if dependencies.IsEmpty() {
			return
		}
		part := hop{Instance: addr.Instance{Module: viewpoint(dependent.Module, dependencies)}, dependencies: dependencies}
		link(dependent, part)
		if linked[part] {
			return
		}
		linked[part] = true
		before, dep, after := dependencies.Split()
		if dep.Module == part.Module.Module() {
			link(part, group(part.Module, dep.Resource))
		} else {
			link(part, block(dep))
		}
		linkAll(part, before)
		linkAll(part, after)
	}
	var named []hop
	for a, o := range p.stored.Objects {
		self, b, deps := hop{Instance: a.Instance}, a.Block(), o.Dependencies
		link(group(a.Module, a.Resource), self)
		link(block(b), self)
		if n := p.prog.Resource(b); n != nil {
			deps = p.mergeDependencies(b, deps, p.prog.Upstream(n))
		}
		linkAll(self, deps)
		for _, t := range o.Notes.Ties {
			link(self, hop{Instance: t.To.Instance})
		}
		if contains(p.opts.Targets, a.Instance) || contains(p.opts.Excludes, a.Instance) {
			named = append(named, self)
		}
	}
	reached := graph.Reach(named, func(h hop) []hop { return edges[h] })
	doomed := map[addr.Instance]bool{}
	for a := range p.stored.Objects {
		doomed[a.Instance] = reached[hop{Instance: a.Instance}] == (len(p.opts.Targets) > 0)
	}
	return doomed
}
