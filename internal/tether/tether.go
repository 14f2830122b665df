//go:build unix

// Package tether ends the processes that Loam has started when Loam itself ends, even by kill -9.
package tether

import (
	"os/exec"
	"strconv"
	"syscall"
)

// Target is what to clear away.
type Target struct {
	PID int
	// Group says that the process leads a group. Otherwise its descendants are found with ps.
	Group bool
	// Grace is the number of seconds between SIGTERM and SIGKILL.
	Grace int
	// Dir, if set, is a temporary folder to remove afterwards.
	Dir string
}

// script waits on a pipe from Loam. A line releases it; the end of the pipe means that Loam is gone.
const script = `read -r line && exit
tree() {
	echo "$1"
	ps -A -o pid= -o ppid= | while read -r pid parent; do [ "$parent" != "$1" ] || tree "$pid"; done
}
if [ "$2" = true ]; then all=-$1; else all=$(tree "$1"); fi
if [ "$3" != 0 ] && kill -s TERM -- $all; then sleep "$3"; fi
kill -s KILL -- $all
[ -z "$4" ] || rm -rf -- "$4"`

// Tie starts a shell that clears t away if Loam ends before it calls release.
func Tie(t Target) (release func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", script, "loam-tether", strconv.Itoa(t.PID), strconv.FormatBool(t.Group), strconv.Itoa(t.Grace), t.Dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A signal to Loam's group must not reach it.
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		// Either fails only if the shell is gone, which is the aim.
		_, _ = pipe.Write([]byte("\n"))
		_ = cmd.Wait()
	}, nil
}
