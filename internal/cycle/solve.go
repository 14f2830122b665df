// Package cycle finds an order for the members of a cycle: which of them are first made without some
// arguments and linked later, and how they let go of each other before a delete. It changes nothing
// itself. Each attempt plans through a Planner of its own, and the caller keeps only the last.
package cycle

import (
	"context"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// Problem is one cycle to plan.
type Problem struct {
	Program *eval.Program
	Cycle   *eval.Cycle
	// Places holds the members, sorted by address.
	Places []Place
	Stored *state.State
	// Explicit allows no cut but those of post_create.
	Explicit bool
	// AsTheyAre is for a destroy or a refresh, in which managed objects do not follow the configuration.
	AsTheyAre bool
}

// Place identifies a member: its address, its module instance and its block.
type Place struct {
	Addr addr.Instance
	In   *eval.Instance
	Node *eval.Node
}

// Member is one instance of a resource in a cycle.
type Member struct {
	Place
	// Scope is that of its latest evaluation.
	Scope *eval.Scope
	// BaseReads and LinkReads hold the members that the base step and the link step may see.
	BaseReads, LinkReads Reads
	// Position is how many instances of its resource were placed before it.
	Position int
	// Merged is set if one update does both steps.
	Merged bool
	// Record is nil for a data source, and for a managed member that neither exists nor is planned.
	Record *Record
	// Ties holds the references of its existing object to its partners. They are stored before the apply begins.
	Ties []state.Tie

	progress
}

// Record is what the state is to hold about a member.
type Record struct {
	// Partners is sorted by address.
	Partners     []Partner
	Dependencies addr.BlockSet
	// Linked holds the blocks, of data sources too, that only its link reads.
	Linked []addr.Block
	// Cuts names the arguments that other members do not wait for.
	Cuts []string
	// Position is that of the Member. Only the apply needs it.
	Position int `json:",omitempty"`
}

// Work says what the apply does for the base of a member.
type Work uint8

// The kinds of work.
const (
	Idle Work = iota
	// Alters is an update, or a wait for an object that exists.
	Alters
	// Makes is a create or a read.
	Makes
)

// Planner plans single members for one attempt. Its methods report errors to the attempt's diagnostics.
type Planner interface {
	// Observe returns the value that a managed member has now, or cty.NilVal.
	Observe(m *Member) cty.Value
	// Read plans a member that is not managed, and returns its value.
	Read(m *Member) (value cty.Value, ok bool)
	// Open starts on the change of a managed member. It returns nil after an error.
	Open(m *Member) Change
	// Existing returns the object of a managed member as it is before the apply. It returns false if there is none.
	Existing(m *Member) (Existing, bool)
	Work(m *Member) Work
}

// Existing is a stored or imported object after its refresh.
type Existing struct {
	Instance *resource.Instance
	Value    cty.Value
	Notes    state.Notes
	// Unchanged is set if the plan finds it to be as its configuration says.
	Unchanged bool
}

// Change is the change of a managed member, while it is planned. The solver calls either Whole alone, or Base, Net and Link in that order.
type Change interface {
	Instance() *resource.Instance
	// Hold plans the base of an existing object, in which the named arguments keep their values.
	// Held is false if there is no object, or if it is replaced whatever they become.
	Hold(body cty.Value, names []string) (base resource.Proposal, held, ok bool)
	// Replace says that the object is replaced whatever its cuts become, because of the attributes at the paths.
	Replace(paths []cty.Path)
	// Whole plans a member that needs no link, and returns its planned value.
	Whole(config cty.Value) (value cty.Value, ok bool)
	// Base settles the first step, and returns the object after it.
	Base(base resource.Proposal, held bool) cty.Value
	// Net plans the full configuration.
	Net(full cty.Value) (net Net, ok bool)
	// Link settles the second step. With merge set it becomes part of the first, if that is an update; Link reports whether it did.
	Link(full cty.Value, cuts []Cut, unproven, merge bool) (merged, ok bool)
	// Missed returns the entries of replace_triggered_by that fire now, and did not when the change was opened.
	Missed() []*eval.Trigger
}

// Net is the outcome of a base and its link together.
type Net struct {
	Value cty.Value
	// Replaces is set if a base that was held cannot get there by an update, and ReplacePaths says why.
	Replaces     bool
	ReplacePaths []cty.Path
}

// Result is the outcome of Solve.
type Result[P Planner] struct {
	// Planner is that of the attempt that succeeded.
	Planner P
	Members []*Member
	// BaseEdges holds the resources of the cycle that each depends on, other than by a link.
	BaseEdges map[*eval.Node][]*eval.Node

	Failed bool
	// Culprit is the member that the errors are about, or nil if they are about the cycle.
	Culprit *Member
	Diags   hcl.Diagnostics
}

// Solve plans a cycle. If a cut turns out wrong after it was made, it starts again with a new Planner and without that cut.
func Solve[P Planner](ctx context.Context, problem Problem, newPlanner func(*event.Gathered) P) Result[P] {
	known := constraints{banned: map[cutKey]string{}, firstValueHelps: map[cutKey]bool{}, replaced: map[addr.Instance][]cty.Path{}}
	for {
		o := &solver{Problem: problem, ctx: ctx, constraints: known, byAddr: map[addr.Instance]*Member{}, placed: map[addr.Instance]*placement{}}
		planner := newPlanner(&o.diags)
		o.planner = planner
		for _, place := range problem.Places {
			m := &Member{Place: place}
			o.members, o.byAddr[m.Addr] = append(o.members, m), m
		}
		if o.placeAll() && o.linkAll() {
			edges := o.record()
			return Result[P]{Planner: planner, Members: o.members, BaseEdges: edges, Diags: eval.Distinct(o.diags.All)}
		}
		if !o.retry {
			return Result[P]{Failed: true, Culprit: o.current, Diags: o.diags.All}
		}
	}
}

// constraints holds what earlier attempts learned only after they had made a cut.
type constraints struct {
	// banned holds the cuts that are wrong, with the reason.
	banned map[cutKey]string
	// firstValueHelps holds the banned cuts that would be right if create_with gave the argument a first value.
	firstValueHelps map[cutKey]bool
	// replaced holds the members that are replaced for a part of an argument of which another part is cut.
	replaced map[addr.Instance][]cty.Path
}

// cutKey names an argument of all instances of a block.
type cutKey struct {
	node     *eval.Node
	argument string
}
