package local

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loam/loam/internal/backend"
	"github.com/loam/loam/internal/host"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func statePath(t *testing.T) string { return filepath.Join(t.TempDir(), StateName) }

func lock(t *testing.T, path string) *File {
	t.Helper()
	f := NewFile(host.Host{}, path)
	check(t, f.Lock(t.Context(), backend.LockInfo{ID: "held", Who: "the test"}))
	t.Cleanup(func() { check(t, f.Unlock(t.Context())) })
	return f
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if data, err := os.ReadFile(path); err != nil || string(data) != want {
		t.Fatalf("%s holds %q (%v), want %q", path, data, err, want)
	}
}

func wantState(t *testing.T, f *File, want string) {
	t.Helper()
	if c, err := f.Read(t.Context()); err != nil || string(c.State) != want {
		t.Fatalf("read %q (%v), want %q", c.State, err, want)
	}
}

func TestWriteKeepsTheFileAndOneBackup(t *testing.T) {
	path := statePath(t)
	check(t, os.WriteFile(path, []byte("the original"), 0o644))
	before, err := os.Stat(path)
	check(t, err)
	f := lock(t, path)
	check(t, f.Write(t.Context(), []byte("a longer second one")))
	check(t, f.Write(t.Context(), []byte("third")))
	check(t, f.Unlock(t.Context()))

	wantFile(t, path, "third")
	wantFile(t, path+".backup", "the original")
	after, err := os.Stat(path)
	check(t, err)
	if !os.SameFile(before, after) {
		t.Error("the file was replaced, so one who waits for its lock holds another")
	}
	if runtime.GOOS != "windows" && after.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", after.Mode())
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLockLeavesNothingBehind(t *testing.T) {
	path := statePath(t)
	check(t, lock(t, path).Unlock(t.Context()))
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 0 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLockKeepsALinkToAStateThatIsYetToCome(t *testing.T) {
	link, target := statePath(t), statePath(t)
	if err := os.Symlink(target, link); err != nil {
		t.Skip("this system makes no links:", err)
	}
	check(t, lock(t, link).Unlock(t.Context()))
	if _, err := os.Stat(target); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the empty state was left behind: %v", err)
	}
	check(t, lock(t, link).Write(t.Context(), []byte("first")))
	wantFile(t, target, "first")
}

// Terraform 1.15.5 wrote the fixture.
func TestLockDescriptionOfTerraformAndOpenTofu(t *testing.T) {
	f := NewFile(host.Host{}, filepath.Join("testdata", StateName))
	stored, err := os.ReadFile(f.infoPath())
	check(t, err)
	if again, err := json.Marshal(f.holder()); err != nil || string(again) != string(stored) {
		t.Errorf("it became %s (%v)", again, err)
	}
}

func TestOverwriteThatWasCutShort(t *testing.T) {
	for _, onDisk := range []string{"\x00ld state", "\x00ew", "\x00ew state"} {
		path := statePath(t)
		f := NewFile(host.Host{}, path)
		check(t, errors.Join(os.WriteFile(path, []byte(onDisk), 0o600), os.WriteFile(f.sidePath(), []byte("new state"), 0o600)))
		wantState(t, f, "new state")
		check(t, lock(t, path).Unlock(t.Context()))
		wantFile(t, path, "new state")
	}
}

func TestSideCopyOfAWriteThatNeverBeganIsDropped(t *testing.T) {
	path := statePath(t)
	check(t, errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.WriteFile(NewFile(host.Host{}, path).sidePath(), []byte("new"), 0o600)))
	wantState(t, lock(t, path), "old")
}

func TestAnothersWriteIsNotOverwritten(t *testing.T) {
	path := statePath(t)
	check(t, os.WriteFile(path, []byte("read"), 0o600))
	f := NewFile(host.Host{}, path)
	wantState(t, f, "read")
	check(t, os.WriteFile(path, []byte("theirs"), 0o600))
	if f.Write(t.Context(), []byte("ours")) == nil {
		t.Error("the write succeeded")
	}
	wantFile(t, path, "theirs")
}

// After the first write no backup is due, so only the digest of the file is compared.
func TestAnothersWriteBetweenTwoOfOursIsNotOverwritten(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a locked file cannot be written or replaced")
	}
	for name, write := range map[string]func(path string) error{
		"in place": func(path string) error { return os.WriteFile(path, []byte("other"), 0o600) },
		"by a rename": func(path string) error {
			return errors.Join(os.WriteFile(path+".new", []byte("other"), 0o600), os.Rename(path+".new", path))
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := statePath(t)
			f := lock(t, path)
			check(t, f.Write(t.Context(), []byte("first")))
			check(t, write(path))
			if f.Write(t.Context(), []byte("second")) == nil {
				t.Error("the write succeeded")
			}
			wantFile(t, path, "other")
		})
	}
}

