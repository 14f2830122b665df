package apply

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cut"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// base returns an object that has a link as it is before that link.
func (a *applier) base(c *plan.Change) cty.Value {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if v, made := a.bases[c.Addr.Instance]; made {
		return v
	}
	return c.Before
}

// shown is the Source for the members of a cycle, which see each other's bases.
func (a *applier) shown(r *eval.Resource, instance addr.Instance) (cty.Value, bool) {
	if c := a.changes[instance.Current()]; c != nil && c.Link != nil {
		return a.base(c), true
	}
	return a.value(r, instance)
}

// sight returns a Source that shows a step only the members that the plan has ordered before it, even if others are done by now.
func (j *job) sight() eval.Source {
	return func(r *eval.Resource, instance addr.Instance) (cty.Value, bool) {
		if !j.step.Sees(instance, j.changes[instance.Current()]) {
			return cty.NilVal, false
		}
		return j.shown(r, instance)
	}
}

// sightWithOwn is for provisioners, which may name their own resource.
func (b *builder) sightWithOwn(own cty.Value) eval.Source {
	return func(r *eval.Resource, instance addr.Instance) (cty.Value, bool) {
		if instance == b.Addr {
			return own, true
		}
		return b.sight()(r, instance)
	}
}

// proposeBase plans a new object without its cuts, or an existing one that holds their prior values.
func (b *builder) proposeBase() bool {
	c := b.change
	body, diags := b.Body()
	if !b.diags.Add(diags) {
		return false
	}
	if b.creates {
		// An argument that grants access is left out together with the argument that limits it, even if the plan did not know enough to see that.
		cuts := slices.DeleteFunc(cut.Find(b.Schema.Block, body), func(found cut.Cut) bool {
			return !slices.Contains(c.Member.Cuts, cmp.Or(found.LimitedBy, found.Argument))
		})
		if i := slices.IndexFunc(cuts, func(found cut.Cut) bool { return found.Unsafe != "" }); i >= 0 {
			return b.diags.Add(event.Errorf(b.Range(), "Cut is not safe",
				"With the values that are known now, %s of %s %s, so the object was not created. Plan again.", cuts[i].Argument, b.Addr, cuts[i].Unsafe))
		}
		b.prior, b.config = b.Null(), cut.Apply(body, cuts)
		if !b.known(b.Instance, b.config) || !b.diags.Add(b.Validate(b.config)) {
			return false
		}
		b.proposal, diags = b.Propose(b.prior, b.config)
	} else {
		b.prior, _ = b.current(c, c.Addr)
		b.config = b.Hold(b.prior.Value, body, c.Member.Cuts)
		if !b.known(b.Instance, b.config) {
			return false
		}
		b.proposal, diags = b.ProposeHeld(b.prior, body, c.Member.Cuts)
	}
	// The link checks the whole against what was approved. Less may be cut now than in the plan, where more was unknown.
	var settled []string
	for name, v := range b.config.AsValueMap() {
		if !v.IsNull() && !slices.Contains(c.Member.Cuts, name) {
			settled = append(settled, name)
		}
	}
	return b.diags.Add(diags) && b.diags.Add(b.Agrees(cut.With(b.Unknown(), cut.Pick(c.Link.Base, settled)), b.proposal))
}

// inPlace reports an error if a cut turns out to force a replacement, and records that, so that the next plan finds another.
func (b *builder) inPlace() bool {
	if b.step.Kind != plan.StepLink {
		return true
	}
	illegal := slices.DeleteFunc(slices.Clone(b.change.Member.Cuts), func(name string) bool {
		return !slices.ContainsFunc(b.proposal.ReplacePaths, func(p cty.Path) bool { return p.HasPrefix(cty.GetAttrPath(name)) })
	})
	if len(illegal) == 0 {
		return true
	}
	b.diags.Add(b.amend(b.change.Addr, func(o *state.Object) {
		o.Notes.Illegal = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.Notes.Illegal, illegal))))
	}))
	return b.diags.Add(event.Errorf(b.Range(), "Link would replace the object",
		"With the values that are known now, setting %s would replace %s, and an update was approved. The object stays as it is. Plan again: Loam will not choose this cut again.",
		strings.Join(illegal, " and "), b.Addr))
}

// memberNotes returns what the state is to know about the cycle of an object that the step has made.
func (b *builder) memberNotes(o resource.Object, earlier state.Notes) state.Notes {
	member := b.change.Member
	notes := state.Notes{Cuts: member.Cuts, Illegal: b.planned(b.change).Notes.Illegal, Placeholders: earlier.Placeholders}
	if b.creates {
		// What a cut leaves of an argument follows the configuration, so a copy would go stale.
		names := slices.DeleteFunc(slices.Clone(member.Cuts), func(name string) bool { return !b.config.GetAttr(name).IsNull() })
		if post := b.Node.Resource.PostCreate; post != nil {
			names = slices.Concat(names, post.Names())
		}
		notes.Bare = cut.BareValues(b.Schema.Block, b.config, o.Value, names)
	}
	tracer := b.tracer(o.Value)
	notes.Unlinked = b.isBase && (b.creates || earlier.Unlinked)
	if b.isBase {
		notes.Dropped = earlier.Dropped
		// A held base still has the references that its link will change.
		notes.Ties = cycle.MergeTies(tracer.Ties(o.Value, b.creates), earlier.Ties)
	} else {
		notes.Ties = cycle.MergeTies(tracer.Ties(o.Value, true), tracer.Ignored(o.Value, earlier.Ties))
	}
	if !b.creates {
		notes.Ties, notes.Bare = cycle.AsMadeByUpdate(notes.Ties, earlier.Ties), cycle.BareAfter(earlier, notes.Ties)
	}
	b.NotePlaceholders(&notes)
	return notes
}

