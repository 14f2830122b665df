package plan

import (
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
)

// readNeighbours follows a walk that has left objects unread. It reads those that a change depends on directly, and those that depend on one.
func (p *planner) readNeighbours() {
	if !p.readsInPart() || p.report.Failed() || len(p.wrongLinks) > 0 {
		return
	}
	w, unread := p.walk, p.unread
	for _, a := range slices.Concat(w.neighboursOfPlanned(), p.neighboursOfDeleted()) {
		if unread.kept[a] {
			delete(unread.kept, a)
			unread.neighbours = append(unread.neighbours, a)
		}
	}
	// The walk has not reached the objects of deferred work, and their preview needs them.
	var unreached []addr.Object
	if len(p.deferrals) > 0 {
		unreached = slices.DeleteFunc(p.stored.Addrs(), func(a addr.Object) bool {
			return a.Mode != addr.Managed || p.priors[a] != nil || !p.scope.hasStored(a.Instance)
		})
	}
	for _, a := range unreached {
		w.refreshed(a)
	}
	for _, a := range unread.neighbours {
		w.scheduler.AddTo(w.rootGroups.Of(a.Module), 0, func(t *graph.Task) bool { return w.readNeighbour(a, t) })
	}
}

func (w *walk) readNeighbour(a addr.Object, t *graph.Task) bool {
	before, retrier := w.prior(a), w.retrierOf(t)
	w.mu.RLock()
	retry := w.plan.Prior.Objects[a].Notes.Retry
	w.mu.RUnlock()
	now, diags := w.readObject(a, before.instance, before.Object, retry, retrier)
	if !diags.HasErrors() && !resource.Equal(resource.Plain(now.Value), resource.Plain(before.Value)) {
		w.mu.Lock()
		w.unread.differs = true
		w.mu.Unlock()
	}
	return w.report.Report(a, diags)
}

// neighboursOfPlanned returns the managed instances that a configured instance with a change reads, or that read one,
// with no other managed instance in between.
func (w *walk) neighboursOfPlanned() []addr.Object {
	changed := w.planned(func(action Action) bool { return action != NoOp })
	if len(changed) == 0 || len(w.unread.kept) == 0 {
		return nil
	}
	return append(nearestManaged(changed, (*vertex).directInputs), nearestManaged(changed, w.directReaders())...)
}

// planned returns the vertices of the managed instances with one of the chosen actions.
func (w *walk) planned(chosen func(Action) bool) (found []*vertex) {
	for _, v := range w.vertices {
		if v.isManagedInstance() {
			if c := w.changes[v.instance().Current()]; c != nil && chosen(c.Action) {
				found = append(found, v)
			}
		}
	}
	return found
}

// directReaders returns the reverse of directInputs.
func (w *walk) directReaders() func(*vertex) []*vertex {
	readers := map[*vertex][]*vertex{}
	for _, v := range w.vertices {
		for _, input := range v.directInputs() {
			readers[input] = append(readers[input], v)
		}
	}
	return func(v *vertex) []*vertex { return readers[v] }
}

// nearestManaged returns the first managed instance on each path that leads away from the given vertices.
func nearestManaged(from []*vertex, next func(*vertex) []*vertex) (found []addr.Object) {
	var first []*vertex
	for _, v := range from {
		first = append(first, next(v)...)
	}
	graph.Reach(first, func(v *vertex) []*vertex {
		if !v.isManagedInstance() {
			return next(v)
		}
		found = append(found, v.instance().Current())
		return nil
	})
	return found
}

func (v *vertex) isResource(p part) bool {
	return v.part == p && v.node != nil && v.node.Kind == eval.ResourceNode
}

func (v *vertex) isManagedInstance() bool {
	return v.isResource(instancePart) && v.node.Resource.Block.Mode == addr.Managed
}

// directInputs leaves out the edges that lead past another resource, to what that one reads.
func (v *vertex) directInputs() []*vertex {
	return slices.DeleteFunc(slices.Clone(v.after), func(input *vertex) bool {
		return v.isResource(wholePart) && input.part != instancePart || input.isResource(expandPart) && input.node != v.node
	})
}

// blockWithin stands for the objects of a block that are at or below a module instance.
type blockWithin struct {
	block  addr.Block
	module addr.ModuleInstance
}

// dependedOn returns the objects of a block that an object's stored dependency on it can mean: those in the same instance of the modules that the two share.
func dependedOn(by addr.Object, b addr.Block) blockWithin {
	steps, names, shared := by.Module.Steps(), b.Module.Names(), 0
	for ours := by.Block().Module.Names(); shared < min(len(ours), len(names)) && ours[shared] == names[shared]; {
		shared++
	}
	return blockWithin{b, addr.ModuleInstanceOf(steps[:shared])}
}

// containing returns each blockWithin that includes an object.
func containing(a addr.Object) (all []blockWithin) {
	steps := a.Module.Steps()
	for depth := range len(steps) + 1 {
		all = append(all, blockWithin{a.Block(), addr.ModuleInstanceOf(steps[:depth])})
	}
	return all
}

// blocksWith returns each blockWithin that includes an object with one of the chosen actions.
func (p *planner) blocksWith(chosen func(Action) bool) map[blockWithin]bool {
	found := map[blockWithin]bool{}
	for a, c := range p.changes {
		if chosen(c.Action) {
			for _, b := range containing(a) {
				found[b] = true
			}
		}
	}
	return found
}

// neighboursOfDeleted goes by stored dependencies, as the configuration no longer has the instances. Those name whole resources, and indirect ones too.
func (p *planner) neighboursOfDeleted() (found []addr.Object) {
	deleted, needed := p.blocksWith(func(action Action) bool { return action == Delete }), map[blockWithin]bool{}
	for a, c := range p.changes {
		if c.Action != Delete {
			continue
		}
		for b := range p.stored.Objects[a].Dependencies.All() {
			needed[dependedOn(a, b)] = true
		}
	}
	if len(deleted) == 0 {
		return nil
	}
	for a := range p.unread.kept {
		if slices.ContainsFunc(containing(a), func(b blockWithin) bool { return needed[b] }) ||
			p.stored.Objects[a].Dependencies.ContainsFunc(func(b addr.Block) bool { return deleted[dependedOn(a, b)] }) {
			found = append(found, a)
		}
	}
	return found
}
