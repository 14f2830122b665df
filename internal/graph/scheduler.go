package graph

import (
	"container/heap"
	"context"
	"sync"
)

// Work is the job of a task. It reports success; if it fails, the tasks that wait for it are skipped.
type Work func(*Task) bool

// Task is a piece of work that runs once all that it waits for has succeeded.
type Task struct {
	s        *Scheduler
	work     Work
	priority int
	arrival  int
	group    *Group // Nil if it has none.
	// finishesGroup marks the task that runs Group.Finish, which needs no admission.
	finishesGroup bool

	waitsFor   int // How many of the tasks that it waits for are unfinished.
	dependents []*Task
	failed     bool // Its own work has failed, or a task that it waits for has.
	finished   bool

	// Then sets these. Only the task's own work touches them.
	next      Work
	nextAfter []*Task
}

// Scheduler runs tasks in parallel, a bounded number at a time. Tasks may add
// tasks and learn as they go what they wait for, and a waiting task costs no goroutine.
type Scheduler struct {
	ctx      context.Context
	slots    int
	panicked func(recovered any)
	// spareCores holds a token for each task that computes without a slot.
	spareCores chan struct{}

	mu            sync.Mutex
	noneRunning   *sync.Cond // Tells Wait that nothing runs.
	ready         queue
	paused        []chan struct{} // Tasks that are ready to go on after Idle, oldest first.
	lastWasPaused bool            // The last free slot went to a paused task, so the next goes to a new one.
	arrivals      int
	running       int // Tasks that hold a slot.
	idle          int // Tasks in Idle.
	awaiting      int // Tasks in Await.
	unfinished    int
	groups        admission
}

// NewScheduler returns a scheduler that runs at most slots tasks at once, and starts none after ctx ends.
// A task that panics has failed, and the others go on. The function panicked is called before the stack unwinds.
func NewScheduler(ctx context.Context, slots int, panicked func(recovered any)) *Scheduler {
	s := &Scheduler{ctx: ctx, slots: max(slots, 1), panicked: panicked}
	s.noneRunning = sync.NewCond(&s.mu)
	return s
}

// Add schedules work to run after the given tasks. Nil work makes a join, which takes no slot.
// Among ready tasks the highest priority goes first, then the one that has been ready longest.
func (s *Scheduler) Add(priority int, work Work, after ...*Task) *Task {
	return s.AddTo(nil, priority, work, after...)
}

// AddTo is Add for a task of a group, which may be nil.
func (s *Scheduler) AddTo(g *Group, priority int, work Work, after ...*Task) *Task {
	t := &Task{s: s, work: work, priority: priority, group: g}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unfinished++
	if g != nil {
		g.unfinished++
	}
	s.await(t, after)
	s.dispatch()
	return t
}

// Then, called by a task's own work, makes the task go on with next, which may
// be nil, once the given tasks have succeeded. It returns true for the work to return.
func (t *Task) Then(next Work, after ...*Task) bool {
	t.next, t.nextAfter = next, after
	return true
}

// Idle, called by a task's own work, gives up the task's slot while wait runs.
func (t *Task) Idle(wait func()) {
	t.withoutSlot(wait, func(change int) {
		t.s.idle += change
		t.group.noteActive(-change) // It has begun, and so goes on even if its group has given way.
	})
}

// Await is Idle for a call that needs what the task's group holds. The group counts as busy, and keeps its place.
func (t *Task) Await(call func()) {
	t.withoutSlot(call, func(change int) { t.s.awaiting += change })
}

// UseCores lets tasks compute on this many cores at once, even if that is more than there are slots. It must be called before any task is added.
func (s *Scheduler) UseCores(cores int) { s.spareCores = make(chan struct{}, max(cores-s.slots, 0)) }

// Compute, called by a task's own work, runs what needs only the processor. If a core is spare, the task gives up its slot meanwhile.
func (t *Task) Compute(compute func()) {
	select {
	case t.s.spareCores <- struct{}{}:
		t.Await(func() {
			defer func() { <-t.s.spareCores }()
			compute()
		})
	default:
		compute()
	}
}

