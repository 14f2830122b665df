package plan

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
)

// part says which piece of work on a node a vertex stands for.
type part uint8

const (
	// valuePart evaluates a node that has one value.
	valuePart part = iota
	// expandPart finds the instances of a resource, a module call or a provider block.
	expandPart
	// instancePart is one instance of a resource or a provider block, or all that is in one instance of a module.
	instancePart
	// wholePart is all instances of a resource or a module call, or one output of all instances of a call.
	wholePart
	// belowPart is a node in all instances of its module at or below a module instance.
	belowPart
	// refreshPart brings one stored object up to date.
	refreshPart
	// leftoversPart plans the stored objects of one resource that no instance claims.
	leftoversPart
	// allLeftoversPart is the leftoversPart of a resource in all module instances that the state has.
	allLeftoversPart
	// inputsPart is all that a cycle depends on, and cyclePart plans its members. Their node is the cycle's first.
	inputsPart
	cyclePart
	// These plan the actions of one change, and invokePart those that -invoke names.
	beforeActionsPart
	afterActionsPart
	destroyActionsPart
	invokePart
)

// place identifies a vertex that is about the configuration.
type place struct {
	part part
	in   *eval.Instance
	node *eval.Node
	key  addr.Key
}

// storedPlace identifies a refreshPart, a leftoversPart or a vertex that plans actions.
type storedPlace struct {
	part   part
	object addr.Object
}

// vertex is one task of a plan.
type vertex struct {
	place
	object *addr.Object // That of a storedPlace.
	task   *graph.Task
	// after is what apply must wait for, too. Only the vertex's own work writes to it.
	after []*vertex
	// step is set if apply has something to do here.
	step StepKind
	// reread is Step.Reread.
	reread bool
	// reads holds the members of its cycle that the step reads.
	reads cycle.Reads
	// draft is set once the walk is over.
	draft *draft
}

// walk makes the vertices of a plan as they are asked for. A vertex finds out, as it
// runs, what it waits for: the instances that it reads are not known any earlier.
type walk struct {
	*planner
	scheduler  *graph.Scheduler
	rootGroups RootGroups
	objections objections
	abandoned  atomic.Bool // There are too many instances to go on.
	// clusterChecks maps an addr.ProviderConfig to what readOneOfCluster has returned for it.
	clusterChecks sync.Map

	verticesMu sync.Mutex
	vertices   []*vertex
	byPlace    map[place]*vertex
	byObject   map[storedPlace]*vertex
	// members holds the vertices that a cyclePart has planned on its own. They have no task.
	members []*vertex
}

func newWalk(p *planner) *walk {
	w := &walk{
		planner: p, scheduler: graph.NewScheduler(p.ctx, p.opts.Parallelism, p.report.Panicked),
		byPlace: make(map[place]*vertex, 3*len(p.prog.Nodes)), byObject: make(map[storedPlace]*vertex, len(p.stored.Objects)+len(p.groups)),
	}
	if p.opts.Widening != resource.WidenNone { // A number in -parallelism caps calls to providers' functions too.
		w.scheduler.UseCores(runtime.GOMAXPROCS(0))
	}
	w.rootGroups = p.schedule(p.finishRoot).Install(w.scheduler)
	return w
}

// at returns the vertex at a place, which it starts if it is new.
func (w *walk) at(p place) *vertex {
	w.verticesMu.Lock()
	defer w.verticesMu.Unlock()
	v := w.byPlace[p]
	if v == nil {
		v = w.launch(&vertex{place: p})
		w.byPlace[p] = v
	}
	return v
}

// ofStored is at for the vertices of stored objects.
func (w *walk) ofStored(p storedPlace) *vertex {
	w.verticesMu.Lock()
	defer w.verticesMu.Unlock()
	v := w.byObject[p]
	if v == nil {
		v = w.launch(&vertex{place: place{part: p.part}, object: new(p.object)})
		w.byObject[p] = v
	}
	return v
}

// launch gives a new vertex its task. The caller holds verticesMu.
func (w *walk) launch(v *vertex) *vertex {
	// A refresh has a lower priority than the work that needs its result.
	priority := 1
	if v.part == refreshPart {
		priority = 0
	}
	v.task = w.scheduler.AddTo(w.groupOf(v), priority, func(*graph.Task) bool { return w.begin(v) })
	w.vertices = append(w.vertices, v)
	return v
}

