package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
	"github.com/loam/loam/internal/testsupport/memory"
)

var update = flag.Bool("update", false, "rewrite the fixture of the present version")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample sets every field.
func sample() *File {
	f := sampleOfVersion1()
	f.Plan.Changes[0].PlannedPrivate = []byte{2}
	p := f.Plan
	first := p.Changes[0]
	first.Rules = []plan.RuleEffect{{Rule: "rule.r", Setting: plan.RuleIgnoreChanges, Arguments: []string{"list"}}}
	first.Recurring = []string{"list"}
	first.Unprotects, first.Protects, first.IfRefused = []string{"list"}, first.Unlinks, "Consent."
	linked := &first.Link.Cuts[0]
	linked.LimitedBy, linked.Omitted, linked.Meanwhile = "set", []string{`list "a"`}, "is not set"
	p.Steps[0].Reread = true
	first.Member.Position, p.Steps[1].Wholes = 1, []cycle.WholeRead{{Resource: first.PreviousAddr, Count: 2}}
	first.Hidden, p.Outputs[0].Hidden, first.Unread, first.AfterFailure = []string{"list"}, true, true, true
	p.RemoteReads = []addr.Instance{first.Addr.Instance}
	p.Links = []plan.StateLink{{Reader: first.Addr.In("root.app").Instance, Root: "root.net"}}
	p.Transfers = []state.Transfer{{From: first.Addr.In("root.app").Instance, To: first.Addr.In("root.net").Instance}}
	change := *first
	p.Steps[0].Wide, p.Deferred[0].Unknown = true, []string{"cloud_x.n.id"}
	p.Previews = []*plan.Preview{{Change: &change, Name: "cloud_x.later[*]", KeyUnknown: true, Cause: plan.InstanceCountUnknown}}
	p.Diagnostics = []plan.Diagnostic{{
		Warning: true, Summary: "Check failed", Detail: "no", Subject: &hcl.Range{Filename: "main.tf", Start: hcl.InitialPos},
		About: event.Context{Address: "check.c", Values: []event.Value{{Reference: "var.v", Statement: "is 1"}}},
	}}
	p.AtRisk = []plan.Risk{{Addr: change.Addr, Stays: true}}
	first.Cause, p.Causes = 2, []plan.Cause{
		{Kind: plan.CauseChange, Name: "cloud_x.other", Action: plan.Create, First: 1},
		{Kind: plan.CauseChange, Name: first.Addr.String(), Object: first.Addr.Instance, Action: first.Action, Reason: first.Reason, Argument: "list", From: 1, Upstream: 1, First: 1},
	}
	p.Renames = []plan.Rename{{From: first.PreviousAddr, To: first.Addr.Instance, Obstacle: plan.AddressInUse}}
	p.Moves = []plan.Move{{From: addr.Target(first.PreviousAddr), To: addr.Target{Module: first.Addr.Module}, Objects: 1}}
	action := addr.Instance{Resource: addr.Resource{Mode: addr.Action, Type: "cloud_ping", Name: "p"}}
	p.Invocations = []*plan.Invocation{{Addr: action}, {
		Addr: action, Provider: first.Provider, Config: first.After, Caller: first.Addr, Event: config.AfterCreate,
		Trigger: 1, Index: 2, OnFailure: config.TaintOnFailure, Overdue: true, Hidden: []string{"list"},
	}}
	p.Invocations[1].Listed = action.Resource.String()
	p.Invoke, first.ActionsDue = &action, []state.DueAction{p.Invocations[1].Due()}
	p.Steps = append(p.Steps, plan.Step{Kind: plan.StepInvoke, Addr: first.Addr, Value: action.String(), Invocation: 1})
	p.Endless = "The key is new in each plan."
	return f
}

// sampleOfSet sets every field that only a plan of several root modules has.
func sampleOfSet() *File {
	alone := sampleOfVersion1()
	app, net := addr.RootNamed("app", addr.Name("eu")), addr.RootNamed("envs/net", addr.Key{})
	change := *alone.Plan.Changes[0]
	change.Addr, change.Provider, change.Hidden = change.Addr.In(app), change.Provider.In(app), []string{"list"}
	imported := *change.Import.Object
	imported.Provider = change.Provider
	change.Import = &plan.Import{ID: "id", Object: &imported}
	root := func(name addr.Root, lineage string) *Root {
		prior := alone.Plan.Prior.Clone()
		prior.Lineage = lineage
		return &Root{name, "app", ".terraform/roots/app", alone.Config, alone.Providers, alone.Backend, "eu", "digest", prior}
	}
	set := &Set{Text: []byte("root"), Roots: []*Root{root(app, "one"), root(net, "two")}, Outside: []Outside{{"root.dns", alone.Backend, "default", "digest"}}}
	return &File{Set: set, Backend: Backend{Settings: map[string]cty.Value{}}, Plan: &plan.Plan{
		Prior: set.union().Merged(), Roots: []addr.Root{app, net}, LeftOut: []addr.Root{"root.dns"}, Changes: []*plan.Change{&change},
		Variables: map[string]cty.Value{app.Qualify("v"): cty.True},
		Outputs:   []*plan.OutputChange{{Name: app.Qualify("o"), Action: plan.Create, Before: cty.False, After: cty.True, Hidden: true}},
		Links:     []plan.StateLink{{Reader: change.Addr.Instance, Root: net}},
		Transfers: []state.Transfer{{From: change.Addr.Instance.In(net), To: change.Addr.Instance}},
	}}
}

