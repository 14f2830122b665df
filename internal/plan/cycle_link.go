package plan

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
)

// hold plans the base of an existing object, in which the named arguments keep their values.
// Held is false if there is no object, or if it is replaced whatever they become.
func (s *subject) hold(body cty.Value, names []string) (base resource.Proposal, held, ok bool) {
	if action, _ := chooseAction(s.facts); action == Create || action.IsReplace() {
		return base, false, true
	}
	base, diags := s.ProposeHeld(s.before.Object, body, names)
	s.change.ReplacePaths, s.facts.cannotUpdate = base.ReplacePaths, len(base.ReplacePaths) > 0
	return base, !s.facts.cannotUpdate, s.diags.Add(diags)
}

// planBase places a managed member. One with cuts or a post_create gets a link later.
func (o *ordering) planBase(m *member) bool {
	s := o.subjectOf(m)
	if s == nil || !o.diags.Add(m.scope.Preconditions()) {
		return false
	}
	late, diags := s.Late()
	if !o.diags.Add(diags) {
		return false
	}
	for _, name := range late {
		if reason := cannotBeLate(s, m.body, name); reason != "" {
			return o.refuseLate(m, name, reason)
		}
	}
	if s.Node.Resource.PostCreate != nil && late == nil {
		o.diags.Add(event.Warnf(s.Node.Resource.LinkWhen.Range(), "Link is on hold", "link_when is false, so %s is as its body says, and its post_create does not apply.", m.addr))
	}
	if len(m.cuts)+len(late) == 0 {
		config, diags := s.Full(s.Null().Value, s.notes())
		if !o.diags.Add(diags) || !o.diags.Add(s.Validate(config)) || !s.decide(config) || !o.adopt(s, config) {
			return false
		}
		m.base.step = stepFor(s.change, false)
		value, _ := o.value(s.Node.Resource, m.addr)
		o.place(m, value)
		return true
	}

	cuts := slices.Clone(m.cuts)
	for _, name := range late {
		cuts = append(cuts, cycle.Cut{Argument: name, Whole: true})
	}
	base, held, ok := s.hold(m.body, arguments(cuts))
	if ok && !held {
		bare := cycle.Apply(m.body, m.cuts)
		if ok = o.diags.Add(s.Validate(bare)); ok {
			base, diags = s.Propose(s.Null(), bare)
			ok = o.diags.Add(diags)
		}
	}
	if !ok {
		return false
	}
	c := s.change
	s.facts.changed = base.ValueChanged
	c.Action, c.Reason = chooseAction(s.facts)
	m.split = &Link{Base: base.Value, BaseAction: c.Action, First: !held || s.notes().Unlinked, Unproven: m.rank.tier == unproven && len(m.cuts) > 0}
	if c.After = base.Value; c.Action == NoOp {
		m.split.Base = c.Before
	}
	m.base.step = stepFor(c, false)
	o.record(c) // The members that follow may be triggered by it, or wait for it.
	o.place(m, cycle.Hide(m.split.Base, m.addr, cuts))
	return true
}

func (o *ordering) linkAll() bool {
	for _, m := range o.members {
		if m.split != nil && !o.planLink(m) {
			return false
		}
	}
	// A trigger sees only the base of a member, and must not miss what its link changes.
	for _, m := range o.members {
		if m.subject == nil || m.subject.facts.triggered || !m.subject.facts.exists {
			continue
		}
		for _, t := range m.base.node.Resource.Triggers {
			if fires, _ := o.fires(m.base.in, m.scope, t); !fires {
				continue
			}
			for _, partner := range o.members {
				if partner.base.node == t.Node && partner.split != nil && partner.subject.change.Link != nil && len(partner.split.Cuts) > 0 {
					return o.ban(partner, partner.split.Cuts[0].Argument, "changes, and "+m.addr.String()+" would miss that in its replace_triggered_by")
				}
			}
		}
	}
	return true
}

// planLink plans the full configuration of a member, now that all bases are known. That gives its net change.
func (o *ordering) planLink(m *member) bool {
	m.scope = m.scope.Seeing(o.sight(m.link))
	s, link := o.subjectOf(m), m.split
	c := s.change
	// The sight notes what these read, so that the link follows its depends_on too.
	m.scope.Awaited(true)
	m.scope.Awaited(false)
	full, diags := s.Full(link.Base, s.notes())
	if !o.diags.Add(diags) || !o.readsNoCut(m, cycle.Landed(full)) || !o.diags.Add(s.Validate(full)) {
		return false
	}
	late, _ := s.Late()
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(arguments(m.cuts), late))))
	held := link.BaseAction == NoOp || link.BaseAction == Update
	var forced string
	if held {
		if !s.decide(full) {
			return false
		}
		if c.Action.IsReplace() {
			if forced = replacedBy(c.ReplacePaths, names); forced == "" {
				forced = names[0]
			}
		}
	} else {
		final, diags := s.Propose(s.Null(), full)
		if c.After, c.AfterIdentity = final.Value, final.Identity; !o.diags.Add(diags) {
			return false
		}
		if len(late) > 0 {
			forced, _ = forcedBy(s, resource.Object{Value: link.Base}, full, late)
		}
	}
	if forced != "" {
		return o.ban(m, forced, "cannot be changed without replacing the object")
	}

	c.Member = &Member{Cuts: names}
	o.describeCuts(m, full, late, held)
	waits := slices.ContainsFunc(m.link.partners, func(a addr.Instance) bool { return o.byAddr[a].base.step != "" })
	switch {
	case c.Action == NoOp:
		m.base.step = ""
	case link.BaseAction == Update && !waits && full.IsWhollyKnown():
		// The link has nothing to wait for, so one update does both.
		m.base.partners, m.merged = m.link.partners, true
	default:
		c.Link, m.link.step = link, StepLink
	}
	if !o.adopt(s, full) {
		return false
	}
	if c.Wait {
		m.link.step = StepWait
	}
	return true
}

