package plan

// Each change that has triggers starts up to three vertices: for the actions before its create or update, for those after that,
// and for those around its delete. They are apart because only the second may be left for a later round.

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// plannedActions is what the walk finds out about actions. The planner's mutex guards it.
type plannedActions struct {
	// inputs holds each invocation, with the vertex that has waited for all that it reads.
	inputs map[*Invocation]*vertex
	// waived holds, by caller, the actions that will never run, such as those whose condition is false.
	waived map[addr.Object][]state.DueAction
}

// eventsOf returns the events of a change that one kind of vertex plans.
func eventsOf(c *Change, p part) []config.ActionEvent {
	creates := c.Action == Create || c.Action.IsReplace()
	switch {
	case p == destroyActionsPart && (c.Action == Delete || c.Action == DeleteThenCreate || c.Action == CreateThenDelete):
		return []config.ActionEvent{config.BeforeDestroy, config.AfterDestroy}
	case p == beforeActionsPart && creates:
		return []config.ActionEvent{config.BeforeCreate}
	case p == afterActionsPart && creates:
		return []config.ActionEvent{config.AfterCreate}
	case p == beforeActionsPart && c.modifies():
		return []config.ActionEvent{config.BeforeUpdate}
	case p == afterActionsPart && c.modifies():
		return []config.ActionEvent{config.AfterUpdate}
	}
	return nil
}

// triggeredBy lists the actions that the events of a change name, whatever their conditions.
func triggeredBy(c *Change, n *eval.Node, p part) (actions []state.DueAction) {
	for _, e := range eventsOf(c, p) {
		for i, t := range n.Resource.ActionTriggers {
			if !slices.Contains(t.Events, e) {
				continue
			}
			for j, use := range t.Uses {
				actions = append(actions, state.DueAction{Event: string(e), Trigger: i, Index: j, Action: use.Name})
			}
		}
	}
	return actions
}

// candidates lists what one kind of vertex plans for a change: what it triggers, and what is left over from earlier changes.
func (p *planner) candidates(c *Change, part part) []state.DueAction {
	n := p.prog.Resource(c.Addr.Block())
	if n == nil || len(n.Resource.ActionTriggers) == 0 {
		return nil
	}
	actions := triggeredBy(c, n, part)
	if stored := p.stored.Objects[c.Addr]; part == afterActionsPart && stored != nil && (c.Action == NoOp || c.Action == Update) {
		overdue := slices.DeleteFunc(slices.Clone(stored.Notes.Actions), func(due state.DueAction) bool { return !declares(n, due) || slices.Contains(actions, due) })
		return append(overdue, actions...)
	}
	return actions
}

// declares reports whether a block, which may be nil, has an action in the place that a note names.
func declares(n *eval.Node, due state.DueAction) bool {
	if n == nil || due.Trigger < 0 || due.Trigger >= len(n.Resource.ActionTriggers) {
		return false
	}
	t := n.Resource.ActionTriggers[due.Trigger]
	return due.Index >= 0 && due.Index < len(t.Uses) && t.Uses[due.Index].Name == due.Action && slices.Contains(t.Events, config.ActionEvent(due.Event))
}

// startActions starts the vertices that plan the actions of a change.
func (p *planner) startActions(c *Change) {
	for _, part := range []part{beforeActionsPart, afterActionsPart, destroyActionsPart} {
		if len(p.candidates(c, part)) > 0 {
			p.walk.ofStored(storedPlace{part, c.Addr})
		}
	}
}

// planActions does the work of those vertices.
func (w *walk) planActions(v *vertex) bool {
	w.mu.RLock()
	c := w.changes[*v.object]
	w.mu.RUnlock()
	n, actions := w.prog.Resource(c.Addr.Block()), w.candidates(c, v.part)
	return w.locate(v, c.Addr.Module, func(in *eval.Instance, _ bool) bool {
		if in == nil {
			return w.report.Report(c.Addr, event.Warnf(n.Range, "Actions will not run",
				"The module instance of %s is gone, and its actions with it. To run them, destroy the object with -target before you remove the module instance.", c.Addr))
		}
		var inputs []*vertex
		for _, due := range actions {
			trigger := n.Resource.ActionTriggers[due.Trigger].Node
			if v.part == afterActionsPart && !w.scope.includes(trigger) {
				return true // They stay due.
			}
			inputs = append(inputs, w.whole(in, trigger))
		}
		if v.part == afterActionsPart {
			inputs = append(inputs, w.at(place{part: instancePart, in: in, node: n, key: c.Addr.Key}))
		}
		return w.then(v, func() bool {
			for _, due := range actions {
				if !w.planTriggered(v, in, c, due) {
					return false
				}
			}
			return true
		}, inputs...)
	})
}

