package state

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

// everyNote is what the fixtures of version 1 say about x.a.
func everyNote() Notes {
	return Notes{
		Ties: []Tie{{To: Address{at(`module.m["k"].x.b[0]`).Instance}, Link: true, Places: []Place{{Path: []Step{{Name: "peers"}}, Value: "b-1", Below: true}}}},
		Cuts: []string{"peers"}, Illegal: []string{"parent"}, Bare: map[string]json.RawMessage{"peers": json.RawMessage(`[]`)},
		Unlinked: true, Triggered: true, Unready: &Unready{Created: true, Open: []string{"status"}},
		Guard: Guard{
			Locks:  []Lock{{Key: "pool", Limit: 2}},
			Retry:  &Retry{On: []string{"409"}, Timeout: 5 * time.Minute, Attempts: 4},
			Gone:   &Poll{Consecutive: 3, Interval: 2 * time.Second, Timeout: time.Minute},
			Unique: &Claim{Among: "rule.r", Digest: "00ff"},
		},
	}
}

func TestNotesVersion1(t *testing.T) {
	data := fixture("v4-loam1-notes.tfstate")
	s := must(Decode(data))
	for address, want := range map[string]Notes{"x.a": everyNote(), "x.a/0a1b2c3d": {Guard: Guard{Locks: []Lock{{Key: "former", Limit: 1}}}}} {
		if diff := cmp.Diff(want, s.Objects[at(address)].Notes); diff != "" {
			t.Errorf("%s: %s", address, diff)
		}
	}
	if again := must(Encode(s)); !must(Decode(again)).Equal(s) || !bytes.Contains(again, []byte(`"loam":{"version":2,`)) {
		t.Errorf("it became\n%s", again)
	}
}

func TestNotesVersion2(t *testing.T) {
	data := fixture("v4-loam2-notes.tfstate")
	s := must(Decode(data))
	want := Tie{To: everyNote().Ties[0].To, ID: "7", Link: true, Places: []Place{
		{Path: []Step{{Name: "peers"}}, Value: "b-1", Below: true},
		{Path: []Step{{Name: "rule"}, {Index: 1, IsIndex: true}, {Name: "0"}}, Value: "7", NeverDefer: true, MayUnlink: true},
		{Path: []Step{{Name: "policy"}}},
	}}
	if diff := cmp.Diff([]Tie{want}, s.Objects[at("x.a")].Notes.Ties); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]Lock{{Key: "pool", Limit: 2, AcrossRuns: true}}, s.Objects[at("x.a")].Notes.Locks); diff != "" {
		t.Error(diff)
	}
	if again := must(Encode(s)); !bytes.Equal(again, asWrittenNow(data)) {
		t.Errorf("it became\n%s", again)
	}
	for _, path := range []string{`[]`, `[0]`, `[true]`, `[1.5]`} {
		if _, err := Decode(bytes.Replace(data, []byte(`["policy"]`), []byte(path), 1)); err == nil {
			t.Errorf("a place at %s was accepted", path)
		}
	}
}

func TestEveryRecordOfJournalVersion1(t *testing.T) {
	want := New()
	want.Objects[at("x.a")] = &Object{
		Provider: addr.ProviderConfig{Provider: addr.ImpliedProvider("x"), Alias: "east"}, SchemaVersion: 2,
		Attributes: json.RawMessage(`{"id":"a"}`), Sensitive: []cty.Path{cty.GetAttrPath("id")}, Private: []byte("{}"),
		Identity: json.RawMessage(`{"name":"n"}`), IdentityVersion: 1, Tainted: true, CreateBeforeDestroy: true, Forget: true,
		Dependencies: addr.NewBlockSet(at("x.z").Block()), Notes: everyNote(),
	}
	want.Objects[at("x.a/0a1b2c3d")] = object("old")
	want.Outputs["kept"] = Output{Value: cty.True, Sensitive: true}
	want.Checks = []Check{{Kind: "check", Addr: "check.c", Status: CheckFail, Instances: []CheckInstance{{Addr: "check.c", Status: CheckFail, Failures: []string{"no"}}}}}
	want.InDoubt = []Call{{Addr: at("x.a/0a1b2c3d"), Action: "delete"}, {Addr: at("x.c"), Action: "create", Arguments: json.RawMessage(`{"name":"c"}`)}}
	if got := open(t, withJournal(t, fixture("journal-v1-full"))).State(); !got.Equal(want) || got.Lineage != "fixture" {
		t.Errorf("got  %swant %s", must(Encode(got)), must(Encode(want)))
	}
}

func TestJournalThatNamesItsRun(t *testing.T) {
	wantSummary(t, open(t, withJournal(t, fixture("journal-v1-run"))).State(), "x.a?")
}

// A state spells a call as the journal does.
func TestNoteOfACallInDoubt(t *testing.T) {
	want := Call{Addr: at("x.a"), Action: "create", Note: json.RawMessage(`{"id":"7"}`), Resumable: true}
	s := open(t, withJournal(t, fixture("journal-v2-note"))).State()
	for _, calls := range [][]Call{s.InDoubt, must(Decode(must(Encode(s)))).InDoubt} {
		if len(calls) != 1 || !calls[0].equal(want) {
			t.Errorf("got %v", calls)
		}
	}
}

func TestActionsInAJournal(t *testing.T) {
	s := open(t, withJournal(t, fixture("journal-v2-actions"))).State()
	run := addr.Object{Instance: addr.Instance{Resource: addr.Resource{Mode: addr.Action, Type: "x", Name: "first"}}, Deposed: "00000001"}
	for _, s := range []*State{s, must(Decode(must(Encode(s))))} {
		if diff := cmp.Diff([]DueAction{{"after_create", 1, 2, "action.x.second"}}, s.Objects[at("x.a")].Notes.Actions); diff != "" {
			t.Error(diff)
		}
		if len(s.InDoubt) != 1 || !s.InDoubt[0].equal(Call{Addr: run, Action: Invocation, Arguments: json.RawMessage(`{"name":"n"}`)}) {
			t.Errorf("got %v", s.InDoubt)
		}
	}
}

// A key that no fixture holds could be renamed unnoticed, and stored files would lose it.
func TestFixturesHoldEveryKey(t *testing.T) {
	var visit func(ty reflect.Type, stored []byte)
	visit = func(ty reflect.Type, stored []byte) {
		switch ty.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(ty.Elem(), stored)
		case reflect.Struct:
			for field := range ty.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				// Only state files have these: they are old spellings, or part of an address.
				ofFilesOnly := slices.Contains([]string{"attributes_flat", "depends_on", "index_key"}, key)
				if key != "" && !ofFilesOnly && !bytes.Contains(stored, []byte(`"`+key+`":`)) {
					t.Errorf("no fixture holds the key %q of %s", key, ty.Name())
				}
				visit(field.Type, stored)
			}
		}
	}
	visit(reflect.TypeFor[fileExtras](), slices.Concat(fixture("journal-v2-note"), fixture("journal-v2-actions"), fixture("v4-loam1.tfstate"), fixture("v4-loam2-notes.tfstate")))
	visit(reflect.TypeFor[record](), slices.Concat(fixture("journal-v1-full"), fixture("journal-v1-run"), fixture("journal-v2-note"), fixture("journal-v2-actions"), fixture("v4-loam2-notes.tfstate")))
}
