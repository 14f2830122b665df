package cycle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cut"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/schema"
	"github.com/loam/loam/internal/state"
)

func (o *solver) storedNotes(m *Member) state.Notes {
	if stored := o.Stored.Objects[m.Addr.Current()]; stored != nil {
		return stored.Notes
	}
	return state.Notes{}
}

// notes returns those of a member's object, which may be imported.
func (o *solver) notes(m *Member) state.Notes {
	existing, _ := o.planner.Existing(m)
	return existing.Notes
}

// open returns the instance of a member, with the scope of its latest evaluation, or nil after an error.
func (o *solver) open(m *Member) *resource.Instance {
	o.current = m
	if m.change == nil {
		m.change = o.planner.Open(m)
		if m.change == nil {
			return nil
		}
		if paths := o.replaced[m.Addr]; paths != nil {
			m.change.Replace(paths)
		}
	}
	r := m.change.Instance()
	r.Scope = m.Scope
	return r
}

func arguments(cuts []cut.Cut) (names []string) {
	for _, c := range cuts {
		names = append(names, c.Argument)
	}
	return names
}

// tryCuts places a member with its cuts if they are as good as its rank says. If not, it ranks them lower or refuses them.
func (o *solver) tryCuts(m *Member) bool {
	s := o.open(m)
	if s == nil {
		return false
	}
	m.refusal = o.whyForbidden(m)
	if m.refusal != "" {
		return true
	}
	fault, isProven := checkCuts(s, m.body, m.cuts)
	switch {
	case fault != "" && m.rank.tier != heldOnly:
		o.addCandidate(m, heldOnly)
	case fault != "":
		if _, held, ok := m.change.Hold(m.body, arguments(m.cuts)); !ok || held {
			return ok && o.planBase(m)
		}
		m.refusal = fault
	case !isProven && m.rank.tier == proven:
		o.addCandidate(m, unproven)
	default:
		return o.planBase(m)
	}
	return true
}

// whyForbidden says why the user, or what is known from earlier, rules a member's cuts out, or returns "".
func (o *solver) whyForbidden(m *Member) string {
	for _, c := range m.cuts {
		switch reason := o.banned[cutKey{m.Node, c.Argument}]; {
		case o.Explicit:
			return c.Argument + " is not in post_create, and -cycles=explicit allows no other cut"
		case slices.Contains(o.storedNotes(m).Illegal, c.Argument):
			return c.Argument + " forced a replacement when an earlier apply tried to set it"
		case reason != "":
			return c.Argument + " " + reason
		}
	}
	return ""
}

// checkCuts says why an object cannot be created without its cuts and get them in an update, or returns "".
func checkCuts(s *resource.Instance, config cty.Value, cuts []cut.Cut) (fault string, isProven bool) {
	block := s.Node.Resource
	for _, c := range cuts {
		fault := cmp.Or(cut.WhyNotOmittable(s.Schema.Block, c.Argument, c.Bare), c.Unsafe)
		switch {
		case c.Overlaps(block.Policies.NeverDefer()):
			fault = "is named in never_defer"
		case fault == "" && (block.Config.IgnoreAll || c.Overlaps(block.IgnoreChanges)):
			fault = "is under ignore_changes, so it would never be set"
		case fault == "":
			continue
		}
		if c.LimitedBy != "" {
			return fmt.Sprintf("%s must not be set without %s, which limits it, and %s", c.Argument, c.LimitedBy, fault), true
		}
		return c.Argument + " " + fault, true
	}
	names, bare := arguments(cuts), cut.Apply(config, cuts)
	diags := s.Validate(bare)
	var base resource.Proposal
	if !diags.HasErrors() {
		base, diags = s.Propose(s.Null(), bare)
	}
	if diags.HasErrors() {
		return fmt.Sprintf("the provider refuses the object without %s (%s)", strings.Join(names, " and "), resource.Gist(diags)), true
	}
	forced, isProven := forcesReplacement(s, base.Object, config, names)
	if forced != "" {
		return forced + " cannot be changed without replacing the object", true
	}
	return "", isProven
}

