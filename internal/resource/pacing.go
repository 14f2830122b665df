package resource

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/pace"
	"github.com/loam/loam/internal/provider"
)

// Widening says which providers may have more reads in flight than a plan has slots.
type Widening uint8

// The settings.
const (
	WidenNone Widening = iota
	// WidenPatient is for the providers that pause and try again by themselves when their API throttles them.
	WidenPatient
	WidenAll
)

func (w Widening) covers(p addr.Provider) bool {
	// AWS's docs say so under max_retries, Google's source in its retrying transport, and Azure's in the client of go-azure-sdk.
	isPatient := p.Namespace == "hashicorp" && slices.Contains([]string{"aws", "azurerm", "google", "google-beta"}, p.Type)
	return w == WidenAll || w == WidenPatient && isPatient
}

// quotaPeriod is how long an API may go on refusing calls because of wide reads. Many count their quotas by the minute.
const quotaPeriod = 65 * time.Second

// longestQuotaPause is short, so that a plan goes on soon after the quota is back.
const longestQuotaPause = 5 * time.Second

// throttlingWords matches the errors in which APIs ask for fewer calls.
var throttlingWords = regexp.MustCompile(`(?i)\b(429|503)\b|too ?many|throttl|rate.?(limit|exceeded)|request.?limit|quota|slow.?down`)

// Pacer says when the provider calls of one plan or one apply may start. It is safe for concurrent use.
type Pacer struct {
	prog     *eval.Program
	limits   map[*eval.Policy]*pace.Limit
	widening Widening
	reads    *pace.Reads
	// interrupted is the error of all calls that an interrupt finds waiting. They share it, so that it is shown once.
	interrupted hcl.Diagnostics

	mu      sync.Mutex
	windows map[addr.ProviderConfig]*pace.Window
}

// NewPacer takes the number of slots that the scheduler has.
func NewPacer(prog *eval.Program, widening Widening, slots int) *Pacer {
	p := &Pacer{
		prog: prog, limits: map[*eval.Policy]*pace.Limit{}, widening: widening,
		reads: pace.NewReads(slots), windows: map[addr.ProviderConfig]*pace.Window{},
		interrupted: event.Errorf(hcl.Range{}, "Interrupted", "Calls were still waiting for the limit of a rule, and were not made."),
	}
	for _, rule := range prog.AllRules() {
		if limit := rule.Rule.Limit; limit != nil {
			p.limits[rule] = pace.NewLimit(limit.AtOnce, limit.PerSecond)
		}
	}
	return p
}

// limitsOf returns the limits of the rules that match an instance, whose block may be gone, or one of some other blocks in its module.
func (p *Pacer) limitsOf(a addr.Instance, others ...addr.Resource) (limits []*pace.Limit) {
	if len(p.limits) == 0 {
		return nil
	}
	for _, rule := range p.prog.RulesOfAny(a.Block().Module, append(others, a.Resource)...) {
		if limit := p.limits[rule]; limit != nil {
			limits = append(limits, limit)
		}
	}
	return limits
}

// windowOf returns nil if the reads of the provider take slots like any other work.
func (p *Pacer) windowOf(config addr.ProviderConfig) *pace.Window {
	if !p.widening.covers(config.Provider) {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.windows[config] == nil {
		p.windows[config] = p.reads.NewWindow()
	}
	return p.windows[config]
}

// Limited makes a call about an instance once the limits of its rules allow that. It holds no slot while it waits.
func (p Retrier) Limited(a addr.Instance, call func() hcl.Diagnostics) hcl.Diagnostics {
	return p.within(p.Pacer.limitsOf(a), call)
}

// LimitedAction is Limited for an action, which also keeps to the limits of the object that it runs for.
func (p Retrier) LimitedAction(action addr.Resource, caller addr.Instance, call func() hcl.Diagnostics) hcl.Diagnostics {
	return p.within(p.Pacer.limitsOf(caller, action), call)
}

func (p Retrier) within(limits []*pace.Limit, call func() hcl.Diagnostics) (diags hcl.Diagnostics) {
	if len(limits) == 0 {
		return call()
	}
	if !pace.Do(p.Ctx, limits, p.idle, func() { diags = call() }) {
		return slices.Clone(p.Pacer.interrupted)
	}
	return diags
}

// Refresh is Instance.Refresh within the limits of the instance's rules.
func (p Retrier) Refresh(r *Instance, prior Object) (o Object, diags hcl.Diagnostics) {
	diags = p.Limited(r.Addr, func() (diags hcl.Diagnostics) {
		o, diags = r.Refresh(prior)
		return diags
	})
	return o, diags
}

// Widened makes a read. If its provider's reads may widen, the read takes a place in that provider's window, and no slot.
// The task keeps its slot while it waits for that place, so that no more reads begin than can soon be served.
// A read that a rule limits does not widen, because its repeats would pass that limit.
func (p Retrier) Widened(r *Instance, read func() hcl.Diagnostics) hcl.Diagnostics {
	window := p.Pacer.windowOf(r.Provider)
	if window == nil || p.Task == nil || len(p.Pacer.limitsOf(r.Addr)) > 0 {
		return read()
	}
	return p.AgainIfWidened(r, func() (diags hcl.Diagnostics) {
		end := window.Begin(r.Addr.Mode.String() + "." + r.Addr.Type)
		p.Task.Await(func() {
			defer func() { end(hasFailed(diags)) }()
			diags = read()
		})
		return diags
	})
}

// AgainIfWidened makes a call that changes nothing. Its failure ends all widening. If wide reads may have caused the failure,
// the call is made again after them, and then for as long as the API may still be throttling because of them.
func (p Retrier) AgainIfWidened(r *Instance, call func() hcl.Diagnostics) hcl.Diagnostics {
	diags := call()
	if !hasFailed(diags) || !p.Pacer.widening.covers(r.Provider.Provider) {
		return diags
	}
	var lastWide time.Time
	p.idle(func() { lastWide = p.Pacer.reads.Close() })
	if r.Addr.Mode == addr.Data && !isThrottling(diags) {
		return diags // Some data sources run code, as aws_lambda_invocation does, and this one may have.
	}
	if time.Since(lastWide) >= quotaPeriod || p.Ctx.Err() != nil {
		return diags
	}
	for pauses := pausesUpTo(longestQuotaPause); ; {
		diags = call()
		wait, _ := pauses.Next()
		if !isThrottling(diags) || time.Since(lastWide) >= quotaPeriod || !p.Pause(wait) {
			return diags
		}
	}
}

// hasFailed reports whether a provider has answered a call with an error.
func hasFailed(diags hcl.Diagnostics) bool {
	return diags.HasErrors() && !provider.NoAnswer(diags) && !provider.Deferred(diags)
}

func isThrottling(diags hcl.Diagnostics) bool {
	return !provider.NoAnswer(diags) && anyErrorMatches(diags, throttlingWords.MatchString)
}