// describeCuts lists what the link changes, and warns if a new object is less safe until then.
func (o *ordering) describeCuts(m *member, full cty.Value, late []string, held bool) {
	s, link := m.subject, m.split
	blind := s.Blind(link.Base)
	for _, name := range s.change.Member.Cuts {
		if held && resource.Equal(resource.Plain(link.Base.GetAttr(name)), resource.Plain(s.change.After.GetAttr(name))) {
			continue
		}
		cut := Cut{Argument: name, Parts: []string{name}, Explicit: slices.Contains(late, name)}
		if i := slices.Index(arguments(m.cuts), name); i >= 0 && !cut.Explicit {
			cut.Waits, cut.Weakens = m.cuts[i].Waits, m.cuts[i].Protective && !held
			if !full.GetAttr(name).HasMark(mark.Sensitive) { // The keys of a secret map are secret too.
				cut.Parts = nil
				for _, part := range m.cuts[i].Parts {
					cut.Parts = append(cut.Parts, part.String())
				}
			}
		} else {
			cut.Waits = addresses(cycle.Landed(blind.GetAttr(name)))
		}
		if held && !slices.ContainsFunc(cut.Waits, o.isAwaited) {
			cut.Waits, cut.Parts = nil, []string{name} // Its partners exist, so what changes may be any part of it.
		}
		if link.Cuts = append(link.Cuts, cut); cut.Weakens {
			o.diags.Add(event.Warnf(s.Node.Resource.Body.RangeOf(cty.GetAttrPath(name)), "Cut may weaken protection",
				"To resolve a cycle, %s is created without %s, and gets it in a later update. "+
					"To forbid that, name it in never_defer; to give it a safe first value, use post_create.", m.addr, strings.Join(cut.Parts, " and ")))
		}
	}
}

// isAwaited reports whether the apply has yet to create or read a member.
func (o *ordering) isAwaited(a addr.Instance) bool {
	m := o.byAddr[a]
	return m != nil && !slices.Contains([]StepKind{"", StepUpdate, StepWait}, m.base.step)
}

func addresses(partners map[mark.Partner]bool) (list []addr.Instance) {
	for p := range partners {
		list = append(list, p.Addr)
	}
	slices.SortFunc(list, addr.Instance.Compare)
	return slices.Compact(list)
}

// finish joins the members' steps to the rest of the plan, and notes their ties.
func (o *ordering) finish() {
	c := o.vertex.node.Cycle
	inputs, linkInputs := o.ofCycle(inputsPart, c), o.allOf(c.LinkInputs)
	var vertices []*vertex
	for _, m := range o.members {
		m.base.after, m.link.after = append(m.base.after, inputs), append(slices.Clip(linkInputs), m.base)
		if m.merged {
			m.base.after = append(m.base.after, linkInputs...)
		}
		for _, v := range []*vertex{m.base, m.link} {
			slices.SortFunc(v.partners, addr.Instance.Compare)
			for _, a := range v.partners {
				if !m.merged {
					v.after = append(v.after, o.byAddr[a].base)
				}
			}
			vertices = append(vertices, v)
		}
		o.visit(m.base.node)
	}
	o.vertex.after = append(o.vertex.after, vertices...)
	o.verticesMu.Lock()
	o.walk.members = append(o.walk.members, vertices...)
	o.verticesMu.Unlock()
	if o.opts.Mode != RefreshOnly {
		o.noteTies()
	}
}

// checkMember checks the conditions of a member against the final values of its cycle.
func (w *walk) checkMember(v *vertex, a addr.Instance) bool {
	value, exists := w.value(v.node.Resource, a)
	if !v.node.HasConditions() || !exists {
		return true
	}
	scope := v.in.Scope(v.node, v.key)
	if w.opts.Mode != Normal {
		return w.checkObserved(scope, v.node, a)
	}
	v.step = StepKeep
	return w.report.Report(a, append(scope.Preconditions(), scope.Postconditions(value)...))
}
