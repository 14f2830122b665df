package simulation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
)

type invariant struct {
	name  string
	check func(*outcome) error
}

// invariants hold after every command, whatever has befallen it.
func invariants() []invariant {
	return []invariant{
		{"no object is lost", noObjectIsLost},
		{"a create in doubt is not repeated", doubtIsNotRepeated},
		{"the calls are those of the plan", callsFollowThePlan},
		{"parallelism is a limit", parallelismHolds},
		{"stored dependencies hold no cycle", dependenciesAreAcyclic},
		{"create_before_destroy spreads", createFirstSpreads},
		{"objects are built in order", buildsAreInOrder},
		{"objects are deleted in order", deletesAreInOrder},
		{"the cloud refuses nothing", nothingIsRefused},
		{"an apply fails if and only if it has cause", failureHasCause},
		{"a whole apply reaches the goal", goalIsReached},
	}
}

func (o *outcome) whole() bool { return !o.failed && !o.crashed }

func (o *outcome) troubled() bool {
	return slices.ContainsFunc(o.log, func(e *entry) bool { return !e.succeeded() })
}

func noObjectIsLost(o *outcome) error {
	stored, doubts := storedIDs(o.durable), map[string]int{}
	for _, call := range doubtedCreates(o.durable) {
		doubts[field(call.Arguments, "label")]++
	}
	for _, id := range slices.Sorted(maps.Keys(o.after)) {
		switch name := o.after[id].Name; {
		case stored[id] > 1:
			return fmt.Errorf("%s is stored %d times", id, stored[id])
		case stored[id] == 0 && doubts[name] == 0:
			return fmt.Errorf("%s is neither stored nor in doubt", id)
		case stored[id] == 0:
			doubts[name]--
		}
	}
	return nil
}

func doubtIsNotRepeated(o *outcome) error {
	for _, call := range doubtedCreates(o.plan.Prior) {
		if c := o.changeNamed(field(call.Arguments, "label")); c != nil && c.Addr == call.Addr && o.find(plan.Create, text(c.After, "label")) != nil {
			return fmt.Errorf("%s was created again", call.Addr)
		}
	}
	return nil
}

// text returns a known string attribute, or "".
func text(object cty.Value, name string) string {
	if object.IsNull() || !object.GetAttr(name).IsKnown() {
		return ""
	}
	return object.GetAttr(name).AsString()
}

// subject is the name for a create or an update, and the id for a delete.
func (e *entry) subject() string {
	if e.action == plan.Delete {
		return *e.ID
	}
	return e.Name
}

func (o *outcome) find(action plan.Action, subject string) *entry {
	for _, e := range o.log {
		if e.action == action && e.subject() == subject {
			return e
		}
	}
	return nil
}

func (o *outcome) managedChanges() []*plan.Change {
	return slices.DeleteFunc(slices.Clone(o.plan.Changes), func(c *plan.Change) bool { return c.Addr.Mode != addr.Managed })
}

func (o *outcome) changeWhere(match func(*plan.Change) bool) *plan.Change {
	for _, c := range o.plan.Changes {
		if c.Addr.Mode == addr.Managed && match(c) {
			return c
		}
	}
	return nil
}

func (o *outcome) changeNamed(name string) *plan.Change {
	return o.changeWhere(func(c *plan.Change) bool { return text(c.After, "label") == name })
}

func (o *outcome) changeOf(id string) *plan.Change {
	return o.changeWhere(func(c *plan.Change) bool { return text(c.Before, "id") == id })
}

func creates(c *plan.Change) bool {
	return c != nil && (c.Action == plan.Create || c.Action.IsReplace())
}
func deletes(c *plan.Change) bool {
	return c != nil && (c.Action == plan.Delete || c.Action.IsReplace())
}

