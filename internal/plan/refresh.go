package plan

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// prior is a stored object after its upgrade and refresh.
type prior struct {
	resource.Object // Null if it is gone.
	stored          *state.Object
	instance        *resource.Instance
}

func (p *planner) prior(a addr.Object) *prior {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.priors[a]
}

// settings evaluates what wait, retry, lock and unique say about a stored object with the given value.
type settings func(self cty.Value, earlier state.Guard) (state.Guard, hcl.Diagnostics)

// refresh does the work of a refreshPart. It waits for the object's provider and
// for what its retry and locks read, and for nothing that the object refers to.
func (w *walk) refresh(v *vertex) bool {
	a := *v.object
	config := w.stored.Objects[a].Provider
	n := w.prog.Resource(a.Block())
	if n == nil {
		return w.refreshUnclaimed(v, config)
	}
	use := n.Resource.Provider
	if !use.Keyed() {
		config = use.Node.Provider.Addr
		if len(n.Resource.Policies) == 0 {
			return w.refreshWith(v, config, func(cty.Value, state.Guard) (state.Guard, hcl.Diagnostics) { return state.Guard{}, nil })
		}
	}
	return w.locate(v, a.Module, func(in *eval.Instance, _ bool) bool {
		if in == nil {
			return w.refreshUnclaimed(v, config)
		}
		return w.await(v, func() bool {
			scope := in.Member(n, a.Key, eval.Blind)
			if x, _ := in.Expand(n); x.Has(a.Key) {
				var diags hcl.Diagnostics
				config, diags = scope.Provider(use)
				if !w.report.Report(a, diags) {
					return false
				}
			}
			return w.refreshWith(v, config, func(self cty.Value, earlier state.Guard) (state.Guard, hcl.Diagnostics) {
				g := scope.Settings(self)
				return g.Guard(earlier), g.Diags
			})
		}, w.expansion(in, n))
	})
}

// refreshUnclaimed is for an object whose block or module instance is gone. It keeps the settings that it has, and obeys the rules that are left.
func (w *walk) refreshUnclaimed(v *vertex, config addr.ProviderConfig) bool {
	rules, steps := w.prog.Rules(v.object.Block()), v.object.Module.Steps()
	var nearest func() bool
	nearest = func() bool {
		if len(rules) == 0 {
			return w.refreshWith(v, config, func(_ cty.Value, earlier state.Guard) (state.Guard, hcl.Diagnostics) { return earlier, nil })
		}
		return w.locate(v, addr.ModuleInstanceOf(steps[:len(rules[0].Module.Tree.Path.Names())]), func(in *eval.Instance, _ bool) bool {
			if in == nil {
				rules = rules[1:]
				return nearest()
			}
			var inputs []*vertex
			for _, rule := range rules {
				for _, ref := range rule.Refs {
					inputs = append(inputs, w.whole(in.Ancestor(rule.Module), ref.Node))
				}
			}
			return w.await(v, func() bool {
				return w.refreshWith(v, config, func(self cty.Value, earlier state.Guard) (state.Guard, hcl.Diagnostics) {
					g := in.RuleSettings(rules, self)
					return earlier.Or(g.Guard(state.Guard{})), g.Diags
				})
			}, inputs...)
		})
	}
	return nearest()
}

// connect goes on once a provider configuration is ready.
func (w *walk) connect(v *vertex, about addr.Object, config addr.ProviderConfig, next func(*resource.Instance) bool) bool {
	n := w.prog.ProviderNode(config)
	return w.locate(v, config.Module.Instance(), func(in *eval.Instance, _ bool) bool {
		if n == nil || in == nil {
			return w.report.Report(about, eval.MissingProvider(config))
		}
		return w.await(v, func() bool {
			return w.await(v, func() bool {
				r, diags := resource.Stored(w.ctx, w.providers, about.Instance, config)
				return w.report.Report(about, diags) && next(r)
			}, w.provider(in, n, config))
		}, w.expansion(in, n))
	})
}

func (w *walk) refreshWith(v *vertex, config addr.ProviderConfig, guard settings) bool {
	a := *v.object
	return w.connect(v, a, config, func(r *resource.Instance) bool {
		result := &prior{instance: r}
		if !w.conclude(v, a, config, w.readPrior(a, result, guard, w.retrier(v))) {
			return false
		}
		w.store(a, result.stored)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.priors[a] = result
		return true
	})
}

func (w *walk) retrier(v *vertex) resource.Retrier { return w.retrierOf(w.taskOf(v)) }

// retrierOf takes nil outside the walk. Within it, a task that kept its slot while it waited for a limit could block the task that has the limit.
func (p *planner) retrierOf(t *graph.Task) resource.Retrier {
	return resource.Retrier{Ctx: p.ctx, Task: t, Report: p.report, Pacer: p.pacer}
}

