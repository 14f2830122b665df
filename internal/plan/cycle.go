package plan

import (
	"container/heap"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/state"
)

// member is one instance of a resource in a cycle.
type member struct {
	addr addr.Instance
	// base is its first step, and link its second.
	base, link *vertex

	// The last look at it, with the members that were placed then, gave these.
	scope   *eval.Scope
	body    cty.Value
	cuts    []cycle.Cut
	missing map[*member]bool
	firm    bool // It needs a missing member for more than an argument.
	stale   bool // A member that it missed has been placed since.
	rank    rank
	refusal string // Why its cuts will not do.

	waiters []*member
	placed  bool
	shown   cty.Value // What later members see of it; cty.NilVal for nothing.
	subject *subject
	// split is set if its change has a base and a link.
	split *Link
	// merged is set if one update does both.
	merged bool
	// waited holds the members that it was placed without.
	waited map[*member]bool
	linked []addr.Block
}

// cutKey names an argument of all instances of a block.
type cutKey struct {
	node     *eval.Node
	argument string
}

// ordering is one attempt to find an order for the members of a cycle. It places them one
// by one: first those that read only placed members, and when there is none, the one with
// the best cut. Placing a member never hinders another, so this finds an order if there is one.
type ordering struct {
	*walk
	vertex   *vertex
	members  []*member
	byAddr   map[addr.Instance]*member
	ready    []*member
	cuttable candidates
	left     int

	// banned holds the cuts that an earlier attempt found wrong only after it had made them, with the reason.
	banned map[cutKey]string
	again  bool // This attempt has added to banned.
	diags  event.Gathered
	about  *member // The member that is being worked on.
}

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
			return w.await(v, func() bool { return w.solve(v) }, w.preparations(c)...)
		}, append(expansions, w.allOf(c.LinkInputs)...)...)
	}, w.ofCycle(inputsPart, c))
}

func (w *walk) membersOf(c *eval.Cycle) (members []*member) {
	for _, n := range c.Resources {
		for _, in := range w.view.Instances(n.Module) {
			x, _ := in.Expand(n)
			for _, key := range x.Keys {
				if at := (place{in: in, node: n, key: key}); w.scope.has(in.AddrOf(n, key)) {
					members = append(members, &member{addr: in.AddrOf(n, key), base: &vertex{place: at}, link: &vertex{place: at}})
				}
			}
		}
	}
	slices.SortFunc(members, func(a, b *member) int { return a.addr.Compare(b.addr) })
	return members
}

// preparations returns what the members of a cycle need apart from its inputs.
func (w *walk) preparations(c *eval.Cycle) (all []*vertex) {
	for _, m := range w.membersOf(c) {
		if m.addr.Mode != addr.Managed {
			all = append(all, w.decided(m.base.in, m.base.node)...)
		} else if w.stored.Objects[m.addr.Current()] != nil {
			all = append(all, w.refreshed(m.addr.Current()))
		}
	}
	return all
}

func (w *walk) solve(v *vertex) bool {
	for banned := map[cutKey]string{}; ; {
		o := &ordering{walk: w, vertex: v, members: w.membersOf(v.node.Cycle), byAddr: map[addr.Instance]*member{}, banned: banned}
		for _, m := range o.members {
			o.byAddr[m.addr] = m
		}
		if o.placeAll() && o.linkAll() {
			o.finish()
			return w.report.Report(nil, eval.Distinct(o.diags.All))
		}
		if o.retract(); o.again {
			continue
		}
		if o.about == nil {
			w.report.Report(nil, o.diags.All)
		} else {
			provider, _ := o.about.scope.Provider(o.about.base.node.Resource.Provider)
			w.conclude(v, o.about.addr, provider, o.diags.All)
		}
		return false
	}
}

// retract takes out of the plan what a failed attempt has put in.
func (o *ordering) retract() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.members {
		group := m.addr.WithKey(addr.Key{})
		o.touched[group] = activity{changed: o.touched[group].changed}
		delete(o.changes, m.addr.Current())
		delete(o.values, m.addr)
	}
	maps.DeleteFunc(o.claims, func(_ state.Claim, a addr.Instance) bool { return o.byAddr[a] != nil })
}

