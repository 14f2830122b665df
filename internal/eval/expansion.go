package eval

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/mark"
)

// repetition is the compiled count, for_each or enabled of a block. With no key and an expression, it is enabled.
type repetition struct {
	kind addr.KeyKind
	expr *Expr
	// collection is the value of a for_each that reads the cycle of its own block.
	collection *Node
	// perInstance, which may be nil, is a quicker way to one element of the collection.
	perInstance *perInstance
}

func (s site) repetition(r config.Repetition) repetition {
	compiled := repetition{kind: r.Kind(), expr: s.expr(cmp.Or(r.Count, r.ForEach, r.Enabled))}
	if len(s.cyclic) > 0 {
		compiled.perInstance = s.perInstance(r.ForEach, mostLocals)
	}
	return compiled
}

func (r repetition) argument() string {
	return [...]string{addr.NoKey: "enabled", addr.IntKey: "count", addr.StringKey: "for_each"}[r.kind]
}

// Expansion is the set of instances that a block has in one module instance.
type Expansion struct {
	Kind addr.KeyKind
	// Known is false if the keys of the instances are not known. Keys is empty then.
	Known bool
	// Later is set if the only error is that they depend on values that an apply will bring.
	Later bool
	// TooMany is set if the view has passed its limit on instances. Callers should then stop.
	TooMany bool
	// Keys is sorted.
	Keys []addr.Key
	// Children holds the instances of a module call, in the order of Keys.
	// In a view without a source, or with StandIns, unknown instances have one that stands for all.
	Children []*Instance

	values []cty.Value // Each instance's each.value.
	diags  hcl.Diagnostics
}

func (x *Expansion) position(k addr.Key) (int, bool) {
	return slices.BinarySearchFunc(x.Keys, k, addr.Key.Compare)
}

// Has reports whether there is an instance with the key.
func (x *Expansion) Has(k addr.Key) bool {
	_, ok := x.position(k)
	return ok
}

// Child returns one instance of a module call, or nil.
func (x *Expansion) Child(k addr.Key) *Instance {
	if i, ok := x.position(k); ok {
		return x.Children[i]
	}
	return nil
}

// Lookup returns the key of the instance that an unmarked index selects.
func (x *Expansion) Lookup(index cty.Value) (addr.Key, bool) {
	if x.Kind == addr.NoKey {
		return addr.Key{}, len(x.Keys) > 0
	}
	ty := cty.String
	if x.Kind == addr.IntKey {
		ty = cty.Number
	}
	index, err := convert.Convert(index, ty)
	if err != nil {
		return addr.Key{}, false
	}
	k, err := addr.KeyOf(index)
	return k, err == nil && x.Has(k)
}

func (x *Expansion) describe() string {
	text := count(len(x.Keys), "instance")
	if n := len(x.Keys); n == 1 {
		text += ", " + x.Keys[0].String()
	} else if n > 1 {
		text += ", from " + x.Keys[0].String() + " to " + x.Keys[n-1].String()
	}
	return text
}

// Expand returns the instances of a resource, module call or provider block. It is never nil.
func (in *Instance) Expand(n *Node) (*Expansion, hcl.Diagnostics) {
	c := in.cell(n.cell)
	c.expandOnce.Do(func() {
		in := in.home
		x := in.staged(n.Cycle, Blind).expand(n)
		if in.view.abstract() && n.repeat.expr != nil {
			x = &Expansion{Kind: x.Kind, diags: x.diags}
		}
		x = in.view.counter.admit(in, n, x)
		if n.Kind == CallNode {
			for _, k := range x.Keys {
				x.Children = append(x.Children, in.view.newInstance(n.Child, in, k))
			}
			if (in.view.abstract() || in.view.opts.StandIns) && !x.Known {
				x.Children = []*Instance{in.view.newInstance(n.Child, in, addr.Key{})}
			}
		}
		in.view.Checks.expanded(n, x)
		x.diags = slices.Clip(x.diags)
		c.expansion = x
	})
	return c.expansion, c.expansion.diags
}

// RepetitionValue returns the value of the count, for_each or enabled that a block has. It is unknown after an error.
func (in *Instance) RepetitionValue(n *Node) cty.Value {
	v, _ := in.Scope(nil, addr.Key{}).Eval(n.repeat.expr)
	return v
}

