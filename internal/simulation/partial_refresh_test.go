package simulation

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/loam/loam/internal/plan"
)

// Nothing fails in these scenarios, so no object ever differs from what is stored.
func TestPartialRefreshPlansTheSameWithoutDrift(t *testing.T) {
	unread := map[plan.Refresh]int{}
	rapid.Check(t, func(t *rapid.T) {
		commands := drawScenario(t, false)
		refresh := rapid.SampledFrom([]plan.Refresh{plan.RefreshChanged, plan.RefreshMinimal}).Draw(t, "refresh")
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld(t, invariants())
			// The first repeat reads the objects that depend on a replaced one, so only the second must read nothing.
			last := commands[len(commands)-1]
			for _, c := range append(commands, last, last) {
				c = c.calm(c.mode)
				c.refresh = refresh
				o := w.run(c)
				if got, want := describePlan(o.plan), describePlan(o.fullPlan); !slices.Equal(got, want) {
					w.fail("the plan is\n%q\nand with a full refresh\n%q", got, want)
				}
				unread[refresh] += o.plan.Unread()
			}
			if p := w.last.plan; p.Mode == plan.Normal && p.Unread() != len(p.Changes) {
				w.fail("a plan after an apply with no change left only %d of %d objects unread", p.Unread(), len(p.Changes))
			}
		})
	})
	if unread[plan.RefreshChanged] == 0 || unread[plan.RefreshMinimal] == 0 {
		t.Errorf("a way of refreshing never left an object unread: %v", unread)
	}
}

// describePlan returns the changes, the steps and the stored objects of a plan, a line for each.
func describePlan(p *plan.Plan) (lines []string) {
	for _, c := range p.Changes {
		lines = append(lines, fmt.Sprintf("%s %s %s from %s: %#v to %#v, %#v %t", c.Addr, c.Action, c.Reason, c.PreviousAddr, c.Before, c.After, c.ReplacePaths, c.CreateBeforeDestroy))
	}
	for _, o := range p.Outputs {
		lines = append(lines, fmt.Sprintf("%s %s %#v", o.Name, o.Action, o.After))
	}
	for _, a := range p.Prior.Addrs() {
		o := p.Prior.Objects[a]
		lines = append(lines, fmt.Sprintf("%s %s %v %t", a, o.Attributes, o.Dependencies, o.CreateBeforeDestroy))
	}
	for _, step := range p.Steps {
		if step.Kind != plan.StepJoin {
			lines = append(lines, fmt.Sprint(step.Kind, step.Addr, step.Value))
		}
	}
	slices.Sort(lines)
	return lines
}
