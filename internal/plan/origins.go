package plan

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/resource"
	"github.com/loam/loam/internal/state"
)

// prepareCluster says what to expect of a provider that is about to be configured. If the plan replaces what says where its cluster is,
// its Kubernetes objects wait for the next round. The state notes why, so that they may then be made anew in another cluster.
func (p *planner) prepareCluster(n *eval.Node, config addr.ProviderConfig) {
	if p.opts.Mode != Normal || config.Provider != addr.LoamProvider() {
		return
	}
	objects := p.clusterObjects(config)
	// A kubeconfig file is replaced just as well when someone points it at another cluster, so that is no reason
	// to make stored objects anew. Without any, it only means that the file on disk is not the one that the apply will read.
	countFiles := len(objects) == 0
	replaced := p.replacesAny(n.Provider.ClusterSources(), countFiles)
	p.providers.ExpectCluster(config, resource.ClusterOutlook{Replaced: replaced, HasObjects: len(objects) > 0})
	if !replaced {
		return
	}
	for _, a := range objects {
		noted := *p.stored.Objects[a]
		notes := provider.DecodeKubernetesNotes(noted.Private)
		notes.OriginReplaced = true
		noted.Private = notes.Encode()
		p.store(a, &noted)
	}
}

func isKubernetesObject(a addr.Instance) bool {
	return a.Mode == addr.Managed && a.Type == eval.KubernetesObjectType
}

// clusterObjects returns, in order, the stored Kubernetes objects that this plan gives to a provider.
func (p *planner) clusterObjects(config addr.ProviderConfig) (objects []addr.Object) {
	for group, members := range p.groups {
		if !isKubernetesObject(group) {
			continue
		}
		n := p.prog.Resource(group.Block())
		for _, a := range members {
			used := p.stored.Objects[a].Provider
			if n != nil && !n.Resource.Provider.Keyed() {
				used = n.Resource.Provider.Node.Provider.Addr
			}
			if used == config {
				objects = append(objects, a)
			}
		}
	}
	slices.SortFunc(objects, addr.Object.Compare)
	return objects
}

// confirmCluster comes before the plan of a new Kubernetes object, whose dry run sends its manifest to the server.
// It reads a stored object of the same provider, which fails if that now points at another cluster.
func (p *planner) confirmCluster(r *resource.Instance, retrier resource.Retrier) hcl.Diagnostics {
	if own := p.stored.Objects[r.Addr.Current()]; !isKubernetesObject(r.Addr) || own != nil && !own.Tainted {
		return nil
	}
	// Tasks that arrive before the first read has ended make a read of their own. If they waited for it,
	// they would hold the slots that its retry needs.
	checked, found := p.walk.clusterChecks.Load(r.Provider)
	if !found {
		checked = p.readOneOfCluster(r.Provider, retrier)
		p.walk.clusterChecks.Store(r.Provider, checked)
	}
	if fault := checked.(*hcl.Diagnostic); fault != nil {
		return event.Errorf(r.Range(), fault.Summary, "%s", fault.Detail)
	}
	return nil
}

// readOneOfCluster returns the error of a read of one of a provider's stored Kubernetes objects, or nil. Those that are to be forgotten do not count.
func (p *planner) readOneOfCluster(config addr.ProviderConfig, retrier resource.Retrier) *hcl.Diagnostic {
	objects := p.clusterObjects(config)
	i := slices.IndexFunc(objects, func(a addr.Object) bool {
		return p.previous(a.Instance).Type == a.Type && (p.prog.Resource(a.Block()) != nil || !p.forgets(a))
	})
	if i < 0 {
		return nil
	}
	a := objects[i]
	for _, d := range retrier.Retry(a, p.stored.Objects[a].Notes.Retry, func() (hcl.Diagnostics, bool) { return p.tryRead(a, config), false }) {
		if d.Severity == hcl.DiagError {
			return &hcl.Diagnostic{Summary: d.Summary, Detail: "A new object must go to the cluster of the others, so Loam first read " + a.String() + ".\n\n" + d.Detail}
		}
	}
	return nil
}

