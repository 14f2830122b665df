package plan

import (
	"cmp"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// draft is a step before it has its place.
type draft struct {
	Step
	// after is what the step cannot do without: its values, its provider, the other half of its replacement.
	after []*draft
	// softEdges are waited for too, unless that closes a cycle.
	softEdges []softEdge
	// position is the index, counted from 1, of the step that this draft became. It is 0 for a join that waits for nothing.
	position int

	// phase and dependencies are set for a step that changes an object. A read has only dependencies.
	phase    phase
	provider addr.Provider
	// Only a plan with a delete asks for the dependencies, which take time to work out.
	dependencies func() addr.BlockSet
	// mayUse holds the other root modules on whose objects it may depend, though its dependencies do not say so.
	mayUse []addr.Root
}

// softEdge is an edge that is dropped if it would close a cycle.
type softEdge struct {
	on *draft
	// rank says which soft edges are dropped first: the highest.
	rank int
}

// phase says when, among the changes to related objects, a change belongs.
type phase uint8

const (
	noPhase phase = iota
	// early deletes come before the objects around them are created or updated.
	early
	building
	// late deletes come after. They are those of create_before_destroy.
	late
)

// class is the steps of one phase on one resource, in one module instance or in all.
type class struct {
	resource   addr.Instance
	everywhere bool
	phase      phase
}

// span brackets the steps of a class, so that an edge between classes costs one edge.
type span struct {
	class
	start, done  *draft
	provider     addr.Provider
	dependencies []addr.BlockSet // The distinct sets of its steps.
}

// order returns the steps in an order in which they could run one by one. It adds the edges
// around deletes, which follow the objects' dependencies in reverse, and drops idle joins.
func order(drafts []*draft, hasSoftEdges bool) []Step {
	sortDrafts(drafts)
	if slices.ContainsFunc(drafts, func(d *draft) bool { return d.phase == early || d.phase == late }) {
		orderAroundDeletes(drafts, manyDependencies)
		hasSoftEdges = true
	}
	if hasSoftEdges {
		keepSoftEdges(drafts)
	}
	steps := slices.Grow([]Step(nil), len(drafts))
	for _, component := range graph.Components(drafts, func(d *draft) []*draft { return d.after }) {
		d := component[0]
		for _, dep := range d.after {
			if dep.position > 0 {
				d.After = append(d.After, dep.position-1)
			}
		}
		slices.Sort(d.After)
		d.After = slices.Compact(d.After)
		switch {
		case d.Kind != StepJoin || len(d.After) > 1 || d.Wide && len(d.After) == 1:
			d.position, steps = len(steps)+1, append(steps, d.Step)
		case len(d.After) == 1:
			d.position = d.After[0] + 1
		}
	}
	return steps
}

func sortDrafts(drafts []*draft) {
	slices.SortFunc(drafts, func(a, b *draft) int {
		if order := a.Addr.Compare(b.Addr); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Invocation, b.Invocation), slices.CompareFunc(a.Partners, b.Partners, addr.Instance.Compare))
	})
}

func newJoin(after ...*draft) *draft { return &draft{Step: Step{Kind: StepJoin}, after: after} }

// spanIndex holds the span of each class that has steps.
type spanIndex map[class]*span

func blockClass(b addr.Block, ph phase) class {
	return class{addr.Instance{Module: b.Module.Instance(), Resource: b.Resource}, true, ph}
}

// seenFrom returns the span that a dependency on a block means, or nil. Objects in different instances of one module do not refer to each other.
func (spans spanIndex) seenFrom(from addr.ModuleInstance, dep addr.Block, ph phase) *span {
	if dep.Module == from.Module() {
		return spans[class{addr.Instance{Module: from, Resource: dep.Resource}, false, ph}]
	}
	return spans[blockClass(dep, ph)]
}

// orderOn orders the steps of a span and those of a block that it depends on.
func (spans spanIndex) orderOn(dependent *span, dep addr.Block) {
	for _, ph := range []phase{early, building, late} {
		if dependency := spans.seenFrom(dependent.resource.Module, dep, ph); dependency != nil {
			orderBetween(dependent, dependency)
		}
	}
}

// orderEach gives a span an edge for each of its dependencies.
func (spans spanIndex) orderEach(dependent *span, dependencies addr.BlockSet) {
	for dep := range dependencies.All() {
		spans.orderOn(dependent, dep)
	}
}

// newSpans puts the drafts into spans. It also lists those that are of one module instance.
func newSpans(drafts []*draft) (spans spanIndex, local []*span) {
	spans = spanIndex{}
	spanOf := func(c class, d *draft) *span {
		if spans[c] == nil {
			spans[c] = &span{class: c, start: newJoin(), done: newJoin(), provider: d.provider}
		}
		return spans[c]
	}
	for _, d := range drafts {
		if d.phase == noPhase {
			continue
		}
		s := spanOf(class{d.Addr.WithKey(addr.Key{}), false, d.phase}, d)
		if len(s.done.after) == 0 {
			all := spanOf(blockClass(d.Addr.Block(), d.phase), d)
			s.start.after, all.done.after = append(s.start.after, all.start), append(all.done.after, s.done)
			local = append(local, s)
		}
		d.after, s.done.after = append(d.after, s.start), append(s.done.after, d)
		if own := d.dependencies(); !slices.Contains(s.dependencies, own) {
			s.dependencies = append(s.dependencies, own)
		}
	}
	return spans, local
}

