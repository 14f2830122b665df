package eval

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

// A value such as a[*].id differs for each reader that is in a cycle with a, or is a provisioner of a, so it cannot be shared.
// This file gives such a reader one element, or the length, without building the rest.

// mostLocals is how many local values are followed to find a perInstance. It ends the search among locals that read each other.
const mostLocals = 8

// perInstance describes a tuple or an object that has one element for each instance of a resource.
type perInstance struct {
	resource *Node
	// byKey is set for an object, which has the keys of the instances. A tuple has their order.
	byKey bool
	// element is nil if each element is the instance itself. It fails for all instances or for none, so leaving some out hides no error.
	element func(key, instance cty.Value) (cty.Value, hcl.Diagnostics)
}

// selection is an expression that takes one element of a perInstance, or its length.
type selection struct {
	of *perInstance
	// key is nil for the length.
	key hclsyntax.Expression
	// wraps is set if an index past the end starts again at the first element.
	wraps bool
	rest  hcl.Traversal
}

// selectionOf returns the selection that an expression is, or nil.
func (s site) selectionOf(written, compiled hclsyntax.Expression) *selection {
	var sel selection
	switch e := written.(type) {
	case *hclsyntax.IndexExpr:
		if c, ok := compiled.(*hclsyntax.IndexExpr); ok {
			sel = selection{of: s.perInstance(e.Collection, mostLocals), key: c.Key}
		}
	case *hclsyntax.FunctionCallExpr:
		switch c, ok := compiled.(*shortCutExpr); {
		case ok && isCall(e, "length"):
			sel = selection{of: s.perInstance(e.Args[0], mostLocals)}
		case ok && isCall(e, "element"):
			sel = selection{of: s.perInstance(e.Args[0], mostLocals), key: c.Args[1], wraps: true}
		}
	case *hclsyntax.RelativeTraversalExpr:
		sel = s.selectionAt(e.Source, e.Traversal)
	case *hclsyntax.ScopeTraversalExpr:
		if e.Traversal.RootName() == "local" && len(e.Traversal) > 2 {
			sel = s.selectionAt(&hclsyntax.ScopeTraversalExpr{Traversal: e.Traversal[:2]}, e.Traversal[2:])
		}
	}
	if sel.of == nil || sel.wraps && sel.of.byKey {
		return nil
	}
	return &sel
}

// selectionAt is for a constant key, which is the first of the steps.
func (s site) selectionAt(collection hclsyntax.Expression, steps hcl.Traversal) selection {
	index, isIndex := steps[0].(hcl.TraverseIndex)
	if !isIndex {
		index.Key = cty.StringVal(nameAt(steps, 0))
	}
	return selection{of: s.perInstance(collection, mostLocals), key: literalKey(index), rest: steps[1:]}
}

func isCall(e *hclsyntax.FunctionCallExpr, name string) bool {
	return strings.TrimPrefix(e.Name, "core::") == name && !e.ExpandFinal
}

// perInstance returns the perInstance that a written expression is, or nil.
func (s site) perInstance(written hcl.Expression, locals int) *perInstance {
	switch e := written.(type) {
	case *hclsyntax.ParenthesesExpr:
		return s.perInstance(e.Expression, locals)
	case *hclsyntax.ScopeTraversalExpr:
		return s.namedPerInstance(e.Traversal, locals)
	case *hclsyntax.FunctionCallExpr:
		if !isCall(e, "values") || len(e.Args) != 1 {
			return nil
		}
		if of := s.perInstance(e.Args[0], locals); of != nil && of.byKey {
			return &perInstance{resource: of.resource, element: of.element}
		}
	case *hclsyntax.SplatExpr:
		of := s.perInstance(e.Source, locals)
		if of == nil || of.byKey || of.element != nil {
			return nil
		}
		if each, ok := e.Each.(*hclsyntax.RelativeTraversalExpr); ok && each.Source == e.Item && len(each.Traversal) == 1 && nameAt(each.Traversal, 0) != "" {
			of.element = func(_, instance cty.Value) (cty.Value, hcl.Diagnostics) { return each.Traversal.TraverseRel(instance) }
			return of
		}
	case *hclsyntax.ForExpr:
		return loopOver(s.perInstance(e.CollExpr, locals), e)
	}
	return nil
}

// namedPerInstance is perInstance for a reference to a resource or to a local value.
func (s site) namedPerInstance(t hcl.Traversal, locals int) *perInstance {
	if s.outer != nil || slices.Contains(s.bound, t.RootName()) {
		return nil
	}
	s.compiler = &compiler{Program: s.Program, cyclic: s.cyclic} // The ordinary path reports the errors.
	switch n, rest := s.resolve(t); {
	case n == nil || len(rest) > 0:
	case n.Kind == LocalNode && n.Exported == nil && locals > 0:
		s.bound, s.ownName = nil, false
		return s.perInstance(s.module.Tree.Module.Locals[nameAt(t, 1)].Value, locals-1)
	case n.Kind == ResourceNode && n.Resource.Block.Mode == addr.Managed && n.repeat.kind != addr.NoKey && (s.cyclic[n.id()] || s.isOwn(n)):
		return &perInstance{resource: n, byKey: n.repeat.kind == addr.StringKey}
	}
	return nil
}

