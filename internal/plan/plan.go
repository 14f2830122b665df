// Package plan compares the configuration with the state and the providers' view
// of the world, and returns what to change and in which order, as plain data.
package plan

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cycle"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/state"
)

// Mode is the goal of a plan.
type Mode string

// The modes.
const (
	Normal      Mode = "normal"
	Destroy     Mode = "destroy"
	RefreshOnly Mode = "refresh-only"
)

// Plan is everything that apply needs, apart from the configuration and the providers.
type Plan struct {
	Mode Mode
	Time time.Time
	// Variables holds the root module's variables as they were given, or their defaults; ephemeral ones are left out.
	// In a plan of several root modules, their names and those of the outputs start with their root, as all addresses do.
	Variables map[string]cty.Value
	// EphemeralVariables names the ephemeral variables that were given, and so must be given again.
	EphemeralVariables []string
	Targets            []addr.Target
	Excludes           []addr.Target
	// Invoke is the address that -invoke gave, or nil. The Mode is then RefreshOnly.
	Invoke *addr.Instance `json:",omitempty"`

	// Prior is the state after moves, upgrades and refresh, with the data sources that were read.
	// It has the lineage and serial of the state that the plan was made from.
	Prior *state.State
	// Drift holds what changed outside Loam, as Update and Delete changes, sorted by address.
	Drift []*Change
	// Changes is sorted by address. It has an entry for every managed object in
	// the plan's scope, NoOp included, and for the data sources that are read at apply.
	Changes []*Change
	// Causes holds the links of the chains that Change.Cause starts.
	Causes []Cause `json:",omitempty"`
	// Renames holds the objects that seem to have got another address, sorted by the old one. Moves holds the fewest moved blocks for them.
	Renames []Rename `json:",omitempty"`
	Moves   []Move   `json:",omitempty"`
	// Invocations is sorted by caller.
	Invocations []*Invocation `json:",omitempty"`
	// Outputs is sorted by name.
	Outputs []*OutputChange
	Checks  []state.Check
	// Relevant holds the attributes from which the changes draw values; drift elsewhere had no effect on them.
	Relevant []Attribute
	// Steps is in an order in which they could run one by one.
	Steps []Step
	// Deferred holds what can be planned only after this plan is applied, sorted by address.
	Deferred []Deferred
	// Previews shows what later rounds are expected to do, sorted by address. An apply does none of it.
	Previews []*Preview
	// AtRisk holds the existing objects that a later round may destroy or replace, sorted by address.
	AtRisk []Risk
	// Endless says why no series of saved plans can finish the deferred work, or is "". It is never set for a round of one apply.
	Endless string `json:",omitempty"`
	// Diagnostics holds the errors and warnings that were shown with the plan. Only a saved plan has them.
	Diagnostics []Diagnostic
	// Roots holds the root modules of a plan that has several, sorted. LeftOut holds those that -root or -changed did not select.
	Roots, LeftOut []addr.Root `json:",omitempty"`
	// Links holds the terraform_remote_state instances that read another root module of the plan, sorted.
	Links []StateLink `json:",omitempty"`
	// RemoteReads holds the other instances of terraform_remote_state that the plan has read, sorted. Prior has what they found.
	RemoteReads []addr.Instance `json:",omitempty"`
	// Transfers holds the moves from one root module's state to another's, sorted by where they go.
	Transfers []state.Transfer `json:",omitempty"`
	// Errored plans are partial; they can be shown but not applied.
	Errored bool
}

// Action is what a change does.
type Action string

// The actions.
const (
	NoOp             Action = "no-op"
	Create           Action = "create"
	Read             Action = "read"
	Update           Action = "update"
	Delete           Action = "delete"
	Forget           Action = "forget"
	DeleteThenCreate Action = "delete-then-create"
	CreateThenDelete Action = "create-then-delete"
	ForgetThenCreate Action = "forget-then-create"
)

// IsReplace reports whether a new object takes the place of an old one.
func (a Action) IsReplace() bool {
	return a == DeleteThenCreate || a == CreateThenDelete || a == ForgetThenCreate
}

// Reason explains an action, in the words of a JSON plan's action_reason.
type Reason string

