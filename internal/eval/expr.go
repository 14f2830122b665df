package eval

import (
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/funcs"
	"github.com/loam/loam/internal/limits"
	"github.com/loam/loam/internal/syntax"
)

// Expr is a compiled expression: a copy of the syntax tree in which each
// reference has become a node that asks the Scope for just the value it needs.
type Expr struct {
	syntax hclsyntax.Expression
	refs   []*Ref
	timely bool
	// uniform is set if all instances of the block get the same value, whenever they ask.
	uniform bool
}

// Range returns the expression's place in its file.
func (e *Expr) Range() hcl.Range { return e.syntax.Range() }

// References returns what the expression reads. The expression may be nil.
func (e *Expr) References() []*Ref {
	if e == nil {
		return nil
	}
	return e.refs
}

// site is the place where an expression stands, which decides what it may read.
type site struct {
	*compiler
	module *Module
	reader *Node // Collects the references.

	repeat      addr.KeyKind // Whether count or each exists.
	anyKey      bool         // Both do.
	each        cty.Value    // Its value in the inputs of a root block with for_each.
	self        *Node
	caller      bool   // The name caller exists.
	ownName     bool   // The resource may also be called by its own name.
	check       string // The check block whose data source is in reach.
	unvalidated bool   // Variables are read before their validation.
	wide        bool   // No reference gets a Key.
	lax         bool   // Required arguments of the outermost body may be missing.
	unshared    bool   // No value is remembered in the module's cells.
	argument    bool   // References are in the arguments or conditions of a resource.
	inDynamic   bool   // The expression is evaluated only if a dynamic block yields a block.
	ownTrigger  bool   // It is an entry of a resource's replace_triggered_by.
	late        bool   // They are in post_create.
	// placed, if set, gives the site of each argument and type of block in the outermost body.
	placed func(s site, name string) site
	outer  Outer    // If set, it has the first say on each reference.
	probes []*Node  // The data sources of the wait block around it.
	bound  []string // The loop variables in reach, outermost first.
}

// traits says what, apart from its module instance, the value of an expression depends on.
type traits struct {
	ownKey   bool // It reads count or each.
	volatile bool // It reads self, or calls an impure function.
	timely   bool // It reads a file or the clock.
	loop     int  // The index in site.bound of the outermost loop variable that it reads.
}

func invariant() traits { return traits{loop: math.MaxInt} }

func (t *traits) add(o traits) {
	*t = traits{t.ownKey || o.ownKey, t.volatile || o.volatile, t.timely || o.timely, min(t.loop, o.loop)}
}

// stable reports whether an expression has one value for each instance of its block.
func (s site) stable(t traits) bool { return !t.volatile && t.loop >= len(s.bound) }

func (s site) bind(names ...string) site {
	s.bound = append(slices.Clip(s.bound), names...)
	return s
}

// expr compiles e, which may be nil, and adds its references to the reader's.
func (s site) expr(e hcl.Expression) *Expr {
	if e == nil {
		return nil
	}
	first, written := len(s.reader.Refs), s.native(e)
	reported := len(s.diags)
	compiled, t := s.rewrite(written)
	if s.inDynamic && s.diags[reported:].HasErrors() {
		compiled = s.failWhenReached(written, reported, s.reader.Refs[first:])
	}
	return &Expr{compiled, slices.Clip(s.reader.Refs[first:]), t.timely, !t.ownKey && !t.volatile && !t.timely}
}

// splatItem stands in site.bound for the element of a splat. No variable can have this name.
const splatItem = "*"

// rewrite compiles one syntax node. It leaves e as it is, because all calls of a module share it.
func (s site) rewrite(e hclsyntax.Expression) (hclsyntax.Expression, traits) {
	inCycle := len(s.cyclic) > 0 && s.cyclic[s.reader.id()]
	if !inCycle && !s.ownName {
		return s.rewriteNode(e)
	}
	first := len(s.reader.Refs)
	compiled, t := s.rewriteNode(e)
	if (!t.ownKey || !inCycle) && s.stable(t) && !s.staged(s.reader.Refs[first:]) {
		return compiled, t // No partner, and no other instance of a provisioner's resource, can be in it.
	}
	out := trace(compiled, s.reader.Refs[first:])
	if traced, ok := out.(*tracedExpr); ok {
		traced.selection = s.selectionOf(e, compiled)
	}
	return out, t
}

