// Package eval gives the value of any expression in any module instance.
//
// Compile turns a configuration into a Program: nodes whose expressions have
// their references resolved. A View evaluates a Program lazily and remembers
// each value. It does not know which phase runs and configures no provider. It knows
// only where the values of resources come from, and it trusts its caller to ask for a
// value only once the resources behind it are final. The references of each node say which those are.
package eval

import (
	"cmp"
	"context"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/host"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/schema"
)

// Environment is what expressions can learn of the place where Loam runs.
type Environment struct {
	Workspace string
	Host      host.Host

	// The rest is for a test, and may be nil.

	// ProviderScope resolves the references in the provider blocks that come from the test file.
	ProviderScope Outer
	// ModuleOutputs returns the outputs, by name, that take the place of a module instance.
	ModuleOutputs func(addr.ModuleInstance) (outputs map[string]cty.Value, overridden bool)
}

// Providers gives evaluation the schemas and the functions of providers. Neither needs a configured provider.
// A *provider.Pool is one. An implementation must be safe for concurrent use.
type Providers interface {
	// Providers lists those that are available. That may be more than the configuration requires.
	Providers() []addr.Provider
	// Schema returns an error if the provider is not available. It is called often, so it should remember its answers.
	Schema(ctx context.Context, p addr.Provider) (provider.Schema, error)
	// Call calls a function that the provider's schema declares. The arguments have no marks.
	Call(ctx context.Context, p addr.Provider, function string, args []cty.Value) (cty.Value, error)
}

// Program is a compiled configuration. It is safe for concurrent use.
type Program struct {
	// Root is the root module or, in a Set, the module above all root modules.
	Root *Module
	// Nodes holds every node after those that it depends on, as far as they are not in its cycle.
	Nodes  []*Node
	Cycles []*Cycle

	roots       map[addr.Root]*rootSettings
	set         *Set // Nil for a root module that runs alone.
	linkedRoots map[addr.Block][]addr.Root
	modules     map[addr.Module]*Module
	rules       Policies
}

// Module is one module at one place in the tree of calls.
type Module struct {
	Tree   *config.Tree
	Parent *Module
	Call   *Node // The CallNode in Parent.
	Nodes  []*Node

	Variables map[string]*Node
	Outputs   map[string]*Node
	Calls     map[string]*Node
	Resources map[addr.Resource]*Node
	Checks    map[string]*Node
	Removals  []*Removal
	Rules     []*Policy

	root      *rootSettings
	locals    map[string]*Node
	actions   map[addr.Resource]*Node
	labelled  map[string]*Node
	providers map[providerName]*binding
	metas     map[addr.Provider]cty.Value
	functions map[string]providerFunction // Those that its expressions call.
	cells     int
}

// Kind is the kind of a Node.
type Kind uint8

// The kinds of node.
const (
	// InputNode is the value of a variable. Its references are in the calling module.
	InputNode Kind = iota
	// ValidationNode is the value of a variable that has validation blocks, once it has passed them.
	ValidationNode
	LocalNode
	OutputNode
	ResourceNode
	// CallNode is the set of instances of a module call; all that is in the module depends on it.
	CallNode
	// ContentsNode is everything in a called module.
	ContentsNode
	ProviderNode
	// ProviderKeyNode is the key with which a call passes a provider instance. Its references are in the calling module.
	ProviderKeyNode
	CheckNode
	ImportNode
	// ActionNode is an action block, and TriggerNode what one action_trigger block reads. No expression can read either.
	ActionNode
	TriggerNode
)

// Node is one named thing in a module.
type Node struct {
	Kind   Kind
	Module *Module
	// Name is the address within the module, such as var.size or aws_vpc.main.
	Name  string
	Range hcl.Range
	// Refs is all that the node reads or waits for.
	Refs []*Ref
	// Deps is the nodes behind Refs, the call of its module, and for a ContentsNode the contents.
	Deps []*Node
	// Cycle is nil unless the node is in one.
	Cycle *Cycle

	Resource *Resource      // For a ResourceNode or an ActionNode.
	Output   *config.Output // For an OutputNode.
	Child    *Module        // For a CallNode or a ContentsNode.
	Provider *Provider      // For a ProviderNode.
	Import   *Import        // For an ImportNode.
	Exported *Node          // For an export: the output that it stands for.

	export     *Node // The export of an OutputNode, if another root module reads it.
	variable   *config.Variable
	input      *Node // The InputNode of a ValidationNode.
	contents   *Node // The ContentsNode of a CallNode.
	expr       *Expr
	conditions []*Condition
	repeat     repetition
	assumes    bool // It calls a function such as assumeequal.
	cell       int
	callerCell int // Where the instances of a call share the value of an InputNode with a uniform expression.

	outsideOnce  sync.Once
	outside      []*Node
	upstreamOnce sync.Once
	upstream     addr.BlockSet
}

func (n *Node) String() string { return qualify(string(n.Module.Tree.Path), n.Name) }

// Label names the node within its module, for Module.Labelled. Unlike Name, it tells a variable from its unvalidated input.
func (n *Node) Label() string {
	if n.Kind == InputNode {
		return n.Name + ".input"
	}
	return n.Name
}

// Labelled returns the node that has a label, or nil. For a module call it is the CallNode.
func (m *Module) Labelled(label string) *Node { return m.labelled[label] }

// EvaluatesAgain reports whether an apply must evaluate the node's value, or its set of instances, even if no change reads it:
// it depends on when it is evaluated, or it holds an assumption to check.
func (n *Node) EvaluatesAgain() bool {
	e := cmp.Or(n.expr, n.repeat.expr)
	return e != nil && (e.timely || n.assumes) && n.Cycle == nil
}

