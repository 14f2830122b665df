package plan

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
)

// Rounds is what the plans of one apply hand on to the next, so that nothing is done twice. Make adds to it,
// and takes each earlier plan to be applied in full. The zero value is that of a first round.
type Rounds struct {
	time    time.Time
	results eval.Results
	// done holds the resources and data sources that a round has dealt with.
	done map[addr.Instance]bool
	// writers holds the steps that have written the value of each ephemeral resource.
	writers map[addr.Block][]Step
}

// Results returns where the rounds keep the results of impure functions, or nil if r is nil.
func (r *Rounds) Results() *eval.Results {
	if r == nil {
		return nil
	}
	return &r.results
}

// Reopen has the next round plan an instance anew.
func (r *Rounds) Reopen(a addr.Instance) { delete(r.done, a) }

func (r *Rounds) isDone(a addr.Instance) bool { return r != nil && r.done[a] }

// planTime returns the value of plantimestamp, which all rounds share.
func (r *Rounds) planTime() time.Time {
	now := time.Now().UTC().Truncate(time.Second)
	if r == nil {
		return now
	}
	if r.time.IsZero() {
		r.time = now
	}
	return r.time
}

// noteDone adds the instances that the finished plan deals with, if another round may follow.
func (p *planner) noteDone(dropped map[addr.Object]bool, outdated map[addr.Instance]bool) {
	r := p.opts.Rounds
	if r == nil || !p.plan.MayNeedAnotherRound() {
		return
	}
	if r.done == nil {
		r.done = map[addr.Instance]bool{}
	}
	again := p.readInEachRound()
	for a := range p.walk.plannedInstances() {
		r.done[a] = !again(a) && !dropped[a.Current()] && !outdated[a] && p.scope.has(a)
	}
}

// readInEachRound returns a test for the instances that are never done. A token may have expired
// by the next round, and a check looks at the world as the last round leaves it.
func (p *planner) readInEachRound() func(addr.Instance) bool {
	logins := p.feedingProviders()
	return func(a addr.Instance) bool {
		n := p.prog.Resource(a.Block())
		return a.Mode == addr.Ephemeral || a.Mode == addr.Data && (logins[n] || n.Resource.Config.Check != "")
	}
}

// outdatedReads returns the data sources that an earlier round has read, though they come after a change that only this round makes,
// such as a delete that was put off. They keep their values for this round, as it may need them for its keys, and the next reads them again.
func (p *planner) outdatedReads(dropped map[addr.Object]bool) map[addr.Instance]bool {
	unfinished := map[addr.Block]bool{}
	for a := range dropped {
		unfinished[a.Block()] = true
	}
	outdated := map[addr.Instance]bool{}
	for _, v := range p.walk.vertices {
		if v.part != instancePart || v.node.Kind != eval.ResourceNode || v.node.Cycle != nil || !v.task.Succeeded() {
			continue
		}
		a := v.instance()
		if a.Mode != addr.Data || !p.opts.Rounds.isDone(a) || p.changes[a.Current()] != nil {
			continue
		}
		blockers := p.blockers(v.node)
		if p.pending(v.in, blockers) && !slices.ContainsFunc(blockers, func(n *eval.Node) bool { return unfinished[n.Resource.Block] }) {
			outdated[a] = true
		}
	}
	return outdated
}

// MayNeedAnotherRound reports whether work may be left once the plan is applied.
func (p *Plan) MayNeedAnotherRound() bool {
	return len(p.Deferred) > 0 || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Kind == StepLink || s.Reread })
}

// feedingProviders returns the nodes whose values reach a provider's configuration with no managed resource in between.
func (p *planner) feedingProviders() map[*eval.Node]bool {
	providers := slices.DeleteFunc(slices.Clone(p.prog.Nodes), func(n *eval.Node) bool { return n.Kind != eval.ProviderNode })
	return graph.Reach(providers, func(n *eval.Node) []*eval.Node {
		if n.Kind == eval.ResourceNode && n.Resource.Block.Mode == addr.Managed {
			return nil
		}
		return n.Deps
	})
}

// plannedInstances returns the instances whose vertices were not put off.
func (w *walk) plannedInstances() map[addr.Instance]bool {
	planned := map[addr.Instance]bool{}
	for _, v := range w.vertices {
		if v.part == instancePart && v.node.Kind == eval.ResourceNode && v.task.Succeeded() {
			planned[v.instance()] = true
		}
	}
	return planned
}

