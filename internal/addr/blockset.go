package addr

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"unique"
)

// BlockSet is a set of blocks in the order of their text, as a state lists dependencies. It never changes, and its zero value is empty.
// Equal sets are ==, however they were made.
//
// Sets share the memory of the parts that they have in common. So the n sets along a chain of dependencies, each with one
// block more than the last, take room in proportion to n log n, where lists would take n².
type BlockSet struct {
	// The set is a treap: a search tree in which a block is above those that it outranks. The rank is a hash,
	// so the tree is shallow and its shape depends on its blocks alone. Package unique keeps one copy of each subtree.
	top unique.Handle[setNode]
}

type setNode struct {
	before, after  BlockSet
	member         unique.Handle[setMember]
	count, textLen int
}

type setMember struct {
	block Block
	text  string
	rank  uint64
}

func newSetMember(b Block) unique.Handle[setMember] {
	text := b.String()
	sum := sha256.Sum256([]byte(text))
	return unique.Make(setMember{b, text, binary.BigEndian.Uint64(sum[:])})
}

func outranks(a, b unique.Handle[setMember]) bool {
	if x, y := a.Value().rank, b.Value().rank; x != y {
		return x > y
	}
	return a.Value().text < b.Value().text
}

func newSetNode(before BlockSet, member unique.Handle[setMember], after BlockSet) BlockSet {
	return BlockSet{unique.Make(setNode{
		before, after, member, before.Len() + 1 + after.Len(), before.TextLen() + len(member.Value().text) + after.TextLen(),
	})}
}

// NewBlockSet takes blocks in any order, and with repeats.
func NewBlockSet(blocks ...Block) BlockSet {
	members := make([]unique.Handle[setMember], len(blocks))
	for i, b := range blocks {
		members[i] = newSetMember(b)
	}
	return setOf(members)
}

func setOf(members []unique.Handle[setMember]) BlockSet {
	slices.SortFunc(members, func(a, b unique.Handle[setMember]) int { return strings.Compare(a.Value().text, b.Value().text) })
	members = slices.Compact(members)
	// takeBelow builds the tree of the next members, up to the first that outranks their parent.
	var takeBelow func(parent unique.Handle[setMember]) BlockSet
	var noParent unique.Handle[setMember]
	takeBelow = func(parent unique.Handle[setMember]) (s BlockSet) {
		for len(members) > 0 && (parent == noParent || outranks(parent, members[0])) {
			next := members[0]
			members = members[1:]
			s = newSetNode(s, next, takeBelow(next))
		}
		return s
	}
	return takeBelow(noParent)
}

// BlockSetParser parses each text only once. Its zero value is ready for use, and it is safe for concurrent use.
type BlockSetParser struct {
	mu      sync.Mutex
	members map[string]unique.Handle[setMember]
}

// Parse returns the set of the blocks with the given addresses.
func (p *BlockSetParser) Parse(texts []string) (BlockSet, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.members == nil {
		p.members = map[string]unique.Handle[setMember]{}
	}
	members := make([]unique.Handle[setMember], len(texts))
	for i, text := range texts {
		member, known := p.members[text]
		if !known {
			b, err := ParseBlock(text)
			if err != nil {
				return BlockSet{}, err
			}
			member = newSetMember(b)
			p.members[text] = member
		}
		members[i] = member
	}
	return setOf(members), nil
}

// IsEmpty reports whether s has no block.
func (s BlockSet) IsEmpty() bool { return s == BlockSet{} }

// Len returns the number of blocks.
func (s BlockSet) Len() int {
	if s.IsEmpty() {
		return 0
	}
	return s.top.Value().count
}

// TextLen returns the length of all of Texts together.
func (s BlockSet) TextLen() int {
	if s.IsEmpty() {
		return 0
	}
	return s.top.Value().textLen
}

// Split divides a set that is not empty at one of its blocks. Similar sets mostly divide into the same parts,
// so work that is remembered for each part is done once for all of them.
func (s BlockSet) Split() (before BlockSet, b Block, after BlockSet) {
	n := s.top.Value()
	return n.before, n.member.Value().block, n.after
}

// each reports whether yield has returned true for all members.
func (s BlockSet) each(yield func(unique.Handle[setMember]) bool) bool {
	if s.IsEmpty() {
		return true
	}
	n := s.top.Value()
	return n.before.each(yield) && yield(n.member) && n.after.each(yield)
}

