//go:build linux

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestMeasureCountsWhatIsLeftRunning(t *testing.T) {
	// The child works, reports its own user time in ticks of 10 ms, and then outlives its parent.
	const script = `mkfifo worked
sh -c 'i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; cut -d" " -f14 /proc/$$/stat; echo >worked; exec sleep 600' &
read line <worked`
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = t.TempDir()
	spent, output, err := measure(cmd, filepath.Join(cmd.Dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	ticks, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	if spent.cpu.Milliseconds() < ticks*10 || spent.peak == 0 {
		t.Errorf("got %+v, but the child alone used %d ms", spent, ticks*10)
	}
	if left := children(os.Getpid()); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}

func TestPeakIsNotThatOfTheBenchmark(t *testing.T) {
	used := int64(len(bytes.Repeat([]byte{1}, 100<<20)))
	spent, _, err := measure(exec.Command("true"), filepath.Join(t.TempDir(), "log"))
	if err != nil || spent.peak >= used {
		t.Errorf("got %+v and %v", spent, err)
	}
}
