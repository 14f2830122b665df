package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/loam/loam/internal/addr"
)

// Recorder keeps the state during an apply, and makes each change durable: in the journal, or else in a snapshot.
// It is safe for concurrent use.
type Recorder struct {
	// ctx is never cancelled: an interrupt must not stop results from being saved.
	ctx     context.Context
	journal *journalWriter
	// halted ends, with the cause, once no call should begin.
	halted context.Context
	halt   context.CancelCauseFunc
	// dropsDigests is set if the state to start from lacks a digest that the stored one has.
	dropsDigests bool

	mu    sync.Mutex
	state *State
	open  map[addr.Object]Call
	// saved is the number of changes that the state file has.
	saved     int
	outputErr error
	// writing is closed when the snapshot for a group of changes has ended, and failure is the error of that.
	writing chan struct{}
	failure error

	// started runs start once. place does not change after that.
	started func() error
	place   JournalPlace
	// refused is set if the run's claim could not be stored, so that it has made no call.
	refused bool
	renewed atomic.Pointer[renewal]

	// saving is held during a snapshot. It guards the fields from here on.
	saving         sync.Mutex
	store          *Store
	serial         uint64
	lastSnapshot   time.Time
	lastRenewalTry time.Time
	took           time.Duration
	// attempted has the digests of the writes that failed, and so may have had their effect.
	attempted []string
	stop      chan struct{}
	stopped   sync.WaitGroup
}

// NewRecorder starts from a copy of start, which must have the lineage and serial of the
// store's state. The storage must be claimed, and the store is not to be used until Close.
func NewRecorder(ctx context.Context, store *Store, start *State) (*Recorder, error) {
	ctx = context.WithoutCancel(ctx)
	if start.Serial != store.current.Serial {
		return nil, fmt.Errorf("%s has the serial %d, not %d as when the plan was made", store.storage, store.current.Serial, start.Serial)
	}
	if err := store.prepare(ctx, start); err != nil {
		return nil, err
	}
	r := &Recorder{
		ctx: ctx, store: store, serial: start.Serial,
		state: store.State(), open: callsByAddr(store.current.InDoubt), stop: make(chan struct{}), lastSnapshot: time.Now(),
	}
	r.halted, r.halt = context.WithCancelCause(ctx)
	r.started = sync.OnceValue(func() error {
		err := r.start()
		r.refused = err != nil
		if r.refused {
			r.halt(err)
		}
		return err
	})
	r.journal = &journalWriter{storage: store.storage, halt: r.halt}
	r.state.Lineage = cmp.Or(start.Lineage, uuid.NewString())
	maps.Copy(r.state.Hosts, start.Hosts)
	r.journal.add(record{Checkpoint: &checkpoint{Digest: store.fileDigest, Lineage: r.state.Lineage, Run: uuid.NewString()}})
	r.change(difference(store.current, start))
	for a, o := range start.Objects {
		if stored := store.current.Objects[a]; stored != nil && stored.Notes.Digest != "" && o.Notes.Digest == "" {
			r.dropsDigests = true
		}
	}
	r.stopped.Go(r.takeSnapshots)
	return r, nil
}

// change is what one record does.
type change struct {
	end     []addr.Object
	begin   []Call
	edits   []Edit
	outputs map[string]*Output
	checks  *[]Check
}

// difference returns the change that turns one state into another.
func difference(from, to *State) change {
	c := change{begin: to.InDoubt, outputs: map[string]*Output{}, checks: &to.Checks}
	stays := callsByAddr(to.InDoubt)
	for _, call := range from.InDoubt {
		if _, ok := stays[call.Addr]; !ok {
			c.end = append(c.end, call.Addr)
		}
	}
	for a := range from.Objects {
		if to.Objects[a] == nil {
			c.edits = append(c.edits, Edit{Addr: a})
		}
	}
	for a, o := range to.Objects {
		c.edits = append(c.edits, Edit{a, o})
	}
	for name := range from.Outputs {
		c.outputs[name] = nil
	}
	for name, o := range to.Outputs {
		c.outputs[name] = &o
	}
	return c
}

// change applies c in memory and queues a record of those parts that change something.
// It returns the number of records that must be durable for c to be.
func (r *Recorder) change(c change) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	rec := record{Begin: encodeCalls(c.begin), Edits: r.edit(c.edits), Outputs: r.setOutputs(c.outputs)}
	for _, a := range c.end {
		delete(r.open, a)
		rec.End = append(rec.End, encodeAddr(a))
	}
	for _, call := range c.begin {
		r.open[call.Addr] = call
	}
	if c.checks != nil && !sameChecks(r.state.Checks, *c.checks) {
		r.state.Checks = *c.checks
		rec.Checks = new(append([]fileCheck{}, encodeChecks(*c.checks)...))
	}
	if len(rec.Begin)+len(rec.End)+len(rec.Edits)+len(rec.Outputs) == 0 && rec.Checks == nil {
		count, _ := r.journal.status()
		return count
	}
	return r.journal.add(rec)
}

