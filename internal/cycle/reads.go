package cycle

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
)

// Reads holds the members that a step may see, and so waits for.
type Reads struct {
	// Members is sorted once the cycle is solved.
	Members []addr.Instance
	Wholes  []WholeRead
}

// WholeRead stands for the instances of a resource that were placed when a step read the resource
// as a whole. Listing them for each step would take quadratic room.
type WholeRead struct {
	// Resource has no key.
	Resource addr.Instance
	// Count is how many were placed. They are those with a lower Position.
	Count int
}

// Has reports whether a member, which has the given Position, is among those read.
func (r Reads) Has(a addr.Instance, position int) bool {
	_, listed := slices.BinarySearchFunc(r.Members, a, addr.Instance.Compare)
	return listed || slices.ContainsFunc(r.Wholes, func(w WholeRead) bool { return w.Resource == resourceOf(a) && position < w.Count })
}

func resourceOf(a addr.Instance) addr.Instance { return a.WithKey(addr.Key{}) }

// placement holds the placed instances of one resource in one module instance.
type placement struct {
	// members is in the order of their Position, and limiting holds those of them that have a limit among their cuts.
	members, limiting []*Member
	// idle is how many of the first are known to have no work.
	idle int
}

// placedMembers returns a Source of the members that are placed now. It notes those that are read.
func (o *solver) placedMembers(read *Reads) eval.Source {
	seen := map[addr.Instance]bool{}
	*read = Reads{}
	return func(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
		m := o.byAddr[a]
		if p := o.placed[a]; m == nil && p != nil {
			// A precondition is evaluated after the arguments, when more may be placed.
			others := slices.DeleteFunc(read.Wholes, func(w WholeRead) bool { return w.Resource == a })
			read.Wholes = append(others, WholeRead{a, len(p.members)})
		}
		if m == nil || !m.placed {
			return cty.NilVal, false
		}
		if !seen[a] {
			seen[a], read.Members = true, append(read.Members, a)
		}
		if m.shown.Type() == cty.NilType {
			return cty.UnknownVal(r.Schema.Type), true
		}
		return m.shown, true
	}
}

// mayBeUnlimited returns the members that are read, but of a resource that is read as a whole only those that have a limit among their cuts.
func (o *solver) mayBeUnlimited(reads Reads) []addr.Instance {
	list := slices.Clone(reads.Members)
	for _, w := range reads.Wholes {
		for _, m := range o.placed[w.Resource].limiting {
			if m.Position < w.Count {
				list = append(list, m.Addr)
			}
		}
	}
	return list
}

// hasWork reports whether the apply does something for the base of any member that is read.
func (o *solver) hasWork(reads Reads) bool {
	return slices.ContainsFunc(reads.Members, func(a addr.Instance) bool { return o.planner.Work(o.byAddr[a]) != Idle }) ||
		slices.ContainsFunc(reads.Wholes, func(w WholeRead) bool {
			// A member that is placed may turn out to have no work, but never gains any.
			p := o.placed[w.Resource]
			for p.idle < w.Count && o.planner.Work(p.members[p.idle]) == Idle {
				p.idle++
			}
			return p.idle < w.Count
		})
}
