package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// DefaultParallelism is the number of provider calls in flight unless the user says otherwise.
const DefaultParallelism = 10

// Options says what to plan.
type Options struct {
	Mode     Mode
	Inputs   map[string]config.Input
	Targets  []addr.Target
	Excludes []addr.Target
	// Invoke, if set, names the only action to run. Mode must then be RefreshOnly.
	Invoke *addr.Instance
	// Replace also says to create an object again whose create is in doubt.
	Replace []addr.Instance
	// Checked, which may be nil, holds those of these addresses that an earlier round has looked up. Make adds to it.
	Checked map[addr.Target]bool
	// Rounds is nil unless the plan is one round of an apply that goes on to the next.
	Rounds      *Rounds
	Refresh     Refresh
	Parallelism int
	// Widening says whose reads may go beyond Parallelism.
	Widening resource.Widening
	// Ordering is that of the blocks which set none. Left empty it is by resource; if it says so, it overrules the blocks.
	Ordering config.Ordering
	// ExplicitCycles allows no cut but those of post_create.
	ExplicitCycles bool
	// GenerateConfig lets import blocks name resources that have no block.
	GenerateConfig bool
	// ApplyFollows says that the same command may apply the plan, so the apply's providers should start early.
	ApplyFollows bool
	// Observe, if set, gets the planned values, even after a failure. Those of deferred instances are unknown.
	Observe func(*eval.View)
	// Locate is for a Set. It returns the other root module whose state a terraform_remote_state names, or "" if there is none in the run.
	// It gets the data source's arguments, which are known and have no marks. It is called concurrently.
	Locate func(reader addr.Instance, arguments cty.Value) (addr.Root, error)
	Sink   event.Sink
}

// planner holds one plan in the making.
type planner struct {
	ctx       context.Context
	prog      *eval.Program
	pools     provider.Pools
	opts      Options
	report    *event.Reporter
	view      *eval.View
	providers *resource.Providers
	leases    *resource.Leases
	pacer     *resource.Pacer
	walk      *walk
	scope     scope

	// stored is the state after moves. It does not change during the walk.
	stored    *state.State
	origin    map[addr.Instance]addr.Instance // Where each moved instance was.
	groups    map[addr.Instance][]addr.Object // The stored objects of each resource in each module instance.
	groupsOf  map[addr.Block][]addr.Instance  // The keys of groups.
	removedIn map[addr.Module]addr.BlockSet   // The result of removedBlocks.
	// incomplete holds the blocks with a stored object that waits for a link.
	incomplete func() map[addr.Block]bool
	// storedEdges holds the stored dependencies of each block.
	storedEdges    func() map[addr.Block]addr.BlockSet
	earlierChanges func() *earlierChanges
	replace        map[addr.Instance]bool

	// An attempt at a cycle works on a copy of the planner, so what the walk changes must be in a map or behind a pointer.
	mu *sync.RWMutex
	*results
	// destroyPrevented is set once prevent_destroy has failed the plan.
	destroyPrevented *atomic.Bool

	plan         *Plan
	priors       map[addr.Object]*prior
	unread       *unreadObjects
	digests      map[addr.Object]string // The new ones, of objects that do not change.
	imports      map[addr.Instance]eval.ImportTarget
	importBlocks map[importPlace]*eval.Node
	blocked      map[*eval.Node][]*eval.Node // Remembers blockers.
	sources      map[*eval.Node][]*eval.Node // Remembers sourcesInOtherRoots.
	visited      map[*eval.Node]bool
	// wrongLinks holds the remote states that name another root module than the program's links say.
	wrongLinks map[addr.Instance]bool
	// baseEdges holds the members of its cycle that each resource depends on, other than by a link.
	baseEdges map[*eval.Node][]*eval.Node
	ties      []tie // Those to the objects that the plan deletes; set once the walk is over.
	deferrals map[*vertex]deferral
	actions   plannedActions
	// late holds, once the walk is over, the nodes that are put off in whole or in part, and all that depend on them.
	late      map[*eval.Node]bool
	lastRound func() *eval.View
	// These are worked out when they are first needed.
	validator           func() *validator
	hasCycleAcrossRoots func() bool
	storedOutputs       func() map[addr.Root]map[string]state.Output
}

