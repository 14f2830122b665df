package eval

import (
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
)

// Results remembers what calls of impure functions, such as timestamp and uuid, gave during an apply,
// so that they give the same in its later rounds. The zero value is empty. It is safe for concurrent use.
type Results struct {
	mu    sync.Mutex
	calls map[callPlace]result
}

// callPlace tells one call from all others in an apply.
type callPlace struct {
	call   hcl.Range // A Set may be compiled again between two rounds.
	module addr.ModuleInstance
	key    addr.Key
	turn   int // A call in a loop has several.
}

type result struct {
	args  []cty.Value
	value cty.Value
}

func (r *Results) find(at callPlace, args []cty.Value) (cty.Value, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept, found := r.calls[at]
	return kept.value, found && slices.EqualFunc(kept.args, args, cty.Value.RawEquals)
}

func (r *Results) keep(at callPlace, args []cty.Value, value cty.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[callPlace]result{}
	}
	r.calls[at] = result{args, value}
}

// keepsResults reports whether the expressions here give the arguments of a resource or a named value.
// Others, such as the condition of a wait, must see the clock move.
func (s site) keepsResults() bool {
	kind := s.reader.Kind
	return s.argument || !s.unshared && (kind == InputNode || kind == LocalNode || kind == OutputNode)
}

// impureCall is a call whose result is kept in the view's Results, if it has those.
type impureCall struct{ *hclsyntax.FunctionCallExpr }

func (e *impureCall) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	s := scopeOf(ctx)
	results := s.in.view.opts.Results
	if results == nil {
		return e.FunctionCallExpr.Value(ctx)
	}
	if s.turns == nil {
		s.turns = map[*impureCall]int{}
	}
	at := callPlace{e.Range(), s.in.Addr, s.key, s.turns[e]}
	s.turns[e]++

	call, args := *e.FunctionCallExpr, make([]cty.Value, len(e.Args))
	call.Args = slices.Clone(call.Args)
	for i, arg := range e.Args {
		var diags hcl.Diagnostics
		args[i], diags = arg.Value(ctx)
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		call.Args[i] = evaluated(arg, args[i], nil)
	}
	if v, found := results.find(at, args); found {
		return v, nil
	}
	v, diags := call.Value(ctx)
	if s.in.view.opts.Impure && !diags.HasErrors() && v.IsWhollyKnown() {
		results.keep(at, args, v)
	}
	return v, diags
}
