package provider

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/provider/process"
	"github.com/loam/loam/internal/provider/schemacache"
	"github.com/loam/loam/internal/provider/wire"
)

// plugin is one provider that is not built in, with its schema and its processes.
type plugin struct {
	pool   *Pool
	name   addr.Provider
	path   string
	attach *reattachment // Set in place of path.
	// configs is set together with attach.
	configs *attachedConfigs
	// budget is set if Loam starts the plugin for one of several root modules. A process then counts as footprint bytes.
	budget    *budget
	footprint uint64

	// The pool's mutex guards these.
	schema  *future[*catalog]
	workers []*worker
	// spares wait for the next apply, and until then take no call except for the schema.
	spares []*worker
	// serving holds the processes of the present plan or apply, including those of retired workers.
	serving []*future[*connection]
}

// worker is one process, from the moment it is asked for.
type worker struct {
	conn   *future[*connection]
	client *future[*client]
	grant  *grant // Nil unless the plugin has a budget.
	holds  holds
	// described is set if the process was asked for its schema.
	described atomic.Bool
	// The pool's mutex guards these.
	claimed     bool
	configuring bool
	// generation is that of the handover when the process started.
	generation int
}

// future is the result of work in the background.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// spawn runs work in the background. The caller holds the pool's mutex.
func spawn[T any](p *Pool, work func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	if p.closed {
		f.err = errClosed
		close(f.done)
		return f
	}
	p.tasks.Go(func() {
		defer close(f.done)
		f.value, f.err = work()
	})
	return f
}

func (f *future[T]) ready() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *future[T]) wait(ctx context.Context) (value T, err error) {
	if f.ready() {
		return f.value, f.err
	}
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// loadSchema starts the load if nobody has. The caller holds the pool's mutex.
func (pl *plugin) loadSchema() *future[*catalog] {
	if pl.schema == nil {
		pl.schema = spawn(pl.pool, pl.readSchema)
	}
	return pl.schema
}

func (pl *plugin) readSchema() (*catalog, error) {
	if parent := pl.pool.parent; parent != nil {
		parent.mu.Lock()
		loading := parent.plugins[pl.name].loadSchema()
		parent.mu.Unlock()
		return loading.wait(pl.pool.starting)
	}
	c, err := pl.catalog()
	if err != nil {
		return nil, fmt.Errorf("cannot load the schema of the provider %s: %w", pl.name, err)
	}
	return c, nil
}

// catalog takes the schema from another root module if it can.
func (pl *plugin) catalog() (*catalog, error) {
	decode := decodeCatalog
	if opts := pl.pool.opts; pl.budget != nil {
		if key, ok := schemacache.KeyOf(opts.Host.Path(pl.path), opts.Host.Env.Pairs()); ok {
			return opts.Shared.catalogOf(key, pl.encodedSchema)
		}
		decode = opts.Shared.decode
	}
	encoded, err := pl.encodedSchema()
	if err != nil {
		return nil, err
	}
	return decode(encoded)
}

func (pl *plugin) encodedSchema() ([]byte, error) {
	opts := pl.pool.opts
	if opts.CacheDir == "" || pl.attach != nil {
		return pl.fetchSchema()
	}
	if opts.PackageHash != nil && opts.PackageHash(pl.path) != "" {
		installed := schemacache.Package{
			Hash: func() string { return opts.PackageHash(pl.path) }, CacheDir: opts.Host.Path(opts.CacheDir), FolderDir: opts.LocalCacheDir,
		}
		return installed.Get(opts.Host.Path(pl.path), opts.Host.Env.Pairs(), pl.fetchSchema)
	}
	return schemacache.New(opts.Host.Path(opts.CacheDir)).Get(pl.pool.starting, opts.Host.Path(pl.path), opts.Host.Env.Pairs(), pl.fetchSchema)
}

func (pl *plugin) fetchSchema() ([]byte, error) {
	pl.pool.mu.Lock()
	// Take even a process that has failed, so that a faulty provider is not started twice.
	if len(pl.workers)+len(pl.spares) == 0 {
		pl.start()
	}
	w := slices.Concat(pl.workers, pl.spares)[0]
	pl.pool.mu.Unlock()

	conn, err := w.conn.wait(pl.pool.starting)
	if err != nil {
		return nil, err
	}
	ctx, cancel := pl.schemaContext()
	defer cancel()
	w.described.Store(true)
	return conn.fetchCatalog(ctx)
}

func (pl *plugin) schemaContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(pl.pool.starting, 3*pl.pool.opts.StartTimeout)
}

