package provision

import (
	"os"
	"os/exec"
	"strconv"
)

func defaultInterpreter() []string { return []string{"cmd", "/C"} }

// family is a command and the processes that it has started.
type family struct{ leader *os.Process }

func start(cmd *exec.Cmd) (*family, error) {
	err := cmd.Start()
	return &family{leader: cmd.Process}, err
}

// tie does nothing: a command outlives a Loam that is killed.
func (*family) tie() (release func()) { return func() {} }

// terminate uses force: Windows has no gentle way to end a console program.
func (f *family) terminate() {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(f.leader.Pid)).Run()
}

func (f *family) kill() { _ = f.leader.Kill() }
