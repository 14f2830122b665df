package planfile

import (
	"errors"
	"slices"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/config"
	"github.com/loam/loam/internal/plan"
	"github.com/loam/loam/internal/state"
)

// Set is what a plan of several root modules holds about them.
type Set struct {
	// Text holds the bytes of loam.hcl, or nil if there was none. Its variables are among those of the plan.
	Text []byte
	// Roots has an entry for each of the plan's Roots, in their order.
	Roots []*Root
	// Outside holds the roots that the plan leaves out, if there is a loam.hcl, whose expressions may read their outputs.
	Outside []Outside
}

// Root is one root module of a Set. Its fields are those of a config.Root and of a File.
type Root struct {
	Addr          addr.Root
	Path, DataDir string
	Config        *config.Snapshot
	Providers     []Provider
	Backend       Backend
	Workspace     string
	StateDigest   string
	// Prior is this root's part of the plan's prior state, as a state file would hold it.
	Prior *state.State
}

// Outside is a root module that a plan does not change.
type Outside struct {
	Addr      addr.Root
	Backend   Backend
	Workspace string
	// OutputsDigest shows whether its outputs have changed since. It is "" if none reaches a root of the plan.
	OutputsDigest string
}

// Of returns the saved plan of one root module of a set, with the addresses that it has alone. It cannot be applied by itself.
func (f *File) Of(root *Root) *File {
	return &File{
		Plan: f.Plan.Of(root.Addr, root.Prior), Config: root.Config, Providers: root.Providers,
		Backend: root.Backend, Workspace: root.Workspace, StateDigest: root.StateDigest,
	}
}

func (s *Set) union() *state.Union {
	parts := map[addr.Root]*state.State{}
	for _, root := range s.Roots {
		parts[root.Addr] = root.Prior
	}
	return state.NewUnion(parts)
}

// checkRoots refuses a plan that would change an object in a root module of which it holds nothing.
func (f *File) checkRoots() error {
	known := map[addr.Root]bool{"": f.Set == nil}
	var names []addr.Root
	if f.Set != nil {
		for _, root := range f.Set.Roots {
			known[root.Addr], names = root.Addr != "", append(names, root.Addr)
		}
	}
	strays := func(c *plan.Change) bool { return !known[c.Addr.Module.Root()] }
	if !slices.Equal(names, f.Plan.Roots) || slices.ContainsFunc(f.Plan.Changes, strays) {
		return errors.New("its root modules are not those of its changes")
	}
	return nil
}

type storedSet struct {
	Set
	Roots   []storedRoot
	Outside []storedOutside `json:",omitempty"`
}

type storedOutside struct {
	Outside
	Backend storedBackend
}

type storedRoot struct {
	Root
	Backend storedBackend
	Prior   *storedState
	Hosts   []storedHost
}

func (e *encoder) set(s *Set) *storedSet {
	if s == nil {
		return nil
	}
	return &storedSet{
		Set: *s,
		Roots: convert(s.Roots, func(r *Root) storedRoot {
			return storedRoot{*r, e.backend(r.Backend), &storedState{r.Prior}, storedHosts(r.Prior)}
		}),
		Outside: convert(s.Outside, func(o Outside) storedOutside { return storedOutside{o, e.backend(o.Backend)} }),
	}
}

func (d *decoder) set(s *storedSet) *Set {
	s.Set.Roots = convert(s.Roots, func(r storedRoot) *Root {
		r.Root.Backend, r.Root.Prior = d.backend(r.Backend), d.state(r.Prior, r.Hosts)
		if r.Config == nil {
			d.note(errors.New("a root module has no configuration"))
		}
		return &r.Root
	})
	s.Set.Outside = convert(s.Outside, func(o storedOutside) Outside {
		o.Outside.Backend = d.backend(o.Backend)
		return o.Outside
	})
	return &s.Set
}