// The reasons.
const (
	ReplaceBecauseTainted         Reason = "replace_because_tainted"
	ReplaceBecauseCannotUpdate    Reason = "replace_because_cannot_update"
	ReplaceByRequest              Reason = "replace_by_request"
	ReplaceByTriggers             Reason = "replace_by_triggers"
	DeleteBecauseNoResourceConfig Reason = "delete_because_no_resource_config"
	DeleteBecauseWrongRepetition  Reason = "delete_because_wrong_repetition"
	DeleteBecauseCountIndex       Reason = "delete_because_count_index"
	DeleteBecauseEachKey          Reason = "delete_because_each_key"
	DeleteBecauseEnabledFalse     Reason = "delete_because_enabled_false"
	DeleteBecauseNoModule         Reason = "delete_because_no_module"
	DeleteBecauseNoMoveTarget     Reason = "delete_because_no_move_target"
	ReadBecauseConfigUnknown      Reason = "read_because_config_unknown"
	ReadBecauseDependencyPending  Reason = "read_because_dependency_pending"
	ReadBecauseCheckNested        Reason = "read_because_check_nested"
)

// Change is the net change to one object.
type Change struct {
	Addr addr.Object
	// PreviousAddr is where the stored state has the object; it equals Addr.Instance unless it moved.
	PreviousAddr addr.Instance
	Provider     addr.ProviderConfig
	Action       Action
	Reason       Reason
	// Cause is the CauseChange that stands for this change. Replacements have one, as do the updates that only follow from
	// other changes, and the creates and reads at which those chains arrive.
	Cause CauseID `json:",omitempty"`

	// Before and After have the schema's type, are null where there is no object, and
	// carry mark.Sensitive from both the configuration and the schema. After may hold unknowns.
	Before, After cty.Value
	// The identities are cty.NilVal when absent.
	BeforeIdentity, AfterIdentity cty.Value
	// ReplacePaths holds the attributes that force a replacement.
	ReplacePaths []cty.Path
	// Private is the provider's own data for the delete, if the action has one.
	Private []byte
	// PlannedPrivate is the data that the provider gave with After. It gets that back when the change is planned again at apply.
	PlannedPrivate []byte `json:",omitempty"`
	// CreateBeforeDestroy is the setting after it has spread from dependents.
	CreateBeforeDestroy bool

	Import *Import

	// Wait is set if the object does not change, but the wait after its last change has yet to succeed.
	Wait bool
	// Unread is set if RefreshChanged or RefreshMinimal has taken the object to be as it is stored.
	Unread bool `json:",omitempty"`
	// Claim is the value that must be unique, if it is known.
	Claim *state.Claim
	// Member is set for an instance in a cycle.
	Member *cycle.Record
	// Link is set if the change comes in two parts.
	Link *Link
	// Unlinks holds the partners to which the object first drops its references, so that they can be deleted.
	Unlinks []addr.Instance
	// Unprotects names the protective arguments that those unlinks change, as may_unlink allows.
	Unprotects []string `json:",omitempty"`
	// Protects holds the objects for whose sake the delete comes late, though no block asks for that.
	Protects []addr.Instance `json:",omitempty"`
	// IfRefused is what to tell the user if the API refuses the create or the delete, because an unlink was withheld.
	IfRefused string `json:",omitempty"`
	// ActionsDue holds the actions that are to follow the create or the update, even if only a later plan has them.
	ActionsDue []state.DueAction `json:",omitempty"`
	// Rules says where rules have made the change differ from what the block alone asks for.
	Rules []RuleEffect
	// Recurring holds the paths of the edits that the last change to the object has made already.
	Recurring []string `json:",omitempty"`
	// AfterFailure is set for drift from what a failed update has stored, which the object may never have had.
	AfterFailure bool `json:",omitempty"`
	// Hidden names the attributes that hold a sensitive output of another root module. See Plan.WithSecretsHidden.
	Hidden []string `json:",omitempty"`
}

// Link says that an object is first made, or held, without some values, and gets them once its partners exist.
type Link struct {
	// Base is the object before the link and after any unlink, with marks. BaseAction is the action that produces it.
	Base       cty.Value
	BaseAction Action
	// Cuts holds the arguments that the link changes.
	Cuts []cycle.Cut
	// First is set if the object has never been linked.
	First bool
	// Unproven is set if the provider could not say whether the link is an update in place.
	Unproven bool
}