// start adds a worker. The caller holds the pool's mutex.
func (pl *plugin) start() *worker {
	w := pl.takeOrLaunch()
	pl.workers = append(pl.workers, w)
	pl.serving = append(pl.serving, w.conn)
	return w
}

// launchWorker starts a process. The caller holds the pool's mutex.
func (pl *plugin) launchWorker(forApply bool) *worker {
	w := &worker{}
	if pl.budget != nil && !pl.pool.closed {
		w.grant = pl.budget.request(pl.pool, pl.footprint)
	}
	w.conn = spawn(pl.pool, func() (*connection, error) { return pl.connect(w.grant, forApply) })
	pl.pool.launches = append(pl.pool.launches, w.conn)
	schema := pl.loadSchema()
	w.client = spawn(pl.pool, func() (*client, error) {
		defer w.grant.release()
		return pl.prepare(w, schema)
	})
	return w
}

func (pl *plugin) connect(g *grant, forApply bool) (*connection, error) {
	proc, err := pl.launch(g, forApply)
	if err != nil {
		g.free()
		return nil, err
	}
	conn := &connection{Process: proc, name: pl.name, methods: wire.MethodsOf(proc.Protocol), log: pl.pool.opts.CallLog, grant: g}
	g.started(conn)
	conn.log.Debug("provider connected", "provider", pl.name.String(), "path", pl.path, "protocol", proc.Protocol)
	if !pl.pool.adopt(conn) {
		conn.Close()
		return nil, errClosed
	}
	return conn, nil
}

func (pl *plugin) launch(g *grant, forApply bool) (*process.Process, error) {
	if a := pl.attach; a != nil {
		return process.Attach(a.Addr.Network, a.Addr.String, a.ProtocolVersion)
	}
	pool := pl.pool
	if err := g.await(pool.starting); err != nil {
		return nil, err
	}
	if g != nil && pool.wasStopped() {
		return nil, errInterrupted
	}
	path := pool.opts.Host.Path(pl.path) // An absolute path is never looked up in PATH.
	spec := process.Spec{
		Path: path, Dir: pool.opts.Host.Dir, Environ: pool.opts.environ(pl.name),
		Stdin: pool.opts.Stdin, Attended: pool.opts.Attended, Timeout: pool.opts.StartTimeout,
	}
	if !forApply {
		spec.Environ = append(spec.Environ, pool.opts.collector(path)...)
	}
	if pool.opts.Log != nil {
		spec.Logger = pool.opts.Log.Named(pl.name.Type)
	}
	if !pool.opts.DisableTLS {
		var err error
		spec.Identity, err = pool.identity()
		if err != nil {
			return nil, err
		}
	}
	return process.Start(pool.starting, spec)
}

// prepare makes a process fit for calls. Some providers set themselves up only when asked for their schema.
func (pl *plugin) prepare(w *worker, schema *future[*catalog]) (*client, error) {
	conn, err := w.conn.wait(pl.pool.starting)
	if err != nil {
		return nil, fmt.Errorf("cannot run the provider %s: %w", pl.name, err)
	}
	catalog, err := schema.wait(pl.pool.starting)
	if err != nil {
		return nil, err
	}
	if !catalog.capabilities.SchemaOptional && !w.described.Load() {
		ctx, cancel := pl.schemaContext()
		defer cancel()
		if _, err := conn.fetchSchemas(ctx); err != nil {
			return nil, fmt.Errorf("cannot run the provider %s: %w", pl.name, err)
		}
	}
	return &client{connection: conn, schema: catalog}, nil
}

