// Package growth bounds the values that expressions make. Go cannot recover from a lack of memory, and a value
// that shares its parts is small until something walks it.
package growth

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/internal/syntax"
)

// The limits lie far above real use. docs/limits.md lists them.
const (
	// MaxLength is the most elements of one collection that a function makes.
	MaxLength = 1_000_000
	// MaxString is the most bytes of one string.
	MaxString = 64 << 20
	// MaxElements, MaxText and MaxDepth bound a value with all that is nested in it.
	MaxElements = 5_000_000
	MaxText     = 128 << 20
	MaxDepth    = 1000

	maxExponent = 33_220 // Of two; it is 10,000 of ten.
	maxTurns    = 10_000_000
	maxBlocks   = 100_000
)

// Error says which limit is passed and what to do about it. It quotes no value.
type Error string

func (e Error) Error() string { return string(e) }

// There is one error for each limit.
const (
	ErrLength   Error = "the result would have more than 1,000,000 elements; filter the inputs first, or split the work"
	ErrElements Error = "a value has more than 5,000,000 elements, nested ones included; look for a value that is repeated at each step, or pick only the attributes that you need"
	ErrString   Error = "a string would be longer than 64 MiB; look for text that is repeated at each step, or pass the path of a large file in place of its content"
	ErrText     Error = "a value would hold 128 MiB of text or more; look for text that is repeated at each step, or pick only the attributes that you need"
	ErrDepth    Error = "a value is nested more than 1,000 levels deep; flatten it"
	ErrNumber   Error = "a number has an exponent beyond 10,000; if it is meant as text, put it in quotes and do not convert it"

	errTurns  Error = "the loops take more than 10,000,000 turns; in place of a search in a nested loop, build a map and look things up in it"
	errBlocks Error = "the dynamic blocks make more than 100,000 blocks; check their for_each, or spread them over several resources"
)

// Diagnose returns err as an error about the expression at a place.
func Diagnose(at hcl.Range, err error) hcl.Diagnostics {
	at.End = at.Start // The expression may be long.
	return hcl.Diagnostics{{
		Severity: hcl.DiagError, Summary: "Expression is past a limit", Detail: "Here " + err.Error() + ".",
		Subject: &at, Extra: syntax.Exceeded{},
	}}
}

// IsLimit reports whether the error of a function is about a limit.
func IsLimit(err error) bool {
	if argErr, ok := errors.AsType[function.ArgError](err); ok {
		return isKnownLimit(argErr.Error()) // It does not unwrap.
	}
	_, ok := errors.AsType[Error](err)
	return ok
}

func isKnownLimit(text string) bool {
	switch Error(text) {
	case ErrLength, ErrElements, ErrString, ErrText, ErrDepth, ErrNumber:
		return true
	}
	return false
}

// Cause returns the first limit that diags tell of, or nil.
func Cause(diags hcl.Diagnostics) error {
	for _, d := range diags {
		switch extra := d.Extra.(type) {
		case syntax.Exceeded:
			text := strings.TrimSuffix(d.Detail, ".")
			if rest, ours := strings.CutPrefix(text, "Here "); ours {
				text = fmt.Sprintf("at %s:%d %s", d.Subject.Filename, d.Subject.Start.Line, rest)
			}
			return Error(text)
		case hclsyntax.FunctionCallDiagExtra:
			if err := extra.FunctionCallError(); IsLimit(err) {
				return Error(err.Error())
			}
		}
	}
	return nil
}

// Check refuses values that together are past a limit. It stops looking there.
func Check(values ...cty.Value) error {
	var s size
	for _, v := range values {
		if err := s.add(v, 0); err != nil {
			return err
		}
	}
	return nil
}

// size counts a shared part each time that it occurs.
type size struct{ elements, text int }

func (s *size) add(v cty.Value, depth int) error {
	ty := v.Type()
	if ty == cty.NilType || ty == cty.Bool || !v.IsKnown() || v.IsNull() {
		return nil
	}
	switch v, _ = v.Unmark(); {
	case ty == cty.String:
		n := len(v.AsString())
		if n > MaxString {
			return ErrString
		}
		if s.text += n; s.text >= MaxText {
			return ErrText
		}
	case ty == cty.Number:
		if exponent := v.AsBigFloat().MantExp(nil); max(exponent, -exponent) > maxExponent {
			return ErrNumber
		}
	case v.CanIterateElements():
		return s.addParts(v, depth+1)
	}
	return nil
}

func (s *size) addParts(v cty.Value, depth int) error {
	if s.elements += v.LengthInt(); s.elements > MaxElements {
		return ErrElements
	}
	if depth > MaxDepth {
		return ErrDepth
	}
	// Iterating over an object or a set sorts it. A set has been walked to be made, and so its members passed.
	switch ty := v.Type(); {
	case ty.IsObjectType():
		for name := range ty.AttributeTypes() {
			s.text += len(name)
			if err := s.add(v.GetAttr(name), depth); err != nil {
				return err
			}
		}
	case !ty.IsSetType():
		for it := v.ElementIterator(); it.Next(); {
			_, element := it.Element()
			if err := s.add(element, depth); err != nil {
				return err
			}
		}
	}
	if s.text >= MaxText {
		return ErrText
	}
	return nil
}
