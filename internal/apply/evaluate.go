package apply

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

func vanished(what string) hcl.Diagnostics {
	return event.Errorf(hcl.Range{}, "The configuration no longer matches the plan",
		"%s was planned, but with the values known now the configuration does not have it. A count or for_each may read a file that has changed. Plan again.", what)
}

// locate returns the block and the module instance of the job's instance, or nil after an error.
func (j *job) locate() (*eval.Node, *eval.Instance) {
	instance := j.step.Addr.Instance
	n := j.prog.Resource(instance.Block())
	in, diags := j.view.Find(instance.Module)
	if in != nil && n != nil {
		var x *eval.Expansion
		x, diags = in.Expand(n)
		if x.Has(instance.Key) {
			return n, in
		}
	}
	if j.diags.Add(diags) {
		j.diags.Add(vanished(instance.String()))
	}
	return nil, nil
}

// instance returns the job's instance once its preconditions hold, or nil after an error.
func (j *job) instance() *resource.Instance {
	n, in := j.locate()
	if n == nil {
		return nil
	}
	scope := in.Member(n, j.step.Addr.Key, j.sight())
	if !j.diags.Add(scope.Preconditions()) {
		return nil
	}
	r, diags := resource.Configured(graph.WithTask(j.ctx, j.retrier.Task), j.providers, scope, n, j.step.Addr.Instance)
	j.diags.Add(diags)
	return r
}

// known reports an error if a configuration still holds unknowns.
func (j *job) known(r *resource.Instance, config cty.Value) bool {
	return config.IsWhollyKnown() || j.diags.Add(event.Errorf(r.Range(), "Configuration is still unknown",
		"%s reads a value that no earlier step of this plan makes, such as one of an instance that -target leaves out. Plan again with that instance in it.", r.Addr))
}

// keep checks the conditions and the assumptions of an instance against the final values.
func (j *job) keep() {
	n, in := j.locate()
	if n == nil {
		return
	}
	scope := in.Scope(n, j.step.Addr.Key)
	if v, exists := j.value(n.Resource, j.step.Addr.Instance); j.diags.Add(scope.Preconditions()) && exists {
		j.diags.Add(scope.Postconditions(v))
	}
	if n.Assumes() && !j.diags.All.HasErrors() {
		_, diags := scope.Decode(n.Resource.Body)
		j.diags.Add(diags)
	}
	if j.step.Reread && !j.diags.All.HasErrors() {
		j.checkStillCurrent()
	}
}

// read reads a data source or opens an ephemeral resource. The errors of a check's data source only warn.
func (j *job) read() {
	if r := j.instance(); r != nil {
		j.fetch(r)
	}
	if n := j.prog.Resource(j.step.Addr.Block()); n != nil && n.Resource.Config.Check != "" && j.diags.All.HasErrors() {
		j.view.Checks.Unreadable(j.step.Addr.Module, n)
		j.diags.All = event.AsWarnings(j.diags.All)
	}
}

func (j *job) fetch(r *resource.Instance) {
	config, diags := r.Config()
	// A destroy opens what a provider is configured from, which may have lost its inputs.
	if !j.diags.Add(diags) || j.plan.Mode == plan.Destroy && !config.IsWhollyKnown() || !j.known(r, config) {
		return
	}
	var v cty.Value
	if r.Addr.Mode == addr.Ephemeral {
		v, diags = j.leases.Open(r, config, j.retrier)
	} else {
		v, diags = r.ReadWithRetry(config, j.retrier)
	}
	if r.Addr.Mode != addr.Ephemeral && !diags.HasErrors() {
		if stored, more := r.Encode(resource.Object{Value: v}, nil); j.diags.Add(more) {
			j.recorder.Note(state.Edit{Addr: r.Addr.Current(), Object: stored})
		}
	}
	if j.diags.Add(diags) {
		j.setValue(r.Addr, v)
		j.diags.Add(r.Scope.Postconditions(v))
	}
}

// evaluate evaluates a value, a check block or the instances of a block, and stores an output of the root module.
func (j *job) evaluate() hcl.Diagnostics {
	step := j.step
	in, diags := j.view.Find(step.Addr.Module)
	if diags.HasErrors() {
		return diags
	}
	var n *eval.Node
	if in != nil {
		n = in.Module.Labelled(step.Value)
	}
	if n == nil {
		return vanished(step.Value + " in " + string(step.Addr.Module))
	}
	if n.Kind == eval.ResourceNode || n.Kind == eval.CallNode || n.Kind == eval.ProviderNode || n.Kind == eval.ActionNode {
		_, diags = in.Expand(n)
		return diags
	}
	v, diags := in.Value(n)
	// After a partial plan, an output may read what does not exist yet.
	if n.Kind == eval.OutputNode && n.Module.IsRoot() && !diags.HasErrors() && v.IsWhollyKnown() {
		return append(diags, j.storeOutput(n, v)...)
	}
	return diags
}
