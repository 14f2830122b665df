package provider

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

var errInterrupted = errors.New("the run was interrupted before the provider could start")

// restartable is the Provider for a plugin whose process may change between two calls: a budget may have ended it,
// or it may be due for renewal. A process that has ended by itself is not replaced.
type restartable struct {
	plugin *plugin
	// config is cty.NilVal if any process will do.
	config  cty.Value
	address addr.ProviderConfig

	mu     sync.Mutex
	worker *worker // It has a client.
	// failure is set once a restart has failed. Later calls do not try again, as each try may be a login.
	failure hcl.Diagnostics
	// renewAfter is how many calls a process takes, or 0 for no limit.
	renewAfter, calls int
}

// acquire returns a worker that is held, or nil after an error. Then no call has been made.
func (r *restartable) acquire(ctx context.Context) (*worker, hcl.Diagnostics) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewIfDue(ctx)
	if r.worker.hold() {
		return r.worker, nil
	}
	if r.failure == nil {
		r.worker.client.value.Close() // It may hold a port or a file that its successor needs.
		r.failure = r.restart(ctx)
	}
	if r.failure == nil {
		return r.worker, nil
	}
	diags := make(hcl.Diagnostics, len(r.failure))
	for i, d := range r.failure {
		diags[i] = new(*d) // Callers fill in ranges and addresses.
	}
	return nil, diags
}

// restart replaces the worker with one that is held. It leaves out warnings, which the first start has shown.
func (r *restartable) restart(ctx context.Context) hcl.Diagnostics {
	if r.config.Type() == cty.NilType {
		w, err := r.plugin.holdAny(ctx)
		if err != nil {
			return unavailable(err)
		}
		r.worker = w
		return nil
	}
	w, diags := r.plugin.holdConfigured(ctx, r.address, r.config)
	if w == nil {
		// These diagnostics are not about the call that was wanted, so they must not leave it in doubt or name its attributes.
		diags = slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity != hcl.DiagError })
		return hcl.Diagnostics{problem("Provider could not be started again",
			"Loam had ended the process of %s to save memory, and could not configure a new one.\n\n%s", r.address, errorOf(diags))}
	}
	if r.plugin.pool.wasStopped() {
		w.release() // This process may have missed the request to stop.
		return unavailable(errInterrupted)
	}
	r.worker = w
	return nil
}

// ask makes a call that has a result.
func ask[T any](ctx context.Context, r *restartable, call func(*client) (T, hcl.Diagnostics)) (result T, diags hcl.Diagnostics) {
	diags = r.tell(ctx, func(c *client) (diags hcl.Diagnostics) {
		result, diags = call(c)
		return diags
	})
	return result, diags
}

// tell makes a call, during which the process stays alive.
func (r *restartable) tell(ctx context.Context, call func(*client) hcl.Diagnostics) hcl.Diagnostics {
	w, diags := r.acquire(ctx)
	if w == nil {
		return diags
	}
	defer w.release()
	return call(w.client.value)
}

func (r *restartable) ValidateConfig(ctx context.Context, config cty.Value) hcl.Diagnostics {
	return r.tell(ctx, func(c *client) hcl.Diagnostics { return c.ValidateConfig(ctx, config) })
}

// Configure is refused, because a later process would not get the value.
func (r *restartable) Configure(context.Context, cty.Value) hcl.Diagnostics {
	return unavailable(errors.New("a provider that can be restarted must be configured through its pool"))
}

func (r *restartable) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	return r.tell(ctx, func(c *client) hcl.Diagnostics { return c.Validate(ctx, mode, typeName, config) })
}

func (r *restartable) Upgrade(ctx context.Context, req UpgradeRequest) (cty.Value, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (cty.Value, hcl.Diagnostics) { return c.Upgrade(ctx, req) })
}

func (r *restartable) UpgradeIdentity(ctx context.Context, typeName string, version int64, identityJSON []byte) (cty.Value, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (cty.Value, hcl.Diagnostics) {
		return c.UpgradeIdentity(ctx, typeName, version, identityJSON)
	})
}

func (r *restartable) Move(ctx context.Context, req MoveRequest) (Object, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (Object, hcl.Diagnostics) { return c.Move(ctx, req) })
}

func (r *restartable) Import(ctx context.Context, req ImportRequest) ([]Imported, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) ([]Imported, hcl.Diagnostics) { return c.Import(ctx, req) })
}

func (r *restartable) Read(ctx context.Context, req ReadRequest) (Object, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (Object, hcl.Diagnostics) { return c.Read(ctx, req) })
}

func (r *restartable) Plan(ctx context.Context, req PlanRequest) (PlanResult, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (PlanResult, hcl.Diagnostics) { return c.Plan(ctx, req) })
}

func (r *restartable) Apply(ctx context.Context, req ApplyRequest) (ApplyResult, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (ApplyResult, hcl.Diagnostics) { return c.Apply(ctx, req) })
}

func (r *restartable) ReadData(ctx context.Context, typeName string, config, meta cty.Value) (cty.Value, hcl.Diagnostics) {
	r.stopRenewal()
	return ask(ctx, r, func(c *client) (cty.Value, hcl.Diagnostics) { return c.ReadData(ctx, typeName, config, meta) })
}

// Open keeps the process until Release, so that Renew and Release reach the one that holds the resource.
func (r *restartable) Open(ctx context.Context, typeName string, config cty.Value) (value cty.Value, lease Lease, diags hcl.Diagnostics) {
	r.stopRenewal()
	diags = r.tell(ctx, func(c *client) (diags hcl.Diagnostics) {
		value, lease, diags = c.Open(ctx, typeName, config)
		if !diags.HasErrors() {
			c.grant.addLeases(1)
		}
		return diags
	})
	return value, lease, diags
}

func (r *restartable) Renew(ctx context.Context, typeName string, private []byte) (Lease, hcl.Diagnostics) {
	return ask(ctx, r, func(c *client) (Lease, hcl.Diagnostics) { return c.Renew(ctx, typeName, private) })
}

func (r *restartable) Release(ctx context.Context, typeName string, private []byte) hcl.Diagnostics {
	return r.tell(ctx, func(c *client) hcl.Diagnostics {
		defer c.grant.addLeases(-1)
		return c.Release(ctx, typeName, private)
	})
}

func (r *restartable) Call(ctx context.Context, name string, args []cty.Value) (cty.Value, error) {
	w, diags := r.acquire(ctx)
	if w == nil {
		return cty.NilVal, errorOf(diags)
	}
	defer w.release()
	return w.client.value.Call(ctx, name, args)
}

func (r *restartable) Stop(ctx context.Context) error {
	if c := r.latest(); c.Running() {
		return c.Stop(ctx)
	}
	return nil
}

func (r *restartable) Close() { r.latest().Close() }

func (r *restartable) latest() *client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.worker.client.value
}
