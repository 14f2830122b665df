package cycle

import (
	"container/heap"
	"context"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cut"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/mark"
)

// progress is how far an attempt has got with a member.
type progress struct {
	// These come from its latest evaluation, which saw only the members that were placed by then.
	body       cty.Value
	cuts       []cut.Cut
	missing    map[*Member]bool
	uncuttable bool // It is a data source, or needs a missing member for depends_on or the like, which no cut removes.
	stale      bool // A member that it missed has been placed since.
	rank       rank
	refusal    string // Why its cuts will not do.

	waiters []*Member
	placed  bool
	shown   cty.Value // What later members see of it; cty.NilVal for nothing.
	change  Change
	// split is set if its change has a base and a link.
	split *split
	// placedWithout holds the members that it was placed without.
	placedWithout map[*Member]bool
}

// solver is one attempt to find an order for the members of a cycle. It places them one
// by one: first those that read only placed members, and when there is none, the one with
// the best cut. Placing a member never hinders another, so this finds an order if there is one.
type solver struct {
	Problem
	constraints
	ctx      context.Context
	planner  Planner
	members  []*Member
	byAddr   map[addr.Instance]*Member
	placed   map[addr.Instance]*placement // By the address of the resource, without a key.
	ready    []*Member
	cuttable candidates
	left     int

	retry   bool // This attempt has added a constraint, so another may succeed.
	diags   event.Gathered
	current *Member // The member that is being worked on.
}

func (o *solver) placeAll() bool {
	o.ready, o.left = slices.Clone(o.members), len(o.members)
	if o.AsTheyAre {
		// The managed objects already have their values, so only data sources need an order.
		for _, m := range o.members {
			if m.Addr.Mode == addr.Managed {
				o.place(m, o.planner.Observe(m))
			}
		}
	}
	for o.left > 0 && o.ctx.Err() == nil {
		if len(o.ready) == 0 {
			if !o.cutOne() {
				return false
			}
			continue
		}
		m := o.ready[0]
		o.ready = o.ready[1:]
		if !m.placed && !o.evaluateMember(m) {
			return false
		}
	}
	return o.left == 0
}

// evaluateMember evaluates a member, and places it if all that it reads is placed. Otherwise it waits, and becomes a candidate for a cut.
func (o *solver) evaluateMember(m *Member) bool {
	n := m.Node
	o.current, m.stale, m.refusal = m, false, ""
	m.Scope = m.In.Member(n, m.Addr.Key, o.placedMembers(&m.BaseReads))
	awaited := m.Scope.Awaited(false)
	body, diags := m.Scope.Decode(n.Resource.Body)
	if !o.diags.Add(diags) {
		return false
	}
	landed := cut.Landed(body)
	m.body, m.uncuttable = body, m.Addr.Mode != addr.Managed
	for p := range awaited {
		if p, ok := p.(mark.Partner); ok && p.Argument == "" {
			landed[p], m.uncuttable = true, true
		}
	}
	if !o.readsNoCut(m, landed) {
		return false
	}
	earlier := m.missing
	m.missing = map[*Member]bool{}
	for p := range landed {
		partner := o.byAddr[p.Addr]
		m.missing[partner] = true
		if !earlier[partner] {
			partner.waiters = append(partner.waiters, m)
		}
	}
	switch {
	case len(m.missing) == 0 && m.Addr.Mode == addr.Managed:
		m.cuts = nil
		return o.planBase(m)
	case len(m.missing) == 0:
		value, ok := o.planner.Read(m)
		if !ok {
			return false
		}
		o.place(m, value)
	case !m.uncuttable:
		m.cuts = cut.Find(n.Resource.Schema.Block, body)
		o.addCandidate(m, proven)
	}
	return true
}

func (o *solver) place(m *Member, shown cty.Value) {
	m.placed, m.shown, m.placedWithout, m.missing, m.body = true, shown, m.missing, nil, cty.NilVal
	o.left--
	p := o.placed[resourceOf(m.Addr)]
	if p == nil {
		p = &placement{}
		o.placed[resourceOf(m.Addr)] = p
	}
	m.Position, p.members = len(p.members), append(p.members, m)
	if slices.ContainsFunc(m.cuts, cut.Cut.Limits) {
		p.limiting = append(p.limiting, m)
	}
	for _, waiter := range m.waiters {
		if !waiter.missing[m] {
			continue
		}
		delete(waiter.missing, m)
		waiter.stale = true
		if len(waiter.missing) == 0 {
			o.ready = append(o.ready, waiter)
		}
	}
}

// cycleThrough returns the members through which m waits for itself, or nil.
func cycleThrough(m *Member) []*Member {
	return graph.Path(m, m, func(from *Member) []*Member {
		return slices.SortedFunc(maps.Keys(from.missing), func(a, b *Member) int { return a.Addr.Compare(b.Addr) })
	})
}

// isOnCycle reports whether m waits for itself. It looks for a direct partner first, which saves a full search around a hub.
func isOnCycle(m *Member) bool {
	for partner := range m.missing {
		if partner.missing[m] {
			return true
		}
	}
	return cycleThrough(m) != nil
}

// cutOne makes progress when all members that are left wait for each other.
func (o *solver) cutOne() bool {
	// Evaluating the stale members again is costly, so that is done only when the best candidate is a last resort.
	if len(o.cuttable) == 0 || o.cuttable[0].rank.isLastResort() {
		stale := slices.DeleteFunc(slices.Clone(o.members), func(m *Member) bool { return m.placed || !m.stale })
		o.ready = stale
		if len(stale) > 0 {
			return true
		}
	}
	if len(o.cuttable) == 0 {
		o.reportUnresolvable()
		return false
	}
	best := heap.Pop(&o.cuttable).(candidate)
	switch m := best.member; {
	case m.placed || m.rank != best.rank || m.refusal != "":
		return true
	case m.stale:
		return o.evaluateMember(m)
	case !isOnCycle(m):
		return true // It only waits for members of a cycle, which is cut at one of those.
	default:
		return o.tryCuts(m)
	}
}