// sampleOfVersion1 is what testdata/v1.plan holds. It uses each kind of value that JSON alone would lose.
func sampleOfVersion1() *File {
	cloud := addr.ImpliedProvider("cloud")
	instance := addr.Instance{Module: addr.ModuleInstance("").Child("m", addr.Name(`a"b`)), Resource: addr.Resource{Type: "cloud_x", Name: "n"}, Key: addr.Index(1)}
	object := addr.Object{Instance: instance, Deposed: "0a1b2c3d"}
	provider := addr.ProviderConfig{Module: "module.m", Provider: cloud, Alias: "east", Key: addr.Name("k")}
	stored := &state.Object{Provider: provider, SchemaVersion: 2, Attributes: json.RawMessage(`{"id":"1"}`), Private: []byte{0, 255}}
	path := cty.GetAttrPath("list").IndexInt(1)
	value := cty.ObjectVal(map[string]cty.Value{
		"big":     cty.MustParseNumberVal("12345678901234567890123.5"),
		"list":    cty.ListVal([]cty.Value{cty.StringVal("plain"), cty.StringVal("hidden").Mark(mark.Sensitive)}),
		"set":     cty.SetValEmpty(cty.Bool),
		"null":    cty.NullVal(cty.DynamicPseudoType),
		"unknown": cty.DynamicVal,
		"refined": cty.UnknownVal(cty.String).Refine().NotNull().StringPrefixFull("arn:").NewValue(),
	})
	checks := []state.Check{{Kind: "check", Addr: "check.c", Status: state.CheckFail, Instances: []state.CheckInstance{{Addr: "check.c", Status: state.CheckFail, Failures: []string{"no"}}}}}
	prior := state.New()
	prior.Lineage, prior.Serial, prior.WriterVersion, prior.Objects[object] = "lineage", 3, "1.15.0", stored
	prior.Hosts[cloud], prior.Hosts[addr.ImpliedProvider("unused")] = addr.TerraformHost, addr.TerraformHost
	change := &plan.Change{
		Addr: object, PreviousAddr: instance.WithKey(addr.Key{}), Provider: provider, Action: plan.CreateThenDelete, Reason: plan.ReplaceByRequest,
		Before: cty.NullVal(value.Type()), After: value, BeforeIdentity: cty.StringVal("before"), AfterIdentity: cty.StringVal("after"),
		ReplacePaths: []cty.Path{path}, Private: []byte{1}, CreateBeforeDestroy: true,
		Import: &plan.Import{ID: "id", Identity: cty.EmptyObjectVal, Object: stored, GeneratedConfig: "resource"},
		Wait:   true, Claim: &state.Claim{Among: "rule.r", Digest: "00"}, Unlinks: []addr.Instance{instance},
		Member: &cycle.Record{Partners: []cycle.Partner{{Addr: instance, Link: true}}, Dependencies: addr.NewBlockSet(instance.Block()), Linked: []addr.Block{instance.Block()}, Cuts: []string{"list"}},
		Link: &plan.Link{
			Base: value, BaseAction: plan.Update, First: true, Unproven: true,
			Cuts: []cycle.Cut{{Argument: "list", Parts: []string{"list"}, Waits: []addr.Instance{instance}, Explicit: true, Weakens: true}},
		},
	}
	return &File{
		Plan: &plan.Plan{
			Mode: plan.Destroy, Time: time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC), Errored: true,
			Variables: map[string]cty.Value{"v": value}, EphemeralVariables: []string{"e"},
			Targets: []addr.Target{addr.Target(instance)}, Excludes: []addr.Target{{Module: instance.Module}},
			Prior: prior, Drift: []*plan.Change{{Addr: object, Action: plan.Delete}}, Changes: []*plan.Change{change}, Checks: checks,
			Outputs:  []*plan.OutputChange{{Name: "o", Action: plan.Update, Before: cty.True.Mark(mark.Sensitive), After: cty.DynamicVal}},
			Relevant: []plan.Attribute{{Resource: instance, Path: path}},
			Steps:    []plan.Step{{Kind: plan.StepJoin}, {Kind: plan.StepEvaluate, Addr: object, Value: "output.o", Partners: []addr.Instance{instance}, After: []int{0}}},
			Deferred: []plan.Deferred{{Addr: "cloud_x.later", Reason: "waits"}},
		},
		Config: &config.Snapshot{
			Root: ".", Dirs: map[string]map[string][]byte{".": {"main.tf": []byte("# \xff\n")}}, Links: map[string]string{"link": "real"},
			Modules: map[addr.Module]config.InstalledModule{"module.m": {Source: "a/b/c", Version: "1.0.0", Dir: "m"}},
		},
		Providers: []Provider{{cloud, "1.2.3", []string{"h1:x"}}},
		Backend:   Backend{"local", map[string]cty.Value{"path": cty.StringVal("p")}},
		Workspace: "prod", StateDigest: "digest",
	}
}

