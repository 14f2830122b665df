package eval

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/schema"
	"github.com/loam/loam/internal/suggest"
)

// compiler holds what is needed only while a Program is built.
type compiler struct {
	*Program
	order   []*Module // Parents first.
	layouts map[*schema.Block]*layout
	cyclic  map[nodeID]bool
	diags   hcl.Diagnostics
	// rootBlocks is filled in by rootsByName.
	rootBlocks map[string][]*config.Root
}

// Compile resolves the references of a configuration and fits its blocks to the providers' schemas.
func Compile(ctx context.Context, tree *config.Tree, providers Providers, env Environment) (*Program, hcl.Diagnostics) {
	return compileTree(ctx, tree, map[addr.Root]*rootSettings{"": {env: env, providers: providers}}, nil)
}

func compileTree(ctx context.Context, tree *config.Tree, roots map[addr.Root]*rootSettings, set *Set) (*Program, hcl.Diagnostics) {
	if diags := loadSchemas(ctx, tree, roots); diags.HasErrors() {
		return nil, diags
	}
	p, diags := compile(tree, roots, set, nil)
	if p == nil || len(p.Cycles) == 0 {
		return p, diags
	}
	// The expressions in a cycle are compiled differently, and only now is it known which they are.
	cyclic := map[nodeID]bool{}
	for _, n := range p.Nodes {
		cyclic[n.id()] = n.Cycle != nil
	}
	return compile(tree, roots, set, cyclic)
}

func compile(tree *config.Tree, roots map[addr.Root]*rootSettings, set *Set, cyclic map[nodeID]bool) (*Program, hcl.Diagnostics) {
	c := &compiler{
		cyclic:  cyclic,
		Program: &Program{roots: roots, set: set, modules: map[addr.Module]*Module{}},
		layouts: map[*schema.Block]*layout{},
	}
	c.linkedRoots = c.Links().byBlock()
	c.Root = c.declare(tree, nil, nil)
	for _, m := range c.order {
		c.bindProviders(m)
	}
	for _, m := range c.order {
		c.compileModule(m)
	}
	for _, m := range c.order {
		c.compileImports(m)
	}
	c.checkRules()
	c.reportProviderFaults()
	if !c.diags.HasErrors() {
		c.addEdges()
	}
	diags := Distinct(c.diags)
	if diags.HasErrors() {
		return nil, diags
	}
	return c.Program, diags
}

func (c *compiler) errorf(at hcl.Range, summary, format string, args ...any) {
	c.diags = append(c.diags, event.Errorf(at, summary, format, args...)...)
}

func (c *compiler) warnf(at hcl.Range, summary, format string, args ...any) {
	c.diags = append(c.diags, event.Warnf(at, summary, format, args...)...)
}