// Make returns the plan that brings stored, which it does not change, in line with the program.
// Diagnostics go to the sink as they arise. Once ctx ends, nothing new starts.
//
// It returns nil if nothing has failed, but Options.Locate has given an answer that differs from the program's links.
// Compile the program with that link, and plan again.
func Make(ctx context.Context, prog *eval.Program, pools provider.Pools, stored *state.State, opts Options) *Plan {
	p, prepared := walkAll(ctx, prog, pools, stored, opts)
	if prepared {
		if len(p.wrongLinks) > 0 {
			return p.abandon()
		}
		p.checkRules()
		if len(p.deferrals) > 0 && !p.report.Failed() {
			p.preview()
		}
		p.leases.Close()
	}
	if !p.report.Failed() {
		p.checkAfterwards()
	}
	if opts.Observe != nil {
		opts.Observe(p.plannedView())
	}
	return p.finish()
}

func newPlanner(ctx context.Context, prog *eval.Program, pools provider.Pools, stored *state.State, opts Options) *planner {
	opts.Mode, opts.Parallelism = cmp.Or(opts.Mode, Normal), cmp.Or(opts.Parallelism, DefaultParallelism)
	p := &planner{
		ctx: ctx, prog: prog, pools: pools, opts: opts, report: event.NewReporter(opts.Sink), stored: stored,
		replace: map[addr.Instance]bool{}, groups: map[addr.Instance][]addr.Object{},
		plan: &Plan{
			Mode: opts.Mode, Time: opts.Rounds.planTime(), Targets: opts.Targets, Excludes: opts.Excludes, Invoke: opts.Invoke,
			Variables: map[string]cty.Value{}, Prior: stored.Clone(), Links: linksOf(prog),
		},
		mu: &sync.RWMutex{}, destroyPrevented: &atomic.Bool{}, results: newResults(nil), priors: map[addr.Object]*prior{},
		unread: newUnreadObjects(stored), digests: map[addr.Object]string{},
		imports: map[addr.Instance]eval.ImportTarget{}, importBlocks: map[importPlace]*eval.Node{},
		blocked: map[*eval.Node][]*eval.Node{}, sources: map[*eval.Node][]*eval.Node{}, visited: map[*eval.Node]bool{},
		baseEdges: map[*eval.Node][]*eval.Node{}, deferrals: map[*vertex]deferral{}, wrongLinks: map[addr.Instance]bool{},
	}
	p.incomplete = sync.OnceValue(p.collectIncomplete)
	p.storedEdges = sync.OnceValue(func() map[addr.Block]addr.BlockSet { return p.stored.DependenciesByBlock() })
	p.earlierChanges = sync.OnceValue(p.collectEarlierChanges)
	p.lastRound = sync.OnceValue(p.viewOfLastRound)
	p.validator = sync.OnceValue(func() *validator { return newValidator(ctx, prog, pools, true) })
	p.storedOutputs = sync.OnceValue(stored.OutputsByRoot)
	p.hasCycleAcrossRoots = sync.OnceValue(p.findCycleAcrossRoots)
	p.leases, p.pacer = resource.NewLeases(p.report), resource.NewPacer(prog, opts.Widening, opts.Parallelism)
	p.actions = plannedActions{map[*Invocation]*vertex{}, map[addr.Object][]state.DueAction{}}
	p.view = prog.NewView(ctx, p.plan.InMode(eval.Options{Source: p.value, Inputs: opts.Inputs, Results: opts.Rounds.Results()}))
	p.providers = resource.NewProviders(ctx, p.view, p.pools)
	for _, a := range opts.Replace {
		p.replace[a] = true
	}
	for name, v := range prog.RootVariables() {
		switch input, given := opts.Inputs[name]; {
		case v.Ephemeral && given:
			p.plan.EphemeralVariables = append(p.plan.EphemeralVariables, name)
		case v.Ephemeral:
		case given:
			p.plan.Variables[name] = input.Value
		case v.Default.Type() != cty.NilType:
			p.plan.Variables[name] = v.Default
		}
	}
	slices.Sort(p.plan.EphemeralVariables)
	return p
}

// prepare does all that needs no provider.
func (p *planner) prepare() bool {
	warm(p.prog, p.pools)
	if p.opts.Mode == Normal && !p.opts.GenerateConfig {
		p.report.Report(nil, checkImportTargets(p.prog))
	}
	if p.opts.Mode != RefreshOnly {
		// A destroy honours removed blocks, so it could not tell whether to forget the object.
		p.report.Report(nil, checkRemovedAreGone(p.prog))
	}
	p.move()
	p.groupsOf = map[addr.Block][]addr.Instance{}
	for _, a := range p.stored.Addrs() {
		group := a.WithKey(addr.Key{})
		if p.groups[group] == nil {
			p.groupsOf[a.Block()] = append(p.groupsOf[a.Block()], group)
		}
		p.groups[group] = append(p.groups[group], a)
	}
	p.scope = p.newScope()
	p.removedIn = p.removedBlocks()
	p.checkMovesInScope()
	return !p.report.Failed()
}

