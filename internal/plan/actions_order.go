package plan

import (
	"cmp"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
)

// actionOrder places the steps of invocations among those of the changes, whose own edges are all there.
type actionOrder struct {
	*planner
	ready  func(addr.ProviderConfig) *draft
	drafts []*draft
	// last maps a step, or the join of an unchanged instance, to the last action that follows it.
	last map[*draft]*draft
	// behind remembers actionsBehind.
	behind map[waiting]*draft
	// readers holds, for each block, the resources whose actions read it after their change. Its steps cannot wait for those actions.
	readers map[addr.Block]*callerSet
	// destroyers holds the steps of each action block that come before or after a delete.
	destroyers map[*eval.Node][]*draft
}

// callerSet is a set of resource blocks. Equal sets are one pointer, and nil is the empty set.
type callerSet struct {
	newest addr.Block
	rest   *callerSet
}

func (s *callerSet) has(b addr.Block) bool { return s != nil && (s.newest == b || s.rest.has(b)) }

// waiting is a question to actionsBehind.
type waiting struct {
	on      *draft
	without *callerSet
}

// orderActions returns the steps of the plan's invocations.
func (p *planner) orderActions(vertices []*vertex, all map[addr.Object]*changeSteps, ready func(addr.ProviderConfig) *draft) []*draft {
	if len(p.plan.Invocations) == 0 {
		return nil
	}
	o := &actionOrder{planner: p, ready: ready, last: map[*draft]*draft{}, behind: map[waiting]*draft{}, destroyers: map[*eval.Node][]*draft{}}
	byCaller := map[addr.Object][]int{}
	for index, i := range p.plan.Invocations {
		if i.Event == "" {
			o.step(index, nil).after = []*draft{p.actions.inputs[i].draft}
		} else {
			byCaller[i.Caller] = append(byCaller[i.Caller], index)
		}
	}
	for _, c := range p.plan.Changes {
		if indexes := byCaller[c.Addr]; indexes != nil {
			o.surround(all[c.Addr], indexes)
		}
	}
	o.findReaders()
	for _, v := range vertices {
		o.awaitActions(v.draft)
	}
	for _, d := range o.drafts {
		if p.plan.Invocations[d.Invocation].Event.PrecedesBuild() {
			o.awaitActions(d)
		}
	}
	o.keepInputs(all)
	return o.drafts
}

// step makes the step of an invocation. It belongs to the same phase as the step of its caller, which may be nil.
func (o *actionOrder) step(index int, of *draft) *draft {
	i := o.plan.Invocations[index]
	d := &draft{Step: Step{Kind: StepInvoke, Addr: i.Caller, Value: i.Addr.String(), Invocation: index}}
	if !i.HasCaller() {
		d.Addr = i.Addr.Current()
	}
	if of != nil {
		d.phase, d.provider, d.dependencies = of.phase, of.provider, of.dependencies
	}
	o.drafts = append(o.drafts, d)
	return d
}

// chain makes the steps of those invocations whose event passes a test, each after the one before it.
func (o *actionOrder) chain(indexes []int, test func(config.ActionEvent) bool, of *draft) (steps []*draft) {
	for _, index := range indexes {
		i := o.plan.Invocations[index]
		if !test(i.Event) {
			continue
		}
		d := o.step(index, of)
		if i.Event.OfDestroy() {
			o.awaitProvider(of, i) // The plan has the arguments.
			n := o.prog.Action(i.Addr.Block())
			o.destroyers[n] = append(o.destroyers[n], d)
		} else {
			d.after = append(d.after, o.actions.inputs[i].draft)
		}
		if len(steps) > 0 {
			d.after = append(d.after, steps[len(steps)-1])
		}
		steps = append(steps, d)
	}
	return steps
}

// surround puts the actions of one change before and after its steps.
func (o *actionOrder) surround(c *changeSteps, indexes []int) {
	is := func(e config.ActionEvent) func(config.ActionEvent) bool {
		return func(other config.ActionEvent) bool { return other == e }
	}
	afterDelete, beforeDelete := o.chain(indexes, is(config.AfterDestroy), c.delete), o.chain(indexes, is(config.BeforeDestroy), c.delete)
	precede(beforeDelete, c.delete)
	if len(afterDelete) > 0 {
		afterDelete[0].after, o.last[c.delete] = append(afterDelete[0].after, c.delete), afterDelete[len(afterDelete)-1]
	}

	first := cmp.Or(c.build, c.link)
	before := o.chain(indexes, config.ActionEvent.PrecedesBuild, first)
	precede(before, first)
	if len(before) > 0 && c.Action == DeleteThenCreate && len(beforeDelete)+len(afterDelete) == 0 {
		// As in Terraform, the old object is still there if such an action fails.
		before[0].after = slices.DeleteFunc(before[0].after, func(d *draft) bool { return d == c.delete })
		c.delete.softEdges = append(c.delete.softEdges, softEdge{before[len(before)-1], rankActions})
	}

	after := o.chain(indexes, config.ActionEvent.FollowsBuild, first)
	if len(after) == 0 {
		return
	}
	// Each of these writes to the stored object, and so does each action, which takes its note off.
	writers := []*draft{c.build, c.link}
	for _, u := range c.unlinks {
		writers = append(writers, u.draft)
	}
	after[0].after = append(after[0].after, slices.DeleteFunc(writers, func(d *draft) bool { return d == nil })...)
	in, _ := o.view.Find(c.Addr.Module)
	instance := o.walk.byPlace[place{part: instancePart, in: in, node: o.prog.Resource(c.Addr.Block()), key: c.Addr.Key}]
	o.last[instance.draft] = after[len(after)-1]
}

