package funcs

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/internal/limits"
	"github.com/loam/loam/internal/syntax"
)

// maxTemplateDepth is how deep templates may call templates. It is OpenTofu's default.
const maxTemplateDepth = 1024

// templates defines templatefile and templatestring for one level of nesting.
type templates struct {
	opts Options
	// builtins holds the functions that a template may call.
	builtins *hcl.EvalContext
	parsed   *parsedTemplates
	depth    int
	// overflow is shared by all calls under one outermost call, and is nil outside any.
	overflow *overflow
}

// overflow counts the calls that were too deep. One is no reason to give up: HCL evaluates both
// branches of a condition, so even a recursion that ends goes on in the branch that is dropped.
// After many, all calls fail, or a template that calls itself twice would never end.
type overflow struct {
	count int
	err   error
	// meter counts what all those calls make.
	meter limits.Meter
}

func (o *overflow) fatal() bool { return o.count > 100 }

func (t templates) fileFunc() function.Function {
	return t.define(params{param("path", cty.String), param("vars", cty.DynamicPseudoType)}, func(path string) (string, string, error) {
		src, err := t.opts.readText(path)
		return src, path, err
	})
}

// stringFunc leaves the variables their marks, so a secret that the template does not use does not mark the result.
func (t templates) stringFunc() function.Function {
	ps := params{param("template", cty.String), {Name: "vars", Type: cty.DynamicPseudoType, AllowMarked: true}}
	return t.define(ps, func(src string) (string, string, error) { return src, "<template>", nil })
}

func (t templates) define(ps params, load func(arg string) (src, filename string, err error)) function.Function {
	return untyped(ps, nil, func(args []cty.Value) (cty.Value, error) {
		if !isMapping(args[1].Type()) {
			return cty.NilVal, wrongType(1, "a map or an object", args[1])
		}
		src, filename, err := load(args[0].AsString())
		if err != nil {
			return cty.NilVal, blame(0, err)
		}
		vars, marks := args[1].Unmark()
		byName := make(map[string]cty.Value, vars.LengthInt())
		for name, value := range vars.Elements() {
			if !syntax.IsIdentifier(name.AsString()) {
				return cty.NilVal, function.NewArgErrorf(1, "%q cannot be the name of a variable", name.AsString())
			}
			byName[name.AsString()] = value
		}
		result, err := t.render(src, filename, byName)
		if err != nil {
			return cty.NilVal, err
		}
		return result.WithMarks(marks), nil
	})
}

func (t templates) render(src, filename string, vars map[string]cty.Value) (cty.Value, error) {
	if t.overflow == nil {
		t.overflow = &overflow{}
	}
	before := t.overflow.count
	t.depth++
	if t.depth > maxTemplateDepth {
		t.overflow.count++
		t.overflow.err = fmt.Errorf("templates are nested more than %d deep at %s; does one call itself without end?", maxTemplateDepth, filename)
	}
	if t.depth > maxTemplateDepth || t.overflow.fatal() {
		return cty.NilVal, t.overflow.err
	}
	if isPlainText(src) {
		return cty.StringVal(src), nil
	}
	expr, giveBack, diags := t.parsed.borrow(src, filename)
	if diags.HasErrors() {
		return cty.NilVal, templateError(diags)
	}
	for _, ref := range expr.Variables() {
		if _, ok := vars[ref.RootName()]; !ok {
			return cty.NilVal, function.NewArgErrorf(1, "has no %q, which the template uses at %s", ref.RootName(), ref.SourceRange())
		}
	}
	ctx := t.builtins.NewChild()
	ctx.Variables, ctx.Functions = vars, t.localFunctions(expr)
	meter := &t.overflow.meter
	undo := meter.WatchAll(expr)
	result, diags := expr.Value(ctx)
	if len(diags) == 0 { // A diagnostic points into the tree.
		undo()
		giveBack()
	}
	if meter.Exceeded != nil {
		return cty.NilVal, templateError(meter.Exceeded)
	}
	if t.overflow.fatal() || diags.HasErrors() && t.overflow.count > before {
		return cty.NilVal, t.overflow.err // Without a wrapper for each level.
	}
	if diags.HasErrors() {
		return cty.NilVal, templateError(diags)
	}
	return result, nil
}

// templateError keeps an error about a limit recognisable as one.
func templateError(diags hcl.Diagnostics) error {
	if limit := limits.Cause(diags); limit != nil {
		return limit
	}
	return diags
}

// localFunctions returns the functions that expr calls and that builtins cannot supply.
func (t templates) localFunctions(expr hclsyntax.Expression) map[string]function.Function {
	found := map[string]function.Function{}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		call, ok := node.(*hclsyntax.FunctionCallExpr)
		if !ok {
			return nil
		}
		switch name := strings.TrimPrefix(call.Name, corePrefix); {
		case name == "templatefile":
			found[call.Name] = guard(t.fileFunc())
		case name == "templatestring":
			found[call.Name] = guard(t.stringFunc())
		case strings.HasPrefix(call.Name, "provider::") && t.opts.ProviderFunction != nil:
			if f, ok := t.opts.ProviderFunction(call.Name); ok {
				found[call.Name] = f
			}
		}
		return nil
	})
	return found
}
