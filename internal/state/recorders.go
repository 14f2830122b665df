package state

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/loam/loam/internal/addr"
)

// Recorders passes each result of an apply to the Recorder of its root module. It has the same methods as a Recorder,
// but takes the addresses and the objects of a merged state.
type Recorders struct {
	union  *Union
	byRoot map[addr.Root]*Recorder
	halted context.Context
	halt   context.CancelCauseFunc
	// beforeFirstCall does its work only once.
	beforeFirstCall func() error
}

// Record takes one recorder for each root of the union. The caller closes them.
func (u *Union) Record(byRoot map[addr.Root]*Recorder) *Recorders {
	if alone := byRoot[""]; alone != nil {
		return &Recorders{union: u, byRoot: byRoot, halted: alone.Halted(), beforeFirstCall: func() error { return nil }}
	}
	all := &Recorders{union: u, byRoot: byRoot}
	all.beforeFirstCall = sync.OnceValue(all.saveDroppedDigests)
	all.halted, all.halt = context.WithCancelCause(context.Background())
	for _, r := range byRoot {
		context.AfterFunc(r.Halted(), func() { all.halt(context.Cause(r.Halted())) })
	}
	return all
}

// saveDroppedDigests makes it durable that objects have lost their digests, as a replacement in another root may take those objects with it.
func (r *Recorders) saveDroppedDigests() error {
	for _, recorder := range r.byRoot {
		if recorder.dropsDigests {
			if err := recorder.Save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Alone returns r as the recorders of a root module that runs alone.
func (r *Recorder) Alone() *Recorders { return new(Union).Record(map[addr.Root]*Recorder{"": r}) }

// Halted ends when any of the storages fails.
func (r *Recorders) Halted() context.Context { return r.halted }

// ConfirmClaim calls Recorder.ConfirmClaim for the state that holds an object.
func (r *Recorders) ConfirmClaim(a addr.Object) error { return r.of(a).ConfirmClaim() }

// Begin returns once it is durable that the call is about to be made.
func (r *Recorders) Begin(c Call) error {
	if err := r.beforeFirstCall(); err != nil {
		return err
	}
	recorder := r.of(c.Addr)
	c.Addr = c.Addr.In("")
	return recorder.Begin(c)
}

// Finish records the result of a call. The edits must be in the same root module as the call.
func (r *Recorders) Finish(call addr.Object, edits ...Edit) error {
	return r.of(call).Finish(call.In(""), r.split(edits)[call.Module.Root()]...)
}

// Save is all or nothing within each root module.
func (r *Recorders) Save(edits ...Edit) (err error) {
	for root, own := range r.split(edits) {
		err = errors.Join(err, r.byRoot[root].Save(own...))
	}
	return err
}

// Note makes edits that a crash may lose, because the next run would make them again.
func (r *Recorders) Note(edits ...Edit) {
	for root, own := range r.split(edits) {
		r.byRoot[root].Note(own...)
	}
}

// SetOutput notes the value of an output; nil removes it.
func (r *Recorders) SetOutput(qualified string, o *Output) {
	root, name := addr.CutRoot(qualified)
	r.byRoot[root].SetOutput(name, o)
}

// Outputs returns the present outputs of one root module.
func (r *Recorders) Outputs(root addr.Root) map[string]Output {
	recorder := r.byRoot[root]
	recorder.mu.Lock()
	defer recorder.mu.Unlock()
	return maps.Clone(recorder.state.Outputs)
}

// Sync returns once all that has been noted for a root module is durable.
func (r *Recorders) Sync(root addr.Root) error { return r.byRoot[root].Save() }

// SetChecks notes the outcomes of all conditions.
func (r *Recorders) SetChecks(checks []Check) {
	split := SplitChecks(checks)
	for root, recorder := range r.byRoot {
		recorder.SetChecks(split[root])
	}
}

// Object returns the present object at an address, or nil.
func (r *Recorders) Object(a addr.Object) *Object {
	return r.union.merged(a.Module.Root(), r.of(a).Object(a.In("")))
}

func (r *Recorders) of(a addr.Object) *Recorder { return r.byRoot[a.Module.Root()] }

func (r *Recorders) split(edits []Edit) map[addr.Root][]Edit {
	byRoot := map[addr.Root][]Edit{}
	for _, e := range edits {
		root := e.Addr.Module.Root()
		byRoot[root] = append(byRoot[root], Edit{e.Addr.In(""), r.union.stored(root, e.Object)})
	}
	return byRoot
}