// planTriggered plans one action of a change, unless its condition is false.
func (w *walk) planTriggered(v *vertex, in *eval.Instance, c *Change, due state.DueAction) bool {
	n := w.prog.Resource(c.Addr.Block())
	t := n.Resource.ActionTriggers[due.Trigger]
	i := &Invocation{Caller: c.Addr, Event: config.ActionEvent(due.Event), Trigger: due.Trigger, Index: due.Index, OnFailure: t.OnFailure, Listed: due.Action}
	i.Overdue = !slices.Contains(eventsOf(c, v.part), i.Event)
	scope := in.Scope(n, c.Addr.Key)
	scope.Self = c.Before
	if !i.Event.OfDestroy() {
		scope.Self, _ = w.value(n.Resource, c.Addr.Instance)
	}
	runs, diags := scope.Fires(t)
	evaluated := false
	if runs {
		use := t.Uses[due.Index]
		key, more := scope.ActionKey(use)
		i.Addr, diags = in.AddrOf(use.Node, key), append(diags, more...)
		if !diags.HasErrors() {
			runs, more = w.planInvocation(in, i, scope.Self)
			diags, evaluated = append(diags, more...), i.Config.Type() != cty.NilType
		}
	} else if w.isOwed(c, due) && !diags.HasErrors() {
		diags = append(diags, notRun(t.Range, c.Addr, due, "its condition is false")...)
	}
	if diags.HasErrors() && !evaluated && c.Action == Delete && isLeftOver(in, n, c.Addr) {
		// What the action reads may have gone with the instance, and nothing could then let the delete go on.
		runs, diags = false, append(event.AsWarnings(diags), event.Warnf(t.Range, "Action will not run",
			"%s has left the configuration, and %s cannot be planned without it. To run the action, destroy the object with -target before you remove it.", c.Addr, due.Action)...)
	}
	w.mu.Lock()
	if runs && !diags.HasErrors() {
		w.actions.inputs[i] = v
	} else {
		w.actions.waived[c.Addr] = append(w.actions.waived[c.Addr], due)
	}
	w.mu.Unlock()
	return w.report.Report(c.Addr, diags)
}

// isOwed reports whether an earlier apply has left an action due on an object that stays. The change may trigger it again.
func (p *planner) isOwed(c *Change, due state.DueAction) bool {
	stored := p.stored.Objects[c.Addr]
	return stored != nil && (c.Action == NoOp || c.Action == Update) && slices.Contains(stored.Notes.Actions, due)
}

// isLeftOver reports whether no instance of the configuration claims an object.
func isLeftOver(in *eval.Instance, n *eval.Node, a addr.Object) bool {
	x, _ := in.Expand(n)
	return x.Known && !x.Has(a.Key)
}

// planInvocation fills in the provider and the configuration of an invocation, and reports whether it is to run.
func (w *walk) planInvocation(in *eval.Instance, i *Invocation, caller cty.Value) (runs bool, _ hcl.Diagnostics) {
	var diags event.Gathered
	n := w.prog.Action(i.Addr.Block())
	scope := in.Scope(n, i.Addr.Key)
	scope.Self = caller
	r, more := resource.Configured(w.ctx, w.providers, scope, n, i.Addr)
	if !diags.Add(more) {
		return false, diags.All
	}
	arguments, more := r.Config()
	if !diags.Add(more) {
		return false, diags.All
	}
	i.Provider, i.Config = r.Provider, r.Storable(arguments)
	if !diags.Add(checkArguments(r, i, arguments)) {
		return false, diags.All
	}
	if i.Overdue && w.hasFreshSecret(n, arguments) {
		return false, append(diags.All, notRun(n.Range, i.Caller, i.Due(), "the ephemeral resource that it reads may not give the value that the change had")...)
	}
	if w.providers.HasUnknowns(r.Provider) {
		return true, diags.All // The provider can say nothing of an API that it does not know yet.
	}
	w.visit(n)
	return diags.Add(r.PlanAction(arguments)), diags.All
}

