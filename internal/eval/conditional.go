package eval

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/ctyconv"
)

// conditionalExpr is a conditional that takes linear time where HCL's takes quadratic time, as in "var.on ? local.all : {}".
type conditionalExpr struct{ *hclsyntax.ConditionalExpr }

// evaluatedPart is a part of a conditional whose outcome is at hand.
type evaluatedPart struct {
	hclsyntax.ParenthesesExpr // A walk of the tree would pass over an embedded part itself.
	value                     cty.Value
	diags                     hcl.Diagnostics
}

func (p *evaluatedPart) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return p.value, p.diags }

func (e *conditionalExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var parts [3]evaluatedPart
	for i, part := range [...]hclsyntax.Expression{e.TrueResult, e.FalseResult, e.Condition} { // HCL's order.
		parts[i].Expression, parts[i].SrcRange = part, part.Range()
		parts[i].value, parts[i].diags = part.Value(ctx)
	}
	onTrue, onFalse, condition := &parts[0], &parts[1], &parts[2]
	if v, ok := ctyconv.Choose(condition.value, onTrue.value, onFalse.value); ok {
		switch holds, _ := condition.value.Unmark(); {
		case !holds.IsKnown():
			return v, condition.diags
		case holds.True():
			return v, slices.Concat(condition.diags, onTrue.diags)
		}
		return v, slices.Concat(condition.diags, onFalse.diags)
	}
	return (&hclsyntax.ConditionalExpr{Condition: condition, TrueResult: onTrue, FalseResult: onFalse, SrcRange: e.SrcRange}).Value(ctx)
}
