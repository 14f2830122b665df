package graph

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The tests run under synctest, where time passes only when every goroutine is blocked, and a deadlock fails at once.

func newTestScheduler(t *testing.T, slots int) *Scheduler {
	return NewScheduler(t.Context(), slots, func(recovered any) { t.Errorf("a task panicked: %v", recovered) })
}

// testTask describes a task with a one-letter name. After lists the names of those that it waits for.
type testTask struct {
	name, after                    string
	priority                       int
	isJoin, fails, panics, cancels bool
}

func TestOrderOfTasks(t *testing.T) {
	for _, c := range []struct {
		name           string
		tasks          []testTask
		ran, succeeded string
		panics         int
	}{
		{name: "equals go in the order in which they became ready", ran: "acb", succeeded: "abc",
			tasks: []testTask{{name: "a"}, {name: "b", after: "a"}, {name: "c"}}},
		{name: "the highest priority goes first", ran: "bca", succeeded: "abc",
			tasks: []testTask{{name: "a"}, {name: "b", priority: 2}, {name: "c", priority: 1}}},
		{name: "priority does not overtake an edge", ran: "abc", succeeded: "abc",
			tasks: []testTask{{name: "a"}, {name: "b"}, {name: "c", after: "ab", priority: 9}}},
		{name: "a join passes on its edges", ran: "ab", succeeded: "ajb",
			tasks: []testTask{{name: "a"}, {name: "j", after: "a", isJoin: true}, {name: "b", after: "j", priority: 9}}},
		{name: "a failure skips only what depends on it", ran: "ac", succeeded: "c",
			tasks: []testTask{{name: "a", fails: true}, {name: "j", after: "a", isJoin: true}, {name: "b", after: "j"}, {name: "c"}, {name: "d", after: "ac"}}},
		{name: "a panic is a failure", ran: "ac", succeeded: "c", panics: 1,
			tasks: []testTask{{name: "a", panics: true}, {name: "b", after: "a"}, {name: "c"}}},
		{name: "nothing starts after the context ends", ran: "a", succeeded: "a",
			tasks: []testTask{{name: "a", cancels: true}, {name: "b"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				ran, succeeded, panics := "", "", 0
				s := NewScheduler(ctx, 1, func(any) { panics++ })
				s.Add(0, func(*Task) bool { time.Sleep(time.Second); return true }) // It holds the slot until all are added.
				tasks := map[string]*Task{}
				for _, spec := range c.tasks {
					work := func(*Task) bool {
						ran += spec.name
						if spec.panics {
							panic("on purpose")
						}
						if spec.cancels {
							cancel()
						}
						return !spec.fails
					}
					if spec.isJoin {
						work = nil
					}
					var after []*Task
					for _, name := range spec.after {
						after = append(after, tasks[string(name)])
					}
					tasks[spec.name] = s.Add(spec.priority, work, after...)
				}
				if stuck := s.Wait(); stuck != 0 {
					t.Errorf("%d tasks are stuck", stuck)
				}
				for _, spec := range c.tasks {
					if tasks[spec.name].Succeeded() {
						succeeded += spec.name
					}
				}
				if ran != c.ran || succeeded != c.succeeded || panics != c.panics {
					t.Errorf("%q ran, %q succeeded and %d panicked; want %q, %q and %d", ran, succeeded, panics, c.ran, c.succeeded, c.panics)
				}
			})
		})
	}
}

func TestSlots(t *testing.T) {
	sleep := func() { time.Sleep(time.Second) }
	for _, c := range []struct {
		name  string
		slots int
		work  func(*Task)
		want  time.Duration // For six tasks.
	}{
		{"one slot", 1, func(*Task) { sleep() }, 6 * time.Second},
		{"zero counts as one", 0, func(*Task) { sleep() }, 6 * time.Second},
		{"three slots", 3, func(*Task) { sleep() }, 2 * time.Second},
		{"an idle task holds no slot", 1, func(t *Task) { t.Idle(sleep) }, time.Second},
		{"nor does one that is idle through its context", 1, func(t *Task) { Idle(WithTask(context.Background(), t), sleep) }, time.Second},
		{"a context without a task just waits", 1, func(*Task) { Idle(context.Background(), sleep) }, 6 * time.Second},
		{"a task needs a slot again after Idle", 2, func(t *Task) { t.Idle(sleep); sleep() }, 4 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, began := newTestScheduler(t, c.slots), time.Now()
				for range 6 {
					s.Add(0, func(t *Task) bool { c.work(t); return true })
				}
				s.Wait()
				if got := time.Since(began); got != c.want {
					t.Errorf("took %s, want %s", got, c.want)
				}
			})
		})
	}
}

func TestResumedAndNewTasksTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, order := newTestScheduler(t, 1), ""
		for range 3 {
			s.Add(0, func(t *Task) bool {
				t.Idle(func() { time.Sleep(time.Second) })
				order += "r"
				return true
			})
		}
		s.Add(0, func(*Task) bool { time.Sleep(time.Minute); return true }) // All the others queue up behind it.
		for range 3 {
			s.Add(0, func(*Task) bool { order += "n"; return true })
		}
		s.Wait()
		if want := "rnrnrn"; order != want {
			t.Errorf("got %q, want %q", order, want)
		}
	})
}

func TestThenWaitsForATaskThatWasAddedLater(t *testing.T) {
	for _, laterSucceeds := range []bool{true, false} {
		s := newTestScheduler(t, 1)
		var wentOn, dependentRan atomic.Bool
		first := s.Add(0, func(task *Task) bool {
			later := s.Add(0, func(*Task) bool { return laterSucceeds })
			return task.Then(func(*Task) bool { wentOn.Store(true); return true }, later)
		})
		s.Add(9, func(*Task) bool { dependentRan.Store(true); return true }, first)
		s.Wait()
		if wentOn.Load() != laterSucceeds || dependentRan.Load() != laterSucceeds {
			t.Errorf("the later task returned %v, but the first went on: %v, and its dependent ran: %v", laterSucceeds, wentOn.Load(), dependentRan.Load())
		}
	}
}

func TestWaitCountsTasksThatWaitForEachOther(t *testing.T) {
	s := newTestScheduler(t, 2)
	s.Add(0, func(first *Task) bool {
		second := s.Add(0, func(*Task) bool { return true }, first)
		return first.Then(nil, second)
	})
	if stuck := s.Wait(); stuck != 2 {
		t.Errorf("%d tasks are stuck, want 2", stuck)
	}
}

func TestComputingUsesSpareCoresAndNoMoreSlots(t *testing.T) {
	for _, c := range []struct{ slots, cores, seconds int }{{2, 6, 2}, {4, 2, 3}} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newTestScheduler(t, c.slots), time.Now()
			s.UseCores(c.cores)
			var inSlots atomic.Int64
			for range 12 {
				s.Add(0, func(task *Task) bool {
					task.Compute(func() { time.Sleep(time.Second) })
					defer inSlots.Add(-1)
					if n := inSlots.Add(1); n > int64(c.slots) {
						t.Errorf("%d tasks hold one of %d slots", n, c.slots)
					}
					time.Sleep(time.Nanosecond)
					return true
				})
			}
			s.Wait()
			// A task may begin just before a core is given back, which can cost one more turn.
			if got := time.Since(start).Round(time.Second); got > time.Duration(c.seconds+1)*time.Second || got < time.Duration(c.seconds)*time.Second {
				t.Errorf("%+v took %s", c, got)
			}
		})
	}
}
