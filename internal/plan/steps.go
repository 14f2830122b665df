package plan

import (
	"cmp"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
)

// changeSteps holds the steps of one change, as far as it has them.
type changeSteps struct {
	*Change
	build, link, delete *draft
	unlinks             []phasedUnlink
}

// finished returns the vertices that were not put off.
func (w *walk) finished() []*vertex {
	vertices := slices.Clone(w.members)
	for _, v := range w.vertices {
		if v.task.Succeeded() {
			vertices = append(vertices, v)
		}
	}
	return vertices
}

// steps turns the walk's vertices and the plan's deletes into steps.
func (p *planner) steps() []Step {
	if p.opts.Mode == RefreshOnly && p.opts.Invoke == nil {
		return nil
	}
	vertices := p.walk.finished()
	for _, v := range vertices {
		v.draft = p.draftOf(v)
	}
	gates := p.newGates(vertices)
	var needed, mutations, lastReads []*draft
	all := make(map[addr.Object]*changeSteps, len(p.plan.Changes))
	for _, c := range p.plan.Changes {
		all[c.Addr] = &changeSteps{Change: c}
	}
	for _, v := range vertices {
		d := v.draft
		d.after = make([]*draft, len(v.after))
		for i, dep := range v.after {
			d.after[i] = dep.draft
		}
		if gate := gates.before(v); gate != nil {
			d.after = append(d.after, gate)
		}
		switch {
		case d.Kind == StepLink:
			all[d.Addr].link, mutations = d, append(mutations, d)
		case d.phase == building:
			all[d.Addr].build, mutations = d, append(mutations, d)
		case d.Kind == StepRead && v.node.Resource.Config.Check != "":
			lastReads = append(lastReads, d)
		}
		// An ephemeral resource is opened only if a step reads it.
		if d.Kind != StepJoin && d.Kind != StepOpen {
			needed = append(needed, d)
		}
	}
	ready := func(config addr.ProviderConfig) *draft {
		in, _ := p.view.Find(config.Module.Instance())
		if v := p.walk.byPlace[place{part: instancePart, in: in, node: p.prog.ProviderNode(config), key: config.Key}]; v != nil {
			return v.draft
		}
		return nil
	}
	for _, c := range p.plan.Changes {
		if d := p.removalOf(all[c.Addr], ready); d != nil {
			needed, mutations = append(needed, d), append(mutations, d)
		}
	}
	p.checkReadsAreTargeted(vertices)
	creates := provisioned(vertices)
	p.checkProvisioners(creates)
	hasSoftEdges := p.orderSiblings(creates, all) || len(gates.byNode) > 0
	hasSoftEdges = p.orderPrerequisites(all) || hasSoftEdges
	p.orderNamesakes(all)
	needed = append(needed, p.planUnlinks(all, ready)...)
	if len(lastReads) > 0 {
		// A check looks at the world as the apply leaves it.
		sortDrafts(mutations)
		end := newJoin(mutations...)
		for _, d := range lastReads {
			d.after = append(d.after, end)
		}
	}
	actions := p.orderActions(vertices, all, ready)
	return order(append(needed, actions...), hasSoftEdges || len(actions) > 0)
}

func (p *planner) draftOf(v *vertex) *draft {
	switch v.step {
	case "":
		return newJoin()
	case StepEvaluate:
		return &draft{Step: Step{Kind: v.step, Addr: addr.Instance{Module: v.in.Addr}.Current(), Value: v.node.Label()}}
	}
	a := v.in.AddrOf(v.node, v.key).Current()
	d := &draft{Step: Step{Kind: v.step, Addr: a, Partners: v.reads.Members, Wholes: v.reads.Wholes, Reread: v.reread}}
	// A wait that goes on is the rest of a change, so what had to come after that change comes after the wait.
	if v.step == StepCreate || v.step == StepUpdate || v.step == StepLink || v.step == StepWait {
		d.phase, d.provider, d.dependencies = building, p.changes[a].Provider.Provider, p.dependencies(a, v.node)
	}
	if v.step == StepRead {
		d.dependencies = func() addr.BlockSet { return p.prog.Upstream(v.node).Union(p.removedBlockers(v.node)) }
	}
	return d
}

// dependencies returns what an object may refer to before its change, or else after it.
func (p *planner) dependencies(a addr.Object, n *eval.Node) func() addr.BlockSet {
	if o := p.plan.Prior.Objects[a]; o != nil {
		return func() addr.BlockSet { return o.Dependencies }
	}
	return func() addr.BlockSet { return p.prog.Upstream(n) }
}

// removalOf returns the step that deletes or forgets the object of a change, or nil.
func (p *planner) removalOf(c *changeSteps, ready func(addr.ProviderConfig) *draft) *draft {
	switch c.Action {
	case Forget:
		return &draft{Step: Step{Kind: StepForget, Addr: c.Addr}}
	case Delete, DeleteThenCreate, CreateThenDelete:
	default:
		return nil
	}
	d := &draft{
		Step:  Step{Kind: StepDelete, Addr: c.Addr},
		phase: early, provider: c.Provider.Provider, dependencies: p.dependencies(c.Addr, p.prog.Resource(c.Addr.Block())),
	}
	d.mayUse = p.unrecordedUses(c.Addr)
	if c.CreateBeforeDestroy || c.Addr.Deposed != "" {
		d.phase = late
	}
	c.delete, d.after = d, append(d.after, ready(c.Provider))
	switch c.Action {
	case DeleteThenCreate:
		c.build.after = append(c.build.after, d)
	case CreateThenDelete:
		d.after = append(d.after, cmp.Or(c.link, c.build))
	}
	return d
}
