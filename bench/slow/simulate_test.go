package main

import "testing"

func TestSimulationAndBound(t *testing.T) {
	// On two slots the chain c, d goes first, beside a. Then b, which is long, starts late.
	calls := []call{{"a", 2, nil}, {"b", 6, nil}, {"c", 1, nil}, {"d", 1, []int{2}}}
	for _, want := range []struct{ slots, simulated, bound int }{{1, 10, 10}, {2, 7, 6}, {4, 6, 6}} {
		if simulated, bound := simulate(calls, want.slots, []int{0, 1, 2, 3}), lowerBound(calls, want.slots); int(simulated) != want.simulated || int(bound) != want.bound {
			t.Errorf("got %d and %d, want %+v", simulated, bound, want)
		}
	}
}
