package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
)

const (
	heldForDependents = "cannot be destroyed before the deferred objects that depend on it are planned"
	heldForDependency = "depends on something that is deferred"
)

// holding takes out of a plan the changes that are planned, and yet must wait for the deferred work.
type holding struct {
	*planner
	// needed holds the blocks whose objects a deferred object may still refer to.
	needed map[addr.Block]bool
	// dropped holds the changes that are left for a later round. reasons says why a change, or only its delete, has to wait.
	dropped map[addr.Object]bool
	reasons map[addr.Instance]string
	// shared holds the uses of ephemeral resources that must come in one round with a later use, and that use.
	shared map[*eval.Node][]sharedValue
	// replacing holds the replacements that cannot begin, and sharing the changes that wait to share an ephemeral value.
	replacing []addr.Object
	sharing   []sharedValue
}

// sharedValue is an ephemeral value that one block would write to an object in this round, and that another block would read in a later round.
type sharedValue struct {
	eval.EphemeralUse
	later *eval.Node
}

// putOffDeletes takes out the plain deletes of what deferred objects depend on. That comes before
// the steps are ordered, so that they hold up nothing, just as under create_before_destroy.
func (p *planner) putOffDeletes() *holding {
	h := &holding{planner: p, needed: map[addr.Block]bool{}, dropped: map[addr.Object]bool{}, reasons: map[addr.Instance]string{}}
	if len(p.deferrals) == 0 {
		return h
	}
	deletes := map[addr.Block][]addr.Object{}
	for _, c := range p.plan.Changes {
		if c.Action == Delete {
			deletes[c.Addr.Block()] = append(deletes[c.Addr.Block()], c.Addr)
		}
	}
	var staying []addr.Object
	for a := range p.plan.Prior.Objects {
		if p.isDeferred(a) {
			staying = append(staying, a)
		}
	}
	for ; len(staying) > 0; staying = staying[1:] {
		o := p.plan.Prior.Objects[staying[0]]
		blocks := slices.Collect(o.Dependencies.All())
		for _, tie := range o.Notes.Ties {
			blocks = append(blocks, tie.To.Block())
		}
		for _, b := range blocks {
			if h.needed[b] || p.goesWithCluster(o, b) {
				continue
			}
			h.needed[b], staying = true, append(staying, deletes[b]...)
			for _, a := range deletes[b] {
				h.dropped[a], h.reasons[a.Instance] = true, heldForDependents
			}
		}
	}
	h.dropChanges()
	return h
}

// dropChanges turns the dropped changes into previews.
func (h *holding) dropChanges() {
	h.plan.Changes = slices.DeleteFunc(h.plan.Changes, func(c *Change) bool {
		if !h.dropped[c.Addr] || c.Action == NoOp {
			return h.dropped[c.Addr]
		}
		h.plan.Previews = append(h.plan.Previews, &Preview{Change: c, Name: c.Addr.Instance.String(), Cause: DeferredPrerequisite})
		if c.Action.IsReplace() && h.replace[c.Addr.Instance] {
			h.warnReplaceDeferred(c.Addr.Instance)
		}
		if c.Action.Destroys() {
			h.plan.AtRisk = append(h.plan.AtRisk, Risk{Addr: c.Addr, Stays: c.Action != Delete})
		}
		return true
	})
}

