package cli

import (
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
)

func defineImport(f *flags) action {
	f.StringVar(&f.c.configDir, "config", "", "Read the configuration from this `folder`")
	parallelism := f.Int("parallelism", plan.DefaultParallelism, "Make at most `n` provider calls at once (default 10)")
	f.variables()
	f.questions()
	f.stateWriting()
	f.stateOutput()
	return func(c *invocation, operands []string) error {
		a, err := parseManaged(operands[0])
		if err != nil {
			return err
		}
		op, err := c.openOperation("import", true)
		if err != nil {
			return err
		}
		// A create in doubt beside an object was to replace it, with create_before_destroy.
		former := op.stored.Objects[a.Current()]
		succeeded := slices.ContainsFunc(op.stored.InDoubt, func(call state.Call) bool { return call.Addr == a.Current() && call.Action == string(plan.Create) })
		if former != nil && (!succeeded || idOf(former) == "") {
			return failf("Resource already managed", "The state has an object at %s. To put another in its place, run \"loam state rm\" first.", a)
		}
		object := plan.ImportOne(c.ctx, op.program, op.stored, a, operands[1],
			plan.Options{Inputs: op.inputs, Parallelism: max(1, *parallelism), Sink: c.view()})
		if object == nil {
			return errReported
		}
		if former != nil {
			if err := deposeFor(op.stored, a, object); err != nil {
				return err
			}
		}
		op.stored.Apply(state.Edit{Addr: a.Current(), Object: object})
		settle(op.stored, func(o addr.Object) bool { return o == a.Current() })
		if err := c.saveEdit(op.storage, op.store, op.stored); err != nil {
			return err
		}
		c.remark("Import successful! %s is now in the state.", a)
		if former != nil {
			c.remark("The object that it replaces, %s, is deposed. The next apply destroys it.", idOf(former))
		}
		return nil
	}
}

// deposeFor puts the object at an address aside for its successor, as the create would have.
func deposeFor(s *state.State, a addr.Instance, successor *state.Object) error {
	for at, o := range s.Objects {
		if at.Instance == a && idOf(o) == idOf(successor) {
			return failf("Resource already managed", "That is the object that the state has at %s. The create in doubt was to make another beside it.", at)
		}
	}
	former := *s.Objects[a.Current()]
	former.CreateBeforeDestroy, former.Notes.Unready = true, nil
	s.Apply(state.Edit{Addr: state.DeposedPlace(a.Current(), func(at addr.Object) bool { return s.Objects[at] != nil }), Object: &former})
	return nil
}
