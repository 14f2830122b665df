package plan

import (
	"maps"
	"math"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/state"
)

// planCycle does the work of a cyclePart.
func (w *walk) planCycle(v *vertex) bool {
	c := v.node.Cycle
	return w.then(v, func() bool {
		var expansions []*vertex
		for _, n := range c.Nodes {
			if n.Kind != eval.ResourceNode && n.Kind != eval.CallNode {
				continue
			}
			for _, in := range w.view.Instances(n.Module) {
				expansions = append(expansions, w.expansion(in, n))
			}
		}
		return w.await(v, func() bool {
			members := w.membersOf(c)
			return w.await(v, func() bool { return w.solve(v, members) }, w.preparations(members)...)
		}, append(expansions, w.allOf(c.LinkInputs)...)...)
	}, w.ofCycle(inputsPart, c))
}

func (w *walk) membersOf(c *eval.Cycle) (members []cycle.Place) {
	for _, n := range c.Resources {
		for _, in := range w.view.Instances(n.Module) {
			x, _ := in.Expand(n)
			for _, key := range x.Keys {
				if a := in.AddrOf(n, key); w.scope.has(a) {
					members = append(members, cycle.Place{Addr: a, In: in, Node: n})
				}
			}
		}
	}
	slices.SortFunc(members, func(a, b cycle.Place) int { return a.Addr.Compare(b.Addr) })
	return members
}

// preparations returns what the members of a cycle need apart from its inputs.
func (w *walk) preparations(members []cycle.Place) (all []*vertex) {
	for _, m := range members {
		if m.Addr.Mode != addr.Managed {
			all = append(all, w.decided(m.In, m.Node)...)
		} else if w.stored.Objects[m.Addr.Current()] != nil {
			all = append(all, w.refreshed(m.Addr.Current()))
		}
	}
	return all
}

// solve has package cycle find an order, and puts its result into the plan.
func (w *walk) solve(v *vertex, members []cycle.Place) bool {
	problem := cycle.Problem{
		Program: w.prog, Cycle: v.node.Cycle, Places: members, Stored: w.stored,
		Explicit: w.opts.ExplicitCycles, AsTheyAre: w.opts.Mode != Normal,
	}
	result := cycle.Solve(w.ctx, problem, func(diags *event.Gathered) *attempt { return w.newAttempt(v, diags) })
	switch m := result.Culprit; {
	case m != nil:
		provider, _ := m.Scope.Provider(m.Node.Resource.Provider)
		w.conclude(v, m.Addr, provider, result.Diags)
		return false
	case result.Failed:
		w.report.Report(nil, result.Diags)
		return false
	}
	if w.opts.Mode != RefreshOnly {
		for _, m := range result.Members {
			result.Planner.note(m)
		}
	}
	w.joinMembers(v, result)
	return w.report.Report(nil, append(result.Diags, w.commit(result.Planner.results)...))
}

// joinMembers joins the steps of a cycle's members to the rest of the plan.
func (w *walk) joinMembers(v *vertex, result cycle.Result[*attempt]) {
	c, at := v.node.Cycle, result.Planner
	inputs, linkInputs := w.ofCycle(inputsPart, c), w.allOf(c.LinkInputs)
	joins, vertices := at.joinWholeReads(result.Members)
	for _, m := range result.Members {
		base, link := at.stepsOf(m).base, at.stepsOf(m).link
		base.reads, link.reads = m.BaseReads, m.LinkReads
		base.after, link.after = append(base.after, inputs), append(slices.Clip(linkInputs), base)
		if m.Merged {
			base.after = append(base.after, linkInputs...)
		}
		for _, step := range []*vertex{base, link} {
			if m.Merged {
				break
			}
			for _, a := range step.reads.Members {
				step.after = append(step.after, at.steps[a].base)
			}
			for _, whole := range step.reads.Wholes {
				step.after = append(step.after, joins[whole])
			}
		}
		vertices = append(vertices, base, link)
		w.visit(m.Node)
	}
	v.after = append(v.after, vertices...)
	w.verticesMu.Lock()
	w.members = append(w.members, vertices...)
	w.verticesMu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.Copy(w.baseEdges, result.BaseEdges)
}

// joinWholeReads returns a join for each cycle.WholeRead that the members may have, and the same joins as a list.
// Each waits for one base and for the join before it.
func (at *attempt) joinWholeReads(members []*cycle.Member) (joins map[cycle.WholeRead]*vertex, list []*vertex) {
	joins = map[cycle.WholeRead]*vertex{}
	read := map[addr.Instance]bool{}
	for _, m := range members {
		for _, whole := range slices.Concat(m.BaseReads.Wholes, m.LinkReads.Wholes) {
			read[whole.Resource] = true
		}
	}
	for _, m := range slices.SortedStableFunc(slices.Values(members), func(a, b *cycle.Member) int { return a.Position - b.Position }) {
		resource := m.Addr.WithKey(addr.Key{})
		if !read[resource] {
			continue
		}
		base := at.stepsOf(m).base
		join := &vertex{place: base.place, after: []*vertex{base}}
		if m.Position > 0 {
			join.after = append(join.after, joins[cycle.WholeRead{Resource: resource, Count: m.Position}])
		}
		joins[cycle.WholeRead{Resource: resource, Count: m.Position + 1}], list = join, append(list, join)
	}
	return joins, list
}

