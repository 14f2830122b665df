// Package cloudbench holds what the benchmarks share that run Loam, Terraform and OpenTofu against the test cloud.
package cloudbench

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/loam/loam/internal/testsupport/testcloud"
)

// Setup is what a benchmark starts with.
type Setup struct {
	// Loam is the program to measure, and Others are those to compare it with.
	Loam   string
	Others []string
	// home is a temporary folder, which is also the mirror of the test cloud's providers.
	home string
}

// Main parses the command line, including any flags that the caller has defined, and runs a benchmark. It exits after an error.
func Main(benchmark func(Setup) error) {
	log.SetFlags(0)
	loam := flag.String("loam", "bin/loam", "the program to measure")
	others := flag.String("compare", "tofu,terraform", "the programs to compare it with")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := run(benchmark, *loam, strings.FieldsFunc(*others, func(r rune) bool { return r == ',' })); err != nil {
		log.Fatal(err)
	}
}

func run(benchmark func(Setup) error, loam string, others []string) (err error) {
	loam, err = filepath.Abs(loam)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "loam-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(home)) }()
	if err := testcloud.BuildMirror(home); err != nil {
		return err
	}
	return benchmark(Setup{loam, others, home})
}

// Stack is a root module that one engine runs against a cloud of its own.
type Stack struct {
	Engine string
	Cloud  *testcloud.Cloud
	dir    string
}

// NewStack initialises a root module with the given configuration. The caller closes its Cloud.
func (s Setup) NewStack(engine, configuration string) (*Stack, error) {
	dir, err := os.MkdirTemp(s.home, "work")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(configuration), 0o644); err != nil {
		return nil, err
	}
	stack := &Stack{engine, testcloud.Start(), dir}
	if err := stack.Run("init", "-plugin-dir="+s.home); err != nil {
		stack.Cloud.Close()
		return nil, err
	}
	return stack, nil
}

// Run runs a command of the engine. Its error holds the end of the output.
func (s *Stack) Run(args ...string) error {
	cmd := exec.Command(s.Engine, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"HOME=" + s.dir, "CHECKPOINT_DISABLE=1", testcloud.URLVariable + "=" + s.Cloud.URL()}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out[max(0, len(out)-2000):])
	}
	return nil
}