func (w *walk) groupOf(v *vertex) *graph.Group {
	if v.object != nil {
		return w.rootGroups.Of(v.object.Module)
	}
	return w.rootGroups.ofNode(v.node)
}

// work is what a vertex does next. It reports success.
type work func() bool

// then makes v go on with next, which may be nil, once the given vertices are done. Apply waits for them too.
func (w *walk) then(v *vertex, next work, after ...*vertex) bool {
	v.after = append(v.after, after...)
	return w.await(v, next, after...)
}

// await is like then for what only the plan needs.
func (w *walk) await(v *vertex, next work, after ...*vertex) bool {
	if len(after) == 0 {
		return next == nil || next()
	}
	tasks := make([]*graph.Task, len(after))
	for i, dep := range after {
		tasks[i] = dep.task
	}
	own := w.taskOf(v)
	if next == nil {
		return own.Then(nil, tasks...)
	}
	return own.Then(func(*graph.Task) bool { return next() }, tasks...)
}

// taskOf returns the task of a vertex. The vertex's own work needs this, because it may start before walk.at has stored the task.
func (w *walk) taskOf(v *vertex) *graph.Task {
	w.verticesMu.Lock()
	defer w.verticesMu.Unlock()
	return v.task
}

func (w *walk) begin(v *vertex) bool {
	if w.abandoned.Load() {
		return false
	}
	switch v.part {
	case valuePart:
		return w.then(v, func() bool {
			return w.then(v, func() bool { return w.evaluate(v) }, w.narrowInputs(v.in.ScopeOf(v.node), v)...)
		}, w.wideInputs(v)...)
	case expandPart:
		if c := v.node.Cycle; c != nil {
			return w.then(v, func() bool { return w.expand(v) }, w.ofCycle(inputsPart, c))
		}
		return w.then(v, func() bool { return w.expand(v) }, w.wideInputs(v)...)
	case inputsPart:
		return w.then(v, nil, w.allOf(v.node.Cycle.Inputs)...)
	case cyclePart:
		if w.opts.Rounds != nil && len(w.opts.Rounds.done) > 0 {
			return w.revisitCycle(v)
		}
		return w.planCycle(v)
	case instancePart:
		return w.instance(v)
	case wholePart:
		return w.gather(v)
	case belowPart:
		return w.descend(v)
	case refreshPart:
		return w.refresh(v)
	case allLeftoversPart:
		return w.awaitAllLeftovers(v)
	case beforeActionsPart, afterActionsPart, destroyActionsPart:
		return w.planActions(v)
	case invokePart:
		return w.planInvoked(v)
	}
	return w.planLeftovers(v)
}

func (w *walk) expand(v *vertex) bool {
	x, diags := v.in.Expand(v.node)
	if x.TooMany {
		w.abandoned.Store(true)
	}
	if x.Later {
		return w.postpone(v, InstanceCountUnknown, "has a count, for_each or enabled that is not known yet", diags)
	}
	if v.node.Kind == eval.CallNode {
		w.visit(v.node)
	}
	if w.opts.Mode == Normal && v.node.EvaluatesAgain() {
		v.step = StepEvaluate
	}
	return w.report.Report(nil, diags)
}

func (w *walk) ofCycle(p part, c *eval.Cycle) *vertex { return w.at(place{part: p, node: c.Nodes[0]}) }

func (w *walk) allOf(nodes []*eval.Node) (all []*vertex) {
	for _, n := range nodes {
		all = append(all, w.everywhere(n))
	}
	return all
}

func (w *walk) expansion(in *eval.Instance, n *eval.Node) *vertex {
	return w.at(place{part: expandPart, in: in.Ancestor(n.Module), node: n})
}

func (w *walk) everywhere(n *eval.Node) *vertex { return w.below(w.view.Root, n) }

func (w *walk) below(in *eval.Instance, n *eval.Node) *vertex {
	if in.Module == n.Module {
		return w.whole(in, n)
	}
	return w.at(place{part: belowPart, in: in, node: n})
}

func (w *walk) leftovers(group addr.Instance) *vertex {
	return w.ofStored(storedPlace{leftoversPart, group.Current()})
}

func (w *walk) refreshed(a addr.Object) *vertex { return w.ofStored(storedPlace{refreshPart, a}) }

