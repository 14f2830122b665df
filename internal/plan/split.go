package plan

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/state"
)

// Of returns what a plan of several root modules does to one of them, with the addresses and names that it has alone.
// Prior is that root's part of the prior state. The result lacks all that joins roots, such as steps, so it is not to be applied.
func (p *Plan) Of(root addr.Root, prior *state.State) *Plan {
	s := splitter{root: root, causes: &causeCopier{from: p, root: root, ids: map[CauseID]CauseID{}}}
	part := &Plan{
		Mode: p.Mode, Time: p.Time, Errored: p.Errored, Prior: prior, Checks: state.SplitChecks(p.Checks)[root],
		Variables:          map[string]cty.Value{},
		EphemeralVariables: keep(p.EphemeralVariables, s.text),
		Drift:              keep(p.Drift, s.change),
		Changes:            keep(p.Changes, s.change),
		Invocations:        keep(p.Invocations, s.invocation),
		Outputs:            keep(p.Outputs, s.output),
		Relevant:           keep(p.Relevant, s.attribute),
		Previews:           keep(p.Previews, s.preview),
		Renames:            keep(p.Renames, s.rename),
		Moves:              keep(p.Moves, s.move),
	}
	part.Causes = s.causes.copies
	for qualified, v := range p.Variables {
		if name, own := s.text(qualified); own {
			part.Variables[name] = v
		}
	}
	return part
}

// keep returns what convert makes of those elements that it accepts.
func keep[T any](list []T, convert func(T) (T, bool)) (kept []T) {
	for _, element := range list {
		if converted, ok := convert(element); ok {
			kept = append(kept, converted)
		}
	}
	return kept
}

// splitter takes one root off the parts of a plan. Its methods report false for a part of another root.
type splitter struct {
	root   addr.Root
	causes *causeCopier
}

func (s splitter) text(qualified string) (string, bool) {
	root, rest := addr.CutRoot(qualified)
	return rest, root == s.root
}

func (s splitter) change(c *Change) (*Change, bool) {
	if c.Addr.Module.Root() != s.root {
		return nil, false
	}
	plain := &Change{
		Addr: c.Addr.In(""), PreviousAddr: c.PreviousAddr.In(""), Provider: c.Provider.In(""), Action: c.Action, Reason: c.Reason,
		Before: c.Before, After: c.After, BeforeIdentity: c.BeforeIdentity, AfterIdentity: c.AfterIdentity,
		ReplacePaths: c.ReplacePaths, CreateBeforeDestroy: c.CreateBeforeDestroy, Wait: c.Wait, Unread: c.Unread, Cause: s.causes.copy(c.Cause),
	}
	// An object that comes from another state had no address in this one.
	if c.PreviousAddr.Module.Root() != s.root {
		plain.PreviousAddr = plain.Addr.Instance
	}
	if c.Import != nil {
		plain.Import = new(*c.Import)
		if c.Import.Object != nil {
			object := *c.Import.Object
			object.Provider, object.Dependencies = object.Provider.In(""), addr.NewBlockSet(keep(slices.Collect(object.Dependencies.All()), s.block)...)
			plain.Import.Object = &object
		}
	}
	return plain, true
}

func (s splitter) block(b addr.Block) (addr.Block, bool) { return b.In(""), b.Module.Root() == s.root }

func (s splitter) output(o *OutputChange) (*OutputChange, bool) {
	name, own := s.text(o.Name)
	return &OutputChange{Name: name, Action: o.Action, Before: o.Before, After: o.After}, own
}

func (s splitter) attribute(a Attribute) (Attribute, bool) {
	return Attribute{a.Resource.In(""), a.Path}, a.Resource.Module.Root() == s.root
}

func (s splitter) preview(p *Preview) (*Preview, bool) {
	change, own := s.change(p.Change)
	name, _ := s.text(p.Name)
	return &Preview{Change: change, Name: name, KeyUnknown: p.KeyUnknown, Cause: p.Cause}, own
}

func (s splitter) rename(r Rename) (Rename, bool) {
	return Rename{r.From.In(""), r.To.In(""), r.Obstacle}, r.From.Module.Root() == s.root && r.To.Module.Root() == s.root
}

func (s splitter) move(m Move) (Move, bool) {
	r, own := s.rename(Rename{From: addr.Instance(m.From), To: addr.Instance(m.To)})
	return Move{addr.Target(r.From), addr.Target(r.To), m.Objects}, own
}

// causeCopier collects the chains of one root's changes. A link in another root keeps that root in its address.
type causeCopier struct {
	from   *Plan
	root   addr.Root
	ids    map[CauseID]CauseID
	copies []Cause
}

// copy returns the ID that a link has among the copies.
func (c *causeCopier) copy(id CauseID) CauseID {
	if id == 0 || c.ids[id] != 0 {
		return c.ids[id]
	}
	link := *c.from.Cause(id)
	link.From = c.copy(link.From)
	if root, rest := addr.CutRoot(link.Name); root == c.root {
		link.Name, link.Object = rest, link.Object.In("")
	}
	c.ids[id] = CauseID(len(c.copies) + 1)
	link.Upstream, link.First = c.ids[link.Upstream], c.ids[link.First]
	c.copies = append(c.copies, link)
	return c.ids[id]
}
