package plan

import (
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

// noteDigest remembers the digest of an object that its provider has just read, and planned to leave as it is.
func (p *planner) noteDigest(s *subject, config cty.Value) {
	if s.change.Action != NoOp || s.change.Import != nil || !p.refreshes(s.change.Addr) {
		return
	}
	if digest := s.Digest(s.before.stored, s.before.Value, config); digest != s.before.stored.Notes.Digest {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.digests[s.change.Addr] = digest
	}
}

// storeDigests puts the new digests into the prior state. Unless they are asked for, they alone are no reason to write a root's state.
// The dependents of a replaced object lose theirs even in a root where nothing else changes.
func (p *planner) storeDigests() {
	if !p.readsInPart() {
		written := p.plan.writtenRoots()
		maps.DeleteFunc(p.digests, func(a addr.Object, _ string) bool { return !written[a.Module.Root()] })
	}
	for _, a := range p.dependentsOfReplaced() {
		p.digests[a] = ""
	}
	for a, digest := range p.digests {
		if o := p.plan.Prior.Objects[a]; o != nil && o.Notes.Digest != digest {
			notes := o.Notes
			notes.Digest = digest
			p.setNotes(a, o, notes)
		}
	}
}

// dependentsOfReplaced returns the objects that a replacement may change or delete although their configuration stays the same,
// as that of a bucket does to the files in it. For objects that the plan leaves out, it goes by their stored and their
// configured dependencies, as a root that was applied alone has stored none on other roots.
func (p *planner) dependentsOfReplaced() []addr.Object {
	replaced := p.blocksWith(Action.IsReplace)
	if len(replaced) == 0 {
		return nil
	}
	found := nearestManaged(p.walk.planned(Action.IsReplace), p.walk.directReaders())
	for a, o := range p.stored.Objects {
		if p.changes[a] != nil || o.Notes.Digest == "" {
			continue
		}
		dependencies := o.Dependencies
		if n := p.prog.Resource(a.Block()); n != nil {
			dependencies = dependencies.Union(p.prog.Upstream(n))
		}
		if dependencies.ContainsFunc(func(b addr.Block) bool { return replaced[dependedOn(a, b)] }) {
			found = append(found, a)
		}
	}
	return found
}