func callsFollowThePlan(o *outcome) error {
	for _, e := range o.log {
		c := o.changeNamed(e.Name)
		switch {
		case o.find(e.action, e.subject()) != e:
			return fmt.Errorf("repeated: %s", e)
		case e.action == plan.Create && !creates(c),
			e.action == plan.Update && (c == nil || c.Action != plan.Update || c != o.changeOf(*e.ID)),
			e.action == plan.Delete && !deletes(o.changeOf(*e.ID)):
			return fmt.Errorf("not planned: %s", e)
		case e.action == plan.Delete:
			continue
		}
		if same := c.After.Equals(newProvider(&cloud{}).encode(&e.object)); same.IsKnown() && same.False() {
			return fmt.Errorf("planned as %#v: %s", c.After, e)
		}
	}
	for _, c := range o.managedChanges() {
		if o.whole() && (creates(c) && o.find(plan.Create, text(c.After, "label")) == nil || deletes(c) && o.find(plan.Delete, text(c.Before, "id")) == nil) {
			return fmt.Errorf("not done: %s %s", c.Action, c.Addr)
		}
	}
	return nil
}

func parallelismHolds(o *outcome) error {
	if o.peak > o.parallelism {
		return fmt.Errorf("%d calls were in flight", o.peak)
	}
	return nil
}

func dependenciesAreAcyclic(o *outcome) error {
	states := []*state.State{o.durable}
	for _, data := range o.snapshots {
		s, err := state.Decode(data)
		if err != nil {
			return err
		}
		states = append(states, s)
	}
	for _, s := range states {
		edges := map[addr.Block][]addr.Block{}
		for a, object := range s.Objects {
			edges[a.Block()] = slices.AppendSeq(edges[a.Block()], object.Dependencies.All())
		}
		for _, ring := range graph.Components(slices.Collect(maps.Keys(edges)), func(b addr.Block) []addr.Block { return edges[b] }) {
			if len(ring) > 1 || slices.Contains(edges[ring[0]], ring[0]) {
				return fmt.Errorf("serial %d: %v", s.Serial, ring)
			}
		}
	}
	return nil
}

func createFirstSpreads(o *outcome) error {
	for name, w := range o.goal.objects {
		for _, dep := range append([]string{name}, w.after...) {
			if c := o.changeNamed(dep); w.createFirst && c != nil && c.Action == plan.DeleteThenCreate {
				return fmt.Errorf("%s is deleted first, in spite of %s", dep, name)
			}
		}
	}
	return nil
}

// precedes checks that, if second was made, first had succeeded by then. Either may be nil.
func precedes(first, second *entry, what string) error {
	if second != nil && (first == nil || !first.succeeded() || first.end.After(second.start)) {
		return fmt.Errorf("this did not wait for the %s: %s", what, second)
	}
	return nil
}

// builtBefore is precedes for the planned create or update of a name, if there is one.
func (o *outcome) builtBefore(name string, second *entry) error {
	if creates(o.changeNamed(name)) {
		return precedes(o.find(plan.Create, name), second, "create of "+name)
	}
	// An update makes no call if its unknowns turn out to be what they were.
	if update := o.find(plan.Update, name); update != nil {
		return precedes(update, second, "update of "+name)
	}
	return nil
}

// deletedBefore is precedes for the planned delete of an id, if there is one.
func (o *outcome) deletedBefore(id string, second *entry) error {
	if !deletes(o.changeOf(id)) {
		return nil
	}
	return precedes(o.find(plan.Delete, id), second, "delete of "+id)
}

func buildsAreInOrder(o *outcome) (err error) {
	for _, e := range o.log {
		if e.action == plan.Delete {
			continue
		}
		for _, name := range o.goal.objects[e.Name].after {
			err = errors.Join(err, o.builtBefore(name, e))
		}
		if c := o.changeNamed(e.Name); c.Action == plan.DeleteThenCreate {
			err = errors.Join(err, o.deletedBefore(text(c.Before, "id"), e))
		}
	}
	return err
}

// late reports whether a delete comes after the changes around it.
func late(c *plan.Change) bool { return deletes(c) && (c.CreateBeforeDestroy || c.Addr.Deposed != "") }

