package cycle

import (
	"maps"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/cut"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/mark"
)

// needs returns the members that m depends on by a value or by depends_on.
func (o *solver) needs(m *Member) (first, later map[mark.Partner]bool) {
	n := m.Node
	scope := m.In.Member(n, m.Addr.Key, eval.Blind)
	first, later = map[mark.Partner]bool{}, map[mark.Partner]bool{}
	collect := func(into map[mark.Partner]bool, body *eval.Body, link bool) {
		v, _ := scope.Decode(body) // An error has been reported, or does not matter to a destroy.
		maps.Copy(into, cut.Landed(v))
		for p := range scope.Awaited(link) {
			if p, ok := p.(mark.Partner); ok {
				into[p] = true
			}
		}
	}
	collect(first, n.Resource.Body, false)
	if linked, _ := scope.Linked(); linked {
		collect(later, n.Resource.PostCreate, true)
	}
	return first, later
}

// partnersOf returns the managed members that each managed member depends on, directly or through data sources,
// and the blocks that only its link reads.
func (o *solver) partnersOf() (partners map[*Member][]Partner, linked map[*Member][]addr.Block) {
	partners, linked = map[*Member][]Partner{}, map[*Member][]addr.Block{}
	type edge struct {
		to   *Member
		link bool
	}
	edges := map[*Member][]edge{}
	for _, m := range o.members {
		first, later := o.needs(m)
		for _, a := range slices.Concat(addresses(first), addresses(later)) {
			if to := o.byAddr[a]; to != nil {
				seen := m.BaseReads.Has(a, to.Position)
				link := !first[mark.Partner{Addr: a}] || m.Addr.Mode == addr.Managed && (!seen || m.placedWithout[to])
				edges[m] = append(edges[m], edge{to, link})
				if link && !slices.Contains(linked[m], a.Block()) {
					linked[m] = append(linked[m], a.Block())
				}
			}
		}
	}
	for _, m := range o.members {
		links := map[addr.Instance]bool{}
		for e := range graph.Reach(edges[m], func(e edge) (next []edge) {
			for _, beyond := range edges[e.to] {
				if e.to.Addr.Mode != addr.Managed {
					next = append(next, edge{beyond.to, e.link})
				}
			}
			return next
		}) {
			if onlyLinks, found := links[e.to.Addr]; e.to.Addr.Mode == addr.Managed && e.to != m {
				links[e.to.Addr] = e.link && (onlyLinks || !found)
			}
		}
		for _, a := range slices.SortedFunc(maps.Keys(links), addr.Instance.Compare) {
			partners[m] = append(partners[m], Partner{Addr: a, Link: links[a]})
		}
	}
	return partners, linked
}

// record works out what the state is to hold about each member. It returns Result.BaseEdges.
func (o *solver) record() map[*eval.Node][]*eval.Node {
	for _, m := range o.members {
		slices.SortFunc(m.BaseReads.Members, addr.Instance.Compare)
		slices.SortFunc(m.LinkReads.Members, addr.Instance.Compare)
	}
	partners, linked := o.partnersOf()
	edges := map[*eval.Node][]*eval.Node{}
	for _, m := range o.members {
		for _, p := range partners[m] {
			if from, to := m.Node, o.byAddr[p.Addr].Node; !p.Link && !slices.Contains(edges[from], to) {
				edges[from] = append(edges[from], to)
			}
		}
	}
	dependencies := map[*eval.Node]addr.BlockSet{}
	for _, n := range o.Cycle.Resources {
		var list []addr.Block
		for dep := range graph.Reach(edges[n], func(d *eval.Node) []*eval.Node { return edges[d] }) {
			if dep != n {
				list = append(list, dep.Resource.Block)
			}
		}
		dependencies[n] = o.Program.Upstream(n).Union(addr.NewBlockSet(list...))
	}
	before := o.before()
	notesLost := !slices.ContainsFunc(o.members, func(m *Member) bool { return len(o.notes(m).Ties) > 0 })
	for _, m := range o.members {
		existing, exists := o.planner.Existing(m)
		if !exists && m.change == nil {
			continue
		}
		if m.Record == nil {
			m.Record = &Record{}
		}
		m.Record.Partners, m.Record.Dependencies, m.Record.Linked = partners[m], dependencies[m.Node], linked[m]
		m.Record.Position = m.Position
		if exists {
			m.Ties = o.tiesBeforeApply(m, existing, partners[m], before, notesLost)
		}
	}
	return edges
}