func TestWriteAfterTheFileWasDeleted(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted")
	}
	path := statePath(t)
	f := lock(t, path)
	check(t, os.Remove(path))
	check(t, f.Write(t.Context(), []byte("kept")))
	wantFile(t, path, "kept")
}

func TestJournal(t *testing.T) {
	path := statePath(t)
	f := lock(t, path)
	check(t, errors.Join(f.AppendJournal(t.Context(), []byte("a")), f.AppendJournal(t.Context(), []byte("b"))))
	if c, err := f.Read(t.Context()); err != nil || string(c.Journal) != "ab" {
		t.Errorf("read %q (%v)", c.Journal, err)
	}
	check(t, errors.Join(f.RemoveJournal(t.Context()), f.RemoveJournal(t.Context()), f.AppendJournal(t.Context(), []byte("c"))))
	wantFile(t, path+".journal", "c")
}

func TestLockExcludesAndIsWaitedFor(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		t.Skip("a process does not exclude itself here")
	}
	path := statePath(t)
	first, second := lock(t, path), NewFile(host.Host{}, path)
	_, _ = os.ReadFile(path) // A plain fcntl lock would end here.
	err := backend.Acquire(t.Context(), second, backend.LockInfo{}, 0, func() { t.Error("it waits") })
	if held, ok := errors.AsType[*backend.LockedError](err); !ok || held.Holder.Who != "the test" {
		t.Fatalf("got %v", err)
	}
	if err := second.ForceUnlock(t.Context(), "held"); err == nil || !strings.Contains(err.Error(), "still running") {
		t.Fatalf("got %v", err)
	}
	check(t, backend.Acquire(t.Context(), second, backend.LockInfo{}, time.Minute, func() {
		check(t, errors.Join(first.Write(t.Context(), []byte("first")), first.Unlock(t.Context())))
	}))
	wantState(t, second, "first")
	check(t, second.Unlock(t.Context()))
}

func TestWorkspaces(t *testing.T) {
	b := Backend{WorkspaceDir: filepath.Join(t.TempDir(), "all")}
	for _, name := range []string{"b", "a", "gone"} {
		check(t, b.CreateWorkspace(t.Context(), name))
	}
	check(t, b.DeleteWorkspace(t.Context(), "gone"))
	for _, name := range []string{"", ".", "..", "a/b", `a\b`, "default"} {
		if b.DeleteWorkspace(t.Context(), name) == nil {
			t.Errorf("%q was deleted", name)
		}
	}
	if names, err := b.Workspaces(t.Context()); err != nil || !slices.Equal(names, []string{"default", "a", "b"}) {
		t.Errorf("got %v (%v)", names, err)
	}
}

func TestEveryLinkToAStateFindsItsJournalAndItsClaim(t *testing.T) {
	first, second, target := statePath(t), statePath(t), statePath(t)
	relative, err := filepath.Rel(filepath.Dir(second), target)
	check(t, err)
	if err := errors.Join(os.Symlink(target, first), os.Symlink(relative, second)); err != nil {
		t.Skip("this system makes no links:", err)
	}
	f := NewFile(host.Host{}, first)
	check(t, errors.Join(f.Claim(t.Context(), backend.LockInfo{ID: "first"}, nil), f.AppendJournal(t.Context(), []byte("results"))))
	if held, ok := errors.AsType[*backend.LockedError](NewFile(host.Host{}, second).Claim(t.Context(), backend.LockInfo{}, nil)); !ok || !held.Running {
		t.Errorf("a second claim gave %v", held)
	}
	check(t, f.Unlock(t.Context()))
	if c, err := NewFile(host.Host{}, second).Read(t.Context()); err != nil || string(c.Journal) != "results" {
		t.Errorf("the journal is %q, %v", c.Journal, err)
	}

	// A journal may lie beside the link too. The next one does not.
	check(t, os.Rename(target+".journal", first+".journal"))
	f = NewFile(host.Host{}, first)
	if c, err := f.Read(t.Context()); err != nil || string(c.Journal) != "results" {
		t.Errorf("the journal beside the link is %q, %v", c.Journal, err)
	}
	check(t, errors.Join(f.RemoveJournal(t.Context()), f.AppendJournal(t.Context(), []byte("next")), f.Unlock(t.Context())))
	wantFile(t, target+".journal", "next")
}

func TestClaimVersion1(t *testing.T) {
	if holder := claimHolder(filepath.Join("..", "remote", "testdata", "claim-v1")); holder.ID != "fixture" || holder.Who != "me@here" {
		t.Errorf("the holder is %+v", holder)
	}
}
