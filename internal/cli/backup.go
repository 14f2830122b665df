package cli

import (
	"fmt"
	"time"

	"github.com/loam/loam/internal/atomicfile"
	"github.com/loam/loam/internal/backend"
	"github.com/loam/loam/internal/backend/local"
	"github.com/loam/loam/internal/state"
)

// setBackup takes the value of -backup.
func setBackup(storage backend.Storage, path string) {
	if file, ok := storage.(*local.File); ok && path != "" {
		if file.Backup = path; path == "-" {
			file.Backup = ""
		}
	}
}

// keepBackup keeps the present state at path, or else under the present time. A local state's is
// made by the next write. The store is nil if the state cannot be read.
func (c *invocation) keepBackup(storage backend.Storage, store *state.Store, path string) error {
	// The backup is a copy of the file, which must first have what is only in the journal.
	if store != nil && store.Recovered() {
		setBackup(storage, "-")
		if err := store.Save(c.ctx, store.State()); err != nil {
			return err
		}
	}
	if path == "" || path == "-" {
		path = timedName(storage, ".backup")
	}
	if file, ok := storage.(*local.File); ok {
		file.Backup = path
		return nil
	}
	if store != nil {
		return backUpRemote(store, path)
	}
	contents, err := storage.Read(c.ctx)
	if err != nil {
		c.warnf("No backup was made", "%s.", err)
	}
	if len(contents.State) == 0 {
		return nil
	}
	return writeBackup(path, contents.State)
}

func backUpRemote(store *state.Store, path string) error {
	if !store.Exists() {
		return nil
	}
	data, err := state.Encode(store.State())
	if err != nil {
		return err
	}
	return writeBackup(path, data)
}

func writeBackup(path string, data []byte) error {
	if err := atomicfile.Write(path, data); err != nil {
		return failf("The backup cannot be written", "%s. Nothing was changed; name another file with -backup.", err)
	}
	return nil
}

// timedName returns a new path beside a local state, or in the working folder for a remote one.
func timedName(storage backend.Storage, suffix string) string {
	stem := "terraform.tfstate"
	if isLocal(storage) {
		stem = storage.String()
	}
	return unusedPath(fmt.Sprintf("%s.%d", stem, time.Now().Unix()), suffix)
}

func isLocal(storage backend.Storage) bool {
	_, ok := storage.(*local.File)
	return ok
}

// unusedPath returns stem+suffix, with a number between them if that is taken.
func unusedPath(stem, suffix string) string {
	path := stem + suffix
	for n := 2; fileExists(path); n++ {
		path = fmt.Sprintf("%s-%d%s", stem, n, suffix)
	}
	return path
}
