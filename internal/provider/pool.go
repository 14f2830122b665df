package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/provider/process"
)

// stopTimeout bounds the wait for providers to acknowledge a Stop.
const stopTimeout = 5 * time.Second

var errClosed = errors.New("the providers have been shut down")

// Pool owns the providers of one command. It is safe for concurrent use.
type Pool struct {
	opts    Options
	err     error // A fault in opts, which every call reports.
	plugins map[addr.Provider]*plugin
	// unconfigured gives each built-in provider's value for Schema and Any.
	unconfigured map[addr.Provider]func() Builtin
	identity     func() (*process.Identity, error)
	// parent and mocks are set in a pool that ForTest has made.
	parent *Pool
	mocks  Mocks
	// handover serves the pools that ForTest has made from this one.
	handover handover

	// starting is cancelled to abandon the work in the background, and to kill the processes that are not ready yet.
	starting context.Context
	abandon  context.CancelFunc
	tasks    sync.WaitGroup

	closeBuiltins sync.Once

	mu     sync.Mutex
	closed bool
	// applying is set from BeginApply until Expire.
	applying bool
	// stopped is set from Stop until Expire.
	stopped  bool
	launches []*future[*connection]
	conns    []*connection
	made     []madeBuiltin
	slots    map[addr.ProviderConfig]*slot
}

// slot is the present process of one provider configuration.
type slot struct {
	turn chan struct{} // Holds a token while someone configures; that guards the rest.

	config   cty.Value
	provider Provider // Nil until a Configure has succeeded.
	worker   *worker  // Nil for a built-in provider, and for one that is restartable.
}

// NewPool starts nothing yet. The caller must Close the pool.
func NewPool(opts Options) *Pool {
	opts.StartTimeout = cmp.Or(opts.StartTimeout, time.Minute)
	opts.CallLog = cmp.Or(opts.CallLog, hclog.NewNullLogger())
	if opts.MayPrompt == nil {
		opts.MayPrompt = func() func() { return func() {} }
	}
	p := &Pool{
		opts:         opts,
		plugins:      map[addr.Provider]*plugin{},
		unconfigured: map[addr.Provider]func() Builtin{},
		identity:     sync.OnceValues(process.NewIdentity),
		slots:        map[addr.ProviderConfig]*slot{},
	}
	p.starting, p.abandon = context.WithCancel(context.Background())
	for name, path := range opts.Plugins {
		pl := &plugin{pool: p, name: name, path: path}
		if opts.Shared != nil {
			pl.budget, pl.footprint = &opts.Shared.budget, footprint(opts.Host.Path(path))
		}
		p.plugins[name] = pl
	}
	attached, err := parseReattach(opts.Reattach)
	for name, entry := range attached {
		p.plugins[name] = &plugin{pool: p, name: name, attach: &entry, configs: opts.Shared.configsOf(entry)}
	}
	p.err = err
	for name, build := range opts.Builtins {
		delete(p.plugins, name)
		p.unconfigured[name] = sync.OnceValue(func() Builtin { return p.makeBuiltin(build, false) })
	}
	return p
}

// Has reports whether the pool can run the provider.
func (p *Pool) Has(name addr.Provider) bool {
	return p.plugins[name] != nil || p.opts.Builtins[name] != nil
}

// Version returns "" for a built-in provider. It reports false for a plugin under development, which may change at any time.
func (p *Pool) Version(name addr.Provider) (string, bool) {
	pl := p.plugins[name]
	if pl == nil {
		return "", true
	}
	version, known := p.opts.Versions[name]
	return version, known && pl.attach == nil
}

// Footprint estimates the bytes of one process of a provider. It is 0 unless the provider's processes are under a budget.
func (p *Pool) Footprint(name addr.Provider) uint64 {
	if pl := p.plugins[name]; pl != nil {
		return pl.footprint
	}
	return 0
}

// Providers returns all that the pool can run, in order.
func (p *Pool) Providers() []addr.Provider {
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.plugins)), maps.Keys(p.opts.Builtins))
	slices.SortFunc(names, addr.Provider.Compare)
	return names
}

func (p *Pool) plugin(name addr.Provider) (*plugin, error) {
	if p.err != nil {
		return nil, p.err
	}
	if pl := p.plugins[name]; pl != nil {
		return pl, nil
	}
	return nil, fmt.Errorf(`the provider %s is not installed; run "loam init"`, name)
}

// Warm loads the schema in the background, and starts processes until there are n.
// Later calls claim them, and report what went wrong. Under a budget it only loads the schema.
func (p *Pool) Warm(name addr.Provider, n int) {
	pl, err := p.plugin(name)
	if err != nil || p.parent != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	pl.loadSchema()
	pl.dropEnded()
	for pl.budget == nil && len(pl.workers) < n {
		pl.start()
	}
}

// AwaitStarts returns once no process is starting. While it starts, a script that wraps a provider may
// ask for a password, and could read the answer to one of Loam's own questions.
func (p *Pool) AwaitStarts(ctx context.Context) {
	p.mu.Lock()
	launches := p.launches
	p.mu.Unlock()
	for _, launch := range launches {
		_, _ = launch.wait(ctx) // Whoever needs the process reports its failure.
	}
}

