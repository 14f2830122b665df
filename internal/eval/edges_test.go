package eval

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestUpstream(t *testing.T) {
	const (
		a     = `resource "fake_x" "a" {};`
		child = `module "m" {; source = "./child"; in = fake_x.a.id; };`
	)
	for _, c := range []struct{ name, text, want string }{ // Want is what fake_x.z depends on.
		{"nothing", a + `resource "fake_x" "z" {}`, "[]"},
		{"at any distance", a + `resource "fake_x" "b" { in = fake_x.a.id }; resource "fake_x" "z" { in = fake_x.b.id }`, "[fake_x.a fake_x.b]"},
		{"through a local", a + `locals { id = fake_x.a.id }; resource "fake_x" "z" { in = local.id }`, "[fake_x.a]"},
		{"through count", a + `resource "fake_x" "z" { count = length(fake_x.a.id) }`, "[fake_x.a]"},
		{"through the provider", a + `provider "fake" {; alias = "b"; in = fake_x.a.id; }; resource "fake_x" "z" { provider = fake.b }`, "[fake_x.a]"},
		{"through a module", a + child + `resource "fake_x" "z" { in = module.m.id }`, "[fake_x.a module.m.fake_x.inner]"},
		{"not through a module's other outputs", a + child + `resource "fake_x" "z" { in = module.m.constant }`, "[]"},
		{"a module as a whole", a + child + `resource "fake_x" "z" { depends_on = [module.m] }`, "[fake_x.a module.m.fake_x.inner]"},
		{"a call's depends_on holds for all outputs", a + `module "m" {; source = "./child"; depends_on = [fake_x.a]; }; resource "fake_x" "z" { in = module.m.constant }`, "[fake_x.a]"},
		{"not its own cycle", a + `resource "fake_x" "b" { in = "${fake_x.a.id}${fake_x.z.id}" }; resource "fake_x" "z" { in = fake_x.b.id }`, "[fake_x.a]"},
		{"all of another cycle", `resource "fake_x" "a" { in = fake_x.b.id }; resource "fake_x" "b" { in = fake_x.a.id }; resource "fake_x" "z" { in = fake_x.a.id }`, "[fake_x.a fake_x.b]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := mustCompile(t, c.text)
			if got := fmt.Sprint(p.Upstream(p.Root.Labelled("fake_x.z"))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			for i, n := range p.Nodes {
				for _, dep := range n.Deps {
					if inOneCycle := n.Cycle != nil && n.Cycle == dep.Cycle; !inOneCycle && slices.Index(p.Nodes, dep) > i {
						t.Errorf("%s comes before %s, on which it depends", n, dep)
					}
				}
			}
		})
	}
}

func TestCyclesThatNoPlanCanResolve(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"locals", `locals {; a = local.b; b = local.a; }`, "None of these references is in an argument"},
		{"depends_on", `resource "fake_x" "a" { depends_on = [fake_x.b] }; resource "fake_x" "b" { depends_on = [fake_x.a] }`, "None of these references is in an argument"},
		{"data sources", `data "fake_x" "a" { in = data.fake_x.b.id }; data "fake_x" "b" { in = data.fake_x.a.id }`, "None of these references is in an argument"},
		{"count", `resource "fake_x" "a" { count = length(fake_x.a[0].id) }`, "would depend on themselves"},
		{"a provider and its data source", `provider "fake" { in = data.fake_x.a.id }; data "fake_x" "a" {}`, `alias = "lookup"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, diags := compileText(t, c.text)
			if len(diags) != 1 || diags[0].Summary != "Cycle" || !strings.Contains(diags[0].Detail, c.want) {
				t.Errorf("got %v, want one cycle error with %q", diags, c.want)
			}
		})
	}
}

func TestCreateBeforeDestroySpreadsToDependencies(t *testing.T) {
	p := mustCompile(t, `
		resource "fake_x" "above" {}
		resource "fake_x" "asks" {; in = fake_x.above.id; lifecycle { create_before_destroy = true }; }
		resource "fake_x" "below" { in = fake_x.asks.id }`)
	for name, want := range map[string]bool{"fake_x.above": true, "fake_x.asks": true, "fake_x.below": false} {
		if got := p.Root.Labelled(name).Resource.CreateBeforeDestroy; got != want {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}