// viewOfLastRound returns a view of the values as the last round left them. What is read anew in each round has its new value.
func (p *planner) viewOfLastRound() *eval.View {
	again := p.readInEachRound()
	return p.sideView(func(r *eval.Resource, a addr.Instance) (cty.Value, bool) {
		if again(a) {
			return p.value(r, a)
		}
		return eval.Stored(p.stored)(r, a)
	})
}

// readsTheSame reports whether this round changes none of the values in the configuration of an instance.
func (p *planner) readsTheSame(v *vertex, now cty.Value) bool {
	in, _ := p.lastRound().Find(v.in.Addr)
	if in == nil {
		return false
	}
	before, diags := in.Scope(v.node, v.key).Decode(v.node.Resource.Body)
	return !diags.HasErrors() && resource.Plain(before).RawEquals(resource.Plain(now))
}

// revisit plans an instance that an earlier round has dealt with. It stays as it is, whatever its provider would
// say now, unless this round changes something that it reads; then anew plans it like any other.
func (w *walk) revisit(v *vertex, scope *eval.Scope, anew work) bool {
	a := v.instance()
	config, diags := scope.Decode(v.node.Resource.Body)
	if diags.HasErrors() || w.stored.Objects[a.Current()] == nil || !w.readsTheSame(v, config) {
		return anew()
	}
	if a.Mode == addr.Data {
		value, _ := eval.Stored(w.stored)(v.node.Resource, a)
		w.setValue(a, value)
		w.visit(v.node)
		return w.checkAgain(v, scope, value)
	}
	return w.await(v, func() bool {
		var diags event.Gathered
		s := w.newSubject(v, scope, a, w.retrier(v), &diags)
		if s == nil || s.facts.triggered {
			return anew()
		}
		c := s.change
		c.Action, c.After, c.AfterIdentity = NoOp, c.Before, c.BeforeIdentity
		w.adopt(s, config)
		w.visit(v.node)
		return w.report.Report(a, diags.All) && w.checkAgain(v, scope, c.After)
	}, w.refreshed(a.Current()))
}

// checkAgain checks the conditions of an instance that stays as it is, as they may read what this round changes.
func (w *walk) checkAgain(v *vertex, scope *eval.Scope, value cty.Value) bool {
	if v.node.IsCheckedUnchanged() {
		v.step = StepKeep
	}
	return w.report.Report(v.instance(), append(scope.Preconditions(), scope.Postconditions(value)...))
}

// revisitCycle is revisit for a cycle, which stays as it is if all its members are done and nothing before it changes.
func (w *walk) revisitCycle(v *vertex) bool {
	c := v.node.Cycle
	return w.then(v, func() bool {
		var members []addr.Instance
		var refreshed []*vertex
		for _, n := range c.Resources {
			for _, in := range w.view.Instances(n.Module) {
				x, _ := in.Expand(n)
				if !x.Known {
					return w.planCycle(v)
				}
				for _, key := range x.Keys {
					a := in.AddrOf(n, key)
					if !w.opts.Rounds.isDone(a) || w.stored.Objects[a.Current()] == nil {
						return w.planCycle(v)
					}
					if a.Mode == addr.Managed {
						members, refreshed = append(members, a), append(refreshed, w.refreshed(a.Current()))
					}
				}
			}
		}
		if len(members) == 0 || w.prog.Upstream(c.Resources[0]).ContainsFunc(w.isBuilt) {
			return w.planCycle(v)
		}
		return w.await(v, func() bool {
			for _, a := range members {
				before := w.prior(a.Current())
				w.record(&Change{
					Addr: a.Current(), Provider: before.instance.Provider, Action: NoOp, Claim: before.stored.Notes.Unique,
					Before: before.Value, After: before.Value, BeforeIdentity: before.Identity, AfterIdentity: before.Identity,
				})
			}
			return true
		}, refreshed...)
	}, w.allOf(slices.Concat(c.Inputs, c.LinkInputs))...)
}

// isBuilt reports whether the plan so far creates or changes an instance of a block.
func (p *planner) isBuilt(b addr.Block) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return b.Mode == addr.Managed && p.changesBlock(b)
}