// forcesReplacement returns one of the named arguments that cannot change in place, or "". Only planning shows
// that: it plans the full configuration against the base, with a stand-in id and null for its other unknowns.
func forcesReplacement(s *resource.Instance, base resource.Object, full cty.Value, names []string) (forced string, isProven bool) {
	standIn := schema.UnknownAsNull(resource.Plain(base.Value))
	if ty := s.Schema.Type; ty.HasAttribute("id") && ty.AttributeType("id") == cty.String && standIn.GetAttr("id").IsNull() {
		standIn = cut.With(standIn, map[string]cty.Value{"id": cty.StringVal("stand-in")})
	}
	link, diags := s.Propose(resource.Object{Value: s.Schema.Block.Normalize(standIn), Private: base.Private}, full)
	return argumentContaining(link.ReplacePaths, names), !diags.HasErrors()
}

// argumentContaining returns the first of the named arguments in which one of the paths lies, or "".
func argumentContaining(paths []cty.Path, names []string) string {
	for _, name := range names {
		if slices.ContainsFunc(paths, func(p cty.Path) bool { return p.HasPrefix(cty.GetAttrPath(name)) }) {
			return name
		}
	}
	return ""
}

// readsNoCut reports whether a member reads nothing that a link sets. If it does, that cut was wrong.
func (o *solver) readsNoCut(m *Member, landed map[mark.Partner]bool) bool {
	var read []mark.Partner
	for p := range landed {
		if p.Argument != "" {
			read = append(read, p)
		}
	}
	if len(read) == 0 {
		return true
	}
	p := slices.MinFunc(read, func(a, b mark.Partner) int {
		return strings.Compare(a.Addr.String()+a.Argument, b.Addr.String()+b.Argument)
	})
	return o.ban(o.byAddr[p.Addr], p.Argument, "is read by "+m.Addr.String()+", which would get the value from before the link")
}

// grantsNothingUnlimited reports whether a step of a member, which reads the given members, gives no permission
// to a partner that lacks a limit until its link. If it does, the cut of that limit was wrong.
func (o *solver) grantsNothingUnlimited(m *Member, reads Reads) bool {
	if !cut.Grants(m.Addr.Type) {
		return true
	}
	_, grantExists := o.planner.Existing(m)
	// A data source passes on the name of what it looks up.
	reached := graph.Reach(o.mayBeUnlimited(reads), func(a addr.Instance) []addr.Instance {
		if a.Mode == addr.Managed {
			return nil
		}
		return o.mayBeUnlimited(o.byAddr[a].BaseReads)
	})
	for _, a := range slices.SortedFunc(maps.Keys(reached), addr.Instance.Compare) {
		partner := o.byAddr[a]
		if partner == m || partner.split == nil {
			continue
		}
		for _, c := range partner.cuts {
			// An existing partner keeps the limit that it has, but it may be getting its first.
			unlimited := !partner.split.held || !grantExists && c.IsUnsetIn(partner.split.base)
			if c.Limits() && unlimited {
				o.firstValueHelps[cutKey{partner.Node, c.Argument}] = !partner.split.held
				return o.ban(partner, c.Argument, "limits what "+m.Addr.String()+" grants, which would come first")
			}
		}
	}
	return true
}

// ban ends the attempt, and forbids the cut of an argument in the next. If the user chose that cut, it reports an error instead.
func (o *solver) ban(m *Member, argument, reason string) bool {
	if !slices.Contains(arguments(m.cuts), argument) {
		return o.refuseExplicitCut(m, argument, reason)
	}
	o.banned[cutKey{m.Node, argument}], o.retry = reason, true
	return false
}

func (o *solver) refuseExplicitCut(m *Member, argument, reason string) bool {
	o.current = nil
	blockType, at := m.Node.Resource.LateBlock(argument)
	return o.diags.Add(event.Errorf(at, "Argument cannot be in "+blockType, "%s of %s %s. Take it out of %s.", argument, m.Addr, reason, blockType))
}

// whyNotPostCreate says why post_create may not set an argument, or returns "".
func whyNotPostCreate(s *resource.Instance, body cty.Value, name string) string {
	block, first := s.Node.Resource, resource.Plain(body.GetAttr(name))
	names := func(paths []cty.Path) bool { return slices.ContainsFunc(paths, cty.GetAttrPath(name).Equals) }
	switch {
	case block.Config.IgnoreAll || names(block.IgnoreChanges):
		return "is under ignore_changes, so it would never be set"
	case names(block.Policies.NeverDefer()) && first.RawEquals(s.Schema.Block.Empty().GetAttr(name)):
		return "is named in never_defer, so the body must give it a first value"
	case s.Schema.Block.IsWriteOnly(cty.GetAttrPath(name)):
		return cut.WhyNotOmittable(s.Schema.Block, name, first)
	}
	return ""
}
