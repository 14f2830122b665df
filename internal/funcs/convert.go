package funcs

import (
	"math/big"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/loam/loam/internal/ctyconv"
)

// toFunc defines tostring, tolist and the like.
func toFunc(want cty.Type) function.Function {
	return untyped(params{anyValue("v")}, nil, func(args []cty.Value) (cty.Value, error) {
		v, err := ctyconv.To(args[0], want)
		if err == nil && !v.IsKnown() {
			return cty.UnknownVal(v.Type()).WithSameMarks(v), nil // Terraform and OpenTofu forget what else was known of it.
		} else if err == nil {
			return v, nil
		}
		what := args[0].Type().FriendlyName()
		if bare, _ := args[0].Unmark(); bare.Type() == cty.String && bare.IsKnown() && !bare.IsNull() {
			return cty.NilVal, function.NewArgErrorf(0, "cannot convert %q: %s", bare.AsString(), err)
		}
		return cty.NilVal, function.NewArgErrorf(0, "cannot convert this %s: %s", what, err)
	})
}

func toSetFunc(o Options) function.Function {
	const manyUnknowns = 100
	exact := toFunc(cty.Set(cty.DynamicPseudoType))
	if !o.Coarse {
		return exact
	}
	return untyped(params{anyValue("v")}, nil, func(args []cty.Value) (cty.Value, error) {
		v, marks := args[0].UnmarkDeep()
		unknowns := 0
		if ty := v.Type(); v.IsKnown() && !v.IsNull() && (ty.IsTupleType() || ty.IsListType()) {
			for _, element := range v.Elements() {
				if !element.IsKnown() {
					unknowns++
				}
			}
		}
		if unknowns > manyUnknowns {
			return cty.UnknownVal(cty.Set(cty.DynamicPseudoType)).WithMarks(marks), nil
		}
		return exact.Call(args)
	})
}

// constraint is the second argument of convert, which is written as the type of a variable is.
type constraint struct {
	ty       cty.Type
	defaults *typeexpr.Defaults
}

func convertFunc() function.Function {
	var capsule cty.Type
	decode := func(expr hcl.Expression, _ *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		ty, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
		if diags.HasErrors() {
			return cty.NilVal, diags
		}
		return cty.CapsuleVal(capsule, &constraint{ty, defaults}), diags
	}
	capsule = cty.CapsuleWithOps("type constraint", reflect.TypeFor[constraint](), &cty.CapsuleOps{
		ExtensionData: func(key any) any {
			if key == customdecode.CustomExpressionDecoder {
				return customdecode.CustomExpressionDecoderFunc(decode)
			}
			return nil
		},
	})
	return untyped(params{anyValue("value"), param("type", capsule)}, nil, func(args []cty.Value) (cty.Value, error) {
		v, want := args[0], args[1].EncapsulatedValue().(*constraint)
		if want.defaults != nil {
			v = ctyconv.WithDefaults(v, want.defaults)
		}
		v, err := ctyconv.To(v, want.ty)
		if err != nil {
			return cty.NilVal, function.NewArgError(0, err)
		}
		return v, nil
	})
}

func signumFunc() function.Function {
	return typed(cty.Number, params{param("num", cty.Number)}, func(args []cty.Value) (cty.Value, error) {
		n, err := wholeNumber(args, 0)
		if err != nil {
			return cty.NilVal, err
		}
		return cty.NumberIntVal(int64(n.Sign())), nil
	})
}

// wholeNumber returns argument i, a known number, if it has no fraction.
func wholeNumber(args []cty.Value, i int) (*big.Int, error) {
	f := args[i].AsBigFloat()
	if !f.IsInt() {
		return nil, function.NewArgErrorf(i, "must be a whole number")
	}
	n, _ := f.Int(nil)
	return n, nil
}

// intBetween returns argument i, a known number, if it is whole and within the inclusive bounds.
func intBetween(args []cty.Value, i, low, high int) (int, error) {
	n, accuracy := args[i].AsBigFloat().Int64()
	if accuracy != big.Exact || n < int64(low) || n > int64(high) {
		return 0, function.NewArgErrorf(i, "must be a whole number from %d to %d", low, high)
	}
	return int(n), nil
}