// warm starts a process for each provider configuration that a block uses.
func warm(prog *eval.Program, pools provider.Pools) {
	used := map[addr.ProviderConfig]bool{}
	for _, n := range prog.Nodes {
		if n.Kind == eval.ResourceNode {
			used[n.Resource.Provider.Node.Provider.Addr] = true
		}
	}
	for of, n := range processesFor(used) {
		// If there are very many, most may belong to blocks with no instance.
		pools[of.root].Warm(of.provider, min(n, 2))
	}
}

// run does the work that each stage asks for, and all that it needs, before it starts the next.
func (p *planner) run(stages ...func()) {
	defer context.AfterFunc(p.ctx, func() { p.pools.Stop(context.WithoutCancel(p.ctx)) })()
	p.walk = newWalk(p)
	var stuck int
	for _, start := range stages {
		start()
		stuck = p.walk.scheduler.Wait()
	}
	if p.walk.abandoned.Load() {
		// Which instances were planned before the limit was reached is chance, and thousands of them would bury the error.
		clear(p.changes)
	}
	switch {
	case p.ctx.Err() != nil:
		p.report.Report(nil, event.Errorf(hcl.Range{}, "Interrupted", "The plan is not complete. Nothing was changed."))
	case stuck > 0:
		p.report.Report(nil, event.Errorf(hcl.Range{}, "Plan cannot go on", "%d parts of it wait for each other. This is a fault in Loam; please report it.", stuck))
	}
}

// start asks for all that is in the plan's scope.
func (p *planner) start() {
	for _, n := range p.prog.Nodes {
		if p.scope.wants(n) || p.opts.Mode == Destroy && p.lacksTies(n) {
			p.walk.everywhere(n)
		}
	}
	for _, group := range slices.SortedFunc(maps.Keys(p.groups), addr.Instance.Compare) {
		p.walk.leftovers(group)
	}
	if a := p.opts.Invoke; a != nil {
		p.walk.ofStored(storedPlace{invokePart, a.Current()})
	}
}

// value is the Source of the plan's view.
func (p *planner) value(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
	p.mu.RLock()
	v, planned := p.valueOf(a)
	p.mu.RUnlock()
	if !planned {
		return eval.Stored(p.stored)(r, a)
	}
	return v, v.Type() != cty.NilType
}

func (p *planner) previous(a addr.Instance) addr.Instance {
	if from, moved := p.origin[a]; moved {
		return from
	}
	return a
}

// modifies reports whether the change fires replace_triggered_by. A first link only completes a create.
func (c *Change) modifies() bool {
	return c.Action.IsReplace() || c.Action == Update && (c.Link == nil || !c.Link.First || c.Link.BaseAction != NoOp)
}

// checkAfterwards reports the mistakes that show only once all instances are known.
func (p *planner) checkAfterwards() {
	p.reportObjections(p.walk.objections.held)
	p.checkOriginsLeftOut()
	p.checkMovesLeft()
	p.checkTransfers()
	p.checkImportsLanded()
	p.checkRequestsMatched()
	p.report.Report(nil, p.validator().run(p.opts.Parallelism, p.visited))
}

func (p *planner) finish() *Plan {
	plan := p.plan
	byAddr := func(a, b *Change) int { return a.Addr.Compare(b.Addr) }
	plan.Changes = slices.SortedFunc(maps.Values(p.changes), byAddr)
	slices.SortFunc(plan.Drift, byAddr)
	plan.Checks = p.view.Checks.Results(nil)
	for _, c := range plan.Changes {
		c.Unread = p.unread.kept[c.Addr]
	}
	p.listInvocations()
	p.settleDoubts()
	if !p.report.Failed() {
		holding := p.putOffDeletes()
		p.checkActionsPlanned()
		p.settleCycles()
		p.creditCreateFirst()
		p.dropOutputs()
		plan.Relevant = p.relevant()
		plan.Steps = p.steps()
		p.finishDeferrals(holding)
		p.checkUnlinked()
		p.keepTriggers()
		p.forgetSettledEdits()
		p.keepActions()
		p.checkClaimsOutside()
		p.storeDigests()
	}
	plan.RemoteReads = p.remoteReads()
	p.hideLinkedSecrets()
	p.findRecurring()
	p.lookBack()
	plan.Errored = p.report.Failed()
	slices.SortFunc(plan.Outputs, func(a, b *OutputChange) int { return cmp.Compare(a.Name, b.Name) })
	return plan
}