// holdAny returns a worker that has a client, configured or not. The caller must release it.
func (pl *plugin) holdAny(ctx context.Context) (*worker, error) { return pl.hold(ctx, false) }

// holdConfigured returns a worker that it has configured, or nil after an error. The caller must release it.
func (pl *plugin) holdConfigured(ctx context.Context, address addr.ProviderConfig, config cty.Value) (*worker, hcl.Diagnostics) {
	if err := pl.share(address, config); err != nil {
		return nil, unavailable(err)
	}
	w, err := pl.hold(ctx, true)
	if err != nil {
		return nil, unavailable(err)
	}
	done := pl.pool.opts.MayPrompt()
	diags := configure(ctx, w.client.value, config)
	done()

	pl.pool.mu.Lock()
	defer pl.pool.mu.Unlock()
	w.configuring = false
	if diags.HasErrors() {
		pl.retire(w) // It may be half configured.
		w.release()
		return nil, diags
	}
	return w, diags
}

// hold waits for a worker to have a client, and keeps the budget from ending it. With claim, the caller alone may configure it.
func (pl *plugin) hold(ctx context.Context, claim bool) (*worker, error) {
	if pl.budget != nil {
		// A process that waited for its schema could keep out the one of another pool that is to fetch it.
		if _, err := pl.pool.Schema(ctx, pl.name); err != nil {
			return nil, err
		}
	}
	pl.pool.mu.Lock()
	w := pl.find(claim)
	for !w.hold() {
		pl.drop(w)
		w = pl.find(claim)
	}
	if claim {
		w.claimed, w.configuring = true, true
	}
	pl.pool.mu.Unlock()

	_, err := w.client.wait(ctx)
	if err == nil {
		return w, nil
	}
	w.release()
	if claim {
		pl.pool.mu.Lock()
		defer pl.pool.mu.Unlock()
		w.claimed, w.configuring = false, false
	}
	return nil, err
}

// drop hands out a worker no more. The caller holds the pool's mutex.
func (pl *plugin) drop(w *worker) {
	pl.workers = slices.DeleteFunc(pl.workers, func(other *worker) bool { return other == w })
}

// find returns the worker that can take a call soonest, among those that are not claimed if
// unclaimed is set. It starts one if there is none. The caller holds the pool's mutex.
func (pl *plugin) find(unclaimed bool) *worker {
	pl.dropEnded()
	var later *worker
	for _, w := range pl.workers {
		switch {
		case unclaimed && w.claimed:
		case w.client.ready() && w.client.err == nil && !w.configuring:
			return w
		case later == nil:
			later = w
		}
	}
	if later == nil {
		return pl.start()
	}
	return later
}

// share refuses to give an attached plugin two configurations that differ. It is a single process, so the
// second would take the place of the first, and objects would land in the wrong account or region.
func (pl *plugin) share(address addr.ProviderConfig, config cty.Value) error {
	if pl.attach == nil {
		return nil
	}
	pl.configs.mu.Lock()
	defer pl.configs.mu.Unlock()
	for other, value := range pl.configs.values {
		if other != address && !value.RawEquals(config) {
			return fmt.Errorf("TF_REATTACH_PROVIDERS gives one process for %s, which cannot serve both %s and %s; "+
				"make the two configurations equal, or unset the variable", pl.name, other, address)
		}
	}
	pl.configs.values[address] = config
	return nil
}

// dropEnded forgets processes that started well and have since ended. A process that failed to
// start stays, so that every caller gets its error without another wait.
func (pl *plugin) dropEnded() {
	pl.workers = slices.DeleteFunc(pl.workers, func(w *worker) bool {
		return w.client.ready() && w.client.err == nil && !w.client.value.Running()
	})
}

// retire ends the process of a ready worker once nobody holds its client. Callers may keep a client
// for as long as they like, so only the garbage collector can tell. The caller holds the pool's mutex.
func (pl *plugin) retire(w *worker) {
	pl.drop(w)
	runtime.AddCleanup(w.client.value, func(conn *connection) {
		go conn.Close() // A cleanup must not block. Pool.Close waits for this same Close.
	}, w.client.value.connection)
}
