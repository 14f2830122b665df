package shape

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/builtin/terraform"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/engine"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/planfile"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/testsupport/memory"
	"github.com/loam/loam/internal/testsupport/testengine"
	"github.com/loam/loam/internal/view"
	"github.com/loam/loam/internal/workspace"
)

// work holds counts by what they count, such as "apply: allocations".
type work map[string]uint64

const small, factor = 100, 10

// The counts are of the whole process, so no test of this package runs in parallel. Nor do steps, so that the counts repeat.
func TestWorkGrowsLinearly(t *testing.T) {
	for _, s := range All() {
		if strings.HasPrefix(s.Name, "aws") || s.Name == "chains" || s.Name == "library" {
			continue // They need their real providers, or files on disk.
		}
		t.Run(s.Name, func(t *testing.T) {
			before, after := count(t, s.Generate(Options{Size: small})), count(t, s.Generate(Options{Size: small * factor}))
			checkGrowth(t, before, after)
		})
	}
}

// TestReviewGrowsLinearly plans and shows equal updates, distinct ones, replacements, what follows from those, and renames.
func TestReviewGrowsLinearly(t *testing.T) {
	files := func(size int, edit string) map[string]string {
		resource := func(name string, lines ...string) string {
			return block(`resource "terraform_data" "`+name+`"`, append(lines, fmt.Sprint("count = ", size))...)
		}
		return map[string]string{"main.tf": block("locals", `edit = "`+edit+`"`) +
			resource("equal", `input = { name = "a${count.index}", team = local.edit }`) +
			resource("distinct", `input = "${local.edit}-${count.index}"`) +
			resource("replaced", `triggers_replace = [local.edit, count.index]`) +
			resource("follower", `input = terraform_data.replaced[count.index].id`) +
			resource(edit, `input = "renamed-${count.index}"`)}
	}
	review := func(size int) work {
		e := newMeasurement(t)
		defer e.close()
		e.load(files(size, "old"))
		e.apply(e.plan("first plan", plan.Normal))
		e.load(files(size, "new"))
		var p *plan.Plan
		e.phase("plan", func() { p = e.plan("plan", plan.Normal) })
		if len(p.Changes) != 6*size || len(p.Causes) == 0 || len(p.Renames) != size {
			t.Fatalf("%d changes, %d causes and %d renames for a size of %d", len(p.Changes), len(p.Causes), len(p.Renames), size)
		}
		e.phase("print", func() { e.check(e.view.Plan(p, e.schemas)) })
		e.phase("comment", func() { e.check(view.PlanMarkdown(io.Discard, p, e.schemas)) })
		e.phase("page", func() { e.check(view.PlanHTML(io.Discard, p, e.schemas)) })
		return e.work
	}
	checkGrowth(t, review(small), review(small*factor))
}