func (o *ordering) placeAll() bool {
	o.ready, o.left = slices.Clone(o.members), len(o.members)
	if o.opts.Mode != Normal {
		// Objects are what they are, so only data sources need an order.
		for _, m := range o.members {
			if m.addr.Mode == addr.Managed {
				o.observe(m.addr)
				value, _ := o.value(m.base.node.Resource, m.addr)
				o.place(m, value)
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
		if o.ready = o.ready[1:]; !m.placed && !o.consider(m) {
			return false
		}
	}
	return o.left == 0
}

// sight returns a Source of the members that are placed now. It notes in a vertex those that are read.
func (o *ordering) sight(reader *vertex) eval.Source {
	seen := map[*member]bool{}
	reader.partners = nil
	return func(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
		m := o.byAddr[a]
		if m == nil || !m.placed {
			return cty.NilVal, false
		}
		if !seen[m] {
			seen[m], reader.partners = true, append(reader.partners, a)
		}
		if m.shown.Type() == cty.NilType {
			return cty.UnknownVal(r.Schema.Type), true
		}
		return m.shown, true
	}
}

// consider looks at a member, and places it if it misses nothing. Otherwise it waits, and may be cut.
func (o *ordering) consider(m *member) bool {
	n := m.base.node
	o.about, m.stale, m.refusal = m, false, ""
	m.scope = m.base.in.Member(n, m.addr.Key, o.sight(m.base))
	awaited := m.scope.Awaited(false)
	body, diags := m.scope.Decode(n.Resource.Body)
	if !o.diags.Add(diags) {
		return false
	}
	landed := cycle.Landed(body)
	m.body, m.firm = body, m.addr.Mode != addr.Managed
	for p := range awaited {
		if p, ok := p.(mark.Partner); ok && p.Argument == "" {
			landed[p], m.firm = true, true
		}
	}
	if !o.readsNoCut(m, landed) {
		return false
	}
	earlier := m.missing
	m.missing = map[*member]bool{}
	for p := range landed {
		partner := o.byAddr[p.Addr]
		if m.missing[partner] = true; !earlier[partner] {
			partner.waiters = append(partner.waiters, m)
		}
	}
	switch {
	case len(m.missing) == 0 && m.addr.Mode == addr.Managed:
		m.cuts = nil
		return o.planBase(m)
	case len(m.missing) == 0:
		if !o.diags.Add(o.read(m.base, m.scope, m.addr, o.patience(o.vertex))) {
			return false
		}
		value, _ := o.value(n.Resource, m.addr)
		o.place(m, value)
	case !m.firm:
		m.cuts = cycle.Find(n.Resource.Schema.Block, body)
		o.offer(m, proven)
	}
	return true
}

func (o *ordering) place(m *member, shown cty.Value) {
	m.placed, m.shown, m.waited, m.missing, m.body = true, shown, m.missing, nil, cty.NilVal
	o.left--
	for _, waiter := range m.waiters {
		if !waiter.missing[m] {
			continue
		}
		delete(waiter.missing, m)
		if waiter.stale = true; len(waiter.missing) == 0 {
			o.ready = append(o.ready, waiter)
		}
	}
}

// ring returns the members through which m waits for itself, or nil.
func ring(m *member) []*member {
	return graph.Path(m, m, func(from *member) []*member {
		return slices.SortedFunc(maps.Keys(from.missing), func(a, b *member) int { return a.addr.Compare(b.addr) })
	})
}

// inRing spares the members around a hub a search through all the others.
func inRing(m *member) bool {
	for partner := range m.missing {
		if partner.missing[m] {
			return true
		}
	}
	return ring(m) != nil
}

// cutOne makes progress when all members that are left wait for each other.
func (o *ordering) cutOne() bool {
	// Looking again is costly, so it waits until the best that is on offer is dubious.
	if len(o.cuttable) == 0 || o.cuttable[0].rank.dubious() {
		stale := slices.DeleteFunc(slices.Clone(o.members), func(m *member) bool { return m.placed || !m.stale })
		if o.ready = stale; len(stale) > 0 {
			return true
		}
	}
	if len(o.cuttable) == 0 {
		o.explain()
		return false
	}
	best := heap.Pop(&o.cuttable).(candidate)
	switch m := best.member; {
	case m.placed || m.rank != best.rank || m.refusal != "":
		return true
	case m.stale:
		return o.consider(m)
	case !inRing(m):
		return true // It only waits for a ring, which is cut elsewhere.
	default:
		return o.tryCuts(m)
	}
}
