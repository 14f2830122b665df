package state

import (
	"maps"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// withoutCycles returns s, or a copy of it without the dependencies that close a cycle among blocks. Such cycles arise halfway
// through an apply that reverses a reference, and Terraform and OpenTofu cannot destroy such a state.
func withoutCycles(s *State) *State {
	if !hasCycle(s) {
		return s
	}
	edges := blockEdges(s)
	// Within a component, the edges that lead forward in any one order cannot form a cycle.
	type place struct{ component, rank int }
	places := map[addr.Block]place{}
	next := func(b addr.Block) []addr.Block { return edges[b] }
	for i, members := range graph.Components(slices.SortedFunc(maps.Keys(edges), addr.Block.Compare), next) {
		if len(members) > 1 || slices.Contains(edges[members[0]], members[0]) {
			for rank, b := range ranked(members, edges) {
				places[b] = place{i + 1, rank}
			}
		}
	}
	acyclic := s.Clone()
	for a, o := range s.Objects {
		from, inCycle := places[a.Block()]
		if !inCycle {
			continue
		}
		pruned := *o
		pruned.Dependencies = addr.NewBlockSet(slices.DeleteFunc(slices.Collect(o.Dependencies.All()), func(b addr.Block) bool {
			to := places[b]
			return to.component == from.component && to.rank <= from.rank
		})...)
		acyclic.Objects[a] = &pruned
	}
	return acyclic
}

// hasCycle follows the parts that sets of dependencies share, and so needs no edge for each pair of blocks.
func hasCycle(s *State) bool {
	// A vertex is a set or, if that is empty, a block.
	type vertex struct {
		set   addr.BlockSet
		block addr.Block
	}
	sets := s.DependenciesByBlock()
	var blocks []vertex
	for b := range sets {
		blocks = append(blocks, vertex{block: b})
	}
	components := graph.Components(blocks, func(v vertex) (next []vertex) {
		var parts [2]addr.BlockSet
		if v.set.IsEmpty() {
			parts[0] = sets[v.block]
		} else {
			before, b, after := v.set.Split()
			parts, next = [2]addr.BlockSet{before, after}, []vertex{{block: b}}
		}
		for _, part := range parts {
			if !part.IsEmpty() {
				next = append(next, vertex{set: part})
			}
		}
		return next
	})
	return slices.ContainsFunc(components, func(members []vertex) bool { return len(members) > 1 })
}

// DependenciesByBlock returns, for each block that has dependencies, those of all its objects.
func (s *State) DependenciesByBlock() map[addr.Block]addr.BlockSet {
	sets := map[addr.Block]addr.BlockSet{}
	for a, o := range s.Objects {
		if !o.Dependencies.IsEmpty() {
			b := a.Block()
			sets[b] = sets[b].Union(o.Dependencies)
		}
	}
	return sets
}

// ranked orders the members of a component so that, where they can, the edges that have no opposite
// lead forward. Dependencies are transitive, so those had no part in turning a reference round.
func ranked(members []addr.Block, edges map[addr.Block][]addr.Block) []addr.Block {
	targets := map[addr.Block]map[addr.Block]bool{}
	for _, from := range members {
		targets[from] = map[addr.Block]bool{}
		for _, to := range edges[from] {
			targets[from][to] = true
		}
	}
	order := graph.Components(members, func(from addr.Block) []addr.Block {
		return slices.DeleteFunc(slices.Clone(edges[from]), func(to addr.Block) bool { return targets[to] == nil || targets[to][from] })
	})
	slices.Reverse(order)
	return slices.Concat(order...)
}

// blockEdges is DependenciesByBlock as lists, in the order of their text.
func blockEdges(s *State) map[addr.Block][]addr.Block {
	sets, edges := s.DependenciesByBlock(), map[addr.Block][]addr.Block{}
	lists := map[addr.BlockSet][]addr.Block{}
	for b, set := range sets {
		if lists[set] == nil {
			lists[set] = slices.Collect(set.All())
		}
		edges[b] = lists[set]
	}
	return edges
}
