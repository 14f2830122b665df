package provider

import "context"

// callsPerProcess is how many calls of a plan one process of a provider without settings takes. The plugin framework keeps
// about 14 kB of each call until its process ends, which comes to gigabytes in a plan of 100,000 objects.
//
// Other processes are not renewed. Settings may mean a login, and in an apply a provider's own locks work only within one process.
const callsPerProcess = 10_000

// callsBeforeRenewal returns how many calls a configured worker takes before another takes over, or 0 for no limit.
func (pl *plugin) callsBeforeRenewal(w *worker) int {
	pl.pool.mu.Lock()
	defer pl.pool.mu.Unlock()
	if pl.pool.applying || pl.attach != nil || !w.hasNoSettings() {
		return 0
	}
	return callsPerProcess
}

// renewIfDue counts a call, and changes to a new process if the present one has had its share. That one finishes its calls first.
// If no other starts, it goes on to the end. The caller holds r.mu.
func (r *restartable) renewIfDue(ctx context.Context) {
	r.calls++
	if r.renewAfter == 0 || r.calls <= r.renewAfter || !r.worker.client.value.Running() {
		return
	}
	next, _ := r.plugin.holdConfigured(ctx, r.address, r.config) // The first start has shown the warnings.
	if next == nil {
		r.renewAfter = 0
		return
	}
	defer next.release()
	pool := r.plugin.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.stopped { // The new process may have missed the request to stop.
		r.renewAfter = 0
		return
	}
	r.plugin.drop(r.worker)
	r.worker.endWhenIdle()
	r.worker, r.calls = next, 1
}

// stopRenewal is for calls after which the process may hold something that the plan needs, such as a tunnel.
func (r *restartable) stopRenewal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewAfter = 0
}
