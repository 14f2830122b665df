package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// postponer delays the deletes of objects that protect others, such as a role's permissions boundary or a topic's key.
type postponer struct {
	*planner
	from map[*Change][]tie
	// early holds the early deletes by block, and created the new objects by type.
	early   map[addr.Block][]*Change
	created map[string][]*Change
}

// postponeDeletes makes those deletes late, as with create_before_destroy. Where that cannot work, it reports an error.
func (p *planner) postponeDeletes() {
	if !slices.ContainsFunc(p.plan.Changes, (*Change).deletes) {
		return
	}
	pr := postponer{p, map[*Change][]tie{}, map[addr.Block][]*Change{}, map[string][]*Change{}}
	for _, t := range p.ties {
		pr.from[t.from] = append(pr.from[t.from], t)
	}
	for _, c := range p.plan.Changes {
		if c.deletesEarly() {
			pr.early[c.Addr.Block()] = append(pr.early[c.Addr.Block()], c)
		}
		if c.Action == Create {
			pr.created[c.Addr.Type] = append(pr.created[c.Addr.Type], c)
		}
	}
	pr.keepProtection()
	pr.checkBystanders()
	if len(p.prog.Cycles) > 0 {
		pr.keepWhatIsInUse()
	}
}

// keepProtection sees to it that no member is deleted while it protects an object that is updated, or is deleted late.
func (pr postponer) keepProtection() {
	for _, t := range pr.ties {
		switch {
		case len(t.Protecting) == 0 || t.from.deletesEarly():
		case t.Stays && (t.to.Action != CreateThenDelete || t.to.Protects != nil || pr.clash(t.to) == ""):
			// Only a successor of the same name, which the user has asked to be made first, takes over without an update.
			pr.refuseUnlink(t, t.from.Addr.String()+" would go on naming the object that is deleted.", nil)
		default:
			hint := func(c *Change) string {
				return fmt.Sprintf("%s is kept until it is no longer needed to protect %s. If the API does not allow that, consent to a time without %s:\n\n%s",
					c.Addr, t.from.Addr, strings.Join(t.Protecting, " and "), cycle.MayUnlinkRemedy(pr.prog, t.from.Addr.Block(), t.Protecting))
			}
			if clash := pr.postpone(t.to, t.from, hint); clash != "" {
				pr.refuseUnlink(t, clash, t.to)
			}
		}
	}
}

// checkBystanders refuses to delete what protects an object that the plan forgets, or leaves out for -target or -exclude.
func (pr postponer) checkBystanders() {
	var tied []addr.Object
	for a, o := range pr.plan.Prior.Objects {
		if len(o.Notes.Ties) > 0 {
			tied = append(tied, a)
		}
	}
	slices.SortFunc(tied, addr.Object.Compare)
	for _, a := range tied {
		o, c := pr.plan.Prior.Objects[a], pr.changes[a]
		var ties []state.Tie
		for _, t := range o.Notes.Ties {
			if to := pr.changes[t.To.Current()]; to != nil && to.deletes() {
				ties = append(ties, t)
			}
		}
		var holder cycle.Holder
		switch n := pr.prog.Resource(a.Block()); {
		case len(ties) == 0:
			continue
		case c != nil && (c.Action == Forget || c.Action == ForgetThenCreate):
			holder = pr.holder(c)
		case c == nil && n != nil && !pr.scope.hasStored(a.Instance):
			value, err := o.Decode(n.Resource.Schema.Type)
			if err != nil {
				continue // Only its provider can upgrade it, and the plan is not to touch it.
			}
			c = &Change{Addr: a}
			holder = cycle.Holder{Program: pr.prog, Instance: &resource.Instance{Addr: a.Instance, Schema: n.Resource.Schema, Node: n}, Object: resource.Object{Value: value}}
		default:
			continue
		}
		holder.LivesOn = false // It is not updated.
		for i, hold := range holder.Holds(ties, cty.NilVal) {
			if len(hold.Protecting) > 0 {
				pr.refuseUnlink(tie{from: c, to: pr.changes[ties[i].To.Current()], Hold: hold}, "This plan leaves "+a.String()+" as it is.", nil)
			}
		}
	}
}

// keepWhatIsInUse spreads create_before_destroy along the references that old objects were made with. It does not spread across
// a link, so after an edit an old object may wait for the successor of something that it still holds, and cannot let go of.
func (pr postponer) keepWhatIsInUse() {
	replaced := map[string][]*Change{}
	for _, c := range pr.plan.Changes {
		if id := cycle.ID(c.Before); c.Action == DeleteThenCreate && id != "" {
			replaced[id] = append(replaced[id], c)
		}
	}
	for _, c := range pr.plan.Changes {
		if c.Action != CreateThenDelete || len(replaced) == 0 {
			continue
		}
		var partners []addr.Instance
		for _, t := range pr.from[c] {
			if t.to.deletesEarly() {
				partners = append(partners, t.to.Addr.Instance)
			}
		}
		n := pr.prog.Resource(c.Addr.Block())
		for _, text := range pr.holder(c).StillHeld(partners) {
			for _, held := range replaced[text] {
				b := held.Addr.Block()
				waits := pr.prog.Upstream(n).Contains(b) || n.Cycle != nil && n.Cycle == pr.prog.Resource(b).Cycle
				madeWith := pr.storedOf(c).Dependencies.Contains(b) ||
					slices.ContainsFunc(pr.from[c], func(t tie) bool { return t.to == held && !t.link })
				if !waits || !madeWith {
					continue
				}
				if clash := pr.postpone(held, c, func(*Change) string { return "" }); clash != "" {
					pr.report.Report(nil, event.Errorf(n.Range, "Cycle has no order for its replacements",
						"The old %s names %s, so it has to go first. But it is to stay until its successor is complete, which needs the new %[2]s. %s\n\n"+
							"If the API allows two of the same name, add this to the root module. Otherwise replace one of them at a time:\n\n%s",
						c.Addr, held.Addr, clash, cycle.CreateFirstRemedy(pr.prog, b)))
				}
			}
		}
	}
}

