package plan

import (
	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// readers holds the deletes of the objects that depend on a member of a cycle from outside it.
// They come before its unlinks, so that none of those objects is left with a member that lacks its references.
type readers struct {
	// deletes holds, for what is read, a join for each block that reads it and each phase.
	deletes map[readOf][]*draft
	gates   map[class]*draft
}

// readOf is a block as its readers see it: in their own module instance if they are in its module, and else in all.
type readOf struct {
	block      addr.Block
	module     addr.ModuleInstance
	everywhere bool
}

// newReaders goes by the state alone, as the configuration may be gone. Blocks that ties join are taken for one cycle.
func (p *planner) newReaders(all map[addr.Object]*changeSteps) *readers {
	var blocks []addr.Block
	tied, seen := map[addr.Block][]addr.Block{}, map[[2]addr.Block]bool{}
	for _, c := range p.plan.Changes {
		for _, t := range p.notesOf(c).Ties {
			if from, to := c.Addr.Block(), t.To.Block(); !seen[[2]addr.Block{from, to}] {
				seen[[2]addr.Block{from, to}] = true
				blocks, tied[from], tied[to] = append(blocks, from), append(tied[from], to), append(tied[to], from)
			}
		}
	}
	cycleOf := map[addr.Block]int{}
	for i, component := range graph.Components(blocks, func(b addr.Block) []addr.Block { return tied[b] }) {
		for _, b := range component {
			cycleOf[b] = i + 1
		}
	}
	type group struct {
		readOf
		reader addr.Block
		phase  phase
	}
	r, joins := &readers{map[readOf][]*draft{}, map[class]*draft{}}, map[group]*draft{}
	for _, c := range p.plan.Changes {
		deletion, own := all[c.Addr].delete, c.Addr.Block()
		if deletion == nil {
			continue
		}
		for dep := range p.storedOf(c).Dependencies.All() {
			if cycleOf[dep] == 0 || cycleOf[dep] == cycleOf[own] {
				continue
			}
			g := group{readOf{block: dep, everywhere: true}, own, deletion.phase}
			if dep.Module == own.Module {
				g.readOf = readOf{block: dep, module: c.Addr.Module}
			}
			if joins[g] == nil {
				joins[g] = newJoin()
				r.deletes[g.readOf] = append(r.deletes[g.readOf], joins[g])
			}
			joins[g].after = append(joins[g].after, deletion)
		}
	}
	return r
}

// gone returns the join that an unlink of a member waits for. A reader with create_before_destroy cannot
// go before an early unlink, as its successor waits for the link; it is deleted once the member is whole again.
func (r *readers) gone(member addr.Instance, when phase) *draft {
	key := class{resource: member.WithKey(addr.Key{}), phase: when}
	if r.gates[key] == nil {
		gate := newJoin()
		for _, read := range []readOf{{block: member.Block(), everywhere: true}, {block: member.Block(), module: member.Module}} {
			for _, deletes := range r.deletes[read] {
				gate.softEdges = append(gate.softEdges, softEdge{deletes, rankDeletes})
			}
		}
		r.gates[key] = gate
	}
	return r.gates[key]
}