// contested reports whether a late delete must come before an early one, as after create_before_destroy
// is dropped. No order can then give every update its place among the deletes.
func (o *outcome) contested() bool {
	return nil != o.changeWhere(func(dependent *plan.Change) bool {
		return late(dependent) && nil != o.changeWhere(func(c *plan.Change) bool {
			return deletes(c) && !late(c) && o.plan.Prior.Objects[dependent.Addr].Dependencies.Contains(c.Addr.Block())
		})
	})
}

func deletesAreInOrder(o *outcome) (err error) {
	contested := o.contested()
	for _, e := range o.log {
		if e.action == plan.Delete && o.changeOf(*e.ID).Action == plan.CreateThenDelete {
			err = errors.Join(err, o.builtBefore(text(o.changeOf(*e.ID).After, "label"), e))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(o.before)) {
		dependent := o.changeOf(id)
		for _, target := range o.needs(id) {
			removal := o.find(plan.Delete, target)
			err = errors.Join(err, o.deletedBefore(id, removal))
			switch dependency := o.changeOf(target); {
			case dependent == nil || dependency == nil || contested:
			case dependent.Action == plan.Update && late(dependency):
				err = errors.Join(err, o.builtBefore(o.before[id].Name, removal))
			case dependency.Action == plan.Update && !late(dependent):
				err = errors.Join(err, o.deletedBefore(id, o.find(plan.Update, o.before[target].Name)))
			}
		}
	}
	return err
}

// needs returns the ids of the objects that one depended on when the command began: those that it refers
// to and, if the command before reached its goal, all that it had to wait for.
func (o *outcome) needs(id string) []string {
	ids := slices.Concat(o.before[id].Parents, o.before[id].Refs)
	for other, object := range o.before {
		if o.previous.whole() && o.changeOf(other) != nil && slices.Contains(o.previous.goal.objects[o.before[id].Name].after, object.Name) {
			ids = append(ids, other)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func nothingIsRefused(o *outcome) error {
	stored := storedIDs(o.plan.Prior)
	for id := range o.before {
		if stored[id] == 0 {
			return nil // An object whose create is in doubt holds on to its parents.
		}
	}
	for _, e := range o.log {
		if e.refusal != nil {
			return e.refusal
		}
	}
	return nil
}

func failureHasCause(o *outcome) error {
	switch troubled := o.troubled(); {
	case troubled && !o.failed:
		return errors.New("a call failed, and the apply did not")
	case o.failed && !troubled && !o.crashed && len(doubtedCreates(o.plan.Prior)) == 0:
		return errors.New("the apply failed, and no call did")
	}
	return nil
}

func goalIsReached(o *outcome) error {
	if !o.whole() {
		return nil
	}
	if !o.heedless && len(o.durable.InDoubt) > 0 {
		return fmt.Errorf("still in doubt: %v", o.durable.InDoubt)
	}
	if o.mode == plan.Destroy {
		if len(o.durable.Objects)+len(o.durable.Outputs) > 0 {
			return fmt.Errorf("the state still has %v and %d outputs", o.durable.Addrs(), len(o.durable.Outputs))
		}
		return nil
	}
	// A name is one only of an object that exists, so a stale id matches nothing.
	names := func(ids []string) (list []string) {
		for _, id := range ids {
			list = append(list, o.after[id].Name)
		}
		return list
	}
	var got, want []string
	for id := range storedIDs(o.durable) {
		object := o.after[id]
		got = append(got, fmt.Sprint(object.Name, names(object.Refs), names(object.Parents), names(object.pinned()), names(object.linked()), names(object.bounded()), names(object.denied()), object.Value, object.Zone))
	}
	for name, w := range o.goal.objects {
		want = append(want, fmt.Sprint(name, w.refs, w.parents, w.pins, w.links, w.boundary, w.policy, w.value, w.zone))
	}
	var output []string
	for _, id := range o.durable.Outputs["out"].Value.AsValueSlice() {
		output = append(output, id.AsString())
	}
	got, want = append(got, fmt.Sprint("output", names(output))), append(want, fmt.Sprint("output", o.goal.output))
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return fmt.Errorf("there is\n%s\ninstead of\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return nil
}
