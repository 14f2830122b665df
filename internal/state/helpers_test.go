package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/backend"
)

// must ends the test at an error in its own set-up.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one with %q", err, part)
	}
}

// at reads an address, with an optional /DEPOSED after it.
func at(text string) addr.Object {
	text, deposed, _ := strings.Cut(text, "/")
	return addr.Object{Instance: must(addr.ParseInstance(text)), Deposed: deposed}
}

func object(id string, dependencies ...string) *Object {
	o := &Object{
		Provider:   addr.ProviderConfig{Provider: addr.ImpliedProvider("x")},
		Attributes: json.RawMessage(fmt.Sprintf(`{"id":%q}`, id)),
	}
	for _, d := range dependencies {
		o.Dependencies = o.Dependencies.Union(addr.NewBlockSet(must(addr.ParseBlock(d))))
	}
	return o
}

// stateOf gives each object its address as its id.
func stateOf(addresses ...string) *State {
	s := New()
	for _, text := range addresses {
		s.Objects[at(text)] = object(text)
	}
	return s
}

func fixture(name string) []byte { return must(os.ReadFile("testdata/" + name)) }

// asWrittenNow returns a state file with the language version that this build writes.
func asWrittenNow(data []byte) []byte {
	return bytes.Replace(data, []byte(`"terraform_version":"1.15.0"`), []byte(`"terraform_version":"`+writerVersion+`"`), 1)
}

func open(t *testing.T, storage backend.Storage) *Store {
	t.Helper()
	store, err := Open(t.Context(), storage)
	check(t, err)
	return store
}

func startRecorder(t *testing.T, storage backend.Storage) *Recorder {
	t.Helper()
	store := open(t, storage)
	r, err := NewRecorder(t.Context(), store, store.State())
	check(t, err)
	return r
}

func create(t *testing.T, r *Recorder, address string) {
	t.Helper()
	check(t, r.Begin(Call{Addr: at(address), Action: "create"}))
	check(t, r.Finish(at(address), Edit{at(address), object(address)}))
}

// summary lists the objects, then the calls in doubt with a question mark.
func summary(s *State) string {
	var words []string
	for _, a := range s.Addrs() {
		words = append(words, strings.TrimSuffix(a.Instance.String()+"/"+a.Deposed, "/"))
	}
	for _, c := range sortedCalls(s.InDoubt) {
		words = append(words, c.Addr.String()+"?")
	}
	return strings.Join(words, " ")
}

func wantSummary(t *testing.T, s *State, want string) {
	t.Helper()
	if got := summary(s); got != want {
		t.Fatalf("the state has %q, want %q", got, want)
	}
}