// whole returns the vertex after which all of a node, as a reader in the given module instance sees it, is planned.
func (w *walk) whole(reader *eval.Instance, n *eval.Node) *vertex {
	if n.Module.Parent == reader.Module {
		return w.at(place{part: wholePart, in: reader, node: n})
	}
	p := place{part: valuePart, in: reader.Ancestor(n.Module), node: n}
	switch n.Kind {
	case eval.ResourceNode, eval.ContentsNode, eval.ActionNode:
		p.part = wholePart
	case eval.CallNode, eval.ProviderNode:
		p.part = expandPart
		if n.Cycle != nil {
			p.part = wholePart
		}
	}
	return w.at(p)
}

// readerOf returns the module instance in which the references of a vertex's node stand.
func readerOf(v *vertex) *eval.Instance {
	if v.node.ReadsInCaller() {
		return v.in.Parent
	}
	return v.in
}

// repeater returns the node whose instances a reference to n chooses among.
func repeater(n *eval.Node) *eval.Node {
	if n.Kind == eval.ContentsNode {
		return n.Child.Call
	}
	return n
}

// wideInputs returns what a node waits for whatever its key.
func (w *walk) wideInputs(v *vertex) []*vertex {
	c, output := v.node.Cycle, v.node.Exported
	switch {
	case c != nil && output != nil && w.opts.Mode == Normal:
		// The output is stored before anything outside the cycle acts on it.
		return []*vertex{w.whole(v.in, output)}
	case c != nil:
		return []*vertex{w.ofCycle(cyclePart, c)}
	case output != nil && w.opts.Mode == Destroy:
		return nil // It has its stored value.
	}
	var inputs []*vertex
	if v.in.Parent != nil {
		inputs = append(inputs, w.whole(v.in.Parent, v.in.Module.Call))
	}
	reader := readerOf(v)
	for _, ref := range v.node.Refs {
		switch {
		case ref.Key != nil:
			inputs = append(inputs, w.expansion(reader, repeater(ref.Node)))
		default:
			inputs = append(inputs, w.whole(reader.Ancestor(cmp.Or(ref.From, reader.Module)), ref.Node))
		}
	}
	return inputs
}

// narrowInputs returns the instances that one instance of a node reads by a key computed from its own.
func (w *walk) narrowInputs(scope *eval.Scope, v *vertex) []*vertex {
	var inputs []*vertex
	reader := readerOf(v)
	for _, ref := range v.node.Refs {
		if ref.Key == nil || v.node.Cycle != nil {
			continue
		}
		keys, ok := scope.Narrow(ref)
		if !ok {
			inputs = append(inputs, w.whole(reader, ref.Node))
		}
		for _, key := range keys {
			inputs = append(inputs, w.at(place{part: instancePart, in: reader, node: ref.Node, key: key}))
		}
	}
	return inputs
}

// instance starts on one instance. Whoever asked for it has waited for its expansion.
func (w *walk) instance(v *vertex) bool {
	v.after = append(v.after, w.expansion(v.in, repeater(v.node)))
	switch v.node.Kind {
	case eval.ContentsNode:
		x, _ := v.in.Expand(v.node.Child.Call)
		var contents []*vertex
		for _, n := range v.node.Child.Nodes {
			if n.IsContent() {
				contents = append(contents, w.whole(x.Child(v.key), n))
			}
		}
		return w.then(v, nil, contents...)
	case eval.ActionNode:
		return w.prepareAction(v)
	case eval.ProviderNode:
		a := v.node.Provider.Addr
		a.Key = v.key
		w.prepareCluster(v.node, a)
		diags := w.providers.Configure(a)
		return w.conclude(v, a, a, diags)
	}
	a := v.in.AddrOf(v.node, v.key)
	if !w.scope.has(a) {
		return true
	}
	if c := v.node.Cycle; c != nil {
		return w.then(v, func() bool { return w.checkMember(v, a) }, w.ofCycle(cyclePart, c))
	}
	scope := v.in.Scope(v.node, v.key)
	config, diags := scope.Provider(v.node.Resource.Provider)
	if !w.report.Report(a, diags) {
		return false
	}
	inputs := append(w.narrowInputs(scope, v), w.provider(v.in, v.node.Resource.Provider.Node, config))
	anew := func() bool {
		if a.Mode == addr.Managed {
			return w.planManaged(v, scope, a, config)
		}
		return w.planRead(v, scope, a, config)
	}
	if w.opts.Rounds.isDone(a) {
		return w.then(v, func() bool { return w.revisit(v, scope, anew) }, inputs...)
	}
	return w.then(v, anew, inputs...)
}

