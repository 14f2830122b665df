//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/loam/loam/internal/tether"
)

// isolate keeps the terminal's Ctrl-C from the plugin, and makes a kill reach the plugin's children.
// It takes a session, not just a process group: a background group that read the terminal would be stopped for good.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error {
		// Once the process has been waited for, its number may be someone else's.
		if err := cmd.Process.Signal(syscall.Signal(0)); err != nil {
			return err
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
}

// tie makes the plugin, its children and the folder of its socket go when Loam does, however Loam ends.
func tie(p *os.Process, socketDir string) (untie func(), err error) {
	untie, err = tether.Tie(tether.Target{PID: p.Pid, Group: true, Dir: socketDir})
	if err != nil && hasDeathSignal {
		return func() {}, nil // An image with no shell must work too.
	}
	return untie, err
}

// killOrphans ends the children of a plugin that has just ended. While one lives, no other process can get the group's number.
func killOrphans(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
