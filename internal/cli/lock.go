package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/google/uuid"

	"github.com/loam/loam/internal/backend"
)

// acquire locks a state until the command ends.
func (c *invocation) acquire(storage backend.Storage, operation string) error {
	for _, backup := range []string{c.backupPath, c.otherBackup} {
		if backup != "" && isPartOf(storage, backup) {
			return failf("Invalid backup file", "%s is a state that this command uses, so a backup would overwrite it. Name another file.", backup)
		}
	}
	// Even without a lock, this closes the journal.
	c.atExit(func() error { return c.release(storage) })
	if !c.lock {
		return nil
	}
	info := backend.LockInfo{ID: uuid.NewString(), Operation: operation, Who: who(), Version: "Loam " + version()}
	waiting := func() { c.view().Message(fmt.Sprintf("Waiting up to %s for the lock on %s.", c.lockTimeout, storage)) }
	c.log.Debug("locking the state", "state", storage.String(), "id", info.ID)
	err := backend.Acquire(c.ctx, storage, info, c.lockTimeout, waiting)
	held, ok := errors.AsType[*backend.LockedError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return failf("The state cannot be locked", "%s: %s.", storage, err)
	}
	remedy := "The lock keeps two runs from changing one state. To wait for it, add -lock-timeout=5m."
	if held.Holder != nil && !isLocal(storage) {
		remedy += " If you are sure that its holder no longer runs, release it with:\n\n  loam force-unlock " + shellWord(held.Holder.ID)
		if operation == migrationLock {
			remedy += "\n\nThat acts on the selected workspace of the former backend. For another workspace, set TF_WORKSPACE. " +
				"For the new backend, run it in a copy of this folder, after \"loam init -reconfigure\"."
		}
	}
	return failf("The state cannot be locked", "%s\n\n%s", err, remedy)
}

func (c *invocation) release(storage backend.Storage) error {
	switch err := storage.Unlock(context.WithoutCancel(c.ctx)); {
	case errors.Is(err, backend.ErrLockLost):
		return failf("The lock was lost", "The lock on %s was released or taken while this run held it. "+
			"Another run may have changed the state; plan again.", storage)
	case err != nil && !isLocal(storage):
		return failf("The lock was not released", "%s: %s.\n\nIf it is still held, the next run gives the \"loam force-unlock\" command for it.", storage, err)
	default:
		return err
	}
}

// shellWord quotes text that a person is to paste into a shell.
func shellWord(text string) string {
	plain := func(r rune) bool {
		return r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
	}
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !plain(r) }) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func who() string {
	host, _ := os.Hostname() // The description is only a courtesy.
	if u, err := user.Current(); err == nil {
		return u.Username + "@" + host
	}
	return host
}

// storageToUnlock does not mind a backend block that has changed, as the lock may be what stops the migration.
func (c *invocation) storageToUnlock() (backend.Storage, error) {
	recorded, err := c.recordedBackend()
	if err != nil || !recorded.remote() {
		return c.currentStorage()
	}
	workspace, err := c.workspace()
	if err != nil {
		return nil, err
	}
	return c.storageIn(recorded.backendChoice, workspace)
}

func defineForceUnlock(f *flags) action {
	force := f.Bool("force", false, "Do not ask for approval")
	f.variables()
	return func(c *invocation, operands []string) error {
		storage, err := c.storageToUnlock()
		if err != nil {
			return err
		}
		if !*force {
			if err := c.confirm("Do you want to release the lock? If its holder still runs, the state can be damaged.", "-force"); err != nil {
				return err
			}
		}
		if err := storage.ForceUnlock(c.ctx, operands[0]); err != nil {
			return failf("The lock was not released", "%s.", err)
		}
		c.printf("The state has been unlocked.\n")
		return nil
	}
}
