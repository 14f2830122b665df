package provider

import (
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/testsupport/testcloud"
)

// renewing returns a provider whose processes take two calls each. The pool itself renews none of the test cloud's, which has settings.
func (f *fixture) renewing(p *Pool) *restartable {
	pl, address, settings := p.plugins[f.name], addr.ProviderConfig{Provider: f.name}, labelled(cty.StringVal("a"))
	w, diags := pl.holdConfigured(f.ctx, address, settings)
	f.clean(diags)
	defer w.release()
	if pl.callsBeforeRenewal(w) != 0 {
		f.Error("a provider with settings would be renewed")
	}
	return &restartable{plugin: pl, address: address, config: settings, worker: w, renewAfter: 2}
}

func TestARenewedProcessFinishesItsCallsAndEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, 6)
	pool := f.pool()
	provider := f.renewing(pool)
	first := provider.latest().connection
	validator := &restartable{plugin: provider.plugin, worker: provider.worker}
	held := f.hold(pool, provider)
	for range 3 {
		f.planCreate(pool, provider, "name", "a")
	}
	f.calls(3, "rpc-configure")
	f.cloud.Release(testcloud.Pattern{})
	f.clean(<-held)
	for first.Running() {
		f.check(f.ctx.Err())
		time.Sleep(time.Millisecond)
	}
	f.clean(validator.ValidateConfig(f.ctx, provider.config))
}

func TestAProcessIsKeptAfterADataSourceOrAFailedRenewal(t *testing.T) {
	t.Parallel()
	for name, cause := range map[string]func(*fixture, *Pool, Provider){
		"data source": func(f *fixture, p *Pool, provider Provider) {
			_, _ = provider.ReadData(f.ctx, f.object, config(f.schema(p), addr.Data, f.object, "name", "absent"), cty.NilVal)
		},
		"failed renewal": func(f *fixture, _ *Pool, _ Provider) { f.inject("rpc-configure", testcloud.Fault{Status: 500}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 6)
			pool := f.pool()
			provider := f.renewing(pool)
			first := provider.latest()
			cause(f, pool, provider)
			for range 5 {
				f.planCreate(pool, provider, "name", "a")
			}
			if provider.latest() != first {
				t.Error("another process has taken over")
			}
		})
	}
}