func (b *builder) tracer(self cty.Value) *cycle.Tracer {
	partners := b.change.Member.Partners
	if b.isBase {
		partners, self = slices.DeleteFunc(slices.Clone(partners), func(p cycle.Partner) bool { return p.Link }), b.Null().Value
	}
	return cycle.NewTracer(b.prog, b.Instance, self, partners, b.sight(), b.shown)
}

// noteComingTies adds the references that an update is about to make to those that are stored. A call that fails, or that
// a crash cuts off, may have made them all the same. The note is durable before the call is.
func (b *builder) noteComingTies() {
	if b.change.Member == nil {
		return
	}
	coming := slices.DeleteFunc(b.tracer(b.prior.Value).Ties(b.proposal.Value, false), func(t state.Tie) bool { return len(t.Places) == 0 })
	noted := *b.recorder.Object(b.change.Addr)
	noted.Notes.Ties = cycle.MergeTies(noted.Notes.Ties, cycle.AsMadeByUpdate(coming, nil))
	b.recorder.Note(state.Edit{Addr: b.change.Addr, Object: &noted})
}

// hintAtConsent follows a failed create or delete for which an unlink was withheld.
func (j *job) hintAtConsent(r *resource.Instance, c *plan.Change) {
	if c.IfRefused != "" {
		j.diags.Add(event.Warnf(r.Range(), "Protection was kept", "%s", c.IfRefused))
	}
}

// isOwnSuccessor stops the delete of an object that Loam has chosen to replace by creating first, if the
// API has answered the create with that same object. It forgets the deposed entry, which would delete it later.
func (j *job) isOwnSuccessor(r *resource.Instance, c *plan.Change, at addr.Object) bool {
	if len(c.Protects) == 0 || c.Action != plan.CreateThenDelete {
		return false
	}
	successor, _ := j.value(r.Node.Resource, at.Instance)
	if id := cycle.ID(c.Before); id == "" || cycle.ID(successor) != id {
		return false
	}
	if err := j.recorder.Save(state.Edit{Addr: at}); err != nil {
		j.diags.Add(unsaved(err))
	}
	j.diags.Add(event.Errorf(r.Range(), "Object was not replaced",
		"The create of %s returned the object that it was to replace, so that was not deleted. %s", at.Instance, c.IfRefused))
	return true
}

// unlink drops an object's references to members that are about to be deleted. If that fails, their deletes are tried anyway.
func (j *job) unlink() {
	c := j.changes[j.step.Addr]
	at := j.old(c)
	r, diags := resource.Stored(j.ctx, j.providers, at.Instance, c.Provider)
	if !j.diags.Add(diags) {
		return
	}
	prior, _ := j.current(c, at)
	stored := j.recorder.Object(at)
	unlink, legal := cycle.Holder{Program: j.prog, Instance: r, Object: prior, Notes: stored.Notes, LivesOn: c.Action == plan.Update}.Unlink(j.step.Partners)
	if !legal {
		j.diags.Add(event.Warnf(r.Range(), "Unlink is not possible", "The provider no longer plans it as an update, so %s keeps its references. "+
			"If that stops a replacement, have the new object made first:\n\n%s", at, cycle.CreateFirstRemedy(j.prog, j.step.Partners[0].Block())))
		return
	}
	release, ok := j.lock(at, stored.Notes.Locks)
	if !ok {
		return
	}
	defer release()
	op := j.report.Start(resource.Describe(event.Unlink, at, prior.Value))
	var answered bool
	o, diags := j.make(call{
		intent: state.Call{Addr: at, Action: string(plan.Update)}, retry: stored.Notes.Retry,
		send: func() (resource.Object, hcl.Diagnostics) {
			answered = false
			return r.Change(prior.Value, unlink.Object, unlink.Config)
		},
		edits: func(o resource.Object, failed bool) ([]state.Edit, hcl.Diagnostics) {
			answered = true
			if failed {
				return nil, nil // A read shows what has become of it.
			}
			like := *stored
			like.Notes = unlink.Notes
			return replaceWith(r, at, o, &like)
		},
	})
	op.End(!diags.HasErrors())
	switch {
	case !diags.HasErrors():
		j.setCurrent(at, o)
	case answered:
		diags = append(event.AsWarnings(diags), j.reread(r, at, prior)...)
	}
	j.diags.Add(diags)
}

// reread follows an unlink that has failed, and may have had its effect. The steps that follow would otherwise send its references again.
func (j *job) reread(r *resource.Instance, at addr.Object, prior resource.Object) hcl.Diagnostics {
	o, diags := j.retrier.Refresh(r, prior)
	if diags.HasErrors() || o.Value.IsNull() || resource.Equal(resource.Plain(o.Value), resource.Plain(prior.Value)) {
		return event.AsWarnings(diags)
	}
	edits, diags := replaceWith(r, at, o, j.recorder.Object(at))
	if !diags.HasErrors() {
		j.recorder.Note(edits...)
		j.setCurrent(at, o)
	}
	return diags
}
