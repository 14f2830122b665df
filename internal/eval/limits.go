package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/limits"
)

func meterOf(ctx *hcl.EvalContext) *limits.Meter { return &scopeOf(ctx).meter }

// value evaluates e, and refuses a result that is past a limit. A written value is one that goes to a provider or to the user.
func (e *Expr) value(ctx *hcl.EvalContext, written bool) (cty.Value, hcl.Diagnostics) {
	v, diags := e.syntax.Value(ctx)
	var err error
	switch shared, isShared := e.syntax.(*sharedExpr); {
	case written:
		err = limits.CheckWritten(v)
	case isShared:
		c := scopeOf(ctx).in.cell(shared.cell)
		c.checkOnce.Do(func() { c.pastLimit = limits.Check(c.value) })
		err = c.pastLimit
	case !alreadyChecked(e.syntax):
		err = limits.Check(v)
	}
	if err != nil {
		return cty.DynamicVal, append(limits.Diagnose(e.Range(), err), diags...)
	}
	return v, diags
}

// alreadyChecked reports whether an expression passes on all or a part of a value that was checked when it was made.
// Walking that again for each instance would make a plan quadratic.
func alreadyChecked(e hclsyntax.Expression) bool {
	switch e := e.(type) {
	case *refExpr, *indexExpr, *hclsyntax.LiteralValueExpr, *hclsyntax.ForExpr, *keyedLoop:
		return true
	case *hclsyntax.ParenthesesExpr:
		return alreadyChecked(e.Expression)
	case *conditionalExpr:
		return alreadyChecked(e.TrueResult) && alreadyChecked(e.FalseResult)
	case *shortCutExpr:
		return (e.Name == "flatten" || e.Name == "values") && alreadyChecked(e.Args[0])
	}
	return false
}

// fatal returns, and forgets, the errors that travel beside the result of an evaluation.
func (s *Scope) fatal() hcl.Diagnostics {
	diags := s.upstream
	if len(diags) == 0 {
		diags = s.meter.Exceeded
	}
	s.upstream, s.meter = nil, limits.Meter{}
	return diags
}