// Sees reports whether the step may read a member of its cycle. It takes that member's change, which may be nil.
func (s *Step) Sees(a addr.Instance, c *Change) bool {
	position := 0 // In a destroy, no change has a record, and all managed members are placed at once.
	if c == nil {
		position = math.MaxInt
	} else if c.Member != nil {
		position = c.Member.Position
	}
	return cycle.Reads{Members: s.Partners, Wholes: s.Wholes}.Has(a, position)
}

// note gives a member's change its record, and stores now what is new about its object.
func (at *attempt) note(m *cycle.Member) {
	s := at.stepsOf(m).subject
	if m.Record == nil {
		return
	}
	if s == nil {
		s = &subject{change: &Change{Addr: m.Addr.Current(), Action: Delete}, before: at.prior(m.Addr.Current())}
	}
	s.change.Member = m.Record
	if s.before.stored == nil {
		return
	}
	if s.change.Import != nil {
		at.mu.Lock()
		at.priors[s.change.Addr] = &prior{s.before.Object, s.before.stored, s.Instance} // It may have to unlink.
		at.mu.Unlock()
	}
	at.amend(s, func(stored *state.Object) {
		stored.Notes.Bare, stored.Notes.Ties = cycle.BareAfter(stored.Notes, m.Ties), m.Ties
		if s.change.Action == NoOp {
			stored.Dependencies, stored.Notes.Cuts = m.Record.Dependencies, m.Record.Cuts
			s.NotePlaceholders(&stored.Notes)
		}
	})
}

// checkMember checks the conditions of a member against the final values of its cycle.
func (w *walk) checkMember(v *vertex, a addr.Instance) bool {
	value, exists := w.value(v.node.Resource, a)
	if !v.node.IsCheckedUnchanged() || !exists {
		return true
	}
	scope := v.in.Scope(v.node, v.key)
	if w.opts.Mode != Normal {
		return w.checkObserved(scope, v.node, a)
	}
	v.step = StepKeep
	return w.report.Report(a, append(scope.Preconditions(), scope.Postconditions(value)...))
}

// lacksTies reports whether a node is the first of a cycle about whose objects the state has no ties, as after a run of Terraform or OpenTofu.
func (p *planner) lacksTies(n *eval.Node) bool {
	if n.Cycle == nil || !n.Cycle.Ring || n != n.Cycle.Nodes[0] {
		return false
	}
	stored := false
	for a, o := range p.stored.Objects {
		if block := p.prog.Resource(a.Block()); block != nil && block.Cycle == n.Cycle {
			stored = true
			if len(o.Notes.Ties) > 0 {
				return false
			}
		}
	}
	return stored
}

func (p *planner) collectIncomplete() map[addr.Block]bool {
	blocks := map[addr.Block]bool{}
	for a, o := range p.stored.Objects {
		if a.Deposed == "" && (o.Notes.Unlinked || o.Notes.Dropped) {
			blocks[a.Block()] = true
		}
	}
	return blocks
}

// spreadCreateFirst spreads create_before_destroy along the edges within cycles, which are known only now.
func (p *planner) spreadCreateFirst() {
	if len(p.baseEdges) == 0 {
		return
	}
	eager := slices.DeleteFunc(slices.Clone(p.prog.Nodes), func(n *eval.Node) bool { return n.Kind != eval.ResourceNode || !p.scope.createsFirst(n) })
	reached := graph.Reach(eager, p.spreadsTo)
	for _, c := range p.plan.Changes {
		if c.Addr.Mode != addr.Managed || c.CreateBeforeDestroy || !reached[p.prog.Resource(c.Addr.Block())] {
			continue
		}
		c.createFirst()
		if o := p.plan.Prior.Objects[c.Addr]; o != nil {
			spread := *o
			spread.CreateBeforeDestroy = true
			p.plan.Prior.Objects[c.Addr] = &spread
		}
	}
}

// spreadsTo is eval.SpreadsTo with the edges within cycles.
func (p *planner) spreadsTo(n *eval.Node) []*eval.Node {
	return slices.Concat(eval.SpreadsTo(n), n.InSameRoot(p.baseEdges[n]))
}

// settleCycles decides what can be told only once all changes are known: which deletes come late.
func (p *planner) settleCycles() {
	p.spreadCreateFirst()
	p.ties = p.tiesToDeleted()
	p.postponeDeletes()
}