func (in *Instance) expand(n *Node) *Expansion {
	r := n.repeat
	if _, overridden := in.overriddenOutputs(); overridden && n.Kind != ProviderNode {
		return &Expansion{Kind: r.kind, Known: true}
	}
	if r.expr == nil {
		return &Expansion{Known: true, Keys: []addr.Key{{}}}
	}
	s := in.Scope(nil, addr.Key{})
	v, diags := s.Eval(r.expr)
	x := &Expansion{Kind: r.kind, diags: diags}
	if diags.HasErrors() {
		return x
	}
	v, partners := mark.WithoutPartners(v)
	if in.view.opts.LinksKeepSecrets && v.HasMark(mark.Sensitive) {
		v = mark.Sensitive.Remove(v)
		defer x.hideValues()
	}
	var problem string
	switch {
	case v.HasMark(mark.Ephemeral):
		problem = "It is ephemeral, but the instances that it decides on are stored."
	case v.IsMarked() && r.kind != addr.IntKey:
		problem = "It is sensitive, and the addresses of the instances would give it away. If it is no secret, wrap it in nonsensitive()."
	case v.IsNull():
		problem = "It is null. For no instances, use " + [...]string{"false", "0", "an empty map"}[r.kind] + "."
	case r.kind == addr.StringKey:
		problem = x.forEach(v)
	case r.kind == addr.IntKey:
		problem = x.count(v)
	default:
		problem = x.enabled(v)
	}
	switch {
	case problem != "" || x.Known || in.view.abstract() || in.view.opts.Lenient:
	case len(partners) > 0:
		problem = "It depends on " + partners[0].Addr.String() + ", which depends on it in turn. Only the arguments of a resource can wait for the rest of a cycle."
	default:
		problem, x.Later = "It depends on values that are known only after apply, and no apply makes them known. Compute it from other values.", true
	}
	if problem != "" {
		x.diags = append(x.diags, explain(hcl.Diagnostics{{
			Severity: hcl.DiagError, Summary: "Invalid " + r.argument() + " argument",
			Detail:  "The " + r.argument() + " of " + qualify(string(in.Addr), n.Name) + " cannot be used. " + problem,
			Subject: r.expr.Range().Ptr(), Expression: r.expr.syntax, EvalContext: s.ctx,
		}})...)
	}
	return x
}

// hideValues makes each.value sensitive.
func (x *Expansion) hideValues() {
	for i, v := range x.values {
		x.values[i] = v.Mark(mark.Sensitive)
	}
}

// enabled, count and forEach fill x from a value that is not null, or say what is wrong with it.
func (x *Expansion) enabled(v cty.Value) (problem string) {
	v, err := convert.Convert(v, cty.Bool)
	if err != nil {
		return "It must be true or false."
	}
	x.Known = v.IsKnown()
	if x.Known && v.True() {
		x.Keys = []addr.Key{{}}
	}
	return ""
}

func (x *Expansion) count(v cty.Value) (problem string) {
	v, _ = v.Unmark()
	v, err := convert.Convert(v, cty.Number)
	if err != nil {
		return "It must be a whole number."
	}
	if !v.IsKnown() {
		return ""
	}
	n, accuracy := v.AsBigFloat().Int64()
	switch {
	case n < 0:
		return "It is negative. Use 0 for no instances, for example with max(0, ...)."
	case n > maxInstances:
		return "It is above the limit of 1,000,000 instances. Check how it is computed, or split the configuration."
	case accuracy != big.Exact:
		return "It must be a whole number."
	}
	x.Known, x.Keys = true, make([]addr.Key, n)
	for i := range x.Keys {
		x.Keys[i] = addr.Index(i)
	}
	return ""
}

func (x *Expansion) forEach(v cty.Value) (problem string) {
	ty := v.Type()
	switch {
	case ty != cty.DynamicPseudoType && !ty.IsMapType() && !ty.IsObjectType() && !ty.IsSetType():
		return "It must be a map or a set of strings, but it is a " + ty.FriendlyName() + ". For a list of strings, use toset()."
	case !v.IsKnown() || ty.IsSetType() && !v.IsWhollyKnown():
		return ""
	case ty.IsSetType() && v.LengthInt() > 0 && ty.ElementType() != cty.String:
		return "It must be a map or a set of strings, but it is a " + ty.FriendlyName() + "."
	}
	var keys []addr.Key
	for key, value := range v.Elements() { // In the order of the keys.
		if key.IsNull() {
			return "The set holds null. Remove it, for example with compact()."
		}
		keys, x.values = append(keys, addr.Name(key.AsString())), append(x.values, value)
	}
	x.Known, x.Keys = true, keys
	return ""
}
