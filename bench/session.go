//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// command is one measured run. It counts only if its output holds proof, so
// that an engine cannot win by doing less.
type command struct {
	name  string
	args  []string
	proof string
}

func plan(instances int) command {
	return command{"plan", []string{"plan"}, fmt.Sprintf("Plan: %d to add, 0 to change, 0 to destroy", instances)}
}

func apply(instances int) command {
	return command{"apply", []string{"apply", "-auto-approve"}, fmt.Sprintf("Resources: %d added", instances)}
}

func noChangePlan() command { return command{"no-change plan", []string{"plan"}, "No changes."} }

func destroy(instances int) command {
	return command{"destroy", []string{"destroy", "-auto-approve"}, fmt.Sprintf(" %d destroyed", instances)}
}

func test(runs int) command {
	return command{"test", []string{"test"}, fmt.Sprintf("Success! %d passed, 0 failed.", runs)}
}

// session is a folder with a configuration, and a home of its own.
type session struct {
	ctx        context.Context
	home, work string
	environ    []string
}

// newSession runs init in a new folder with the files.
func (b *bench) newSession(engine, mirror string, files map[string]string) (*session, error) {
	s, err := b.newFolder(mirror, files)
	if err == nil {
		_, err = s.run(engine, command{args: []string{"init"}})
	}
	return s, err
}

// newFolder writes the files into a new folder under b.scratch.
func (b *bench) newFolder(mirror string, files map[string]string) (*session, error) {
	home, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	s := &session{ctx: b.ctx, home: home, work: filepath.Join(home, "work"), environ: []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=/usr/bin:/bin", "TF_CLI_CONFIG_FILE=" + filepath.Join(home, "cli.tfrc"),
		"CHECKPOINT_DISABLE=1", "AWS_EC2_METADATA_DISABLED=true", "TF_INPUT=0", "TF_CLI_ARGS=-no-color",
	}}
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror)
	return s, errors.Join(writeFiles(s.work, files), writeFiles(home, map[string]string{"cli.tfrc": settings}))
}

func (s *session) measure(program string, args ...string) (cost, string, error) {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Dir, cmd.Env = s.work, s.environ
	return measure(cmd, filepath.Join(s.home, "output"))
}

func (s *session) run(engine string, c command) (cost, error) {
	spent, output, err := s.measure(engine, c.args...)
	if err == nil && !strings.Contains(output, c.proof) {
		err = fmt.Errorf("its output lacks %q", c.proof)
	}
	if err != nil {
		return spent, fmt.Errorf("%s %s: %w\n%s", engine, strings.Join(c.args, " "), err, ending(output))
	}
	return spent, nil
}

func ending(output string) string { return output[max(0, len(output)-2000):] }

// sample runs a command, and adds its cost to runs.
func (s *session) sample(runs *[]cost, engine string, c command) error {
	spent, err := s.run(engine, c)
	*runs = append(*runs, spent)
	return err
}

// forget deletes all of Loam's caches but the installed providers, which .terraform may link to.
func (s *session) forget() error {
	paths, err := filepath.Glob(filepath.Join(s.home, ".cache/loam/*"))
	err = errors.Join(err, filepath.WalkDir(s.work, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "loam-cache" {
			paths = append(paths, path)
		}
		return err
	}))
	for _, path := range paths {
		if !strings.HasPrefix(filepath.Base(path), "providers-") {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
