package eval

import (
	"cmp"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// DepsOf returns n.Deps; it is the edge function of the static graph.
func DepsOf(n *Node) []*Node { return n.Deps }

// addEdges turns references into edges, orders the nodes and reports cycles.
func (c *compiler) addEdges() {
	var all, eager []*Node
	for _, m := range c.order {
		for _, n := range m.Nodes {
			n.Deps = n.depsBy(func(*Ref) bool { return true })
			all = append(all, n)
			if n.Kind == ResourceNode && n.Resource.Config.CreateBeforeDestroy {
				eager = append(eager, n)
			}
		}
	}
	for _, component := range graph.Components(all, DepsOf) {
		if r := component[0].Resource; isRing(component, DepsOf) || r != nil && r.PostCreate != nil {
			c.addCycle(component)
		}
		c.Nodes = append(c.Nodes, component...)
	}
	for n := range graph.Reach(eager, SpreadsTo) {
		if n.Kind == ResourceNode && n.Resource.Block.Mode == addr.Managed {
			n.Resource.CreateBeforeDestroy = true
		}
	}
}

// depsBy returns the nodes that n depends on, counting only some of its references.
func (n *Node) depsBy(counts func(*Ref) bool) []*Node {
	var deps []*Node
	if n.Module.Call != nil {
		deps = append(deps, n.Module.Call)
	}
	if n.Kind == ContentsNode {
		deps = append(deps, n.Child.Call)
		for _, inner := range n.Child.Nodes {
			if inner.IsContent() {
				deps = append(deps, inner)
			}
		}
	}
	seen := make(map[*Node]bool, len(n.Refs))
	for _, ref := range n.Refs {
		if counts(ref) && !seen[ref.Node] {
			seen[ref.Node] = true
			deps = append(deps, ref.Node)
		}
	}
	return deps
}

// IsContent reports whether those who depend on n's module as a whole wait for n.
// Checks come after everything else, and a provider or an action matters only to its users.
func (n *Node) IsContent() bool {
	switch n.Kind {
	case CheckNode, ProviderNode, ImportNode, ActionNode, TriggerNode:
		return false
	case ResourceNode:
		return n.Resource.Config.Check == ""
	}
	return true
}

// Outside returns what an output or a ContentsNode depends on beyond the called module, by the shortest ways out.
func (n *Node) Outside() []*Node {
	n.outsideOnce.Do(func() {
		called := cmp.Or(n.Child, n.Module).Tree.Path
		inside := func(d *Node) bool { return d == n || called.Contains(d.Module.Tree.Path) }
		for _, component := range graph.Components([]*Node{n}, func(d *Node) []*Node {
			if inside(d) {
				return d.Deps
			}
			return nil
		}) {
			n.outside = append(n.outside, slices.DeleteFunc(component, inside)...)
		}
	})
	return n.outside
}

// upstreamOf returns all resource blocks that n depends on, at any distance, outside its own cycle.
func upstreamOf(n *Node) addr.BlockSet {
	if n.Cycle != nil {
		n = n.Cycle.whole
	}
	n.upstreamOnce.Do(func() {
		var direct []addr.Block
		for _, dep := range n.Deps {
			n.upstream = n.upstream.Union(upstreamOf(dep))
			if dep.Cycle != nil {
				for _, member := range dep.Cycle.Resources {
					direct = append(direct, member.Resource.Block)
				}
			} else if dep.Kind == ResourceNode {
				direct = append(direct, dep.Resource.Block)
			}
		}
		n.upstream = n.upstream.Union(addr.NewBlockSet(direct...))
	})
	return n.upstream
}

// Upstream returns the resource blocks that n depends on at any distance, as the state stores them.
// For a resource in a cycle, it leaves out those of that cycle.
func (*Program) Upstream(n *Node) addr.BlockSet {
	if n.Cycle != nil && n.Resource == nil {
		return upstreamOf(&Node{Deps: []*Node{n}})
	}
	return upstreamOf(n)
}

// BlockEdges returns each resource block with those that it depends on directly or through values.
func (p *Program) BlockEdges() map[addr.Block][]addr.Block {
	edges := map[addr.Block][]addr.Block{}
	for _, n := range p.Nodes {
		if n.Kind != ResourceNode {
			continue
		}
		var nearest []addr.Block
		for dep := range graph.Reach(n.Deps, func(d *Node) []*Node {
			if d.Kind == ResourceNode {
				return nil
			}
			return d.Deps
		}) {
			if dep.Kind == ResourceNode {
				nearest = append(nearest, dep.Resource.Block)
			}
		}
		edges[n.Resource.Block] = slices.Collect(addr.NewBlockSet(nearest...).All())
	}
	return edges
}