// holdSteps takes out the steps that must wait for the deferred work, and all that need them.
func (h *holding) holdSteps() {
	steps, uses := h.plan.Steps, h.prog.EphemeralUses()
	held, heldDeletes := make([]bool, len(steps)), map[addr.Object]bool{}
	for grown := true; grown; {
		grown, h.replacing, h.sharing = false, nil, nil
		h.findShared(uses)
		for i, s := range steps {
			own := h.reasonToHold(s)
			held[i] = own != "" || h.dropped[s.Addr] && s.Kind != StepJoin && s.Kind != StepEvaluate || slices.ContainsFunc(s.After, func(j int) bool { return held[j] })
			c := h.changes[s.Addr]
			if s.Kind == StepInvoke {
				// An action that follows a change can wait for a later round, but one that precedes a delete must stay with it.
				held[i] = held[i] || heldDeletes[s.Addr] && h.plan.Invocations[s.Invocation].Event.OfDestroy()
				continue
			}
			if !held[i] || c == nil {
				continue
			}
			if s.Kind == StepDelete && !heldDeletes[s.Addr] {
				heldDeletes[s.Addr], grown = true, true
			}
			h.reasons[s.Addr.Instance] = cmp.Or(own, h.reasons[s.Addr.Instance], heldForDependency)
			// A change happens whole or not at all, but an old object can stay deposed for a round.
			if !h.dropped[s.Addr] && (c.Action != CreateThenDelete || s.Kind == StepCreate || s.Kind == StepLink) {
				h.dropped[s.Addr], grown = true, true
			}
		}
	}
	h.plan.Steps = nil
	index, outputs := make([]int, len(steps)), map[string]bool{}
	for i, s := range steps {
		if held[i] {
			if name, isOutput := strings.CutPrefix(s.Value, "output."); isOutput && s.Addr.Module.In("") == "" {
				outputs[s.Addr.Module.Root().Qualify(name)] = true
			}
			continue
		}
		for j, dep := range s.After {
			s.After[j] = index[dep]
		}
		index[i], h.plan.Steps = len(h.plan.Steps), append(h.plan.Steps, s)
	}
	h.dropChanges()
	h.plan.Outputs = slices.DeleteFunc(h.plan.Outputs, func(o *OutputChange) bool { return outputs[o.Name] })
}

// reasonToHold returns why a step must wait even if all before it can run, or "".
func (h *holding) reasonToHold(s Step) string {
	if s.Kind == StepDelete && h.needed[s.Addr.Block()] {
		if h.changes[s.Addr].Action == DeleteThenCreate {
			h.replacing = append(h.replacing, s.Addr)
		}
		return heldForDependents
	}
	n := h.prog.Resource(s.Addr.Block())
	if n == nil || s.Kind != StepCreate && s.Kind != StepUpdate && s.Kind != StepLink && s.Kind != StepRead {
		return ""
	}
	// An apply by resource waits for the instances that the step does not read, too.
	if !byInstance(h.opts.Ordering, n) && slices.ContainsFunc(n.Deps, func(dep *eval.Node) bool { return h.late[dep] }) {
		return heldForDependency
	}
	for _, shared := range h.shared[n] {
		if shared.Written || s.Kind == StepCreate {
			h.sharing = append(h.sharing, shared)
			return "waits to get the same value of " + shared.Ephemeral.String() + " as " + shared.later.String()
		}
	}
	return ""
}

// findShared fills in shared. Each round opens an ephemeral resource anew and gets another value, which cannot be
// saved. So a block that writes the value to an object must wait for the last round that uses it.
func (h *holding) findShared(uses []eval.EphemeralUse) {
	later := map[addr.Block]bool{}
	for _, preview := range h.plan.Previews {
		later[preview.Change.Addr.Block()] = true
	}
	for a := range h.dropped {
		later[a.Block()] = true
	}
	laterUser := map[*eval.Node]*eval.Node{}
	for _, use := range uses {
		if later[use.User.Resource.Block] && laterUser[use.Ephemeral] == nil {
			laterUser[use.Ephemeral] = use.User
		}
	}
	if h.shared == nil {
		h.shared = map[*eval.Node][]sharedValue{}
	}
	for _, use := range uses {
		known := slices.ContainsFunc(h.shared[use.User], func(s sharedValue) bool { return s.Ephemeral == use.Ephemeral })
		if user := laterUser[use.Ephemeral]; user != nil && !known && (use.Written || use.Provisioned) {
			h.shared[use.User] = append(h.shared[use.User], sharedValue{use, user})
		}
	}
}