// provider returns the vertex that configures a provider, whose expansion must be done.
func (w *walk) provider(in *eval.Instance, n *eval.Node, config addr.ProviderConfig) *vertex {
	return w.at(place{part: instancePart, in: in.Ancestor(n.Module), node: n, key: config.Key})
}

// gather waits for all instances. It also waits for the whole of all that they refer to,
// so that order passes through a block with no instances, and beyond the ones that keys select.
func (w *walk) gather(v *vertex) bool {
	n := v.node
	block := repeater(n)
	if n.Kind == eval.OutputNode {
		block = n.Module.Call
	}
	return w.then(v, func() bool {
		x, _ := v.in.Expand(block)
		var all []*vertex
		for i, key := range x.Keys {
			if n.Kind == eval.OutputNode {
				all = append(all, w.whole(x.Children[i], n))
			} else if n.Kind != eval.CallNode {
				all = append(all, w.at(place{part: instancePart, in: v.in, node: n, key: key}))
			}
		}
		switch {
		case n.Cycle != nil:
			all = append(all, w.ofCycle(cyclePart, n.Cycle))
		case n.Kind == eval.ResourceNode, n.Kind == eval.ActionNode:
			for _, ref := range n.Refs {
				if ref.Key != nil {
					all = append(all, w.whole(v.in, ref.Node))
				}
			}
		case x.Kind != addr.NoKey || len(x.Keys) == 0:
			for _, outside := range n.Outside() {
				all = append(all, w.whole(v.in, outside))
			}
		}
		return w.then(v, nil, all...)
	}, w.expansion(v.in, block))
}

// descend goes one module down on the way to a node.
func (w *walk) descend(v *vertex) bool {
	m := v.node.Module
	for m.Parent != v.in.Module {
		m = m.Parent
	}
	return w.then(v, func() bool {
		x, _ := v.in.Expand(m.Call)
		all := make([]*vertex, len(x.Children))
		for i, child := range x.Children {
			all[i] = w.below(child, v.node)
		}
		return w.then(v, nil, all...)
	}, w.expansion(v.in, m.Call))
}

// locate goes on with the module instance at an address, or with nil if the configuration has none.
// The second argument of next is false if that cannot be told.
func (w *walk) locate(v *vertex, a addr.ModuleInstance, next func(in *eval.Instance, known bool) bool) bool {
	var down func(*eval.Instance, []addr.ModuleStep) bool
	down = func(in *eval.Instance, steps []addr.ModuleStep) bool {
		if in == nil || len(steps) == 0 {
			return next(in, true)
		}
		call := in.Module.Calls[steps[0].Name]
		if call == nil {
			return next(nil, true)
		}
		return w.await(v, func() bool {
			x, _ := in.Expand(call)
			if !x.Known {
				return next(nil, false)
			}
			return down(x.Child(steps[0].Key), steps[1:])
		}, w.expansion(in, call))
	}
	return down(w.view.Root, a.Steps())
}

// visit notes that a node was checked with real values, so that it needs no check without them.
func (w *walk) visit(n *eval.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.visited[n] = true
}

// evaluate does the work of a valuePart.
func (w *walk) evaluate(v *vertex) bool {
	n := v.node
	w.visit(n)
	if n.Kind == eval.ImportNode {
		return w.findImports(v)
	}
	var value cty.Value
	var diags hcl.Diagnostics
	w.taskOf(v).Compute(func() { value, diags = v.in.Value(n) })
	if !w.report.Report(nil, diags) {
		return false
	}
	isRootOutput := n.Kind == eval.OutputNode && n.Module.IsRoot()
	if isRootOutput && w.opts.Mode != Destroy {
		w.planOutput(n.Module.RootName().Qualify(n.Output.Name), value)
	}
	if w.opts.Mode == Normal && (isRootOutput || n.Kind == eval.CheckNode || n.EvaluatesAgain() || n.HasConditions() && w.view.Checks.Undecided(v.in, n)) {
		v.step = StepEvaluate
	}
	return true
}
