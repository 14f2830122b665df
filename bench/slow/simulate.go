package main

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// lowerBound is the larger of the critical path and the total work over the slots. No scheduler can beat it.
func lowerBound(calls []call, slots int) time.Duration {
	var work time.Duration
	ends := make([]time.Duration, len(calls))
	for i, c := range calls {
		for _, dep := range c.after {
			ends[i] = max(ends[i], ends[dep])
		}
		ends[i], work = ends[i]+c.takes, work+c.takes
	}
	return max(slices.Max(ends), work/time.Duration(slots))
}

// simulate is a scheduler with no overhead that does not know the durations. Among the ready
// calls it starts the one with the most calls in a row behind it, and of equals the one that is first in ties.
func simulate(calls []call, slots int, ties []int) (now time.Duration) {
	chain := make([]int, len(calls))
	for i, c := range slices.Backward(calls) {
		for _, dep := range c.after {
			chain[dep] = max(chain[dep], chain[i]+1)
		}
	}
	var running []int
	waiting := slices.SortedStableFunc(slices.Values(ties), func(a, b int) int { return chain[b] - chain[a] })
	ends, done := make([]time.Duration, len(calls)), make([]bool, len(calls))
	for len(waiting)+len(running) > 0 {
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			starts := len(running) < slots && !slices.ContainsFunc(calls[i].after, func(dep int) bool { return !done[dep] })
			if starts {
				ends[i], running = now+calls[i].takes, append(running, i)
			}
			return starts
		})
		slices.SortFunc(running, func(a, b int) int { return cmp.Compare(ends[a], ends[b]) })
		now, done[running[0]], running = ends[running[0]], true, running[1:]
	}
	return now
}

// average is the mean of simulate over random ties.
func average(calls []call, slots int, random *rand.Rand) (sum time.Duration) {
	const tries = 200
	for range tries {
		sum += simulate(calls, slots, random.Perm(len(calls)))
	}
	return sum / tries
}
