package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/loam/loam/internal/atomicfile"
	"github.com/loam/loam/internal/backend"
	"github.com/loam/loam/internal/host"
)

// unfinished is the first byte of a state file while it is being overwritten.
// No reader can then take a mix of old and new bytes for a state.
const unfinished = 0

// File is one state file and its companions. It is a backend.Storage.
//
// The lock is on the state file itself, and a process that waits for it has the file open
// already, so the file is never replaced: it is overwritten in place, with a copy at its side.
type File struct {
	// Backup receives the former state before the first write after it is set; "" means no backup.
	Backup string

	host host.Host
	// name is the path as the user wrote it, for messages, and path is the absolute one.
	name, path string
	disk       atomicfile.Disk
	// locked is the open state file while the lock is held, and created says that locking made it.
	locked  *os.File
	created bool
	info    backend.LockInfo
	// claim is the open file of the claim, while that is held.
	claim *os.File
	// seen is the digest of what was last read or written.
	seen *[sha256.Size]byte
	// backedUp is the value that Backup had at the last write.
	backedUp      string
	convertBackup func([]byte) ([]byte, error)
	journal       Journal
}

// NewFile returns the storage for a state file, with the backup beside it.
func NewFile(h host.Host, path string) *File { return NewFileOn(atomicfile.Disk{}, h, path) }

// NewFileOn is NewFile on a given disk.
func NewFileOn(disk atomicfile.Disk, h host.Host, path string) *File {
	f := &File{host: h, name: path, path: h.Path(path), disk: disk, Backup: path + ".backup"}
	f.journal = Journal{Path: f.journalPath(), Host: h, Disk: disk}
	return f
}

// String returns the file's path as the user wrote it.
func (f *File) String() string { return f.name }

// Identity implements backend.Storage.
func (f *File) Identity() string { return "local " + realPath(f.path) }

// shortenPaths makes an error name files as the user wrote them. Each exported method defers it.
func (f *File) shortenPaths(err *error) {
	if !filepath.IsAbs(f.name) {
		*err = f.host.Relative(*err)
	}
}

// Read implements backend.Storage.
func (f *File) Read(ctx context.Context) (_ backend.Contents, err error) {
	defer f.shortenPaths(&err)
	c := backend.Contents{JournalName: f.journal.Path, BackupName: f.name + ".backup"}
	var digest [sha256.Size]byte
	state, err := f.readState()
	// Without the claim a write may come between the reads, so they are repeated until the state stands still.
	for steady := false; err == nil && !steady; {
		c.State, digest = state, sha256.Sum256(state)
		c.Journal, err = f.journal.Read()
		if err != nil || f.claim != nil {
			break
		}
		if f.hasDigest(digest) {
			err = ctx.Err()
			break
		}
		state, err = f.readState()
		steady = bytes.Equal(state, c.State)
		err = errors.Join(err, ctx.Err())
	}
	if err != nil {
		return c, err
	}
	f.seen = &digest
	if c.State != nil && len(bytes.TrimSpace(c.State)) == 0 && !f.created {
		c.Backup, err = readIfExists(f.host.Path(c.BackupName))
	}
	return c, err
}

// readState returns nil if there is no file, and the side copy if an overwrite did not finish.
func (f *File) readState() ([]byte, error) {
	data, err := f.readRaw()
	if err != nil || len(data) == 0 || data[0] != unfinished {
		return data, err
	}
	if side, err := readIfExists(f.sidePath()); side != nil || err != nil {
		return side, err
	}
	return f.readRaw() // The overwrite may have finished meanwhile.
}

func (f *File) readRaw() ([]byte, error) {
	if f.locked == nil {
		return readIfExists(f.path)
	}
	// On some systems, opening and closing the file again would release the lock.
	info, err := f.locked.Stat()
	if err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead)) // With that much room, it does not grow.
	_, err = data.ReadFrom(io.NewSectionReader(f.locked, 0, math.MaxInt64))
	return data.Bytes(), err
}

// hasDigest reports whether the file can be read, and its bytes have that digest. It holds no copy of them.
func (f *File) hasDigest(want [sha256.Size]byte) bool {
	file := f.locked
	if file == nil {
		opened, err := os.Open(f.path)
		if err != nil {
			return false
		}
		defer func() { _ = opened.Close() }() // Nothing was written.
		file = opened
	}
	h := sha256.New()
	_, err := io.Copy(h, io.NewSectionReader(file, 0, math.MaxInt64))
	return err == nil && [sha256.Size]byte(h.Sum(nil)) == want
}

