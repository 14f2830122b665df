package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/loam/loam/internal/addr"
)

// Elsewhere is what an object depends on in another state. It orders deletes when both are in one run.
type Elsewhere struct {
	Dependencies []string `json:"dependencies,omitempty"`
	Ties         []Tie    `json:"ties,omitempty"`
}

// Union shows the states of the root modules of one run as one state, in which each address and each output's name starts
// with its root. A root module that runs alone is named "", and its state is used unchanged.
type Union struct {
	parts map[addr.Root]*State
	// byLineage holds the roots that have each lineage. There are several if one state began as a copy of another.
	byLineage map[string][]addr.Root
	// For each root, into puts its name before the blocks of a set. outOf takes it off, and drops the blocks of other roots.
	into, outOf map[addr.Root]func(addr.BlockSet) addr.BlockSet
	blocks      addr.BlockSetParser
}

// NewUnion takes the states as they are stored, and does not change them.
func NewUnion(stored map[addr.Root]*State) *Union {
	u := &Union{parts: map[addr.Root]*State{}, byLineage: map[string][]addr.Root{}}
	u.into, u.outOf = map[addr.Root]func(addr.BlockSet) addr.BlockSet{}, map[addr.Root]func(addr.BlockSet) addr.BlockSet{}
	for _, root := range slices.Sorted(maps.Keys(stored)) {
		part := stored[root]
		if root != "" && part.Lineage == "" {
			part = part.Clone()
			part.Lineage = uuid.NewString() // Other states must be able to name it before it is first saved.
		}
		u.parts[root] = part
		u.into[root] = addr.MapBlockSets(func(b addr.Block) []addr.Block { return []addr.Block{b.In(root)} })
		u.outOf[root] = addr.MapBlockSets(func(b addr.Block) []addr.Block {
			if b.Module.Root() != root {
				return nil
			}
			return []addr.Block{b.In("")}
		})
		u.byLineage[part.Lineage] = append(u.byLineage[part.Lineage], root)
	}
	return u
}

// Roots returns the names in order.
func (u *Union) Roots() []addr.Root { return slices.Sorted(maps.Keys(u.parts)) }

// WithLineage returns the roots whose states have a lineage, in order. Do not change the result.
func (u *Union) WithLineage(lineage string) []addr.Root { return u.byLineage[lineage] }

// Part returns the stored state of one root, which must not be changed.
func (u *Union) Part(root addr.Root) *State { return u.parts[root] }

// Merged returns all states as one. A move between states that a crash interrupted is finished
// if the object has reached its new state, and is otherwise undone.
func (u *Union) Merged() *State {
	if alone := u.parts[""]; alone != nil {
		return alone
	}
	merged := New()
	for _, root := range u.Roots() {
		part := u.parts[root]
		for a, o := range part.Objects {
			merged.Objects[a.In(root)] = u.merged(root, o)
		}
		for name, output := range part.Outputs {
			merged.Outputs[root.Qualify(name)] = output
		}
		for _, call := range part.InDoubt {
			call.Addr = call.Addr.In(root)
			merged.InDoubt = append(merged.InDoubt, call)
		}
		for _, check := range part.Checks {
			merged.Checks = append(merged.Checks, check.in(root))
		}
		maps.Copy(merged.Hosts, part.Hosts)
	}
	for _, a := range u.Departed() {
		delete(merged.Objects, a)
	}
	return withoutCycles(merged) // Stored dependencies have no cycle within one state, but may form one across states.
}

// Split is the inverse of Merged. Each resulting state keeps the lineage and serial with which it was stored.
func (u *Union) Split(merged *State) map[addr.Root]*State {
	if u.parts[""] != nil {
		return map[addr.Root]*State{"": merged}
	}
	parts := map[addr.Root]*State{}
	for root, stored := range u.parts {
		part := New()
		part.Lineage, part.Serial, part.WriterVersion = stored.Lineage, stored.Serial, stored.WriterVersion
		maps.Copy(part.Hosts, merged.Hosts)
		maps.Copy(part.Hosts, stored.Hosts)
		parts[root] = part
	}
	for a, o := range merged.Objects {
		root := a.Module.Root()
		parts[root].Objects[a.In("")] = u.stored(root, o)
	}
	for qualified, output := range merged.Outputs {
		root, name := addr.CutRoot(qualified)
		parts[root].Outputs[name] = output
	}
	for _, call := range merged.InDoubt {
		part := parts[call.Addr.Module.Root()]
		call.Addr = call.Addr.In("")
		part.InDoubt = append(part.InDoubt, call)
	}
	for root, checks := range SplitChecks(merged.Checks) {
		if part := parts[root]; part != nil { // The variables of loam.hcl belong to no state.
			part.Checks = checks
		}
	}
	return parts
}

// OutputsByRoot returns the outputs of each root module in a merged state, by their own names.
func (s *State) OutputsByRoot() map[addr.Root]map[string]Output {
	outputs := map[addr.Root]map[string]Output{}
	for qualified, o := range s.Outputs {
		root, name := addr.CutRoot(qualified)
		if outputs[root] == nil {
			outputs[root] = map[string]Output{}
		}
		outputs[root][name] = o
	}
	return outputs
}

