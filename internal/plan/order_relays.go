package plan

import "github.com/loam/loam/internal/addr"

// manyDependencies is the average number of dependencies from which relays need fewer edges than one for each dependency.
const manyDependencies = 32

func countDependencies(spans []*span) (count int) {
	for _, s := range spans {
		for _, set := range s.dependencies {
			count += set.Len()
		}
	}
	return count
}

// relays orders spans and their dependencies with few edges. Stored dependencies include the indirect ones, so
// an edge for each would make n² edges in a chain of n resources.
//
// A relay is a span without steps. It stands in for all spans that have a certain part of a set among their dependencies:
// it starts before any of those, and is done after all of them. It has the edges for one block of that part, and relays of its own for the rest.
// So each step waits for exactly the steps that it would wait for without relays, provided that no edge is dropped.
type relays struct {
	spans spanIndex
	made  map[relayKey]*span
}

// relayKey is all that decides, apart from their ranks, which edges a span gets.
type relayKey struct {
	dependencies addr.BlockSet
	module       addr.ModuleInstance
	phase        phase
}

func (r relays) order(dependent *span, dependencies addr.BlockSet) {
	if dependencies.IsEmpty() {
		return
	}
	key := relayKey{dependencies, viewpoint(dependent.resource.Module, dependencies), dependent.phase}
	relay := r.made[key]
	if relay == nil {
		relay = &span{class: class{resource: addr.Instance{Module: key.module}, phase: key.phase}, start: newJoin(), done: newJoin()}
		r.made[key] = relay
		before, dep, after := dependencies.Split()
		r.order(relay, before)
		r.spans.orderOn(relay, dep)
		r.order(relay, after)
	}
	dependent.start.softEdges = append(dependent.start.softEdges, softEdge{on: relay.start})
	relay.done.after = append(relay.done.after, dependent.done)
}

// viewpoint returns a module instance in which dependencies mean the same objects as in the given one. Only those on the blocks of
// an object's own module depend on its module instance. Without such, its root module will do, which many more objects have in common.
func viewpoint(from addr.ModuleInstance, dependencies addr.BlockSet) addr.ModuleInstance {
	if dependencies.ContainsWithin(from.Module()) {
		return from
	}
	return addr.ModuleInstance(from.Root())
}