// Distinct drops repeats, which arise when a module is called several times.
func Distinct(diags hcl.Diagnostics) hcl.Diagnostics {
	seen := map[string]bool{}
	return slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool {
		text := d.Error()
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// loadSchemas asks for all schemas at once, because one that is not cached has to wait for its provider to start.
func loadSchemas(ctx context.Context, tree *config.Tree, roots map[addr.Root]*rootSettings) (diags hcl.Diagnostics) {
	type request struct {
		root     *rootSettings
		provider addr.Provider
		at       hcl.Range
		schema   provider.Schema
		err      error
	}
	var requests []*request
	var loading sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(roots)) {
		root := roots[name]
		root.schemas = map[addr.Provider]provider.Schema{}
		if root.providers == nil {
			continue
		}
		needs := tree.Find(addr.Module(name)).Requirements()
		for _, p := range slices.SortedFunc(maps.Keys(needs), addr.Provider.Compare) {
			r := &request{root: root, provider: p, at: needs[p][0].Range}
			requests = append(requests, r)
			loading.Go(func() { r.schema, r.err = root.providers.Schema(ctx, p) })
		}
	}
	loading.Wait()
	for _, r := range requests {
		if r.err != nil {
			diags = append(diags, event.Errorf(r.at, "Provider "+r.provider.String()+" is not usable", "%s", r.err)...)
			continue
		}
		r.root.schemas[r.provider] = r.schema
	}
	return diags
}

func sortedKeys[V any](m map[string]V) []string {
	if len(m) == 0 {
		return nil
	}
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}

func (m *Module) add(kind Kind, name string, at hcl.Range) *Node {
	n := &Node{Kind: kind, Module: m, Name: name, Range: at, cell: m.newCell()}
	m.Nodes = append(m.Nodes, n)
	if kind != ContentsNode {
		m.labelled[n.Label()] = n
	}
	return n
}

// newCell reserves room for one remembered value in each instance of m.
func (m *Module) newCell() int {
	m.cells++
	return m.cells - 1
}

// declare makes the nodes of a module and of those below it, so that references can find them.
func (c *compiler) declare(tree *config.Tree, parent *Module, call *Node) *Module {
	m := &Module{
		Tree: tree, Parent: parent, Call: call,
		Variables: map[string]*Node{}, Outputs: map[string]*Node{}, Calls: map[string]*Node{},
		Resources: map[addr.Resource]*Node{}, Checks: map[string]*Node{}, locals: map[string]*Node{}, labelled: map[string]*Node{},
		providers: map[providerName]*binding{}, metas: map[addr.Provider]cty.Value{}, functions: map[string]providerFunction{},
	}
	m.root = c.roots[tree.Path.Root()]
	if tree.IsRoot() {
		m.root.module = m
	}
	c.modules[tree.Path] = m
	c.order = append(c.order, m)
	src := tree.Module
	for _, name := range sortedKeys(src.Variables) {
		v := src.Variables[name]
		n := m.add(InputNode, "var."+name, v.Range)
		n.variable = v
		if len(v.Validations) > 0 {
			input := n
			n = m.add(ValidationNode, input.Name, v.Range)
			n.variable, n.input = v, input
		}
		m.Variables[name] = n
	}
	for _, name := range sortedKeys(src.Locals) {
		m.locals[name] = m.add(LocalNode, "local."+name, src.Locals[name].Range)
	}
	for _, a := range slices.SortedFunc(maps.Keys(src.Resources), addr.Resource.Compare) {
		m.Resources[a] = c.declareResource(m, src.Resources[a])
	}
	c.declareActions(m)
	for _, name := range sortedKeys(src.Calls) {
		block := src.Calls[name]
		n := m.add(CallNode, string(addr.Module("").Child(name)), block.Range)
		n.repeat.kind = block.Kind()
		n.Child = c.declare(tree.Children[name], m, n)
		n.contents = m.add(ContentsNode, n.Name, block.Range)
		n.contents.Child = n.Child
		m.Calls[name] = n
	}
	for _, name := range sortedKeys(src.Outputs) {
		n := m.add(OutputNode, "output."+name, src.Outputs[name].Range)
		n.Output = src.Outputs[name]
		m.Outputs[name] = n
	}
	for _, name := range sortedKeys(src.Checks) {
		m.Checks[name] = m.add(CheckNode, "check."+name, src.Checks[name].Range)
	}
	return m
}

func (c *compiler) compileModule(m *Module) {
	src := m.Tree.Module
	c.compileProviders(m)
	c.compileRules(m)
	for _, n := range m.Nodes {
		s := site{compiler: c, module: m, reader: n}
		switch n.Kind {
		case ValidationNode:
			n.Refs = append(n.Refs, &Ref{Node: n.input, Range: n.Range})
			s.unvalidated = true
			n.conditions = s.conditions(n.variable.Validations)
		case LocalNode:
			if n.Exported == nil {
				n.expr = s.expr(src.Locals[n.Name[len("local."):]].Value)
			}
		case OutputNode:
			n.expr = s.expr(n.Output.Value)
			n.conditions = s.conditions(n.Output.Preconditions)
			s.dependsOn(n.Output.DependsOn)
		case ResourceNode:
			c.compileResource(n)
			c.compileActionTriggers(n)
		case ActionNode:
			c.compileAction(n)
		case CallNode:
			c.compileCall(n)
		case CheckNode:
			check := src.Checks[n.Name[len("check."):]]
			s.check = check.Name
			n.conditions = s.conditions(check.Asserts)
			if check.Data != nil {
				n.Refs = append(n.Refs, &Ref{Node: m.Resources[check.Data.Addr], Range: check.Data.Range})
			}
		}
	}
	for _, removed := range src.Removed {
		// Its provisioners run for instances of any kind, and no node depends on what they read.
		owner := &Node{Module: m}
		s := site{compiler: c, module: m, reader: owner, self: owner, anyKey: true}
		m.Removals = append(m.Removals, &Removal{removed, m, s.provisioners(removed.Provisioners, removed.Connection)})
	}
}

func (c *compiler) compileCall(n *Node) {
	block := n.Child.Tree.Call
	s := site{compiler: c, module: n.Module, reader: n}
	n.repeat = s.repetition(block.Repetition)
	s.dependsOn(block.DependsOn)

	s.repeat = n.repeat.kind
	if root := c.rootBlock(n); root != nil {
		s.each = root.Each
	}
	for _, name := range sortedKeys(block.Arguments) {
		arg, input := block.Arguments[name], n.Child.Variables[name]
		if input == nil {
			if n.Child.IsRoot() {
				c.errorf(arg.NameRange, "Unknown input", "%s has no variable named %q.%s", n, name, suggest.DidYouMean(name, sortedKeys(n.Child.Variables)))
			}
			continue // For a module block, the loader has reported it.
		}
		s.reader = input.unvalidated()
		s.reader.expr = s.expr(arg.Expr)
		if s.reader.expr.uniform {
			s.reader.callerCell = n.Module.newCell()
		}
		if why := input.variable.Deprecated; why != "" {
			c.diags = c.diags.Extend(n.Child.Tree.DeprecationWarning(arg.NameRange, "Deprecated variable", "The variable %q of %s is deprecated: %s", name, n, why))
		}
	}
}

// unvalidated returns the InputNode of a variable.
func (n *Node) unvalidated() *Node {
	if n.input != nil {
		return n.input
	}
	return n
}
