//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// cost is what a command and all the processes under it used.
type cost struct {
	cpu, wall time.Duration
	// peak is the largest sum of their resident bytes that was seen.
	peak int64
}

// measure runs cmd with its output in the file log, which costs no reader any
// time, and returns that output. This process must have no other children.
func measure(cmd *exec.Cmd, log string) (cost, string, error) {
	// A provider that the engine does not wait for becomes our child, so its CPU time still counts.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return cost{}, "", err
	}
	// The kernel starts a child's peak of memory at its parent's, so that is brought down first.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return cost{}, "", err
	}
	file, err := os.Create(log)
	if err != nil {
		return cost{}, "", err
	}
	cmd.Stdout, cmd.Stderr = file, file
	began := time.Now()
	if err := errors.Join(cmd.Start(), file.Close()); err != nil {
		return cost{}, "", err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()

	var c cost
	for running := true; running; {
		select {
		case <-time.After(20 * time.Millisecond):
			c.peak = max(c.peak, residentUnder(os.Getpid()))
		case err = <-done:
			running = false
		}
	}
	c.wall = time.Since(began)
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime() + reapOrphans()
	// The kernel knows the peak of the largest single process, which sampling may miss.
	c.peak = max(c.peak, maxResident(cmd.ProcessState))
	output, readErr := os.ReadFile(log)
	return c, string(output), errors.Join(err, readErr)
}

// reapOrphans kills what a command has left running, and returns its CPU time.
func reapOrphans() (cpu time.Duration) {
	for {
		for _, pid := range children(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL) // It may have just ended.
		}
		var usage unix.Rusage
		if _, err := unix.Wait4(-1, nil, 0, &usage); errors.Is(err, unix.ECHILD) {
			return cpu
		}
		cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
}

func maxResident(state *os.ProcessState) int64 {
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024
}

// proc reads a file about a process. It is empty once the process has ended.
func proc(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(data)
}

func children(pid int) []int {
	var found []int
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		for field := range strings.FieldsSeq(proc(pid, "task/"+thread.Name()+"/children")) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

// residentUnder sums the resident bytes of all processes under pid.
func residentUnder(pid int) (sum int64) {
	for _, child := range children(pid) {
		// Until a child has loaded its own program, its memory is its parent's.
		if proc(child, "cmdline") != proc(pid, "cmdline") {
			var size, pages int64
			_, _ = fmt.Sscan(proc(child, "statm"), &size, &pages)
			sum += pages*int64(os.Getpagesize()) + residentUnder(child)
		}
	}
	return sum
}
