package plan

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/graph"
)

// stepCase describes a draft. Its name is a verb and an instance of terraform_data, such as "create a[0]".
// The verb "retire" is the late delete of create_before_destroy.
type stepCase struct {
	name string
	// after names the steps that it cannot do without, and uses the resources that its object depends on.
	after, uses []string
}

func TestOrder(t *testing.T) {
	type list = []string
	for name, test := range map[string]struct {
		steps []stepCase
		// waits holds, for each step that waits at all, every step that it waits for at any distance.
		waits map[string]list
	}{
		"unrelated objects do not wait": {
			steps: []stepCase{{name: "delete a"}, {name: "delete b"}, {name: "create c"}},
		},
		"deletes follow dependencies in reverse": {
			steps: []stepCase{{name: "delete a"}, {name: "delete b", uses: list{"a"}}, {name: "delete c", uses: list{"a", "b"}}},
			waits: map[string]list{"delete a": {"delete b", "delete c"}, "delete b": {"delete c"}},
		},
		"a replacement takes its dependents down first": {
			steps: []stepCase{
				{name: "delete a"},
				{name: "delete b", uses: list{"a"}},
				{name: "create a", after: list{"delete a"}},
				{name: "create b", after: list{"delete b", "create a"}, uses: list{"a"}},
			},
			waits: map[string]list{
				"delete a": {"delete b"},
				"create a": {"delete a", "delete b"},
				"create b": {"create a", "delete a", "delete b"},
			},
		},
		"create_before_destroy keeps the old object until its users have moved": {
			steps: []stepCase{
				{name: "create a"},
				{name: "retire a", after: list{"create a"}},
				{name: "update b", after: list{"create a"}, uses: list{"a"}},
			},
			waits: map[string]list{"update b": {"create a"}, "retire a": {"create a", "update b"}},
		},
		"a removed key frees its name before a new key is created": {
			steps: []stepCase{{name: "create a[0]"}, {name: "delete a[1]"}},
			waits: map[string]list{"create a[0]": {"delete a[1]"}},
		},
		"instances that are replaced do not wait for each other": {
			steps: []stepCase{
				{name: "delete a[0]"},
				{name: "delete a[1]"},
				{name: "create a[0]", after: list{"delete a[0]"}},
				{name: "create a[1]", after: list{"delete a[1]"}},
			},
			waits: map[string]list{"create a[0]": {"delete a[0]"}, "create a[1]": {"delete a[1]"}},
		},
		"a stored dependency gives way to an edge that is needed": {
			steps: []stepCase{{name: "delete a"}, {name: "delete b", after: list{"delete a"}, uses: list{"a"}}},
			waits: map[string]list{"delete b": {"delete a"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			drafts := draftsOf(t, test.steps)
			steps := order(slices.Collect(maps.Values(drafts)), false)
			for i, step := range steps {
				if slices.ContainsFunc(step.After, func(earlier int) bool { return earlier >= i }) {
					t.Fatalf("step %d waits for %v, which do not all come before it", i, step.After)
				}
			}
			for name, d := range drafts {
				if d.position == 0 {
					t.Fatalf("%s has no step", name)
				}
				earlier := graph.Reach(steps[d.position-1].After, func(i int) []int { return steps[i].After })
				var got []string
				for _, other := range slices.Sorted(maps.Keys(drafts)) {
					if earlier[drafts[other].position-1] {
						got = append(got, other)
					}
				}
				if !slices.Equal(got, test.waits[name]) {
					t.Errorf("%s waits for %q, want %q", name, got, test.waits[name])
				}
			}
		})
	}
}

func draftsOf(t *testing.T, steps []stepCase) map[string]*draft {
	t.Helper()
	instance := func(name string) addr.Instance {
		a, err := addr.ParseInstance("terraform_data." + name)
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
	kinds := map[string]StepKind{"create": StepCreate, "update": StepUpdate, "delete": StepDelete, "retire": StepDelete}
	phases := map[string]phase{"create": building, "update": building, "delete": early, "retire": late}
	drafts := map[string]*draft{}
	for _, s := range steps {
		verb, name, _ := strings.Cut(s.name, " ")
		var uses []addr.Block
		for _, used := range s.uses {
			uses = append(uses, instance(used).Block())
		}
		d := &draft{Step: Step{Kind: kinds[verb], Addr: instance(name).Current()}, phase: phases[verb]}
		d.dependencies = func() addr.BlockSet { return addr.NewBlockSet(uses...) }
		for _, earlier := range s.after {
			d.after = append(d.after, drafts[earlier])
		}
		drafts[s.name] = d
	}
	return drafts
}

func TestTheHighestRankIsDroppedFromACycle(t *testing.T) {
	for _, ranks := range [][3]int{{rankWide, rankTies, rankDeletes}, {rankTies, rankGuesses, rankReads}, {rankLinks, rankDeletes, rankPhases}} {
		ring := []*draft{{}, {}, {}}
		for i, d := range ring {
			d.softEdges = []softEdge{{ring[(i+1)%len(ring)], ranks[i]}}
		}
		keepSoftEdges(ring)
		for i, d := range ring {
			if kept, want := len(d.after) == 1, ranks[i] != slices.Max(ranks[:]); kept != want {
				t.Errorf("with the ranks %v, edge %d is kept: %t, want %t", ranks, i, kept, want)
			}
		}
	}
}