// orderAroundDeletes uses relays if the spans have at least relaysFrom dependencies on average.
func orderAroundDeletes(drafts []*draft, relaysFrom int) {
	spans, local := newSpans(drafts)
	for _, d := range drafts {
		if d.Kind != StepRead {
			continue
		}
		// The read may have been left for the apply because of this very delete.
		for dep := range d.dependencies().All() {
			if deletes := spans.seenFrom(d.Addr.Module, dep, early); deletes != nil {
				d.softEdges = append(d.softEdges, softEdge{deletes.done, rankReads})
			}
		}
	}
	orderUnrecordedUses(drafts)
	// Of the joins that exist so far, this changes only the soft edges of the starts of spans, which have no others.
	orderSpans := func(orderOnAll func(*span, addr.BlockSet)) {
		for _, s := range local {
			for _, dependencies := range s.dependencies {
				orderOnAll(s, dependencies.Without(s.resource.Block()))
			}
			// The instances of one resource may take over each other's names.
			if builds := spans[class{s.resource, false, building}]; builds != nil && s.phase == late {
				s.start.softEdges = append(s.start.softEdges, softEdge{builds.done, rankSiblings})
			}
		}
		orderBeforeSiblings(drafts, spans)
	}
	if countDependencies(local) >= relaysFrom*len(local) {
		orderSpans(relays{spans, map[relayKey]*span{}}.order)
		if !slices.ContainsFunc(graph.Components(drafts, (*draft).wanted), func(members []*draft) bool { return len(members) > 1 }) {
			return
		}
		// An edge must give way, and one to a relay would take many others with it.
		for _, s := range spans {
			s.start.softEdges = nil
		}
	}
	orderSpans(spans.orderEach)
}

// The ranks of soft edges.
const (
	// rankTies is for the edges between the members of a cycle, which are known by instance.
	rankTies = iota
	// rankLinks is for edges that only a link made. The other edges cannot form a cycle, because they ordered the creates.
	rankLinks
	rankDeletes
	rankPhases
	// rankProviders is added if the ends have different providers. Such a dependency often
	// comes from the provider's configuration, which needs the new object and not the old.
	rankProviders
	// rankWide is for the instances that a step waits for and does not read.
	rankWide     = 2 * rankProviders
	rankSiblings = rankWide + 1
	// rankReads gives way first, as a delete may need a provider that is configured from the read.
	rankReads = rankSiblings + 1
	// rankRoots and rankGuesses are for an order between root modules that is welcome, but not needed for sure.
	rankRoots   = rankReads + 1
	rankGuesses = rankRoots + 1
	// rankActions is for waiting on an action, which may itself read the object that waits.
	rankActions = rankGuesses + 1
)

// orderBetween orders the steps of a resource and those of one that it depends on.
func orderBetween(dependent, dependency *span) {
	first, second, rank := dependent, dependency, rankPhases
	switch {
	case dependent.phase == building && dependency.phase == building:
		return // The configuration orders these.
	case dependency.phase == early && dependent.phase != early && dependent.resource.Module.Root() != dependency.resource.Module.Root():
		// An object outlives what another root has built on it, unless that needs its successor.
		second.start.softEdges = append(second.start.softEdges, softEdge{first.done, rankRoots})
		return
	case dependent.phase != building && dependency.phase != building:
		rank = rankDeletes
	case dependency.phase < dependent.phase:
		first, second = dependency, dependent
	}
	if first.provider != second.provider {
		rank += rankProviders
	}
	second.start.softEdges = append(second.start.softEdges, softEdge{first.done, rank})
}

// orderBeforeSiblings deletes the instances that a resource loses before it builds others, as when a key is renamed.
func orderBeforeSiblings(drafts []*draft, spans spanIndex) {
	rebuilt := map[addr.Object]bool{}
	for _, d := range drafts {
		if d.phase == building {
			rebuilt[d.Addr] = true
		}
	}
	lost := map[*span]*draft{}
	for _, d := range drafts {
		builds := spans[class{d.Addr.WithKey(addr.Key{}), false, building}]
		if d.phase != early || rebuilt[d.Addr] || builds == nil {
			continue
		}
		if lost[builds] == nil {
			lost[builds] = newJoin()
			builds.start.softEdges = append(builds.start.softEdges, softEdge{lost[builds], rankSiblings})
		}
		lost[builds].after = append(lost[builds].after, d)
	}
}

// wanted returns all that d would wait for if no edge were dropped.
func (d *draft) wanted() []*draft {
	all := slices.Clip(d.after)
	for _, w := range d.softEdges {
		all = append(all, w.on)
	}
	return all
}

// keepSoftEdges adds to after all the soft edges that close no cycle.
func keepSoftEdges(drafts []*draft) {
	for _, component := range graph.Components(drafts, (*draft).wanted) {
		inside := map[*draft]bool{}
		if len(component) > 1 {
			for _, d := range component {
				inside[d] = true
			}
		}
		type doubtful struct {
			by *draft
			softEdge
		}
		var open []doubtful
		for _, d := range component {
			for _, w := range d.softEdges {
				if inside[w.on] {
					open = append(open, doubtful{d, w})
				} else {
					d.after = append(d.after, w.on)
				}
			}
		}
		slices.SortStableFunc(open, func(a, b doubtful) int { return cmp.Compare(a.rank, b.rank) })
		granted := func(d *draft) []*draft {
			if inside[d] {
				return d.after
			}
			return nil
		}
		for _, w := range open {
			if graph.Path(w.on, w.by, granted) == nil {
				w.by.after = append(w.by.after, w.on)
			}
		}
	}
}
