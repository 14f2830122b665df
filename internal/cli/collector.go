package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom returns how much garbage may pile up on a live heap before the next collection. The runtime's
// rule, as much again, makes an ordinary run collect a dozen times on its way up, and doubles a huge one.
func headroom(live uint64) uint64 {
	const least, ample = 64 << 20, 1400 << 20
	return max(least, min(live, ample-min(live, ample)), live/3)
}

// paceCollector sets the next collection by headroom, now and after each.
func paceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	// The runtime takes a smaller heap to be of this size.
	live := max(sample[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(int(100 * headroom(live) / live))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