func wantFile(t *testing.T, data []byte, want *File) {
	t.Helper()
	got, err := Decode(data)
	check(t, err)
	sameValue := func(a, b cty.Value) bool {
		if a.Type() == cty.NilType || b.Type() == cty.NilType {
			return a.Type() == cty.NilType && b.Type() == cty.NilType
		}
		return a.RawEquals(b)
	}
	sameState := func(a, b *state.State) bool {
		return a.Equal(b) && a.Lineage == b.Lineage && a.Serial == b.Serial && maps.Equal(a.Hosts, b.Hosts)
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(sameValue), cmp.Comparer(cty.Path.Equals), cmp.Comparer(sameState), cmpopts.EquateComparable(addr.BlockSet{})); diff != "" {
		t.Error(diff)
	}
}

func TestRoundTrip(t *testing.T) {
	for name, f := range map[string]*File{"testdata/v2.plan": sample(), "testdata/v2-set.plan": sampleOfSet()} {
		data, err := Encode(f)
		check(t, err)
		wantFile(t, data, f)
		if *update {
			check(t, os.WriteFile(name, data, 0o644))
		}
	}
}

func TestChangeInAnUnknownRootIsRefused(t *testing.T) {
	f := sampleOfSet()
	f.Plan.Changes[0].Addr = f.Plan.Changes[0].Addr.In("root.other")
	data, err := Encode(f)
	check(t, err)
	if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), "root modules") {
		t.Errorf("got %v", err)
	}
}

func TestEachVersion(t *testing.T) {
	for name, want := range map[string]*File{"testdata/v1.plan": sampleOfVersion1(), "testdata/v2.plan": sample(), "testdata/v2-set.plan": sampleOfSet()} {
		data, err := os.ReadFile(name)
		check(t, err)
		wantFile(t, data, want)
	}
}

// A field that the sample leaves empty could be lost unnoticed.
func TestEveryFieldIsStored(t *testing.T) {
	set := map[string]bool{}
	var visit func(v reflect.Value)
	visit = func(v reflect.Value) {
		switch own := []string{reflect.TypeFor[File]().PkgPath(), reflect.TypeFor[plan.Plan]().PkgPath()}; {
		case v.Kind() == reflect.Pointer && !v.IsNil():
			visit(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				visit(v.Index(i))
			}
		case v.Kind() == reflect.Struct && slices.Contains(own, v.Type().PkgPath()):
			for i := range v.NumField() {
				name := v.Type().Name() + "." + v.Type().Field(i).Name
				set[name] = set[name] || !v.Field(i).IsZero()
				visit(v.Field(i))
			}
		}
	}
	visit(reflect.ValueOf(sample()))
	visit(reflect.ValueOf(sampleOfSet()))
	for name, ok := range set {
		if !ok {
			t.Errorf("set %s in the sample; if that breaks the round trip, give it a stored form in stored.go", name)
		}
	}
}

func TestEphemeralValueIsNeverSaved(t *testing.T) {
	f := sample()
	f.Plan.Variables["v"] = cty.TupleVal([]cty.Value{cty.StringVal("secret").Mark(mark.Ephemeral)})
	if _, err := Encode(f); err == nil || !strings.Contains(err.Error(), "ephemeral") {
		t.Errorf("got %v", err)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"PK\x03\x04...": "Terraform or OpenTofu", "loam plan 3\n": `format "3"`, "loam plan 1\n": "damaged", `{"version":4}`: ErrNotPlan.Error(),
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestDamageIsNoticed(t *testing.T) {
	data, err := Encode(sample())
	check(t, err)
	for i := 0; i < len(data); i += 7 {
		if _, err := Decode(data[:i]); err == nil {
			t.Fatalf("the first %d bytes pass for a plan", i)
		}
		flipped := bytes.Clone(data)
		flipped[i] ^= 0x10
		if _, err := Decode(flipped); err == nil {
			wantFile(t, flipped, sample()) // Some bits of the gzip header mean nothing.
		}
	}
}

func TestCheckFresh(t *testing.T) {
	open := func(text string) *state.Store {
		storage := &memory.Storage{}
		err1 := storage.Write(t.Context(), []byte(text))
		store, err2 := state.Open(t.Context(), storage)
		check(t, errors.Join(err1, err2))
		return store
	}
	const planned = `{"version":4,"lineage":"a","serial":1}`
	f := &File{Plan: &plan.Plan{Prior: open(planned).State()}, StateDigest: open(planned).Digest()}
	check(t, f.CheckFresh(open(planned)))
	for text, want := range map[string]string{
		`{"version":4,"lineage":"b","serial":1}`: "lineage",
		`{"version":4,"lineage":"a","serial":2}`: "serial",
		``:                                       "lineage",
		`{"version":4,"lineage":"a","serial":1,"outputs":{"o":{"value":1,"type":"number"}}}`: "has changed",
	} {
		if err := f.CheckFresh(open(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