// SplitChecks returns the checks of each root module, with the addresses that they have there.
func SplitChecks(checks []Check) map[addr.Root][]Check {
	byRoot := map[addr.Root][]Check{}
	for _, check := range checks {
		root, _ := addr.CutRoot(check.Addr)
		byRoot[root] = append(byRoot[root], check.in(""))
	}
	return byRoot
}

func (c Check) in(root addr.Root) Check {
	moved := func(text string) string {
		_, rest := addr.CutRoot(text)
		return root.Qualify(rest)
	}
	c.Addr, c.Instances = moved(c.Addr), slices.Clone(c.Instances)
	for i := range c.Instances {
		c.Instances[i].Addr = moved(c.Instances[i].Addr)
	}
	return c
}

// merged returns a stored object, which may be nil, as the union has it. Notes about states outside the run stay as they are.
func (u *Union) merged(root addr.Root, stored *Object) *Object {
	if root == "" || stored == nil {
		return stored
	}
	o := stored.withOwnAddressesIn(root)
	o.Notes.Transfer = nil
	o.Dependencies = u.into[root](stored.Dependencies)
	for _, tie := range stored.Notes.Ties {
		o.Notes.Ties = append(o.Notes.Ties, tie.in(root))
	}
	for lineage, there := range stored.Notes.Elsewhere {
		others := slices.DeleteFunc(slices.Clone(u.byLineage[lineage]), func(other addr.Root) bool { return other == root })
		if len(others) == 0 {
			o.Notes.noteElsewhere(lineage, there)
		}
		for _, other := range others {
			blocks, _ := u.blocks.Parse(there.Dependencies) // Decode has checked them.
			o.Dependencies = o.Dependencies.Union(u.into[other](blocks))
			for _, tie := range there.Ties {
				o.Notes.Ties = append(o.Notes.Ties, tie.in(other))
			}
		}
	}
	if len(stored.Notes.Elsewhere) > 0 {
		slices.SortStableFunc(o.Notes.Ties, func(a, b Tie) int { return a.To.Compare(b.To.Instance) })
	}
	return o
}

// stored is the inverse of merged.
func (u *Union) stored(root addr.Root, merged *Object) *Object {
	if root == "" || merged == nil {
		return merged
	}
	o := merged.withOwnAddressesIn("")
	for lineage, there := range merged.Notes.Elsewhere {
		o.Notes.noteElsewhere(lineage, there)
	}
	o.Dependencies = u.outOf[root](merged.Dependencies)
	noted := map[addr.Root]bool{root: true}
	for b := range merged.Dependencies.All() {
		if other := b.Module.Root(); !noted[other] {
			noted[other] = true
			o.Notes.noteElsewhere(u.parts[other].Lineage, Elsewhere{Dependencies: u.outOf[other](merged.Dependencies).Texts()})
		}
	}
	for _, tie := range merged.Notes.Ties {
		if other := tie.To.Module.Root(); other == root {
			o.Notes.Ties = append(o.Notes.Ties, tie.in(""))
		} else {
			o.Notes.noteElsewhere(u.parts[other].Lineage, Elsewhere{Ties: []Tie{tie.in("")}})
		}
	}
	for lineage, there := range o.Notes.Elsewhere {
		// Two copies of one state give the same entries twice.
		slices.Sort(there.Dependencies)
		slices.SortStableFunc(there.Ties, func(a, b Tie) int { return cmp.Or(a.To.Compare(b.To.Instance), cmp.Compare(a.ID, b.ID)) })
		there.Ties = slices.CompactFunc(there.Ties, func(a, b Tie) bool { return a.To == b.To && a.ID == b.ID && a.Link == b.Link })
		o.Notes.Elsewhere[lineage] = Elsewhere{slices.Compact(there.Dependencies), there.Ties}
	}
	return o
}

// withOwnAddressesIn returns a copy without what can name another root module: dependencies, ties and Elsewhere.
func (o *Object) withOwnAddressesIn(root addr.Root) *Object {
	c := *o
	c.Provider = c.Provider.In(root)
	c.Dependencies, c.Notes.Ties, c.Notes.Elsewhere = addr.BlockSet{}, nil, nil
	if o.Notes.Planned != nil {
		planned := *o.Notes.Planned
		planned.Addr.Instance = planned.Addr.In(root)
		c.Notes.Planned = &planned
	}
	c.Notes.TriggeredBy = slices.Clone(c.Notes.TriggeredBy)
	for i, cause := range c.Notes.TriggeredBy {
		c.Notes.TriggeredBy[i].Addr.Instance = cause.Addr.In(root)
	}
	return &c
}

func (t Tie) in(root addr.Root) Tie {
	t.To.Instance = t.To.In(root)
	return t
}

func (n *Notes) noteElsewhere(lineage string, more Elsewhere) {
	if n.Elsewhere == nil {
		n.Elsewhere = map[string]Elsewhere{}
	}
	there := n.Elsewhere[lineage]
	n.Elsewhere[lineage] = Elsewhere{append(there.Dependencies, more.Dependencies...), append(there.Ties, more.Ties...)}
}