func (s site) rewriteNode(e hclsyntax.Expression) (hclsyntax.Expression, traits) {
	t := invariant()
	in := func(s site, child hclsyntax.Expression) hclsyntax.Expression {
		if child == nil {
			return nil
		}
		compiled, childTraits := s.rewrite(child)
		t.add(childTraits)
		return compiled
	}
	all := func(children []hclsyntax.Expression) []hclsyntax.Expression {
		compiled := make([]hclsyntax.Expression, len(children))
		for i, child := range children {
			compiled[i] = in(s, child)
		}
		return compiled
	}
	if s.inSetFile() {
		if reference := s.withConstantKeys(e); reference != nil {
			return s.rootReference(reference), t
		}
	}
	first := len(s.reader.Refs)
	var out hclsyntax.Expression
	costly := false
	switch e := e.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e)
	case *hclsyntax.AnonSymbolExpr:
		return e, traits{loop: lastIndex(s.bound, splatItem)}
	case *hclsyntax.IndexExpr:
		if indexed, t := s.indexedReference(e); indexed != nil {
			return s.linkIfNeeded(indexed, indexed.node), t
		}
		c := *e
		c.Collection, c.Key, out = in(s, e.Collection), in(s, e.Key), &c
	case *hclsyntax.RelativeTraversalExpr:
		if output, t := s.indexedOutput(e); output != nil {
			return s.linkIfNeeded(output, output.node), t
		}
		c := *e
		c.Source, out = in(s, e.Source), &c
	case *hclsyntax.ParenthesesExpr:
		c := *e
		c.Expression, out = in(s, e.Expression), &c
	case *hclsyntax.UnaryOpExpr:
		c := *e
		c.Val, out = in(s, e.Val), &c
	case *hclsyntax.BinaryOpExpr:
		c := *e
		c.LHS, c.RHS, out = operand(e.Op, in(s, e.LHS), e.RHS), operand(e.Op, in(s, e.RHS), e.LHS), &c
	case *hclsyntax.ConditionalExpr:
		c := *e
		c.Condition, c.TrueResult, c.FalseResult, out = in(s, e.Condition), in(s, e.TrueResult), in(s, e.FalseResult), &conditionalExpr{&c}
	case *hclsyntax.TupleConsExpr:
		c := *e
		c.Exprs, out = all(e.Exprs), &c
	case *hclsyntax.ObjectConsExpr:
		c := *e
		c.Items, out = make([]hclsyntax.ObjectConsItem, len(e.Items)), &c
		for i, item := range e.Items {
			c.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: in(s, item.KeyExpr), ValueExpr: in(s, item.ValueExpr)}
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if _, bare := e.Wrapped.(*hclsyntax.ScopeTraversalExpr); bare && !e.ForceNonLiteral {
			return e, t // A name, not a reference.
		}
		c := *e
		c.Wrapped, out = in(s, e.Wrapped), &c
	case *hclsyntax.TemplateExpr:
		c := *e
		c.Parts, out = all(e.Parts), &c
		limits.Watch(&c, e, meterOf)
	case *hclsyntax.TemplateWrapExpr:
		c := *e
		c.Wrapped, out = in(s, e.Wrapped), &c
	case *hclsyntax.TemplateJoinExpr:
		c := *e
		c.Tuple, out = in(s, e.Tuple), &c
		limits.Watch(&c, e, meterOf)
	case *hclsyntax.SplatExpr:
		c := *e
		c.Source, c.Each, out, costly = in(s, e.Source), in(s.bind(splatItem), e.Each), &c, true
	case *hclsyntax.ForExpr:
		c, body := *e, s.bind(e.KeyVar, e.ValVar)
		c.CollExpr, out, costly = in(s, e.CollExpr), &c, true
		c.KeyExpr, c.ValExpr, c.CondExpr = in(body, e.KeyExpr), in(body, e.ValExpr), in(body, e.CondExpr)
		limits.Watch(&c, e, meterOf)
		if e.KeyExpr != nil {
			out = &keyedLoop{out}
		}
	case *hclsyntax.FunctionCallExpr:
		c, name := *e, strings.TrimPrefix(e.Name, "core::")
		if name == "convert" && len(e.Args) == 2 {
			c.Args = append(all(e.Args[:1]), e.Args[1]) // The second argument is a type.
		} else {
			c.Args = all(e.Args)
		}
		t.volatile = s.providerFunction(e) || funcs.Impure(e.Name) || t.volatile
		t.timely = t.timely || funcs.Timely(e.Name)
		if funcs.Assumes(name) {
			s.reader.assumes = true
		}
		out, costly = shortCut(name, &c), true
		if name == "csvdecode" {
			out = &csvCall{&c}
		}
		if funcs.Impure(name) && s.keepsResults() {
			out = &impureCall{&c}
		}
	default:
		return e, t
	}
	repeated := s.repeat != addr.NoKey || len(s.bound) > 0
	if costly && repeated && !s.unshared && !t.ownKey && s.stable(t) && !s.staged(s.reader.Refs[first:]) {
		out = &sharedExpr{out, s.module.newCell()}
	}
	return out, t
}

// staged reports whether an expression with these references depends on which members of the reader's cycle exist.
func (s site) staged(refs []*Ref) bool {
	return s.cyclic[s.reader.id()] && (s.late || slices.ContainsFunc(refs, func(r *Ref) bool { return s.cyclic[r.Node.id()] }))
}

func lastIndex(names []string, name string) int {
	for i, n := range slices.Backward(names) {
		if n == name {
			return i
		}
	}
	return -1
}

// native returns e in native syntax, so that the rest of this package knows of no other.
func (s site) native(e hcl.Expression) hclsyntax.Expression {
	if native, ok := e.(hclsyntax.Expression); ok {
		return native
	}
	at := e.Range()
	if items, diags := hcl.ExprList(e); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: e.StartRange()}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, s.native(item))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(e); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: e.StartRange()}
		for _, pair := range pairs {
			key := &hclsyntax.ObjectConsKeyExpr{Wrapped: s.native(pair.Key), ForceNonLiteral: true}
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: s.native(pair.Value)})
		}
		return object
	}
	// With no context, a JSON string gives its text; that text is a template.
	v, diags := e.Value(nil)
	s.diags = append(s.diags, diags...)
	if text, ok := knownString(v); ok && strings.Contains(text, "{") {
		start := hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1, Byte: at.Start.Byte + 1}
		template, diags := syntax.Template([]byte(text), at.Filename, start)
		s.diags = append(s.diags, diags...)
		if !diags.HasErrors() {
			return template
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: v, SrcRange: at}
}
