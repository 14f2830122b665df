package plan

import (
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

// storeDigests puts the new digests into the prior state. Unless they are asked for, they alone are no reason to write the state.
func (p *planner) storeDigests() {
	for _, a := range p.dependentsOfReplaced() {
		p.digests[a] = ""
	}
	written := p.plan.writtenRoots()
	for a, digest := range p.digests {
		if o := p.plan.Prior.Objects[a]; o != nil && o.Notes.Digest != digest && (written[a.Module.Root()] || p.readsInPart()) {
			notes := o.Notes
			notes.Digest = digest
			p.setNotes(a, o, notes)
		}
	}
}

// dependentsOfReplaced returns the objects that a replacement may change or delete although their configuration stays the same,
// as that of a bucket does to the files in it. For objects that the plan leaves out, it goes by their stored dependencies.
func (p *planner) dependentsOfReplaced() []addr.Object {
	replaced := p.blocksWith(Action.IsReplace)
	if len(replaced) == 0 {
		return nil
	}
	found := nearestManaged(p.walk.planned(Action.IsReplace), p.walk.directReaders())
	for a, o := range p.stored.Objects {
		if p.changes[a] == nil && o.Dependencies.ContainsFunc(func(b addr.Block) bool { return replaced[dependedOn(a, b)] }) {
			found = append(found, a)
		}
	}
	return found
}
