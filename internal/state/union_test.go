package state

import (
	"fmt"
	"testing"

	"github.com/loam/loam/internal/addr"
)

// Each object that reads a map of ids from another root lists all the blocks behind it, so these entries can be most of a state.
func TestDependenciesOnAnotherRootAreParsedOnce(t *testing.T) {
	const size = 200
	network, app := New(), New()
	network.Lineage, app.Lineage = "network", "app"
	var subnets addr.BlockSet
	for i := range size {
		subnets = subnets.Union(addr.NewBlockSet(at(fmt.Sprint("x.subnet", i)).Block()))
	}
	for i := range size {
		o := object("machine", "x.image")
		o.Notes.Elsewhere = map[string]Elsewhere{"network": {Dependencies: subnets.Texts()}}
		app.Objects[at(fmt.Sprint("x.machine", i))] = o
	}
	text := must(Encode(app))
	var merged, split *State
	allocations := testing.AllocsPerRun(1, func() {
		union := NewUnion(map[addr.Root]*State{"root.network": network, "root.app": must(Decode(text))})
		merged = union.Merged()
		split = union.Split(merged)["root.app"]
	})
	if got := merged.Objects[at("x.machine0").In("root.app")].Dependencies; got.Len() != size+1 || !got.Contains(at("x.subnet0").Block().In("root.network")) {
		t.Errorf("the merged dependencies are %v", got)
	}
	if string(must(Encode(split))) != string(text) {
		t.Error("the state has changed on its way through the union")
	}
	if perEntry := allocations / (size * size); perEntry > 3 {
		t.Errorf("%.1f allocations for each entry", perEntry)
	}
}
