package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loam/loam/internal/addr"
)

// Relocate gives instances new addresses, in the keys of the state and wherever an object or a call names one.
func (s *State) Relocate(destinations map[addr.Instance]addr.Instance) {
	objects := make(map[addr.Object]*Object, len(s.Objects))
	for a, o := range s.Objects {
		a.Instance = cmp.Or(destinations[a.Instance], a.Instance)
		objects[a] = o
	}
	s.Objects = objects
	for i, call := range s.InDoubt {
		s.InDoubt[i].Addr.Instance = cmp.Or(destinations[call.Addr.Instance], call.Addr.Instance)
	}
	s.follow(destinations)
}

// follow keeps the order of deletes after objects have moved. Ties follow them, and what depended
// on a block now depends on those that hold its objects, and on the old one only while that still has some.
func (s *State) follow(destinations map[addr.Instance]addr.Instance) {
	successors := map[addr.Block]map[addr.Block]bool{}
	for from, to := range destinations {
		if successors[from.Block()] == nil {
			successors[from.Block()] = map[addr.Block]bool{}
		}
		successors[from.Block()][to.Block()] = true
	}
	for a := range s.Objects {
		if set := successors[a.Block()]; set != nil {
			set[a.Block()] = true
		}
	}
	moved := addr.MapBlockSets(func(b addr.Block) []addr.Block {
		if set := successors[b]; set != nil {
			return slices.Collect(maps.Keys(set))
		}
		return []addr.Block{b}
	})
	for a, o := range s.Objects {
		if len(o.Notes.Ties) == 0 && !o.Dependencies.ContainsFunc(func(b addr.Block) bool { return successors[b] != nil }) {
			continue
		}
		renamed := *o
		renamed.Dependencies, renamed.Notes.Ties = moved(o.Dependencies).Without(a.Block()), slices.Clone(o.Notes.Ties)
		for i, t := range o.Notes.Ties {
			renamed.Notes.Ties[i].To.Instance = cmp.Or(destinations[t.To.Instance], t.To.Instance)
		}
		s.Objects[a] = &renamed
	}
}