func (r *Recorder) edit(edits []Edit) []recordEdit {
	var recorded []recordEdit
	for _, e := range edits {
		if e.Object.Equal(r.state.Objects[e.Addr]) {
			continue
		}
		r.state.Apply(e)
		entry := recordEdit{fileAddr: encodeAddr(e.Addr)}
		if e.Object != nil {
			f := encodeObject(e.Object, &listEncoder{})
			f.Provider = e.Object.Provider.Spelled(r.state.Hosts)
			entry.Object = &f
		}
		recorded = append(recorded, entry)
	}
	return recorded
}

func (r *Recorder) setOutputs(outputs map[string]*Output) map[string]*fileOutput {
	recorded := map[string]*fileOutput{}
	for name, o := range outputs {
		old, had := r.state.Outputs[name]
		switch {
		case o == nil && had:
			delete(r.state.Outputs, name)
			recorded[name] = nil
		case o != nil && (!had || !old.equal(*o)):
			// An output that cannot be stored, such as infinity, must not keep the objects from being saved.
			f, err := encodeOutput(*o)
			if err != nil {
				r.outputErr = errors.Join(r.outputErr, fmt.Errorf("output %q cannot be stored: %w", name, err))
				continue
			}
			r.state.Outputs[name], recorded[name] = *o, &f
		}
	}
	return recorded
}

// Halted returns a context that ends when the storage fails or is nearly full. From then on Begin returns its cause.
func (r *Recorder) Halted() context.Context { return r.halted }

// ConfirmClaim returns nil if this run is the state's only writer, so that work may start. Otherwise it halts the run. Begin does the
// same for a provider call. The stored state does not change before the first ConfirmClaim, Begin or result.
func (r *Recorder) ConfirmClaim() error {
	if r.halted.Err() == nil && r.started() == nil {
		err := r.store.storage.ConfirmClaim(r.ctx)
		if err == nil {
			err = r.renewIfLate()
		}
		if err != nil {
			r.halt(err)
		}
	}
	return context.Cause(r.halted)
}

// Begin returns once it is durable that the call is about to be made. After an error the call must not be made.
func (r *Recorder) Begin(c Call) error {
	r.mu.Lock()
	earlier, inDoubt := r.open[c.Addr]
	r.mu.Unlock()
	if err := cmp.Or(context.Cause(r.halted), r.started()); err != nil {
		return err
	}
	err := r.sync(r.change(change{begin: []Call{c}}))
	if err == nil {
		err = r.ConfirmClaim()
	}
	if err == nil {
		return nil
	}
	if inDoubt {
		r.change(change{begin: []Call{earlier}})
	} else {
		r.change(change{end: []addr.Object{c.Addr}})
	}
	return err
}

// Finish closes the call that Begin opened and makes the edits, all or nothing, and returns
// once that is durable. If the storage fails, the edits are still kept for Close.
func (r *Recorder) Finish(call addr.Object, edits ...Edit) error {
	return r.sync(r.change(change{end: []addr.Object{call}, edits: edits}))
}

// Save is Finish for edits that no call led to.
func (r *Recorder) Save(edits ...Edit) error {
	return r.sync(r.change(change{edits: edits}))
}

// Note makes edits that the next run could make again. They become durable with the next sync.
func (r *Recorder) Note(edits ...Edit) { r.change(change{edits: edits}) }

// SetOutput notes the value of an output; nil removes it.
func (r *Recorder) SetOutput(name string, o *Output) {
	r.change(change{outputs: map[string]*Output{name: o}})
}

// SetChecks notes the outcomes of all conditions.
func (r *Recorder) SetChecks(checks []Check) { r.change(change{checks: &checks}) }

// Object returns the present object at an address, or nil.
func (r *Recorder) Object(a addr.Object) *Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Objects[a]
}

// Close writes the final state and removes the journal. It returns that state even with an error.
// After an *UnsavedError the caller should keep it elsewhere; its serial is then above any that the storage may hold.
func (r *Recorder) Close() (*State, error) {
	close(r.stop)
	r.stopped.Wait()
	s, err := r.snapshot(true)
	s = s.Clone()
	_, journalErr := r.journal.status()
	switch {
	case err != nil && r.refused:
		// There is no result to keep, and a rescued state would only be in the way of the next run.
		return s, err
	case err != nil:
	case journalErr == nil && !r.journal.started():
		// A journal that is there now is that of a run which has started since.
		return s, r.outputErr
	default:
		// A journal that lacks the last results must not stay beside the state with nothing to explain it.
		err = r.store.storage.RemoveJournal(r.ctx)
		if err == nil || journalErr == nil {
			return s, errors.Join(r.outputErr, err)
		}
	}
	s.Serial++
	return s, &UnsavedError{Err: err, Journalled: journalErr == nil && r.journal.started(), state: s, note: rescueNote{
		Version: rescueVersion, State: r.store.storage.String(), Follows: append(r.attempted, r.store.fileDigest), Journal: r.journal.head,
	}}
}
