package growth

import (
	"cmp"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Meter adds up what the loops and templates of one evaluation do, so that they stop before their result is made.
// Past a limit their parts are unknown, with no error for try to hide: the evaluation has to ask for Exceeded.
type Meter struct {
	// Exceeded is set once a limit is passed.
	Exceeded hcl.Diagnostics

	held          size
	turns, blocks int
	// nesting counts the loops whose turn is under way, and outermost is the first of those.
	nesting   int
	outermost progress
}

// progress is how far a loop has come, and what the meter read at its start.
type progress struct{ begun, length, turns, elements int }

// Blocks counts the blocks that a dynamic block is about to make, and reports whether it may.
func (m *Meter) Blocks(n int, at hcl.Range) bool {
	if m.blocks += n; m.blocks > maxBlocks && m.Exceeded == nil {
		m.Exceeded = Diagnose(at, errBlocks)
	}
	return m.Exceeded == nil
}

// Watch makes a loop or a template report to the meter that find returns, by wrapping its parts in place.
// It leaves other nodes alone.
func Watch(node hclsyntax.Node, find func(*hcl.EvalContext) *Meter) {
	wrap := func(e hclsyntax.Expression, as role) hclsyntax.Expression {
		if _, literal := e.(*hclsyntax.LiteralValueExpr); e == nil || literal && as == text {
			return e
		}
		return &part{hclsyntax.ParenthesesExpr{Expression: e, SrcRange: e.Range()}, find, as, false}
	}
	switch e := node.(type) {
	case *hclsyntax.ForExpr:
		e.CollExpr, e.ValExpr = wrap(e.CollExpr, collection), wrap(e.ValExpr, element)
		e.KeyExpr, e.CondExpr = wrap(e.KeyExpr, selector), wrap(e.CondExpr, selector)
		cmp.Or(e.CondExpr, e.ValExpr).(*part).eachTurn = true
	case *hclsyntax.TemplateExpr:
		for i, p := range e.Parts {
			e.Parts[i] = wrap(p, text)
		}
	}
}

// role is what a part is to its loop or template.
type role uint8

const (
	collection role = iota
	element
	selector // A key or a condition.
	text
)

// part stands in parentheses, so that a walk of the tree still visits the expression.
type part struct {
	hclsyntax.ParenthesesExpr
	find func(*hcl.EvalContext) *Meter
	role role
	// eachTurn is set in the one part of a loop that no turn skips.
	eachTurn bool
}

func (p *part) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	m := p.find(ctx)
	if m.Exceeded != nil {
		return cty.DynamicVal, nil
	}
	before := m.held
	nesting := m.nesting
	if p.eachTurn && nesting == 0 {
		m.outermost.begun++
	}
	if p.role == element || p.role == selector {
		m.nesting++
	}
	v, diags := p.Expression.Value(ctx)
	m.nesting = nesting
	m.held = before // What was made on the way is garbage, or a part of v.
	if m.Exceeded == nil {
		if err := m.count(v, p.role); err != nil {
			m.Exceeded = Diagnose(p.SrcRange, err)
		}
	}
	if m.Exceeded != nil {
		return cty.DynamicVal, nil
	}
	return v, diags
}

func (m *Meter) count(v cty.Value, as role) error {
	switch as {
	case collection:
		if v, _ = v.Unmark(); v.Type() != cty.NilType && v.IsKnown() && !v.IsNull() && v.CanIterateElements() {
			return m.beginLoop(v.LengthInt())
		}
		return nil
	case element:
		if m.held.elements++; m.held.elements > MaxElements {
			return ErrElements
		}
	case selector, text:
	}
	return m.held.add(v, 0)
}

func (m *Meter) beginLoop(length int) error {
	if m.turns += length; m.nesting == 0 {
		m.outermost = progress{length: length, turns: m.turns, elements: m.held.elements}
	}
	switch o := m.outermost; {
	case m.turns > maxTurns || o.isHopeless(m.turns-o.turns, maxTurns):
		return errTurns
	case o.isHopeless(m.held.elements-o.elements, MaxElements):
		return ErrElements
	}
	return nil
}

// isHopeless reports whether a loop has used much, and at that pace would use several times the limit.
// It spares the half minute and the gigabytes that it takes to reach the limit itself.
func (p progress) isHopeless(used, limit int) bool {
	const much, several = 1_000_000, 5
	return used > much && used/max(p.begun, 1)*p.length > several*limit
}
