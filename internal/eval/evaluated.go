package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// evaluatedExpr hands HCL an expression whose outcome is at hand, so that it is not evaluated twice.
type evaluatedExpr struct {
	// The parentheses make the expression a child of this node. Otherwise explain would not find it in the tree.
	hclsyntax.ParenthesesExpr
	value cty.Value
	diags hcl.Diagnostics
}

func evaluated(e hclsyntax.Expression, value cty.Value, diags hcl.Diagnostics) *evaluatedExpr {
	return &evaluatedExpr{hclsyntax.ParenthesesExpr{Expression: e, SrcRange: e.Range()}, value, diags}
}

func (e *evaluatedExpr) Value(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return e.value, e.diags }