// loopOver returns the perInstance that a for expression makes of another, which may be nil.
func loopOver(of *perInstance, e *hclsyntax.ForExpr) *perInstance {
	if of == nil || of.element != nil || e.CondExpr != nil || e.Group || e.KeyVar == e.ValVar || !onlyCopies(e.ValExpr, e) {
		return nil
	}
	if e.KeyVar != "" && !of.byKey && of.resource.repeat.kind == addr.StringKey {
		return nil // The loop is over values(), so its key is not that of the instance.
	}
	if key, isName := e.KeyExpr.(*hclsyntax.ScopeTraversalExpr); e.KeyExpr != nil && (!of.byKey || !isName || len(key.Traversal) > 1 || key.Traversal.RootName() != e.KeyVar) {
		return nil
	}
	return &perInstance{resource: of.resource, byKey: e.KeyExpr != nil, element: func(key, instance cty.Value) (cty.Value, hcl.Diagnostics) {
		return e.ValExpr.Value(&hcl.EvalContext{Variables: map[string]cty.Value{e.KeyVar: key, e.ValVar: instance}})
	}}
}

// onlyCopies reports whether an expression is made of nothing but constants, the variables of a loop and the attributes of its value.
func onlyCopies(e hclsyntax.Expression, loop *hclsyntax.ForExpr) bool {
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr:
		return true
	case *hclsyntax.TemplateExpr:
		return e.IsStringLiteral()
	case *hclsyntax.ScopeTraversalExpr:
		t := e.Traversal
		return t.RootName() == loop.KeyVar && len(t) == 1 || t.RootName() == loop.ValVar && (len(t) == 1 || len(t) == 2 && nameAt(t, 1) != "")
	case *hclsyntax.TupleConsExpr:
		return !slices.ContainsFunc(e.Exprs, func(element hclsyntax.Expression) bool { return !onlyCopies(element, loop) })
	case *hclsyntax.ObjectConsExpr:
		return !slices.ContainsFunc(e.Items, func(item hclsyntax.ObjectConsItem) bool {
			_, diags := item.KeyExpr.Value(nil)
			return diags.HasErrors() || !onlyCopies(item.ValueExpr, loop)
		})
	}
	return false
}

// at returns the element for one instance, and false if it has an error. It tells the stage that the whole resource is read.
func (of *perInstance) at(in *Instance, key addr.Key) (cty.Value, bool) {
	n := of.resource
	if in.inStage(n) && !in.stage.isFinal() {
		in.stage.look(n.Resource, in.AddrOf(n, addr.Key{}))
	}
	v := in.object(n, key)
	if of.element == nil {
		return v, true
	}
	v, diags := of.element(key.Value(), v)
	return v, len(diags) == 0
}

// take returns the value of a selection, which may be nil. It returns false if the whole must be built, as for an unknown key or an error.
func (sel *selection) take(s *Scope, ctx *hcl.EvalContext) (cty.Value, bool) {
	if sel == nil {
		return cty.NilVal, false
	}
	x, diags := s.in.Expand(sel.of.resource)
	if len(diags) > 0 || len(x.Keys) == 0 {
		return cty.NilVal, false
	}
	turns := maps.Clone(s.turns)
	v, ok := sel.among(x, s.in, ctx)
	if !ok {
		s.parts, s.turns = nil, turns // The key is evaluated again.
	}
	return v, ok
}

func (sel *selection) among(x *Expansion, in *Instance, ctx *hcl.EvalContext) (cty.Value, bool) {
	key, found := sel.choose(x, ctx)
	if !found {
		return cty.NilVal, false
	}
	v, ok := sel.of.at(in, key)
	if !ok || sel.key == nil {
		return cty.NumberIntVal(int64(len(x.Keys))), ok
	}
	v, diags := sel.rest.TraverseRel(v)
	return v, len(diags) == 0
}

// choose returns the instance whose element is taken. For the length that is the first, which shows whether the elements have an error.
func (sel *selection) choose(x *Expansion, ctx *hcl.EvalContext) (addr.Key, bool) {
	if sel.key == nil {
		return x.Keys[0], true
	}
	index, diags := sel.key.Value(ctx)
	switch {
	case len(diags) > 0 || index.IsMarked() || !index.IsKnown() || index.IsNull():
	case sel.of.byKey:
		return x.Lookup(index)
	case index.Type() == cty.Number:
		i, accuracy := index.AsBigFloat().Int64()
		if length := int64(len(x.Keys)); accuracy == big.Exact && i >= 0 && (sel.wraps || i < length) {
			return x.Keys[i%length], true
		}
	}
	return addr.Key{}, false
}
