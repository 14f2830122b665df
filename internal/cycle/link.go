package cycle

import (
	"cmp"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cut"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
)

// split is the first of a member's two steps.
type split struct {
	// config is what the base of a new object is given, and base the object that comes of it.
	config, base cty.Value
	// held is set if the object exists, and keeps the values of its cuts until the link.
	held bool
	// cuts holds what a link of its own changes, once that is planned.
	cuts []Cut
}

// planBase places a managed member. One with cuts or a post_create gets a link later.
func (o *solver) planBase(m *Member) bool {
	s := o.open(m)
	if s == nil || !o.diags.Add(m.Scope.Preconditions()) {
		return false
	}
	if !o.grantsNothingUnlimited(m, m.BaseReads) {
		return false
	}
	late, diags := s.Late()
	if !o.diags.Add(diags) {
		return false
	}
	for _, name := range late {
		if reason := whyNotPostCreate(s, m.body, name); reason != "" {
			return o.refuseExplicitCut(m, name, reason)
		}
	}
	if s.Node.Resource.PostCreate != nil && late == nil {
		o.diags.Add(event.Warnf(s.Node.Resource.LinkWhen.Range(), "Link is on hold", "link_when is false, so %s is as its body says, and its post_create does not apply.", m.Addr))
	}
	if len(m.cuts)+len(late) == 0 {
		config, diags := s.Full(s.Null().Value, o.notes(m))
		if !o.diags.Add(diags) || !o.diags.Add(s.Validate(config)) {
			return false
		}
		value, ok := m.change.Whole(config)
		o.place(m, value)
		return ok
	}

	cuts := slices.Clone(m.cuts)
	for _, name := range late {
		cuts = append(cuts, cut.Cut{Argument: name, Whole: true})
	}
	base, held, ok := m.change.Hold(m.body, arguments(cuts))
	bare := cut.Apply(m.body, m.cuts)
	if ok && !held {
		ok = o.diags.Add(s.Validate(bare))
		if ok {
			base, diags = s.Propose(s.Null(), bare)
			ok = o.diags.Add(diags)
		}
	}
	if !ok {
		return false
	}
	m.split = &split{config: bare, base: m.change.Base(base, held), held: held}
	o.place(m, cut.Hide(m.split.base, m.Addr, cuts))
	return true
}

func (o *solver) linkAll() bool {
	for _, m := range o.members {
		if m.split != nil && !o.planLink(m) {
			return false
		}
	}
	// A trigger sees only the base of a member, and must not miss what its link changes.
	for _, m := range o.members {
		if m.change == nil {
			continue
		}
		for _, t := range m.change.Missed() {
			for _, partner := range o.members {
				if partner.Node == t.Node && partner.split != nil && len(partner.split.cuts) > 0 {
					return o.ban(partner, partner.split.cuts[0].Argument, "changes, and "+m.Addr.String()+" would miss that in its replace_triggered_by")
				}
			}
		}
	}
	return true
}

// planLink plans the full configuration of a member, now that all bases are known. That gives its net change.
func (o *solver) planLink(m *Member) bool {
	m.Scope = m.Scope.Seeing(o.placedMembers(&m.LinkReads))
	s := o.open(m)
	// The sight notes what these read, so that the link follows its depends_on too.
	m.Scope.Awaited(true)
	m.Scope.Awaited(false)
	full, diags := s.Full(m.split.base, o.notes(m))
	if !o.diags.Add(diags) || !o.readsNoCut(m, cut.Landed(full)) || !o.diags.Add(s.Validate(full)) {
		return false
	}
	// Links run side by side, so one that grants may come before that of a partner's limit.
	if !o.grantsNothingUnlimited(m, m.LinkReads) {
		return false
	}
	late, _ := s.Late()
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(arguments(m.cuts), late))))
	net, ok := m.change.Net(full)
	if !ok {
		return false
	}
	if paths := pathsOutsidePieces(net.ReplacePaths, m.cuts, late); net.Replaces && paths != nil && o.replaced[m.Addr] == nil {
		// The base held the whole argument, and so did not show this.
		o.replaced[m.Addr], o.retry = paths, true
		return false
	}
	var forced string
	if net.Replaces {
		forced = cmp.Or(argumentContaining(net.ReplacePaths, names), names[0])
	} else if !m.split.held && len(late) > 0 {
		forced, _ = forcesReplacement(s, resource.Object{Value: m.split.base}, full, late)
	}
	if forced != "" {
		return o.ban(m, forced, "cannot be changed without replacing the object")
	}

	m.Record = &Record{Cuts: names}
	cuts := o.describeCuts(m, net.Value, late)
	// If the link has nothing to wait for, one update does both.
	waits := o.hasWork(m.LinkReads)
	m.Merged, ok = m.change.Link(full, cuts, m.rank.tier == unproven && len(m.cuts) > 0, !waits && full.IsWhollyKnown())
	if m.Merged {
		m.BaseReads = Reads{slices.Clone(m.LinkReads.Members), slices.Clone(m.LinkReads.Wholes)}
	} else {
		m.split.cuts = cuts
	}
	return ok
}

// pathsOutsidePieces returns the paths that lie in an argument with a cut, but in no piece that is left out.
func pathsOutsidePieces(paths []cty.Path, cuts []cut.Cut, late []string) (beside []cty.Path) {
	for _, path := range paths {
		name := argumentContaining([]cty.Path{path}, arguments(cuts))
		if name != "" && !slices.Contains(late, name) && !slices.ContainsFunc(cuts, func(c cut.Cut) bool { return c.Overlaps([]cty.Path{path}) }) {
			beside = append(beside, path)
		}
	}
	return beside
}

// isYetToBeMade reports whether the apply has yet to create or read a member.
func (o *solver) isYetToBeMade(a addr.Instance) bool {
	m := o.byAddr[a]
	return m != nil && o.planner.Work(m) == Makes
}

func addresses(partners map[mark.Partner]bool) (list []addr.Instance) {
	for p := range partners {
		list = append(list, p.Addr)
	}
	slices.SortFunc(list, addr.Instance.Compare)
	return slices.Compact(list)
}
