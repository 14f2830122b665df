package pace

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// gauge counts calls in flight.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) add(n int) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
	return g.now
}

// readAll makes 500 reads through a window. Each takes the time that latency gives for the number in flight.
func readAll(w *Window, latency func(inFlight int) time.Duration) (peak, last int) {
	var flying gauge
	var all sync.WaitGroup
	for range 500 {
		end := w.Begin("kind")
		last = flying.add(1)
		takes := latency(last)
		all.Go(func() {
			time.Sleep(takes)
			flying.add(-1)
			end(false)
		})
	}
	all.Wait()
	return flying.peak, last
}

func TestWindowFollowsLatency(t *testing.T) {
	const usual = 300 * time.Millisecond
	for name, test := range map[string]struct {
		latency        func(inFlight int) time.Duration
		peak, mostLast int
	}{
		"flat":       {func(int) time.Duration { return usual }, Widest, Widest},
		"no network": {func(int) time.Duration { return time.Millisecond }, 10, 10},
		"backs off above 12": {func(n int) time.Duration {
			if n > 12 {
				return 5 * usual
			}
			return usual
		}, 20, 10},
		"slows down above 40": {func(n int) time.Duration {
			if n > 40 {
				return 3 * usual
			}
			return usual
		}, 80, 40},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if peak, last := readAll(NewReads(10).NewWindow(), test.latency); peak != test.peak || last > test.mostLast {
					t.Errorf("%d reads were in flight at most and %d in the end, want %d and up to %d", peak, last, test.peak, test.mostLast)
				}
			})
		})
	}
}

func TestCloseEndsWidening(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads, flat := NewReads(10), func(int) time.Duration { return time.Second }
		wide := reads.NewWindow()
		readAll(wide, flat)
		if reads.Close().IsZero() {
			t.Error("Close knows of no wide read")
		}
		for _, w := range []*Window{wide, reads.NewWindow()} {
			if peak, _ := readAll(w, flat); peak != 10 {
				t.Errorf("%d reads were in flight after Close", peak)
			}
		}
	})
}

func TestAFailedReadEndsWideningBeforeItsPlaceIsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, flat := NewReads(10).NewWindow(), func(int) time.Duration { return time.Second }
		readAll(w, flat)
		w.Begin("kind")(true)
		if peak, _ := readAll(w, flat); peak != 10 {
			t.Errorf("%d reads were in flight after one had failed", peak)
		}
	})
}

func TestLimitsHoldEvenIfCallsResumeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := []*Limit{NewLimit(3, 0), NewLimit(0, 4)}
		began := time.Now()
		var flying gauge
		var all sync.WaitGroup
		starts := make(chan time.Time, 20)
		for range cap(starts) {
			all.Go(func() {
				Do(t.Context(), limits, func(wait func()) {
					wait()
					time.Sleep(time.Until(began.Add(time.Second))) // No slot is free before then.
				}, func() {
					starts <- time.Now()
					flying.add(1)
					time.Sleep(2 * time.Second)
					flying.add(-1)
				})
			})
		}
		all.Wait()
		close(starts)
		previous := <-starts
		for start := range starts {
			if gap := start.Sub(previous); gap < time.Second/4 {
				t.Errorf("two calls started %s apart", gap)
			}
			previous = start
		}
		if flying.peak != 3 {
			t.Errorf("%d calls were in flight, want 3", flying.peak)
		}
	})
}

func TestInterruptEndsTheWaitForALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		limits, calls := []*Limit{NewLimit(1, 0.001)}, 0
		do := func() bool { return Do(ctx, limits, func(wait func()) { wait() }, func() { calls++ }) }
		if !do() || do() || calls != 1 {
			t.Errorf("%d calls were made, want only the first", calls)
		}
	})
}
