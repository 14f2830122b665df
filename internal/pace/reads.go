package pace

import (
	"sync"
	"time"
)

// Widest is the most reads that one provider configuration has in flight.
const Widest = 128

// Reads holds the places for the reads of one plan. All provider configurations share a fixed number of them.
// Each also has a Window of extra places, which opens while its reads are not getting slower.
type Reads struct {
	shared int

	mu          sync.Mutex
	changed     *sync.Cond // A place has become free, or a window has widened.
	sharedInUse int
	extraInUse  int // In all windows.
	closed      bool
	lastExtra   time.Time // When a read in an extra place last ended.
}

// NewReads takes the number of places that the provider configurations share.
func NewReads(shared int) *Reads {
	r := &Reads{shared: shared}
	r.changed = sync.NewCond(&r.mu)
	return r
}

// Close gives out no more extra places, and waits until none is in use. It returns when the last of them became free,
// or the zero time if none was ever used. It closes all windows, because two configurations may share one quota.
func (r *Reads) Close() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for r.extraInUse > 0 {
		r.changed.Wait()
	}
	return r.lastExtra
}

// Window is the extra places of one provider configuration. The mutex of its Reads guards it.
type Window struct {
	reads *Reads
	// width counts the shared places too. It never again exceeds ceiling.
	width, ceiling int
	extraInUse     int
	usual          latencies
	trial          trial
}

// NewWindow returns a window that has no extra place yet.
func (r *Reads) NewWindow() *Window {
	w := &Window{reads: r, ceiling: Widest, usual: latencies{}}
	w.resize(r.shared)
	return w
}

// Begin waits for a place. The kind names reads that should take about equally long. The caller must call end after its read.
// After a read that has failed, no window gives out another extra place.
func (w *Window) Begin(kind string) (end func(failed bool)) {
	r := w.reads
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.sharedInUse == r.shared && (r.closed || r.shared+w.extraInUse >= w.width) {
		w.trial.crowded = true
		r.changed.Wait()
	}
	isExtra := r.sharedInUse == r.shared
	w.count(isExtra, 1)
	current := &read{kind: kind, began: time.Now(), narrow: w.width == r.shared && w.extraInUse == 0}
	if w.width == r.shared || r.sharedInUse+w.extraInUse > w.width/2 {
		w.trial.add(current)
	}
	return func(failed bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closed = r.closed || failed
		w.count(isExtra, -1)
		current.ended = time.Now()
		if isExtra {
			r.lastExtra = current.ended
		}
		w.usual.learn(current)
		w.adjust()
		r.changed.Broadcast()
	}
}

func (w *Window) count(isExtra bool, change int) {
	if !isExtra {
		w.reads.sharedInUse += change
		return
	}
	w.extraInUse += change
	w.reads.extraInUse += change
}

// adjust doubles the width after a trial that went well. As soon as one goes badly, it drops all extra places,
// and lets the window grow back to only half the width that was too much.
func (w *Window) adjust() {
	shared, slowdown := w.reads.shared, w.trial.slowdown(w.usual)
	switch {
	case w.width > shared && slowdown >= risingLatency:
		w.ceiling = max(w.width/2, shared)
		w.resize(shared)
	case !w.trial.isOver():
	case w.trial.isWorthWidening() && (w.width == shared && w.extraInUse == 0 || w.width > shared && slowdown <= flatLatency):
		w.resize(min(2*w.width, w.ceiling))
	default:
		w.resize(w.width)
	}
}

// resize starts a new trial.
func (w *Window) resize(width int) {
	w.width, w.trial = width, trial{size: max(w.reads.shared, width/2)}
}