// All returns the blocks in order.
func (s BlockSet) All() iter.Seq[Block] {
	return func(yield func(Block) bool) {
		s.each(func(m unique.Handle[setMember]) bool { return yield(m.Value().block) })
	}
}

// Texts returns the addresses of the blocks in order.
func (s BlockSet) Texts() []string {
	texts := slices.Grow([]string(nil), s.Len())
	s.each(func(m unique.Handle[setMember]) bool {
		texts = append(texts, m.Value().text)
		return true
	})
	return texts
}

func (s BlockSet) String() string { return fmt.Sprint(s.Texts()) }

// ContainsFunc reports whether f is true for any block.
func (s BlockSet) ContainsFunc(f func(Block) bool) bool {
	return !s.each(func(m unique.Handle[setMember]) bool { return !f(m.Value().block) })
}

// Contains reports whether b is in s.
func (s BlockSet) Contains(b Block) bool {
	first, found := s.firstFrom(b.String())
	return found && first.block == b
}

// ContainsWithin reports whether a block of s is in a module, or in one below it.
func (s BlockSet) ContainsWithin(m Module) bool {
	if m == "" {
		return !s.IsEmpty()
	}
	prefix := string(m) + "."
	first, found := s.firstFrom(prefix)
	return found && strings.HasPrefix(first.text, prefix)
}

// firstFrom returns the first member that does not come before a text.
func (s BlockSet) firstFrom(text string) (first setMember, found bool) {
	for !s.IsEmpty() {
		n := s.top.Value()
		if n.member.Value().text < text {
			s = n.after
		} else {
			s, first, found = n.before, n.member.Value(), true
		}
	}
	return first, found
}

// Union returns the blocks that are in either set. Its cost depends on how much the two differ.
func (s BlockSet) Union(t BlockSet) BlockSet {
	switch {
	case s == t, t.IsEmpty():
		return s
	case s.IsEmpty():
		return t
	case outranks(t.top.Value().member, s.top.Value().member):
		s, t = t, s
	}
	n := s.top.Value()
	before, after := t.around(n.member.Value().text)
	return s.withParts(n.before.Union(before), n.after.Union(after))
}

// Without returns all blocks of s but b.
func (s BlockSet) Without(b Block) BlockSet {
	if !s.Contains(b) {
		return s
	}
	before, after := s.around(b.String())
	return before.Union(after)
}

// around returns the blocks that come before a text, and those that come after it.
func (s BlockSet) around(text string) (before, after BlockSet) {
	if s.IsEmpty() {
		return s, s
	}
	n := s.top.Value()
	switch own := n.member.Value().text; {
	case text < own:
		before, after = n.before.around(text)
		return before, s.withParts(after, n.after)
	case text > own:
		before, after = n.after.around(text)
		return s.withParts(n.before, before), after
	}
	return n.before, n.after
}

// withParts returns a tree with the top block of s, which must outrank those of both parts.
func (s BlockSet) withParts(before, after BlockSet) BlockSet {
	n := s.top.Value()
	if before == n.before && after == n.after {
		return s
	}
	return newSetNode(before, n.member, after)
}

// MapBlockSets returns a function that replaces each block of a set by those that f gives for it.
// That function remembers its results, and is safe for concurrent use.
func MapBlockSets(f func(Block) []Block) func(BlockSet) BlockSet {
	var (
		mu     sync.Mutex
		mapped func(BlockSet) BlockSet
	)
	results := map[BlockSet]BlockSet{{}: {}}
	mapped = func(s BlockSet) BlockSet {
		result, known := results[s]
		if !known {
			before, b, after := s.Split()
			result = mapped(before).Union(NewBlockSet(f(b)...)).Union(mapped(after))
			results[s] = result
		}
		return result
	}
	return func(s BlockSet) BlockSet {
		mu.Lock()
		defer mu.Unlock()
		return mapped(s)
	}
}

// MarshalJSON writes s like a slice of its blocks.
func (s BlockSet) MarshalJSON() ([]byte, error) { return json.Marshal(slices.Collect(s.All())) }

// UnmarshalJSON is the inverse of MarshalJSON.
func (s *BlockSet) UnmarshalJSON(data []byte) error {
	var blocks []Block
	if err := json.Unmarshal(data, &blocks); err != nil {
		return err
	}
	if slices.ContainsFunc(blocks, func(b Block) bool { return b.Mode > Action }) {
		return errors.New("a block has an unknown mode")
	}
	*s = NewBlockSet(blocks...)
	return nil
}
