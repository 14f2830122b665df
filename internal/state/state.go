// Package state holds the record of what exists: the model, the format 4 file and the journal.
package state

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

// State is the record of all objects of one workspace. It is not safe for concurrent writes.
type State struct {
	// Lineage is "" until the state is first saved.
	Lineage string
	Serial  uint64
	// WriterVersion is the language version of the program that wrote the file.
	WriterVersion string

	Objects map[addr.Object]*Object
	Outputs map[string]Output
	Checks  []Check
	// Hosts is the spelling of the providers in the file.
	Hosts addr.Hosts
	// Legacy holds the objects whose provider the file names as Terraform 0.12 did, such as -/null. A write gives them the present name.
	Legacy map[addr.Object]bool
	// InDoubt lists the provider calls that began and have no recorded result.
	InDoubt []Call
}

// Object is one stored object. It never changes once built, so states share it.
type Object struct {
	Provider      addr.ProviderConfig
	SchemaVersion int64
	// Attributes is the value as JSON. States from before format 4 may have Flat instead.
	Attributes json.RawMessage
	Flat       map[string]string
	Sensitive  []cty.Path
	Private    []byte

	Identity        json.RawMessage
	IdentityVersion int64

	Tainted             bool
	CreateBeforeDestroy bool
	// Forget records lifecycle { destroy = false }, which outlives the block.
	Forget bool
	// Dependencies is transitive.
	Dependencies addr.BlockSet
	Notes        Notes
}

// Output is the value of an output of the root module, without marks.
type Output struct {
	Value     cty.Value
	Sensitive bool
}

// Call is a call that changes a remote object.
type Call struct {
	Addr addr.Object
	// Action is "create", "update" or "delete". If Addr is that of an action, it is Invocation or Announcement.
	Action string
	// Arguments is the configuration of a create as JSON, without secrets.
	Arguments json.RawMessage
	// Note is JSON in which a built-in provider keeps what it knows of a create. If Resumable is set, that may let it settle the call.
	Note      json.RawMessage
	Resumable bool
}

// CheckStatus is the outcome of conditions, in the words of the state file.
type CheckStatus string

// The outcomes.
const (
	CheckPass    CheckStatus = "pass"
	CheckUnknown CheckStatus = "unknown"
	CheckFail    CheckStatus = "fail"
	CheckError   CheckStatus = "error"
)

// Check is the outcome of the conditions of one block.
type Check struct {
	// Kind is "resource", "output", "check" or "var".
	Kind string
	// Addr is the block's address, such as module.a.output.b.
	Addr      string
	Status    CheckStatus
	Instances []CheckInstance
}

// CheckInstance is the outcome for one instance of a block.
type CheckInstance struct {
	Addr     string
	Status   CheckStatus
	Failures []string
}

// New returns an empty state.
func New() *State {
	return &State{Objects: map[addr.Object]*Object{}, Outputs: map[string]Output{}, Hosts: addr.Hosts{}}
}

// Clone returns a state that can be changed without changing s.
func (s *State) Clone() *State {
	c := *s
	c.Objects, c.Outputs, c.Hosts = maps.Clone(s.Objects), maps.Clone(s.Outputs), maps.Clone(s.Hosts)
	c.InDoubt = slices.Clone(s.InDoubt)
	return &c
}

// Addrs returns the addresses of all objects, sorted.
func (s *State) Addrs() []addr.Object {
	return slices.SortedFunc(maps.Keys(s.Objects), addr.Object.Compare)
}

// Edit puts an object at an address, or removes what is there if Object is nil.
type Edit struct {
	Addr   addr.Object
	Object *Object
}

// IsBlank reports whether the state holds nothing that could be lost.
func (s *State) IsBlank() bool { return len(s.Objects)+len(s.Outputs)+len(s.InDoubt) == 0 }
