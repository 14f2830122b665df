package local

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserve sets aside the blocks for a file to grow to a size. It reports false only if the disk lacks them.
func reserve(file *os.File, size int64) bool {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size)
	return !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT)
}

// isFull reports whether the file's disk has no block left for this user.
func isFull(file *os.File) bool {
	var disk unix.Statfs_t
	// Some virtual file systems give no sizes at all.
	if unix.Fstatfs(int(file.Fd()), &disk) != nil || disk.Blocks == 0 {
		return false
	}
	return disk.Bfree == 0 || disk.Bavail == 0 && os.Geteuid() != 0
}