// The state of these shapes grows with the square of their size, because it lists indirect dependencies. What a plan holds does not.
func TestLongDependencyListsTakeLittleRoom(t *testing.T) {
	liveBytes := func() uint64 {
		var stats runtime.MemStats
		for range 3 { // Pools and package unique let go of memory only in a later collection.
			runtime.GC()
		}
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	for _, s := range []Shape{{Name: "walls", Generate: walls}, {Name: "chain", Generate: chain}} {
		measure := func(size int) work {
			e := newMeasurement(t)
			defer e.close()
			before := liveBytes()
			e.load(s.Generate(Options{Size: size}).Files)
			e.apply(e.plan("plan", plan.Normal))
			stored, err := e.storage.Read(e.Context())
			e.check(err)
			p := e.plan("destroy", plan.Destroy)
			saved, err := planfile.Encode(&planfile.File{Plan: p, Config: e.snapshot})
			e.check(err)
			loaded, err := planfile.Decode(saved)
			e.check(err)
			e.work["live bytes"] = liveBytes() - before - uint64(cap(stored.State))
			runtime.KeepAlive([]*plan.Plan{p, loaded.Plan})
			return e.work
		}
		before := measure(small)
		for what, n := range measure(small * factor) {
			// A set has about log n parts that others lack.
			if n > before[what]*factor*18/10 {
				t.Errorf("%s: %s grow from %d to %d for %d times the instances", s.Name, what, before[what], n, factor)
			}
		}
	}
}

func checkGrowth(t *testing.T, before, after work) {
	t.Helper()
	for what, n := range after {
		limit := before[what] * factor * 12 / 10
		switch {
		case strings.HasSuffix(what, "starts"):
			limit = before[what]
		case strings.HasSuffix(what, "bytes"), strings.HasSuffix(what, "edges"):
			// Maps and slices grow in leaps, and the stored dependencies of a random tree with its depth.
			limit = before[what] * factor * 15 / 10
		}
		if n > limit {
			t.Errorf("%s grow from %d to %d for %d times the instances", what, before[what], n, factor)
		}
	}
}

func TestValuesAreEvaluatedOnce(t *testing.T) {
	const instances = 50
	counts := count(t, Configuration{Instances: 2 * instances, Files: map[string]string{
		"main.tf": `terraform {
			  required_providers {
			    terraform = { source = "terraform.io/builtin/terraform" }
			  }
			}` + "\n" +
			block("locals", `costly = provider::terraform::encode_expr("x")`) +
			block(`module "m"`, `source = "./unit"`, `given = provider::terraform::encode_expr("y")`) +
			block(`resource "terraform_data" "r"`, fmt.Sprint("count = ", instances), "input = [local.costly, module.m.given]"),
		"unit/main.tf": block(`variable "given"`) + block(`output "given"`, "value = var.given") +
			block(`resource "terraform_data" "r"`, fmt.Sprint("count = ", instances), "input = var.given"),
	}})
	for what, want := range (work{
		"plan: evaluations": 2, "apply: evaluations": 2,
		// One gives the schema and the functions. The plan and the apply each configure another.
		"plan: provider starts": 2, "apply: provider starts": 1,
		// Validate and plan; both again and apply; upgrade and read before those of a plan; those two and the delete.
		"plan: calls": 2 * 2 * instances, "apply: calls": 3 * 2 * instances, "no-change plan: calls": 4 * 2 * instances,
		"destroy: calls": 3*2*instances + 2, // It also validates each block.
	}) {
		if counts[what] != want {
			t.Errorf("%s: %d, want %d", what, counts[what], want)
		}
	}
}

// measurement runs one configuration in this process, and counts its work.
type measurement struct {
	*testing.T
	work                       work
	starts, calls, evaluations atomic.Uint64

	snapshot *config.Snapshot
	storage  memory.Storage
	view     *view.Human
	root     *engine.Root
	op       *engine.Operation
}

func newMeasurement(t *testing.T) *measurement {
	return &measurement{T: t, work: work{}, view: view.NewHuman(io.Discard, t.Output(), view.Options{})}
}

func (e *measurement) close() { e.check(errors.Join(e.endCommand(), e.view.Close())) }

// load sets the files of the next plan, with terraform_data in the place of null_resource.
func (e *measurement) load(files map[string]string) {
	e.snapshot = &config.Snapshot{Root: "root", Dirs: map[string]map[string][]byte{}}
	for name, text := range files {
		dir := path.Join("root", path.Dir(name))
		if e.snapshot.Dirs[dir] == nil {
			e.snapshot.Dirs[dir] = map[string][]byte{}
		}
		e.snapshot.Dirs[dir][path.Base(name)] = []byte(strings.NewReplacer("null_resource", "terraform_data", "triggers =", "input =", ".triggers", ".input").Replace(text))
	}
}

func (e *measurement) schemas(root addr.Root, name addr.Provider) (view.ProviderSchema, error) {
	return e.op.Schemas(e.Context())[root](name)
}

// count takes a configuration through all commands.
func count(t *testing.T, c Configuration) work {
	e := newMeasurement(t)
	defer e.close()
	e.load(c.Files)

	var p *plan.Plan
	e.phase("plan", func() {
		p = e.plan("plan", plan.Normal)
		if len(p.Changes) != c.Instances {
			t.Fatalf("%d changes for %d instances", len(p.Changes), c.Instances)
		}
	})
	e.phase("print", func() { e.check(e.view.Plan(p, e.schemas)) })
	var saved []byte
	var err error
	e.phase("save", func() { saved, err = planfile.Encode(&planfile.File{Plan: p, Config: e.snapshot}) })
	e.check(err)
	e.phase("load", func() { _, err = planfile.Decode(saved) })
	e.check(err)
	if c.PlanOnly {
		return e.work
	}
	e.phase("apply", func() { e.apply(p) })
	e.phase("no-change plan", func() {
		if e.plan("no-change plan", plan.Normal).HasChanges() {
			t.Fatal("the plan after the apply has changes")
		}
	})
	e.phase("destroy", func() { e.apply(e.plan("destroy", plan.Destroy)) })
	return e.work
}

func (e *measurement) check(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e *measurement) phase(name string, run func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	for what, n := range (work{
		"allocations": after.Mallocs - before.Mallocs, "allocated bytes": after.TotalAlloc - before.TotalAlloc,
		"provider starts": e.starts.Swap(0), "calls": e.calls.Swap(0), "evaluations": e.evaluations.Swap(0),
	}) {
		e.work[name+": "+what] = n
	}
}

// plan starts a new command.
func (e *measurement) plan(phase string, mode plan.Mode) *plan.Plan {
	e.check(e.endCommand())
	e.root = testengine.Run{Files: e.snapshot.Dirs, Storage: &e.storage, Sink: e.view, Providers: map[addr.Provider]provider.NewBuiltin{
		addr.BuiltinProvider("terraform"): func() provider.Builtin {
			e.starts.Add(1)
			return counted{terraform.New(nil), e}
		},
	}}.Open(e)
	var err error
	e.op, err = e.root.Begin(e.Context(), workspace.ForApply, false)
	e.check(err)
	p := e.op.Plan(e.Context(), plan.Options{Mode: mode, Parallelism: 1})
	if p.Errored {
		e.Fatal("the plan failed")
	}
	for _, step := range p.Steps {
		e.work[phase+": edges"] += uint64(1 + len(step.After) + len(step.Partners))
	}
	return p
}

func (e *measurement) apply(p *plan.Plan) {
	_, err := e.op.ApplyPlan(e.Context(), p, engine.ApplyOptions{Parallelism: 1})
	e.check(err)
}

func (e *measurement) endCommand() error {
	if e.root == nil {
		return nil
	}
	return e.root.Close(e.Context())
}

// counted is a provider that counts its calls.
type counted struct {
	provider.Builtin
	e *measurement
}

func (c counted) Validate(ctx context.Context, mode addr.Mode, typeName string, config cty.Value) hcl.Diagnostics {
	c.e.calls.Add(1)
	return c.Builtin.Validate(ctx, mode, typeName, config)
}

func (c counted) Upgrade(ctx context.Context, req provider.UpgradeRequest) (cty.Value, hcl.Diagnostics) {
	c.e.calls.Add(1)
	return c.Builtin.Upgrade(ctx, req)
}

func (c counted) Read(ctx context.Context, req provider.ReadRequest) (provider.Object, hcl.Diagnostics) {
	c.e.calls.Add(1)
	return c.Builtin.Read(ctx, req)
}

func (c counted) Plan(ctx context.Context, req provider.PlanRequest) (provider.PlanResult, hcl.Diagnostics) {
	c.e.calls.Add(1)
	return c.Builtin.Plan(ctx, req)
}

func (c counted) Apply(ctx context.Context, req provider.ApplyRequest) (provider.ApplyResult, hcl.Diagnostics) {
	c.e.calls.Add(1)
	return c.Builtin.Apply(ctx, req)
}

func (c counted) Call(ctx context.Context, name string, args []cty.Value) (cty.Value, error) {
	c.e.evaluations.Add(1)
	return c.Builtin.Call(ctx, name, args)
}