// Moved reports whether the object had another address in the stored state.
func (c *Change) Moved() bool { return c.PreviousAddr != c.Addr.Instance }

// Import says that Before comes from an import, and is not yet in the state.
type Import struct {
	ID       string
	Identity cty.Value // cty.NilVal for an import by ID.
	// Object is what enters the state.
	Object *state.Object
	// GeneratedConfig is the resource block that was written for it, or "".
	GeneratedConfig string
}

// OutputChange is the change to an output of the root module.
type OutputChange struct {
	Name string
	// Action is NoOp, Create, Update or Delete.
	Action Action
	// Before and After are null where there is no value, and are marked as a whole if sensitive.
	Before, After cty.Value
	// Hidden is set if it holds a sensitive output of another root module. See Plan.WithSecretsHidden.
	Hidden bool `json:",omitempty"`
}

// Attribute names a part of an instance or, with the zero key, perhaps of a whole resource.
type Attribute struct {
	Resource addr.Instance
	Path     cty.Path
}

// StepKind is what a step does.
type StepKind string

// The kinds of step.
const (
	// StepJoin does nothing; it lets many steps wait for many others with few edges.
	StepJoin StepKind = "join"
	// StepKeep checks the conditions and the assumptions of an object that does not change, and updates what is stored about it.
	StepKeep   StepKind = "keep"
	StepCreate StepKind = "create"
	StepRead   StepKind = "read"
	StepUpdate StepKind = "update"
	// StepDelete acts on the object in Addr; after a create of the same instance, on the object that it deposed.
	StepDelete StepKind = "delete"
	StepForget StepKind = "forget"
	// StepLink gives an object its full configuration. The create or update before it then makes only the base.
	StepLink StepKind = "link"
	// StepUnlink drops the references of an object to the step's Partners. It finds its object as StepDelete does.
	StepUnlink StepKind = "unlink"
	// StepWait goes on with a wait that an earlier apply did not finish.
	StepWait StepKind = "wait"
	// StepInvoke runs the action that Value names. Addr is its caller or, if it has none, the action.
	StepInvoke StepKind = "invoke"
	// StepOpen opens an ephemeral resource.
	StepOpen StepKind = "open"
	// StepEvaluate evaluates the value, check block or set of instances called Value in the module instance of Addr.
	// Other values are evaluated when they are first read, which is too late for one that reads a file or the clock.
	StepEvaluate StepKind = "evaluate"
)

// Step is one unit of an apply.
type Step struct {
	Kind StepKind
	Addr addr.Object
	// Value is for StepEvaluate: the label of a node, such as "output.NAME".
	Value string
	// Invocation is for StepInvoke: an index into Plan.Invocations.
	Invocation int `json:",omitempty"`
	// Partners holds the members of its cycle that the step reads, or those that a StepUnlink lets go of.
	Partners []addr.Instance `json:",omitempty"`
	// Wholes holds more members that it reads: those of resources that it reads as a whole.
	Wholes []cycle.WholeRead `json:",omitempty"`
	// Wide marks a join that only ordering by resource asks for: without it, each step still waits for all that it reads.
	Wide bool `json:",omitempty"`
	// Reread marks the StepKeep of a data source that the plan has read before another root module's update. The step reads
	// it again, only to find out whether another round is needed.
	Reread bool `json:",omitempty"`
	// After holds the indexes of the steps that must succeed first; all are lower than this step's own.
	After []int
}

// InMode adds to the options of a view those that follow from the plan's mode and time.
func (p *Plan) InMode(opts eval.Options) eval.Options {
	opts.PlanTime = p.Time
	if p.Mode != Normal {
		opts.Lenient, opts.StoredOutputs, opts.Destroying = true, p.Prior.Outputs, p.Mode == Destroy
	}
	return opts
}

// HasChanges reports whether applying the plan would do something that needs approval.
func (p *Plan) HasChanges() bool {
	if p.Mode == RefreshOnly && len(p.Drift) > 0 || len(p.Invocations) > 0 {
		return true
	}
	for _, c := range p.Changes {
		if c.Reason == ReadBecauseCheckNested {
			continue
		}
		if c.Action != NoOp || c.Moved() || c.Import != nil || c.Wait {
			return true
		}
	}
	for _, o := range p.Outputs {
		if o.Action != NoOp {
			return true
		}
	}
	return false
}
