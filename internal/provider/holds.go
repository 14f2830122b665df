package provider

import "sync"

// holds counts the calls that a worker has in flight, or is about to have.
type holds struct {
	mu    sync.Mutex
	count int
	// unwanted is set if the process is to end as soon as the count is 0.
	unwanted bool
}

// hold keeps the process alive until release. It reports false, and holds nothing, if a budget or endWhenIdle has ended it.
func (w *worker) hold() bool {
	w.holds.mu.Lock()
	defer w.holds.mu.Unlock()
	if w.holds.unwanted && w.holds.count == 0 || !w.grant.hold() {
		return false
	}
	w.holds.count++
	return true
}

func (w *worker) release() {
	w.grant.release()
	w.holds.mu.Lock()
	defer w.holds.mu.Unlock()
	w.holds.count--
	w.endIfUnwanted()
}

// endWhenIdle ends the process of a ready worker after its calls. All who use that process must do so through a restartable.
func (w *worker) endWhenIdle() {
	w.holds.mu.Lock()
	defer w.holds.mu.Unlock()
	w.holds.unwanted = true
	w.endIfUnwanted()
}

// endIfUnwanted needs the mutex of the holds.
func (w *worker) endIfUnwanted() {
	if w.holds.unwanted && w.holds.count == 0 {
		go w.client.value.Close() // Pool.Close waits for this same Close.
	}
}
