package cli

import (
	"errors"

	"github.com/loam/loam/internal/backend"
)

// checkNothingLeftBehind refuses a change of backend that would hide a state.
func (c *invocation) checkNothingLeftBehind(from, to backendChoice) error {
	if from.equal(to) {
		return nil
	}
	const choices = "Take the state along with \"loam init -migrate-state\", or leave it behind with \"loam init -reconfigure\"."
	workspaces, err := c.formerWorkspaces(from, to)
	if err != nil {
		return err
	}
	for _, name := range workspaces {
		former, wasStored, err := c.probe(from, name)
		if err != nil {
			return formerUnreadable(err)
		}
		if !wasStored || c.isBlank(former) {
			continue
		}
		next, isStored, err := c.probe(to, name)
		if err != nil {
			return err
		}
		if isStored && c.succeeds(former, next) {
			continue
		}
		holds := "none"
		if isStored {
			holds = "another state, or an older one"
		}
		return failf("The backend has changed", "The state is in %s, and the backend now names %s, which holds %s. %s", former, next, holds, choices)
	}
	return nil
}

// formerWorkspaces returns those whose state may have to move. There are none if a remote
// backend has only got other credentials or the like, and the former ones may no longer work.
func (c *invocation) formerWorkspaces(from, to backendChoice) ([]string, error) {
	former, err := c.openBackend(from)
	if err != nil {
		return nil, formerUnreadable(err)
	}
	if from.remote() && from.kind == to.kind {
		next, err := c.openBackend(to)
		if err != nil {
			return nil, err
		}
		if samePlaces(former, next) && c.holdsState(to, next) {
			return nil, nil
		}
	}
	workspaces, err := former.Workspaces(c.ctx)
	if err != nil {
		return nil, formerUnreadable(err)
	}
	return workspaces, nil
}

func samePlaces(a, b backend.Backend) bool {
	for _, workspace := range []string{backend.DefaultWorkspace, "other"} {
		x, err1 := a.Storage(workspace)
		y, err2 := b.Storage(workspace)
		if (err1 == nil) != (err2 == nil) || err1 == nil && x.String() != y.String() {
			return false
		}
	}
	return true
}

func (c *invocation) holdsState(choice backendChoice, b backend.Backend) bool {
	if _, stored, _ := c.probe(choice, backend.DefaultWorkspace); stored {
		return true
	}
	workspaces, _ := b.Workspaces(c.ctx)
	return len(workspaces) > 1
}

func formerUnreadable(err error) error {
	return failf("The former backend cannot be read", "The backend has changed, and Loam cannot tell whether a state would be left behind: %s.\n\n"+
		"Restore access to it, or leave it behind with \"loam init -reconfigure\".", plainText(err))
}

// isBlank reports whether a state holds nothing, as the one that the peers store for a new workspace.
func (c *invocation) isBlank(storage backend.Storage) bool {
	store, err := c.openStore(storage)
	return err == nil && store.State().IsBlank()
}

// succeeds reports whether next holds the state that former does, or a later one.
func (c *invocation) succeeds(former, next backend.Storage) bool {
	if sameFile(former.String(), next.String()) {
		return true
	}
	a, err1 := c.openStore(former)
	b, err2 := c.openStore(next)
	return errors.Join(err1, err2) == nil && checkSuccessor(a.State(), b.State()) == nil
}

func (c *invocation) probe(choice backendChoice, workspace string) (storage backend.Storage, stored bool, err error) {
	b, err := c.openBackend(choice)
	if err != nil {
		return nil, false, err
	}
	if storage, err = b.Storage(workspace); err != nil {
		return nil, false, err
	}
	contents, err := storage.Read(c.ctx)
	return storage, len(contents.State)+len(contents.Journal) > 0, err
}
