//go:build !linux

package local

import "os"

// reserve sets nothing aside on this system.
func reserve(*os.File, int64) bool { return true }

// isFull leaves it to a write to find out.
func isFull(*os.File) bool { return false }
