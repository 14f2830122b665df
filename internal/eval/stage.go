package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/mark"
)

// Blind is the Source in which no member of a cycle exists yet.
func Blind(*Resource, addr.Instance) (cty.Value, bool) { return cty.NilVal, false }

// stage is one evaluation of the values in a cycle, with a given set of members that exist. The values depend
// on that set, so they are remembered here and not in the view. It is for one goroutine.
type stage struct {
	cycle *Cycle
	// sight gives the members that exist. If it is nil, they all have their final values.
	sight  Source
	values map[stageKey]*staged
	open   *basis
}

type stageKey struct {
	in   addr.ModuleInstance
	node *Node
}

type staged struct {
	done  bool
	value cty.Value
	diags hcl.Diagnostics
	basis basis
}

// staged returns in as seen from a new stage of a cycle, which may be nil.
func (in *Instance) staged(cycle *Cycle, sight Source) *Instance {
	if cycle == nil {
		return in.home
	}
	return in.through(&stage{cycle: cycle, sight: sight, values: map[stageKey]*staged{}})
}

func (in *Instance) through(st *stage) *Instance {
	if st == nil {
		return in.home
	}
	seen := *in
	seen.stage = st
	return &seen
}

// isFinal reports whether all members have their final values in the stage, which may be nil.
func (st *stage) isFinal() bool { return st == nil || st.sight == nil }

// inStage reports whether the value of n depends on in's stage.
func (in *Instance) inStage(n *Node) bool { return in.stage != nil && in.stage.cycle == n.Cycle }

// Member is Scope for a block that may be in a cycle. Of the members of that cycle, expressions
// see what sight gives; each attribute of any other is unknown, with a mark.Partner.
//
// An expression that reads all instances of a resource, as element(a[*].id, 0) does, may ask sight only for those that it takes.
// It then also asks for the address of the resource without a key, and ignores the answer.
func (in *Instance) Member(n *Node, key addr.Key, sight Source) *Scope {
	return in.staged(n.Cycle, sight).Scope(n, key)
}

// Seeing returns the scope of the same instance with another sight.
func (s *Scope) Seeing(sight Source) *Scope { return s.in.Member(s.node, s.key, sight) }

func (st *stage) value(in *Instance, n *Node) (cty.Value, hcl.Diagnostics) {
	key := stageKey{in.Addr, n}
	entry := st.values[key]
	switch {
	case entry == nil:
		st.values[key] = &staged{}
		entry = st.evaluate(in, n)
		st.values[key] = entry
	case !entry.done:
		st.note(basis{partial: true})
		return cty.DynamicVal, event.Errorf(n.Range, "Cycle", "The value of %s depends on itself, with no resource in between. Remove one of the references.", qualify(string(in.Addr), n.Name))
	}
	st.note(entry.basis)
	return entry.value, entry.diags
}

func (st *stage) evaluate(in *Instance, n *Node) *staged {
	cache := &in.cell(n.cell).stageCache
	if st.sight != nil {
		if entry := cache.find(st.sight); entry != nil {
			return entry
		}
	}
	entry, outer := &staged{done: true}, st.open
	st.open = &entry.basis
	entry.value, entry.diags = in.computed(n)
	if missing := in.ScopeOf(n).awaited(n); len(missing) > 0 && n.Kind == OutputNode {
		entry.value = cty.DynamicVal.WithMarks(missing)
	}
	st.open = outer
	if st.sight != nil && !entry.basis.partial && len(entry.diags) == 0 && n.Kind != ResourceNode {
		cache.keep(entry)
	}
	return entry
}

// note adds to the basis of the value that is being evaluated, if there is one.
func (st *stage) note(b basis) {
	if st.open != nil {
		st.open.add(b)
	}
}

// look asks the sight, and notes its answer.
func (st *stage) look(r *Resource, a addr.Instance) (cty.Value, bool) {
	v, exists := st.sight(r, a)
	st.note(basis{sightings: []sighting{{r, a, v, exists}}})
	return v, exists
}

// member returns the value of one instance of a resource of the stage's cycle.
func (st *stage) member(r *Resource, a addr.Instance) cty.Value {
	v, exists := st.look(r, a)
	if exists {
		return v
	}
	attributes := map[string]cty.Value{}
	for name, ty := range r.Schema.Type.AttributeTypes() {
		attributes[name] = cty.UnknownVal(ty).Mark(mark.Partner{Addr: a})
	}
	return cty.ObjectVal(attributes)
}

// Awaited returns the Partner marks of the members that do not exist yet, and that the scope's
// resource needs for something other than an argument: depends_on, a trigger, a provisioner or a lock.
// With link set, it is those that the depends_on of post_create needs.
func (s *Scope) Awaited(link bool) cty.ValueMarks {
	missing := cty.ValueMarks{}
	for _, ref := range s.node.Refs {
		if ref.Late == link && !ref.argument && !slices.Contains(s.node.RepetitionRefs(), ref) {
			maps.Copy(missing, s.touch(ref))
		}
	}
	for in := s.in; in.Parent != nil && !link; in = in.Parent {
		maps.Copy(missing, in.Parent.through(s.in.stage).Scope(nil, addr.Key{}).awaited(in.Module.Call))
	}
	return missing
}

