package eval

import (
	"cmp"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/limits"
	"github.com/loam/loam/internal/mark"
)

// Scope evaluates the expressions of one instance of one block. It is for one goroutine at a time.
type Scope struct {
	// Self is the value of self; it starts unknown.
	Self cty.Value

	in   *Instance
	node *Node // The block whose count or for_each gave key, or nil.
	key  addr.Key
	ctx  *hcl.EvalContext
	// upstream holds the errors of the values that were read. They travel beside the result so that try cannot hide them.
	upstream hcl.Diagnostics
	parts    []cty.Value // The values of the parts of the tracedExpr under way.
	probes   []cty.Value
	turns    map[*impureCall]int // How often each was called in the evaluation under way.
	meter    limits.Meter
}

// The outermost hcl.EvalContext holds the Scope as a variable, under a name that no expression can spell.
const scopeVariable = "<scope>"

var scopeType = cty.Capsule("scope", reflect.TypeFor[Scope]())

// Scope returns the scope of one instance of a block, which may be nil if it does not repeat.
func (in *Instance) Scope(n *Node, key addr.Key) *Scope {
	s := &Scope{Self: cty.DynamicVal, in: in, node: n, key: key}
	s.ctx = &hcl.EvalContext{
		Variables: map[string]cty.Value{scopeVariable: cty.CapsuleVal(scopeType, s)},
		Functions: in.view.functions[in.Module],
	}
	return s
}

// ScopeOf returns the scope of the expressions of a node that has a single value.
func (in *Instance) ScopeOf(n *Node) *Scope {
	if n.ReadsInCaller() {
		return in.Parent.through(in.stage).Scope(in.Module.Call, in.Key)
	}
	return in.Scope(nil, addr.Key{})
}

func scopeOf(ctx *hcl.EvalContext) *Scope {
	for ctx.Parent() != nil {
		ctx = ctx.Parent()
	}
	return ctx.Variables[scopeVariable].EncapsulatedValue().(*Scope)
}

// Eval returns the value of an expression.
func (s *Scope) Eval(e *Expr) (cty.Value, hcl.Diagnostics) { return s.eval(e, false) }

func (s *Scope) eval(e *Expr, written bool) (cty.Value, hcl.Diagnostics) {
	v, diags := e.value(s.ctx, written)
	diags = s.finish(diags)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return v, diags
}

// finish returns what to report for one evaluation. An error in a value that was read is the cause of any other.
func (s *Scope) finish(diags hcl.Diagnostics) hcl.Diagnostics {
	s.parts, s.turns = nil, nil
	if fatal := s.fatal(); len(fatal) > 0 {
		return fatal
	}
	return s.in.view.withoutRemoteSecrets(explain(diags))
}

// take passes on a value that another node has computed.
func (s *Scope) take(v cty.Value, diags hcl.Diagnostics) cty.Value {
	if diags.HasErrors() {
		s.upstream = diags
		return cty.DynamicVal
	}
	return v
}

// read returns the value that a reference to n has.
func (s *Scope) read(n *Node, validating bool) cty.Value {
	v := s.take(s.in.Value(n))
	if n.variable != nil && s.in.view.abstract() && (!validating || s.in.repeats()) {
		// The module's instances are not known, and there may be none, so even a constant argument counts as unknown.
		return markVariable(n, unknownOfType(n))
	}
	return v
}

// repeats reports whether any call on the way to in has count, for_each or enabled.
func (in *Instance) repeats() bool {
	return in.Parent != nil && (in.Module.Call.repeat.expr != nil || in.Parent.repeats())
}

func (s *Scope) keyValue() cty.Value {
	switch {
	case s.key.Kind != addr.NoKey:
		return s.key.Value()
	case s.node == nil:
		return cty.DynamicVal
	case s.node.repeat.kind == addr.IntKey:
		return cty.UnknownVal(cty.Number)
	}
	return cty.UnknownVal(cty.String)
}