// checkArguments refuses the arguments that an apply could not work out when the action's turn has come.
func checkArguments(r *resource.Instance, i *Invocation, arguments cty.Value) hcl.Diagnostics {
	const summary = "Action cannot be planned"
	plain := resource.Plain(arguments)
	switch {
	case i.Event.OfDestroy() && !plain.RawEquals(r.Schema.Block.NullWriteOnly(plain)):
		return event.Errorf(r.Range(), summary, "%s runs at %s with the arguments that the plan stores, so it can have no write-only argument. Remove that, or the trigger in %s.", i.Addr, i.Event, i.Caller.Resource)
	case plain.IsWhollyKnown():
	case i.Event.OfDestroy():
		return event.Errorf(r.Range(), summary, "%s runs at %s with the arguments that the plan stores, and some are not known yet. "+
			"Read the object that is destroyed as caller, and apply other changes first. Or remove the trigger in %s.", i.Addr, i.Event, i.Caller.Resource)
	case i.Event == "":
		return event.Errorf(r.Range(), summary, "Some arguments of %s are not known, as they read an object that does not exist or a function such as timestamp. "+
			"Apply the configuration first, or give the value in a variable.", i.Addr)
	case i.Event.PrecedesBuild() && r.Node.Resource.ReadsCaller:
		caller, marks := r.Scope.Self.UnmarkDeepWithPaths()
		r.Scope.Self = cty.UnknownAsNull(caller).MarkWithPaths(marks)
		if without, diags := r.Body(); diags.HasErrors() || !resource.Plain(without).RawEquals(plain) {
			return event.Errorf(r.Range(), summary, "%s runs at %s, and reads a value of caller that the plan does not know. Read it from where %s gets it, or use a later event.", i.Addr, i.Event, i.Caller)
		}
	}
	return nil
}

// hasFreshSecret reports whether the arguments of an action may hold the value of an ephemeral resource, which each round opens anew.
func (p *planner) hasFreshSecret(n *eval.Node, arguments cty.Value) bool {
	return mark.Ephemeral.In(arguments) && p.prog.Upstream(n).ContainsFunc(func(b addr.Block) bool { return b.Mode == addr.Ephemeral })
}

// prepareAction does the work of the instancePart of an action, which is to wait for its provider.
func (w *walk) prepareAction(v *vertex) bool {
	use := v.node.Resource.Provider
	config, diags := v.in.Scope(v.node, v.key).Provider(use)
	return w.report.Report(v.instance(), diags) && w.then(v, nil, w.provider(v.in, use.Node, config))
}

// validateTriggers checks the conditions of a resource's triggers in a view with no source.
func validateTriggers(scope *eval.Scope, r *eval.Resource) (diags hcl.Diagnostics) {
	scope.Self = cty.UnknownVal(r.Schema.Type)
	for _, t := range r.ActionTriggers {
		_, more := scope.Fires(t)
		diags = append(diags, more...)
	}
	return diags
}

// hideInInvocations is hideLinkedSecrets for the arguments of actions.
func (p *planner) hideInInvocations(tracing secretTrace, holdsSecret func(cty.Value) bool) {
	for _, i := range p.plan.Invocations {
		n, traced := p.prog.Action(i.Addr.Block()), map[string]cty.Value{}
		if in, _ := tracing.view.Find(i.Addr.Module); in != nil {
			scope := in.Scope(n, i.Addr.Key)
			if c := p.changes[i.Caller]; c != nil && i.Event.OfDestroy() {
				scope.Self = withHidden(c.Before, c.Hidden)
			} else if i.HasCaller() {
				caller, _ := p.value(p.prog.Resource(i.Caller.Block()).Resource, i.Caller.Instance)
				scope.Self = withHidden(caller, tracing.hidden[i.Caller.Instance])
			}
			arguments, diags := scope.Decode(n.Resource.Body)
			if diags.HasErrors() {
				i.Hidden = n.Resource.Body.Names() // The body has refused a sensitive value.
				continue
			}
			traced = attributesOf(arguments)
		}
		for name, v := range attributesOf(i.Config) {
			_, paths := resource.Unmark(traced[name])
			if holdsSecret(v) || len(paths) > 0 && !hasMarksAt(v, paths) {
				i.Hidden = append(i.Hidden, name)
			}
		}
		slices.Sort(i.Hidden)
	}
}