// awaited returns the Partner marks of the missing members behind the depends_on of a node.
func (s *Scope) awaited(n *Node) cty.ValueMarks {
	missing := cty.ValueMarks{}
	for _, ref := range n.Refs {
		if ref.Explicit {
			maps.Copy(missing, s.touch(ref))
		}
	}
	return missing
}

// touch looks at all that a reference may read, and returns the Partner marks in it.
func (s *Scope) touch(ref *Ref) cty.ValueMarks {
	n := ref.Node
	if !s.in.inStage(n) || s.in.stage.sight == nil {
		return nil
	}
	in := s.in
	if n.Module.Parent == nil {
		in = in.view.Root.through(in.stage)
	} else if ref.From != nil {
		in = in.Ancestor(ref.From).through(in.stage)
	}
	block := n
	switch n.Kind {
	case ResourceNode:
	case ContentsNode:
		block = n.Child.Call
	case OutputNode:
		block = n.Module.Call
	default:
		v, _ := in.Value(n)
		if part, diags := ref.Rest.TraverseRel(v); !diags.HasErrors() {
			v = part
		}
		return mark.Partners(v)
	}
	x, _ := in.Expand(block)
	keys := x.Keys
	if ref.index != nil && ref.From == nil {
		if key, found, known := s.choose(block, ref.index); found {
			keys = []addr.Key{key}
		} else if known {
			keys = nil
		}
	}
	missing := cty.ValueMarks{}
	for _, key := range keys {
		switch n.Kind {
		case ResourceNode:
			maps.Copy(missing, mark.Partners(in.object(n, key)))
		case OutputNode:
			v, _ := x.Child(key).through(in.stage).Value(n)
			maps.Copy(missing, mark.Partners(v))
		default:
			child := x.Child(key).through(in.stage).Scope(nil, addr.Key{})
			for _, inner := range n.Child.Nodes {
				if inner.Kind == ResourceNode || inner.Kind == ContentsNode || inner.Kind == OutputNode && !ref.Explicit {
					maps.Copy(missing, child.touchOwn(inner))
				}
			}
		}
	}
	return missing
}

// touchOwn is touch for any node of the scope's own module.
func (s *Scope) touchOwn(n *Node) cty.ValueMarks {
	if n.Kind != OutputNode {
		return s.touch(&Ref{Node: n, Explicit: true})
	}
	v, _ := s.in.Value(n)
	return mark.Partners(v)
}

// tracedExpr is a part of an expression in a cycle. It keeps the Partner marks on
// every unknown that comes of a partner, which HCL and some functions fail to do.
type tracedExpr struct {
	hclsyntax.Expression
	// selects is set if the value is a piece of a part, and so has its own marks.
	selects bool
	// loopRefs holds the references in a loop, which reads none of them if its collection is unknown.
	loopRefs []*Ref
	// selection, which may be nil, is a quicker way to the value.
	selection *selection
}

func trace(e hclsyntax.Expression, refs []*Ref) hclsyntax.Expression {
	switch e := e.(type) {
	case *shortCutExpr:
		if strings.TrimPrefix(e.Name, "core::") == "element" {
			return traceChoice(e, &e.Args[1])
		}
	case *hclsyntax.IndexExpr:
		return traceChoice(e, &e.Key)
	case *conditionalExpr:
		return traceChoice(e, &e.Condition)
	case *hclsyntax.LiteralValueExpr, *hclsyntax.AnonSymbolExpr, *hclsyntax.ObjectConsKeyExpr:
		return e
	case *hclsyntax.ForExpr, *keyedLoop:
		return &tracedExpr{Expression: e, loopRefs: slices.Clone(refs)}
	case *hclsyntax.RelativeTraversalExpr, *hclsyntax.ParenthesesExpr:
		return &tracedExpr{Expression: e, selects: true}
	}
	return &tracedExpr{Expression: e}
}

// traceChoice traces an expression that selects by a key or a condition, which it evaluates last. It makes that a traced part.
func traceChoice(e hclsyntax.Expression, by *hclsyntax.Expression) hclsyntax.Expression {
	if _, traced := (*by).(*tracedExpr); !traced {
		*by = &tracedExpr{Expression: *by}
	}
	return &tracedExpr{Expression: e, selects: true}
}

func (e *tracedExpr) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	s := scopeOf(ctx)
	outer := s.parts
	s.parts = nil
	v, taken := e.selection.take(s, ctx)
	var diags hcl.Diagnostics
	if !taken {
		v, diags = e.Expression.Value(ctx)
	}
	switch {
	case !v.IsKnown():
		// If the key or the condition is unknown, the result may be any of the choices. If the collection is unknown, the result gets its marks.
		anyPiece := !e.selects || len(s.parts) > 0 && !s.parts[len(s.parts)-1].IsKnown()
		for _, part := range s.parts {
			if anyPiece || !part.IsKnown() {
				v = v.WithMarks(mark.Partners(part))
			}
		}
		for _, ref := range e.loopRefs {
			v = v.WithMarks(s.touch(&Ref{Node: ref.Node, From: ref.From}))
		}
	case v.IsMarked() && v.IsWhollyKnown():
		v, _ = mark.WithoutPartners(v)
	}
	s.parts = append(outer, v)
	return v, diags
}