func (s *Scope) eachValue() cty.Value {
	if s.node == nil {
		return cty.DynamicVal
	}
	x, diags := s.in.Expand(s.node)
	i, ok := x.position(s.key)
	if !ok {
		return s.take(cty.DynamicVal, diags)
	}
	if n := s.node.repeat.collection; n != nil {
		// The keys are fixed, but the values differ with what exists of the cycle.
		if of := s.node.repeat.perInstance; of != nil {
			if v, ok := of.at(s.in, s.key); ok {
				return v
			}
		}
		if all := s.take(s.in.Value(n)); !all.Type().IsSetType() {
			v, _ := hcl.Index(all, s.key.Value(), nil)
			return v
		}
	}
	return x.values[i]
}

func (s *Scope) probe(i int) cty.Value {
	if i < len(s.probes) {
		return s.probes[i]
	}
	return cty.DynamicVal
}

// index returns the instance, or its output, that an indexExpr names.
func (s *Scope) index(e *indexExpr, key cty.Value) (cty.Value, hcl.Diagnostics) {
	if s.in.view.hidesOutputs(e.node) {
		return indexUnknownCall(e, key)
	}
	x, diags := s.in.Expand(e.node)
	key, marks := key.Unmark()
	if diags.HasErrors() || !x.Known || !key.IsKnown() {
		// It may turn out to be any instance.
		if e.node == s.node && e.node.Cycle == nil { // A provisioner names its own resource.
			all, _ := s.in.Value(e.node)
			return s.take(cty.DynamicVal, diags).WithMarks(marks, mark.Partners(all)), nil
		}
		return s.take(cty.DynamicVal, diags).WithMarks(marks, s.touch(&Ref{Node: cmp.Or(e.output, e.node.contents, e.node)})), nil
	}
	k, ok := x.Lookup(key)
	switch {
	case !ok && x.Kind == addr.NoKey:
		return cty.NilVal, event.Errorf(e.Range(), "Module is not enabled", "%s is not enabled, so it has no outputs.", e.node.Name)
	case !ok:
		return cty.NilVal, event.Errorf(e.Range(), "Invalid index", "The key names no instance of %s, which has %s.", e.node.Name, x.describe())
	case e.node.Kind == ResourceNode:
		return s.in.object(e.node, k).WithMarks(marks), nil
	case e.output != nil:
		return s.take(x.Child(k).through(s.in.stage).Value(e.output)).WithMarks(marks), nil
	}
	return s.take(x.Child(k).through(s.in.stage).outputs()).WithMarks(marks), nil
}

// Narrow returns the instances that a reference with a Key reads: one, or none for a key in depends_on
// that names none. It returns false if the key is unknown or wrong: the reader then depends on all instances.
func (s *Scope) Narrow(ref *Ref) ([]addr.Key, bool) {
	n := ref.Node
	if n.Kind == ContentsNode {
		n = n.Child.Call
	}
	key, found, known := s.choose(n, ref.index)
	if found {
		return []addr.Key{key}, true
	}
	return nil, known && ref.Explicit
}

// choose returns the instance of a block that a key expression names.
func (s *Scope) choose(n *Node, index hclsyntax.Expression) (key addr.Key, found, known bool) {
	x, _ := s.in.Expand(n)
	earlier := s.upstream
	s.upstream = nil
	v, diags := index.Value(s.ctx)
	failed := diags.HasErrors() || len(s.upstream) > 0
	s.upstream = earlier
	if failed || !v.IsKnown() {
		return key, false, false
	}
	v, _ = v.Unmark()
	key, found = x.Lookup(v)
	return key, found, true
}

// sharedExpr is a costly expression that has the same value for all instances of its block and all turns of its loop.
type sharedExpr struct {
	hclsyntax.Expression
	cell int
}

func (e *sharedExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	s := scopeOf(ctx)
	c := s.in.cell(e.cell)
	c.once.Do(func() {
		defer c.rescue(e.Range())
		own := s.in.home.Scope(nil, addr.Key{})
		v, diags := e.Expression.Value(own.ctx)
		diags = explain(diags)
		c.value, c.diags, c.upstream = v, diags[:len(diags):len(diags)], own.fatal()
	})
	return s.take(c.value, c.upstream), c.diags
}
