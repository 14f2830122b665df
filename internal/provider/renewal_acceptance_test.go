//go:build acceptance

package provider

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

func TestAcceptanceOnlyAPlanRenewsAProviderWithoutSettings(t *testing.T) {
	t.Parallel()
	f := rigFixture(t, rigMirror(t), "null")
	pool := f.pool()
	empty := config(f.schema(pool), addr.Managed, "null_resource")
	isRenewed := func() bool {
		provider, diags := pool.Configure(f.ctx, addr.ProviderConfig{Provider: f.name}, cty.EmptyObjectVal)
		f.clean(diags)
		started := len(pool.conns)
		for range callsPerProcess + 1 {
			f.clean(provider.Validate(f.ctx, addr.Managed, "null_resource", empty))
		}
		return len(pool.conns) > started
	}
	if !isRenewed() {
		t.Error("one process has taken all calls of the plan")
	}
	pool.BeginApply()
	if isRenewed() {
		t.Error("the apply has changed to another process")
	}
}
