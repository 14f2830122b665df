package state

import "testing"

func TestBreakingACycleKeepsTheEdgesThatWereNotTurned(t *testing.T) {
	s := New()
	s.Objects[at("x.a")], s.Objects[at("x.b")], s.Objects[at("x.c")] = object("a", "x.b", "x.c"), object("b", "x.a"), object("c", "x.a", "x.b")
	for dep := range withoutCycles(s).Objects[at("x.c")].Dependencies.All() {
		if dep.String() == "x.b" {
			return
		}
	}
	t.Error("x.c no longer depends on x.b")
}
