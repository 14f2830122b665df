//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// enableEscapes reports whether a terminal acts on escape sequences.
func enableEscapes(*os.File) bool { return true }

// inBackground reports whether the shell has given the terminal to another job.
func inBackground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // It cannot fail for the process itself.
	return err == nil && foreground != own
}