// postpone moves a delete to the late phase for the sake of another object, together with the deletes of all that the deleted
// object depends on. If one of them cannot be moved, it returns the reason from clash. Otherwise it returns "".
func (pr postponer) postpone(first, needing *Change, ifRefused func(*Change) string) string {
	for queue := []*Change{first}; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if !c.deletesEarly() {
			continue
		}
		if clash := pr.clash(c); clash != "" {
			return clash
		}
		c.createFirst()
		c.Protects, c.IfRefused = append(c.Protects, needing.Addr.Instance), ifRefused(c)
		for _, t := range pr.from[c] {
			if !t.link || len(t.Protecting) > 0 {
				queue = append(queue, t.to)
			}
		}
		for dep := range pr.storedOf(c).Dependencies.All() {
			for _, needed := range pr.early[dep] {
				// Objects in different instances of one module do not refer to each other.
				if needed.deletesEarly() && (dep.Module != c.Addr.Block().Module || needed.Addr.Module == c.Addr.Module) {
					queue = append(queue, needed)
				}
			}
		}
	}
	return ""
}

// clash says why an object cannot stay until its successor exists, or returns "". Some APIs answer the
// create of a name that is taken with the existing object, which the delete would then remove.
func (pr postponer) clash(c *Change) string {
	successors := pr.created[c.Addr.Type]
	if c.Action.IsReplace() {
		successors = []*Change{c}
	}
	for _, next := range successors {
		if next.Provider.Provider != c.Provider.Provider {
			continue
		}
		if name := cycle.SharedName(pr.priors[c.Addr].instance.Schema.Block, c.Before, next.After); name != "" {
			return fmt.Sprintf("The new %s cannot be made first, as it has the same %s as the object that it follows.", next.Addr, name)
		}
	}
	return ""
}

// createFirst gives a change create_before_destroy.
func (c *Change) createFirst() {
	c.CreateBeforeDestroy = true
	if c.Action == DeleteThenCreate {
		c.Action = CreateThenDelete
	}
	if c.Link != nil && c.Link.BaseAction == DeleteThenCreate {
		c.Link.BaseAction = CreateThenDelete
	}
}

// refuseUnlink reports that a tie would have to be dropped. Replaced is the change for which create_before_destroy might avoid that, or nil.
func (p *planner) refuseUnlink(t tie, reason string, replaced *Change) {
	var at hcl.Range
	if n := p.prog.Resource(t.from.Addr.Block()); n != nil {
		body := n.Resource.Body
		if post := n.Resource.PostCreate; post != nil && slices.Contains(post.Names(), t.Protecting[0]) {
			body = post
		}
		at = body.RangeOf(cty.GetAttrPath(t.Protecting[0]))
	}
	names := strings.Join(t.Protecting, " and ")
	detail := fmt.Sprintf("%s is to be deleted, and %s names it in %s, which looks like protection. %s Nothing was changed.\n\nIf %s may be without that protection for a time, or for good if the apply fails, add this to the root module:\n\n%s",
		t.to.Addr, t.from.Addr, names, reason, t.from.Addr, cycle.MayUnlinkRemedy(p.prog, t.from.Addr.Block(), t.Protecting))
	if replaced != nil && replaced.Action.IsReplace() {
		detail += "\n\nOr give the new object another name. If the API allows two of the same name, add this instead:\n\n" + cycle.CreateFirstRemedy(p.prog, replaced.Addr.Block())
	}
	p.report.Report(nil, event.Errorf(at, "Cycle cannot be undone without dropping protection", "%s", detail))
}

// checkDeleteOrder reports the protecting members for whose deletes there is no order. A protected object must be deleted or
// updated first, and so must each object that still names another, since an API may refuse to delete what is in use.
func (p *planner) checkDeleteOrder(ties []tie, all map[addr.Object]*changeSteps) {
	named := map[*draft][]*draft{}
	var starts []*draft
	for _, t := range ties {
		from, to := all[t.from.Addr], all[t.to.Addr]
		if len(t.Protecting) > 0 {
			starts = append(starts, to.delete)
		} else if t.Named && from.delete != nil {
			named[to.delete] = append(named[to.delete], from.delete)
		}
	}
	ring := map[*draft]int{}
	for i, component := range graph.Components(starts, func(d *draft) []*draft { return slices.Concat(d.after, named[d]) }) {
		for _, d := range component {
			ring[d] = i
		}
	}
	reported := map[int]bool{}
	for _, t := range ties {
		if first, i := all[t.from.Addr].release(), ring[all[t.to.Addr].delete]; len(t.Protecting) > 0 && first != nil && ring[first] == i && !reported[i] {
			reported[i] = true
			p.refuseUnlink(t, "Neither can go first, as each is still in use through the other.", nil)
		}
	}
}