// Schema starts no process if the cache has the schema.
func (p *Pool) Schema(ctx context.Context, name addr.Provider) (Schema, error) {
	if p.parent != nil {
		return p.parent.Schema(ctx, name)
	}
	if builtin := p.unconfigured[name]; builtin != nil {
		return builtin().Schema(), nil
	}
	pl, err := p.plugin(name)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	loading := pl.loadSchema()
	p.mu.Unlock()
	c, err := loading.wait(ctx)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Any returns a process for Validate, ValidateConfig and Call, configured or not.
// It starts one only if there is none.
func (p *Pool) Any(ctx context.Context, name addr.Provider) (Provider, error) {
	if p.parent != nil && !p.runsWithoutSettings(name) {
		return p.parent.Any(ctx, name)
	}
	if builtin := p.unconfigured[name]; builtin != nil {
		return builtin(), nil
	}
	pl, err := p.plugin(name)
	if err != nil {
		return nil, err
	}
	w, err := pl.holdAny(ctx)
	if err != nil {
		return nil, err
	}
	defer w.release()
	if pl.budget != nil || w.hasNoSettings() { // Such a process may be renewed.
		return &restartable{plugin: pl, worker: w}, nil
	}
	return w.client.value, nil
}

// Call calls a function of a provider, on any of its processes.
func (p *Pool) Call(ctx context.Context, name addr.Provider, function string, args []cty.Value) (cty.Value, error) {
	provider, err := p.Any(ctx, name)
	if err != nil {
		return cty.NilVal, err
	}
	return provider.Call(ctx, function, args)
}

// Configure returns a process that has validated config and been configured with it, or nil after an error.
//
// If the address was last configured with an equal, wholly known value and that process has neither ended nor
// expired, it is returned with no call. Otherwise another process takes over the address. The former one serves
// those who hold it, and ends some time after the last of them has let go.
func (p *Pool) Configure(ctx context.Context, address addr.ProviderConfig, config cty.Value) (Provider, hcl.Diagnostics) {
	config, _ = config.UnmarkDeep()
	p.mu.Lock()
	s := p.slots[address]
	if s == nil {
		s = &slot{turn: make(chan struct{}, 1)}
		p.slots[address] = s
	}
	p.mu.Unlock()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}

	if s.provider != nil && config.IsWhollyKnown() && config.RawEquals(s.config) && (s.worker == nil || s.worker.client.value.Running()) {
		return s.provider, nil
	}
	if build := p.opts.Builtins[address.Provider]; build != nil {
		return p.configureBuiltin(ctx, build, s, config)
	}
	return p.configurePlugin(ctx, address, s, config)
}

func (p *Pool) configurePlugin(ctx context.Context, address addr.ProviderConfig, s *slot, config cty.Value) (Provider, hcl.Diagnostics) {
	pl, err := p.plugin(address.Provider)
	if err != nil {
		return nil, unavailable(err)
	}
	w, diags := pl.holdConfigured(ctx, address, config)
	if w == nil {
		return nil, diags
	}
	defer w.release()
	if renewAfter := pl.callsBeforeRenewal(w); pl.budget != nil || renewAfter > 0 {
		s.config, s.provider = config, &restartable{plugin: pl, address: address, config: config, worker: w, renewAfter: renewAfter}
		return s.provider, diags
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.worker != nil {
		pl.retire(s.worker)
	}
	s.config, s.provider, s.worker = config, w.client.value, w
	return s.provider, diags
}

func configure(ctx context.Context, provider Provider, config cty.Value) hcl.Diagnostics {
	diags := provider.ValidateConfig(ctx, config)
	if diags.HasErrors() {
		return diags
	}
	return append(diags, provider.Configure(ctx, config)...)
}

func unavailable(err error) hcl.Diagnostics {
	return hcl.Diagnostics{problem("Provider is not available", "%s", err)}
}

// adopt makes the pool responsible for ending a process. It reports false if the pool is closed.
func (p *Pool) adopt(conn *connection) bool {
	if p.parent != nil && !p.parent.adopt(conn) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.conns = append(p.conns, conn)
	}
	return !p.closed
}

// Stop asks every provider to return early from its calls. A provider that refuses just finishes them.
func (p *Pool) Stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	p.mu.Lock()
	p.stopped = true
	conns := slices.Clone(p.conns)
	p.mu.Unlock()

	var all sync.WaitGroup
	for _, conn := range conns {
		if conn.Running() {
			all.Go(func() { _ = conn.stop(ctx) })
		}
	}
	for _, builtin := range p.madeBuiltins() {
		all.Go(func() { _ = builtin.Stop(ctx) })
	}
	all.Wait()
}

func (p *Pool) wasStopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped
}

// Close ends all processes and waits for them. It may be called more than once.
func (p *Pool) Close() {
	p.outdateIfApplying()
	conns := p.shut()
	var all sync.WaitGroup
	for _, conn := range conns {
		all.Go(conn.Close)
	}
	all.Wait()
	p.tasks.Wait()
	p.closeBuiltins.Do(func() {
		for _, builtin := range p.madeBuiltins() {
			builtin.Close()
		}
	})
}

// Kill ends all processes at once, so that calls in flight get no answer. It is safe at any time.
func (p *Pool) Kill() {
	var all sync.WaitGroup
	for _, conn := range p.shut() {
		all.Go(conn.Kill)
	}
	all.Wait()
}

// shut keeps any more processes from starting, and returns those that have started.
func (p *Pool) shut() []*connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.abandon()
	return p.conns
}