func readIfExists(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func removeIfExists(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Write implements backend.Storage.
func (f *File) Write(ctx context.Context, state []byte) (err error) {
	defer f.shortenPaths(&err)
	if len(state) == 0 {
		return errors.New("a state cannot be empty")
	}
	if f.locked != nil && !f.isAtPath(f.locked) {
		// The file was deleted or replaced, so nobody would find what is written to the one that is open.
		if err := errors.Join(f.release(), f.Lock(ctx, f.info)); err != nil {
			return err
		}
	}
	if err := f.checkAndBackUp(); err != nil {
		return err
	}
	f.backedUp = f.Backup
	file := f.locked
	if file == nil {
		file, _, err = f.open()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	if err := f.disk.Write(f.sidePath(), state); err != nil {
		return err
	}
	// From here on Read may return the new bytes, even after a failure.
	f.seen = nil
	if err := f.overwrite(file, state); err != nil {
		return err
	}
	f.seen = new(sha256.Sum256(state))
	return nil
}

// checkAndBackUp refuses a file that something else has written, and makes the backup if that is due.
func (f *File) checkAndBackUp() error {
	backupDue := f.Backup != "" && f.Backup != f.backedUp
	if !backupDue && f.seen != nil && f.hasDigest(*f.seen) {
		return nil
	}
	former, err := f.readState()
	if err != nil {
		return err
	}
	if len(former) > 0 && f.seen != nil && *f.seen != sha256.Sum256(former) {
		return errors.New("something else has written the file since it was read")
	}
	if len(former) > 0 && backupDue {
		if err := f.writeBackup(former); err != nil {
			return fmt.Errorf("the backup cannot be written: %w", err)
		}
	}
	return nil
}

func (f *File) writeBackup(former []byte) (err error) {
	if f.convertBackup != nil {
		former, err = f.convertBackup(former)
		if err != nil {
			return err
		}
	}
	return f.disk.Write(f.host.Path(f.Backup), former)
}

// overwrite puts state, which is durable in the side copy, into the file.
func (f *File) overwrite(file *os.File, state []byte) error {
	put := func(data []byte, offset int64) error {
		if _, err := file.WriteAt(data, offset); err != nil {
			return err
		}
		return f.disk.Sync(file)
	}
	// A file that its group may write is shared on purpose, and keeps its mode. Only the owner can change a mode, so a failure is ignored.
	if info, err := file.Stat(); err == nil && info.Mode()&0o020 == 0 {
		_ = file.Chmod(0o600)
	}
	if err := put([]byte{unfinished}, 0); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(state))); err != nil {
		return err
	}
	if err := put(state[1:], 1); err != nil {
		return err
	}
	if err := put(state[:1], 0); err != nil {
		return err
	}
	return removeIfExists(f.sidePath())
}

// repair finishes an overwrite that a crash cut short, so that Terraform and OpenTofu can read the file again.
func (f *File) repair() error {
	side, err := readIfExists(f.sidePath())
	if len(side) == 0 || err != nil {
		return err
	}
	data, err := f.readRaw()
	switch {
	case err != nil:
		return err
	case len(data) > 0 && data[0] == unfinished:
		return f.overwrite(f.locked, side)
	}
	return removeIfExists(f.sidePath())
}

// open opens the state file, making it and its folder if need be.
func (f *File) open() (file *os.File, created bool, err error) {
	file, err = os.OpenFile(f.path, os.O_RDWR, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, false, err
	}
	if err := f.disk.MkdirAll(filepath.Dir(f.path)); err != nil {
		return nil, false, err
	}
	file, err = os.OpenFile(f.path, os.O_RDWR|os.O_CREATE, 0o600)
	return file, err == nil, err
}

func (f *File) isAtPath(file *os.File) bool { return isAt(file, f.path) }

// AppendJournal implements backend.Storage.
func (f *File) AppendJournal(_ context.Context, data []byte) error { return f.journal.Append(data) }

// RemoveJournal implements backend.Storage.
func (f *File) RemoveJournal(context.Context) error {
	err := f.journal.Remove()
	f.journal.Path = f.journalPath()
	return err
}

// SharesJournal implements backend.Storage.
func (f *File) SharesJournal() (bool, error) { return true, nil }

// File implements backend.Storage.
func (f *File) File() backend.File { return f }

// SetBackup implements backend.File.
func (f *File) SetBackup(path string) { f.Backup = path }

// ConvertBackup implements backend.File.
func (f *File) ConvertBackup(convert func([]byte) ([]byte, error)) { f.convertBackup = convert }
