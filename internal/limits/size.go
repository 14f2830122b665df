package limits

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/ctyconv"
)

// Check refuses a value that is past a limit. A number that is out of range is refused only if it is the whole value:
// YAML takes a hash such as 1e23456789 for a number, which does no harm in a part of a document that nothing uses.
func Check(v cty.Value) error {
	s, err := measure(v)
	if err == nil && s.outOfRange && s.depth == 0 {
		return ErrNumber
	}
	return err
}

// CheckWritten is Check for a value that is about to be written out, so every number in it must be in range.
func CheckWritten(v cty.Value) error {
	s, err := measure(v)
	if err == nil && s.outOfRange {
		return ErrNumber
	}
	return err
}

// CheckJoined refuses values that are too much to be written into one string.
func CheckJoined(values []cty.Value) error {
	s, err := measure(cty.TupleVal(values))
	if err != nil {
		return err
	}
	return s.checkJoined()
}

// size is the size of a value with all that is nested in it. A part that occurs twice counts twice.
type size struct {
	elements, depth int
	text, longest   int  // The bytes of all strings, and of the longest.
	outOfRange      bool // Some number has too large an exponent.
}

// add adds the size of another value, and refuses a sum that is past a limit.
func (s *size) add(other size) error {
	s.elements += other.elements
	s.text += other.text
	s.longest = max(s.longest, other.longest)
	s.outOfRange = s.outOfRange || other.outOfRange
	switch {
	case s.elements > maxElements:
		return errElements
	case s.text > MaxText:
		return ErrText
	}
	return nil
}

func (s *size) checkJoined() error {
	switch {
	case s.outOfRange:
		return ErrNumber
	case s.text > max(MaxJoined, s.longest+s.longest/2):
		return ErrJoined
	}
	return nil
}

// measure walks a value, and stops at the first limit that it passes.
func measure(v cty.Value) (size, error) {
	if v.Type() == cty.NilType || !v.IsKnown() || v.IsNull() {
		return size{}, nil
	}
	v, _ = v.Unmark()
	switch ty := v.Type(); {
	case ty == cty.String:
		n := len(v.AsString())
		return size{text: n, longest: n}, nil
	case ty == cty.Number:
		exponent := v.AsBigFloat().MantExp(nil)
		return size{outOfRange: exponent < minExponent || exponent > maxExponent}, nil
	case ty.IsSetType(): // Iterating would sort the set, and cty has already walked its members to hash them.
		return size{elements: v.LengthInt(), depth: 1}, nil
	case ty == cty.Bool || !v.CanIterateElements():
		return size{}, nil
	}
	return measureCollection(v)
}

func measureCollection(v cty.Value) (s size, err error) {
	ctyconv.EachPart(v, func(name string, element cty.Value) bool {
		var part size
		part, err = measure(element)
		if err == nil {
			s.depth = max(s.depth, part.depth)
			part.elements++
			part.text += len(name)
			err = s.add(part)
		}
		return err == nil
	})
	s.depth++
	if err == nil && s.depth > MaxDepth {
		err = ErrDepth
	}
	return s, err
}