// Assumes reports whether the node calls a function that takes an unknown value on trust, such as assumeequal.
func (n *Node) Assumes() bool { return n.assumes }

// IsCheckedUnchanged reports whether an apply has something to check about an instance that does not change.
func (n *Node) IsCheckedUnchanged() bool { return n.assumes || n.HasConditions() }

// HasConditions reports whether the node has validations, preconditions, postconditions or assertions.
func (n *Node) HasConditions() bool {
	return len(n.conditions) > 0 || n.Resource != nil && len(n.Resource.postconditions)+len(n.Resource.conditionRules()) > 0
}

// ReadsInCaller reports whether the node's references are in the module that calls its own.
func (n *Node) ReadsInCaller() bool {
	return n.Module.Parent != nil && (n.Kind == InputNode || n.Kind == ProviderKeyNode)
}

// Contents returns the ContentsNode of a module call.
func (n *Node) Contents() *Node { return n.contents }

// RepetitionRefs returns the references of count, for_each or enabled.
func (n *Node) RepetitionRefs() []*Ref { return n.repeat.expr.References() }

// Ref is one use of a node. The node is in the reader's module or above it, or is an output of a module that it calls.
type Ref struct {
	Node  *Node
	Range hcl.Range
	// Key is set if the reader computes, from its own key, the one instance that it reads.
	Key *Expr
	// Rest is the part of the reference after the node's name.
	Rest hcl.Traversal
	// Explicit references come from depends_on.
	Explicit bool
	// Late references stand in a post_create block, or in an argument to which create_with gives a first value.
	Late bool
	// From is set if the reference stands in a rule: it is the rule's module, and the reader is in or below it.
	From *Module

	index hclsyntax.Expression // The key, if it names one instance.
	// argument is set if it stands in the arguments or the conditions of a resource.
	argument bool
}

// Resource is a compiled resource, data, ephemeral or action block.
type Resource struct {
	// Config is the block. Its CreateBeforeDestroy and IgnoreAll are also set if a rule sets them.
	Config   *config.Resource
	Block    addr.Block
	Schema   *schema.Resource
	Body     *Body
	Provider *ProviderUse
	// CreateBeforeDestroy is true if the block, or any that depends on it, asks for it. A plan may spread it further in a cycle.
	CreateBeforeDestroy bool
	PreventDestroy      *Expr
	// IgnoreChanges and Triggers hold the block's own, then those of the rules that match it.
	IgnoreChanges []cty.Path
	Triggers      []*Trigger
	triggerFaults hcl.Diagnostics
	Provisioners  []*Provisioner
	// PostCreate is nil without post_create or create_with. With create_with, Body has the first values, and this has the final ones.
	PostCreate *Body
	LinkWhen   *Expr
	// Policies holds the block's own settings, then the rules that match it, the nearest first.
	Policies       Policies
	ActionTriggers []*ActionTrigger
	// ReadsCaller is set for an action whose arguments read the object that triggers it.
	ReadsCaller bool
	// Imports holds the ImportNodes that name this block.
	Imports []*Node

	// firstValues holds the create_with blocks, each with the arguments that no earlier one sets.
	firstValues    []*firstValues
	postconditions []*Condition
	ownRefs        []*Ref // Those of its provisioners to the resource itself.
	usesNewerBlock bool
}

// Trigger is one entry of replace_triggered_by.
type Trigger struct {
	Node *Node
	// Key is nil if the entry names the resource as a whole.
	Key *Expr
	// Path is the attribute, if one is named.
	Path  hcl.Traversal
	Range hcl.Range
	// Rule is nil for an entry of the block's own. Node is in the rule's module.
	Rule *Policy
}

// Provisioner is a compiled provisioner block.
type Provisioner struct {
	Config *config.Provisioner
	Body   *Body
	// Connections holds the connection block of the resource, then the provisioner's own, as far as they exist.
	Connections []*Body
}

// Removal is a compiled removed block.
type Removal struct {
	Config       *config.Removed
	Module       *Module
	Provisioners []*Provisioner
}

// Module returns the module at a path, or nil.
func (p *Program) Module(path addr.Module) *Module { return p.modules[path] }

// WithDependents returns some nodes and all that depend on them, at any distance.
func (p *Program) WithDependents(nodes []*Node) map[*Node]bool {
	readers := map[*Node][]*Node{}
	for _, n := range p.Nodes {
		for _, dep := range n.Deps {
			readers[dep] = append(readers[dep], n)
		}
	}
	return graph.Reach(nodes, func(n *Node) []*Node { return readers[n] })
}

// Resource returns the node of a resource block, or nil.
func (p *Program) Resource(b addr.Block) *Node {
	if m := p.modules[b.Module]; m != nil {
		return m.Resources[b.Resource]
	}
	return nil
}

// Removal returns the removed block that covers b, or nil. Among several, one
// that names the resource wins over one that names a module, and then one that keeps the object.
func (p *Program) Removal(b addr.Block) *Removal {
	var best *Removal
	m, names := p.Root, b.Module.Names()
	for depth := 0; m != nil; depth++ {
		var relative addr.Module
		for _, name := range names[depth:] {
			relative = relative.Child(name)
		}
		for _, r := range m.Removals {
			if !r.Config.From.Touches(addr.Block{Module: relative, Resource: b.Resource}) {
				continue
			}
			if !r.Config.From.IsModule() {
				return r
			}
			if best == nil || !r.Config.Destroy {
				best = r
			}
		}
		if depth == len(names) {
			break
		}
		m = p.modules[m.Tree.Path.Child(names[depth])]
	}
	return best
}

// qualify puts a module's address before a name.
func qualify(module, name string) string {
	if module == "" {
		return name
	}
	return module + "." + name
}