// readObject asks the provider for the present form of a stored object, and tells of it.
func (p *planner) readObject(a addr.Object, r *resource.Instance, before resource.Object, retry *state.Retry, retrier resource.Retrier) (now resource.Object, diags hcl.Diagnostics) {
	op := p.report.Start(resource.Describe(event.Refresh, a, before.Value))
	diags = retrier.Retry(a, retry, func() (hcl.Diagnostics, bool) {
		return retrier.Widened(r, func() (diags hcl.Diagnostics) {
			now, diags = r.Refresh(before)
			return diags
		}), false
	})
	op.End(!diags.HasErrors())
	return now, diags
}

func (p *planner) readPrior(a addr.Object, result *prior, guard settings, retrier resource.Retrier) (diags hcl.Diagnostics) {
	r, stored, from := result.instance, p.stored.Objects[a], p.previous(a.Instance)
	var before resource.Object
	if from.Type != a.Type {
		before, diags = r.Convert(from.Type, stored, p.stored.Hosts)
	} else {
		before, diags = r.Upgrade(stored)
	}
	if diags.HasErrors() {
		return diags
	}
	before.Private = p.withUnansweredUpdate(a, before.Private)
	var more hcl.Diagnostics
	result.Object = before
	if p.refreshes(a) {
		now, _ := guard(before.Value, stored.Notes.Guard)
		result.Object, more = p.readObject(a, r, before, now.Retry, retrier)
		diags = append(diags, more...)
		if diags.HasErrors() {
			return diags
		}
	}
	if u := stored.Notes.Unready; result.Value.IsNull() && u != nil && u.Created {
		result.Object = before
		diags = append(diags, event.Warnf(r.Range(), "Object is not found yet",
			"%s was created, has never been ready, and does not read back. It stays in the state, as the API may be slow to show it. "+
				"If it is really gone, forget it with \"loam state rm\".", a)...)
	}
	p.noteDrift(a, r, before, result.Object)
	if result.Value.IsNull() {
		return diags
	}
	like := *stored
	like.Notes.UpdateFailed = stored.Notes.UpdateFailed && !p.refreshes(a)
	like.Notes.Guard, more = guard(result.Value, stored.Notes.Guard)
	if p.opts.Mode == Destroy || r.Node == nil {
		diags = append(diags, event.AsWarnings(more)...) // Otherwise the instance's own plan reports them.
	}
	if r.Node != nil {
		like.Dependencies = p.mergeDependencies(a.Block(), stored.Dependencies, p.prog.Upstream(r.Node))
		like.Forget = r.Node.Resource.Config.Forget
		like.CreateBeforeDestroy = r.Node.Resource.CreateBeforeDestroy || a.Deposed != "" && stored.CreateBeforeDestroy
	}
	result.stored, more = r.Encode(result.Object, &like)
	return append(diags, more...)
}

// refreshes reports whether an object is read. One that is to be forgotten may well be out of reach.
func (p *planner) refreshes(a addr.Object) bool {
	if slices.ContainsFunc(p.stored.InDoubt, func(c state.Call) bool { return c.Addr.Instance == a.Instance }) || p.isTransferred(a.Instance) {
		return true
	}
	// An API may not show yet what an earlier round has just made.
	return p.opts.Refresh != RefreshNone && !p.opts.Rounds.isDone(a.Instance) && (p.prog.Resource(a.Block()) != nil || !p.forgets(a))
}

func (p *planner) noteDrift(a addr.Object, r *resource.Instance, before, after resource.Object) {
	drift := &Change{
		Addr: a, PreviousAddr: p.previous(a.Instance), Provider: r.Provider, Action: NoOp,
		Before: before.Value, After: after.Value, BeforeIdentity: before.Identity, AfterIdentity: after.Identity,
	}
	if stored := p.stored.Objects[a]; stored != nil {
		drift.AfterFailure = stored.Notes.UpdateFailed
	}
	switch {
	case a.Deposed != "":
		return
	case after.Value.IsNull():
		drift.Action = Delete
	case !resource.Equal(resource.Plain(before.Value), resource.Plain(after.Value)):
		drift.Action = Update
	case !drift.Moved() || p.opts.Mode != RefreshOnly:
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.plan.Drift = append(p.plan.Drift, drift)
}

// mergeDependencies returns what an object may depend on until it is next changed: what is stored, and what is configured. The state may
// lack some, as after an import. If the configuration has reversed a reference, the object keeps its old dependency.
func (p *planner) mergeDependencies(b addr.Block, stored, configured addr.BlockSet) addr.BlockSet {
	merged := stored.Union(configured)
	if merged == stored {
		return stored
	}
	for dep := range configured.All() {
		if p.storedEdges()[dep].Contains(b) && !stored.Contains(dep) {
			merged = merged.Without(dep)
		}
	}
	return merged
}