// tryRead reads a stored object only to see whether that fails.
func (p *planner) tryRead(a addr.Object, config addr.ProviderConfig) hcl.Diagnostics {
	r, diags := resource.Stored(p.ctx, p.providers, a.Instance, config)
	var o resource.Object
	if !diags.HasErrors() {
		o, diags = r.Upgrade(p.stored.Objects[a])
	}
	if !diags.HasErrors() {
		_, diags = r.Refresh(o)
	}
	return diags
}

// withUnansweredUpdate returns the private data for the refresh of a stored object. For a Kubernetes
// object, that data says whether an update is in doubt.
func (p *planner) withUnansweredUpdate(a addr.Object, private []byte) []byte {
	if !isKubernetesObject(a.Instance) || !slices.ContainsFunc(p.stored.InDoubt, func(c state.Call) bool { return c.Addr == a && c.Action == string(Update) }) {
		return private
	}
	notes := provider.DecodeKubernetesNotes(private)
	notes.Unconfirmed = true
	return notes.Encode()
}

// replacesAny reports whether the plan makes anew an object that the nodes take their values from. A resource that stays as it is passes nothing on.
// The files of the provider "local" count only with countFiles.
func (p *planner) replacesAny(sources []*eval.Node, countFiles bool) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	changing := map[addr.Block]bool{}
	for n := range graph.Reach(sources, func(n *eval.Node) []*eval.Node {
		if n.Kind == eval.ResourceNode && n.Resource.Block.Mode == addr.Managed && !p.changed[n.Resource.Block] {
			return nil
		}
		return n.Deps
	}) {
		if n.Kind == eval.ResourceNode && p.changed[n.Resource.Block] {
			changing[n.Resource.Block] = true
		}
	}
	if len(changing) == 0 {
		return false
	}
	for a, c := range p.changes {
		counts := changing[a.Block()] && (countFiles || c.Provider.Provider.Type != "local")
		if counts && (c.Action.IsReplace() || c.Action == Create && p.stored.Objects[a] != nil) {
			return true
		}
	}
	return false
}

// goesWithCluster reports whether a deferred object depends on a block as on its cluster, which the plan replaces. It then holds back no delete there.
func (p *planner) goesWithCluster(o *state.Object, dependency addr.Block) bool {
	n := p.prog.ProviderNode(o.Provider)
	return o.Provider.Provider == addr.LoamProvider() && provider.DecodeKubernetesNotes(o.Private).OriginReplaced && n != nil && p.prog.Upstream(n).Contains(dependency)
}

// checkOriginsLeftOut is for a plan that creates REST objects, while -target, -exclude or -refresh=changed leaves out all the stored ones of their type.
// It reads one of those, which fails if the provider now points at another place.
func (p *planner) checkOriginsLeftOut() {
	type kind struct {
		provider addr.ProviderConfig
		name     string
	}
	unchecked := map[kind]bool{}
	for a, c := range p.changes {
		if c.Action == Create && c.Provider.Provider == addr.LoamProvider() && !isKubernetesObject(a.Instance) && !p.providers.HasUnknowns(c.Provider) {
			unchecked[kind{c.Provider, a.Type}] = true
		}
	}
	if len(unchecked) == 0 {
		return
	}
	for a, found := range p.priors {
		if p.refreshes(a) && !p.unread.kept[a] || p.changes[a] != nil && p.changes[a].Action != Forget {
			delete(unchecked, kind{found.instance.Provider, a.Type})
		}
	}
	for _, a := range p.stored.Addrs() {
		stored := p.stored.Objects[a]
		if k := (kind{stored.Provider, a.Type}); unchecked[k] && a.Mode == addr.Managed && (!p.scope.hasStored(a.Instance) || p.unread.kept[a]) {
			delete(unchecked, k)
			diags := p.retrierOf(nil).Limited(a.Instance, func() hcl.Diagnostics { return p.tryRead(a, stored.Provider) })
			if diags.HasErrors() {
				p.report.Report(a, diags)
			}
		}
	}
}