// precede puts a chain right before a step: it waits for all that the step does.
func precede(chain []*draft, d *draft) {
	if len(chain) > 0 {
		chain[0].after, chain[0].softEdges = append(chain[0].after, d.after...), slices.Clone(d.softEdges)
		d.after = append(d.after, chain[len(chain)-1])
	}
}

// awaitProvider makes a delete wait for the provider of one of its actions, so that the delete is not made if they cannot follow.
func (o *actionOrder) awaitProvider(removal *draft, i *Invocation) {
	provider := o.ready(i.Provider)
	if slices.Contains(removal.after, provider) {
		return
	}
	if graph.Path(provider, removal, func(d *draft) []*draft { return d.after }) != nil {
		o.report.Report(i.Caller, event.Errorf(o.prog.Action(i.Addr.Block()).Range, "Cycle",
			"%s runs at the %s of %s, and its provider is configured from what comes after that delete. Configure the provider from other values, or add create_before_destroy.", i.Addr, i.Event, i.Caller))
		return
	}
	removal.after = append(removal.after, provider)
}

// findReaders fills in readers. Without it each instance would have a soft edge to drop, and each of those takes a search of the graph.
func (o *actionOrder) findReaders() {
	o.readers = map[addr.Block]*callerSet{}
	for _, n := range o.prog.Nodes {
		if n.Kind != eval.ResourceNode {
			continue
		}
		grown := map[*callerSet]*callerSet{}
		for _, t := range n.Resource.ActionTriggers {
			if !slices.ContainsFunc(t.Events, config.ActionEvent.FollowsBuild) {
				continue
			}
			for b := range o.prog.Upstream(t.Node).All() {
				set := o.readers[b]
				if set != nil && set.newest == n.Resource.Block {
					continue
				}
				if grown[set] == nil {
					grown[set] = &callerSet{n.Resource.Block, set}
				}
				o.readers[b] = grown[set]
			}
		}
	}
}

// awaitActions makes a step wait for the actions that follow the steps it waits for. That gives way to an action which reads the step's object.
func (o *actionOrder) awaitActions(d *draft) {
	if d.Kind == StepJoin {
		return
	}
	for _, dep := range d.after {
		if actions := o.actionsBehind(dep, o.readers[d.Addr.Block()]); actions != nil {
			d.softEdges = append(d.softEdges, softEdge{actions, rankActions})
		}
	}
}

// actionsBehind returns what to wait for so that the actions of a step, or of all steps that a join stands for, have run. It may be nil.
// It leaves out the actions that follow a create or an update of some callers.
func (o *actionOrder) actionsBehind(d *draft, without *callerSet) *draft {
	own := o.last[d]
	if own != nil && d.Kind != StepDelete && without.has(own.Addr.Block()) {
		own = nil
	}
	if d.Kind != StepJoin {
		return own
	}
	question := waiting{d, without}
	if found, known := o.behind[question]; known {
		return found
	}
	o.behind[question] = nil
	all := []*draft{own}
	for _, dep := range d.after {
		all = append(all, o.actionsBehind(dep, without))
	}
	for _, edge := range d.softEdges {
		all = append(all, o.actionsBehind(edge.on, without))
	}
	all = slices.DeleteFunc(all, func(action *draft) bool { return action == nil })
	if len(all) > 0 {
		o.behind[question] = newJoin(all...)
	}
	return o.behind[question]
}

// keepInputs has the objects that an action reads outlast it, such as the bucket into which it copies a database that is destroyed.
func (o *actionOrder) keepInputs(all map[addr.Object]*changeSteps) {
	readers := map[addr.Block][]*draft{}
	for _, n := range o.prog.Nodes {
		if steps := o.destroyers[n]; steps != nil {
			done := newJoin(steps...)
			for b := range o.prog.Upstream(n).All() {
				readers[b] = append(readers[b], done)
			}
		}
	}
	for a, c := range all {
		if c.delete == nil || slices.ContainsFunc(readers[a.Block()], func(done *draft) bool { return done.after[0].Addr.Block() == a.Block() }) {
			continue
		}
		for _, done := range readers[a.Block()] {
			c.delete.softEdges = append(c.delete.softEdges, softEdge{done, rankActions})
		}
	}
}
