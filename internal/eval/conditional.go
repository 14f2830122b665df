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

func (e *conditionalExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	evaluate := func(part hclsyntax.Expression) *evaluatedExpr {
		v, diags := part.Value(ctx)
		return evaluated(part, v, diags)
	}
	onTrue, onFalse, condition := evaluate(e.TrueResult), evaluate(e.FalseResult), evaluate(e.Condition) // HCL's order.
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
