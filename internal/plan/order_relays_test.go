package plan

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// randomDrafts returns changes to resources in two root modules and their module instances. An object depends on any
// earlier blocks, and not always on what those depend on. With some seeds it depends on later ones too, which makes cycles.
func randomDrafts(seed uint64) (drafts []*draft) {
	r := rand.New(rand.NewPCG(seed, 0))
	modules := [][]addr.ModuleInstance{
		{"root.a"}, {"root.a.module.m[0]", "root.a.module.m[1]"}, {"root.a.module.m[0].module.n", "root.a.module.m[1].module.n"},
		{`root.b["x"]`}, {`root.b["x"].module.m[0]`, `root.b["x"].module.m[1]`},
	}
	blocks, instances := make([]addr.Block, 2+r.IntN(14)), map[addr.Block][]addr.ModuleInstance{}
	for i := range blocks {
		in := modules[r.IntN(len(modules))]
		blocks[i] = addr.Block{Module: in[0].Module(), Resource: addr.Resource{Type: "x", Name: fmt.Sprint("r", r.IntN(100), "_", i)}}
		instances[blocks[i]] = in
	}
	createFirst, backwards := r.IntN(len(blocks)), r.IntN(4) == 0
	for i, b := range blocks {
		for _, module := range instances[b] {
			for key := range r.IntN(3) {
				var uses []addr.Block
				for j, other := range blocks {
					if j < i && r.IntN(3) > 0 || (j == i || backwards) && r.IntN(20) == 0 {
						uses = append(uses, other)
					}
				}
				add := func(kind StepKind, ph phase, after ...*draft) *draft {
					a := addr.Instance{Module: module, Resource: b.Resource, Key: addr.Index(key)}
					drafts = append(drafts, &draft{
						Step: Step{Kind: kind, Addr: a.Current()}, phase: ph, after: after, provider: addr.ImpliedProvider(fmt.Sprint("p", i%2)),
						dependencies: func() addr.BlockSet { return addr.NewBlockSet(uses...) },
					})
					return drafts[len(drafts)-1]
				}
				switch action := r.IntN(4); {
				case action == 0:
					add(StepUpdate, building)
				case action == 1 && i < createFirst:
					add(StepDelete, late, add(StepCreate, building))
				case action == 1:
					add(StepCreate, building, add(StepDelete, early))
				case i < createFirst:
					add(StepDelete, late)
				default:
					add(StepDelete, early)
				}
			}
		}
	}
	return drafts
}

// waitsOf orders the drafts, and returns for each the indexes of all that it waits for. It also counts the joins that are waited for.
func waitsOf(drafts []*draft, relaysFrom int) (waits [][]int, joins int) {
	orderAroundDeletes(drafts, relaysFrom)
	keepSoftEdges(drafts)
	after := func(d *draft) []*draft { return d.after }
	waits = make([][]int, len(drafts))
	for i, d := range drafts {
		earlier := graph.Reach(d.after, after)
		for j, other := range drafts {
			if earlier[other] {
				waits[i] = append(waits[i], j)
			}
		}
	}
	return waits, len(graph.Reach(drafts, after)) - len(drafts)
}

func TestRelaysKeepTheOrder(t *testing.T) {
	const seeds = 1000
	relayed := 0
	for seed := range uint64(seeds) {
		want, plainJoins := waitsOf(randomDrafts(seed), math.MaxInt16)
		got, joins := waitsOf(randomDrafts(seed), 0)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: with relays the steps wait for %v, and without them for %v", seed, got, want)
		}
		if joins > plainJoins {
			relayed++
		}
	}
	if relayed < seeds/4 || relayed > seeds*9/10 {
		t.Errorf("%d of %d orders kept their relays, so either those or the cycles are hardly tested", relayed, seeds)
	}
}