// withoutSlot calls count under the scheduler's mutex, with 1 before wait and with -1 after it.
func (t *Task) withoutSlot(wait func(), count func(change int)) {
	s := t.s
	s.mu.Lock()
	s.running--
	count(1)
	s.dispatch()
	s.mu.Unlock()

	defer func() {
		resume := make(chan struct{})
		s.mu.Lock()
		s.paused = append(s.paused, resume)
		count(-1)
		s.dispatch()
		s.mu.Unlock()
		<-resume
	}()
	wait()
}

// Succeeded reports, after Wait, whether the task ran to its end without failure.
func (t *Task) Succeeded() bool { return t.finished && !t.failed }

// Wait returns when nothing more can run. It returns the number of tasks that
// are stuck because they wait for each other.
func (s *Scheduler) Wait() (stuck int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups.open = true
	s.dispatch()
	for s.running+s.idle+s.awaiting+s.waitingForSlot() > 0 {
		s.noneRunning.Wait()
	}
	return s.unfinished
}

// await makes t wait for the tasks in after. The caller holds s.mu, as it does for all methods from here to dispatch.
func (s *Scheduler) await(t *Task, after []*Task) {
	for _, dep := range after {
		if dep.finished {
			t.failed = t.failed || dep.failed
			continue
		}
		t.waitsFor++
		dep.dependents = append(dep.dependents, t)
	}
	if t.waitsFor == 0 {
		s.release(t)
	}
}

// release queues a task that waits for nothing or, if it has nothing to do, finishes it and releases its dependents.
func (s *Scheduler) release(first *Task) {
	for free := []*Task{first}; len(free) > 0; free = free[1:] {
		t := free[0]
		if t.work != nil && !t.failed {
			s.enqueue(t)
			continue
		}
		t.finished, t.work = true, nil
		s.unfinished--
		if t.group != nil {
			s.noteFinished(t)
		}
		for _, d := range t.dependents {
			d.failed = d.failed || t.failed
			d.waitsFor--
			if d.waitsFor == 0 {
				free = append(free, d)
			}
		}
		t.dependents = nil
	}
}

func (s *Scheduler) enqueue(t *Task) {
	if t.group != nil && !t.group.admitted && !t.finishesGroup {
		s.groups.park(t)
		return
	}
	t.group.noteActive(1)
	s.arrivals++
	t.arrival = s.arrivals
	heap.Push(&s.ready, t)
}

// waitingForSlot returns the number of tasks that lack only a slot.
func (s *Scheduler) waitingForSlot() int { return len(s.ready) + len(s.paused) }

// giveSlot gives a free slot to a task. It returns a new task for the caller to run, or nil if it has woken a paused one.
// The two kinds take turns, so that neither starves: a paused task may hold a lock that new ones need,
// or may poll for something that only a new one will make.
func (s *Scheduler) giveSlot() *Task {
	s.running++
	s.lastWasPaused = len(s.paused) > 0 && (!s.lastWasPaused || len(s.ready) == 0)
	if !s.lastWasPaused {
		return heap.Pop(&s.ready).(*Task)
	}
	close(s.paused[0])
	s.paused = s.paused[1:]
	return nil
}

// dispatch fills the free slots.
func (s *Scheduler) dispatch() {
	s.admit()
	for s.running < s.slots && s.waitingForSlot() > 0 {
		if t := s.giveSlot(); t != nil {
			go s.serve(t)
		}
	}
}

// serve runs a task, and then others for as long as its slot is wanted.
func (s *Scheduler) serve(t *Task) {
	for t != nil {
		ok := s.ctx.Err() == nil && s.run(t)
		s.mu.Lock()
		s.running--
		t.group.noteActive(-1)
		after := t.nextAfter
		t.work, t.failed = t.next, !ok
		t.next, t.nextAfter = nil, nil
		s.await(t, after)
		t = nil
		if s.waitingForSlot() > 0 {
			t = s.giveSlot()
		}
		s.dispatch()
		if s.running == 0 {
			s.noneRunning.Broadcast()
		}
		s.mu.Unlock()
	}
}

func (s *Scheduler) run(t *Task) (ok bool) {
	defer func() {
		if recovered := recover(); recovered != nil {
			s.panicked(recovered)
		}
	}()
	return t.work(t)
}

// queue is a heap of ready tasks.
type queue []*Task

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)   { *q = append(*q, t.(*Task)) }

func (q queue) Less(i, j int) bool {
	if q[i].priority != q[j].priority {
		return q[i].priority > q[j].priority
	}
	return q[i].arrival < q[j].arrival
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return t
}
