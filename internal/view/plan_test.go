package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
)

func planText(t *testing.T, p *plan.Plan, opts Options) string {
	return human(t, opts, func(h *Human) { check(t, h.Plan(p, fakeSchemas)) })
}

func indented(t *testing.T, write func(io.Writer) error) string {
	var compact, out bytes.Buffer
	check(t, write(&compact))
	check(t, json.Indent(&out, compact.Bytes(), "", "  "))
	return out.String()
}

func TestPlanText(t *testing.T) {
	plain := planText(t, fullPlan(), Options{})
	golden(t, "plan.txt", plain)
	if strings.Contains(plain, "hunter") {
		t.Error("the plan shows a secret")
	}
	if !strings.Contains(planText(t, fullPlan(), Options{ShowSensitive: true}), `"hunter2"`) {
		t.Error("ShowSensitive shows no secret")
	}
	colored := planText(t, fullPlan(), Options{Color: true})
	if colored == plain {
		t.Error("there is no colour")
	}
	equal(t, regexp.MustCompile("\x1b[^m]*m").ReplaceAllString(colored, ""), plain)
}

func TestPlanVerdicts(t *testing.T) {
	full := fullPlan()
	for _, test := range []struct {
		plan       plan.Plan
		has, lacks string
	}{
		{plan.Plan{Mode: plan.Normal, Drift: full.Drift, Relevant: full.Relevant}, "No changes. Your infrastructure matches", "outside"},
		{plan.Plan{Mode: plan.Normal, Changes: full.Changes[:1]}, "No changes.", "probe"},
		{plan.Plan{Mode: plan.Destroy}, "No changes. No objects need to be destroyed.", "Plan:"},
		{plan.Plan{Mode: plan.RefreshOnly}, "No changes. Your infrastructure still matches", "Plan:"},
		{plan.Plan{Mode: plan.RefreshOnly, Drift: full.Drift}, "fake_thing.unread has been deleted", "Plan:"},
		{plan.Plan{Mode: plan.Normal, Outputs: full.Outputs}, "touches no real object", "Plan:"},
		{plan.Plan{Mode: plan.Normal, Errored: true}, "Planning failed.", "No changes"},
		{plan.Plan{Mode: plan.Normal, Errored: true, Changes: full.Changes}, "cannot be applied", "will perform"},
	} {
		if text := planText(t, &test.plan, Options{}); !strings.Contains(text, test.has) || strings.Contains(text, test.lacks) {
			t.Errorf("want %q and no %q in:\n%s", test.has, test.lacks, text)
		}
	}
}

func TestPlanWithoutSchemaShowsNoPart(t *testing.T) {
	uninstalled := change("fake_thing.z", plan.Create, "")
	uninstalled.Provider.Provider = addr.ImpliedProvider("other")
	for _, c := range []*plan.Change{change("fake_absent.z", plan.Create, ""), uninstalled} {
		p := fullPlan()
		p.Changes = append(p.Changes, c)
		equal(t, human(t, Options{}, func(h *Human) {
			for _, err := range []error{h.Plan(p, fakeSchemas), PlanJSON(h.stdout, p, nil, fakeSchemas)} {
				if err == nil || !strings.Contains(err.Error(), c.Addr.String()) {
					t.Errorf("the error is %v", err)
				}
			}
		}), "")
	}
}

func TestPlanJSON(t *testing.T) {
	p := fullPlan()
	p.Drift, p.Changes = p.Drift[2:], append(p.Changes[2:7], p.Changes[10])
	golden(t, "plan.json", indented(t, func(w io.Writer) error { return PlanJSON(w, p, nil, fakeSchemas) }))
}

func storedThing(attributes string) *state.Object {
	return &state.Object{Provider: fakeProvider(), SchemaVersion: 1, Attributes: json.RawMessage(attributes)}
}

func TestState(t *testing.T) {
	s := state.New()
	tainted := storedThing(`{"id":"a","secret":"hunter2","tags":{"shown":"1","hidden":"hunter2"},"removed_since":1}`)
	tainted.Tainted, tainted.Sensitive = true, []cty.Path{cty.GetAttrPath("tags").IndexString("hidden")}
	tainted.Identity, tainted.Dependencies = json.RawMessage(`{"key":"a"}`), addr.NewBlockSet(at("module.m.fake_thing.b").Block())
	s.Objects[at("fake_thing.a").Current()] = tainted
	s.Objects[addr.Object{Instance: at("module.m[0].module.n.fake_thing.b[1]"), Deposed: "0badf00d"}] = storedThing(`{"id":"b"}`)
	s.Outputs["hidden"] = state.Output{Value: cty.StringVal("hunter2"), Sensitive: true}
	s.Outputs["shown"] = state.Output{Value: cty.ListVal([]cty.Value{cty.True})}
	golden(t, "state.txt", human(t, Options{}, func(h *Human) { check(t, h.State(s, fakeSchemas)) }))
	golden(t, "state.json", indented(t, func(w io.Writer) error { return StateJSON(w, s, fakeSchemas) }))

	equal(t, indented(t, func(w io.Writer) error { return StateJSON(w, nil, nil) }), "{\n  \"format_version\": \"1.0\"\n}\n")
	tainted.SchemaVersion = 0
	if err := StateJSON(io.Discard, s, fakeSchemas); err == nil || !strings.Contains(err.Error(), "-refresh-only") {
		t.Errorf("an object of an old schema gave %v", err)
	}
}

// largePlan has n changes, and n drifted objects that they draw on.
func largePlan(n int) *plan.Plan {
	p := &plan.Plan{Mode: plan.Normal, Prior: state.New()}
	for i := range n {
		c := change(fmt.Sprintf("module.m[%d].fake_thing.a[%d]", i/10, i), plan.Update, "")
		p.Changes, p.Drift = append(p.Changes, c), append(p.Drift, c)
		p.Relevant = append(p.Relevant, plan.Attribute{Resource: c.Addr.Instance, Path: cty.GetAttrPath("size")})
		p.Prior.Objects[c.Addr] = storedThing(`{"id":"old","size":1,"secret":"hunter2"}`)
	}
	return p
}

func BenchmarkPlan(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		p := largePlan(n)
		b.Run(fmt.Sprint("text/", n), func(b *testing.B) {
			for b.Loop() {
				check(b, NewHuman(io.Discard, io.Discard, Options{}).Plan(p, fakeSchemas))
			}
		})
		distinct := largePlan(n)
		for i, c := range distinct.Changes {
			withTag(c, fmt.Sprint(i))
		}
		b.Run(fmt.Sprint("text-of-distinct/", n), func(b *testing.B) {
			for b.Loop() {
				check(b, NewHuman(io.Discard, io.Discard, Options{}).Plan(distinct, fakeSchemas))
			}
		})
		b.Run(fmt.Sprint("json/", n), func(b *testing.B) {
			for b.Loop() {
				check(b, PlanJSON(io.Discard, p, nil, fakeSchemas))
			}
		})
	}
}
