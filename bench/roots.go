//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/loam/loam/bench/shape"
)

// terragruntAtOnce bounds the roots that Terragrunt runs at once. Left alone, it starts all that are ready, at a gigabyte each.
const terragruntAtOnce = "4"

// rootsHeader begins the table of both kinds of run on many root modules.
const rootsHeader = "| Engine | Resources | Roots | CPU (s) | Grows | Peak memory (MB) | Grows |\n|---|---|---|---|---|---|---|"

// loamOnRoots prints what "plan -all" needs for count AWS roots and a tenth of them, and for count roots without a provider and ten times as many.
func (b *bench) loamOnRoots(count int) error {
	if err := b.growthOfRoots("AWS", true, max(count/10, 1), count); err != nil {
		return err
	}
	return b.growthOfRoots("`terraform_data`", false, count, count*10)
}

func (b *bench) growthOfRoots(resources string, aws bool, counts ...int) error {
	sessions := make([]*session, len(counts))
	for i, count := range counts {
		s, err := b.newRoots(count, aws)
		if err == nil {
			_, err = s.run(b.loam, command{args: []string{"init", "-all"}})
		}
		if err != nil {
			return err
		}
		sessions[i] = s
	}
	// The first plan of each size finds the caches cold.
	cold, warm := make([][]cost, len(counts)), make([][]cost, len(counts))
	for round := range 1 + b.rounds {
		for i, s := range sessions {
			runs, err := &warm[i], error(nil)
			if round == 0 {
				runs, err = &cold[i], s.forget()
			}
			planAll := command{args: []string{"plan", "-all"}, proof: plan(counts[i] * shape.InstancesPerRoot).proof}
			if err := errors.Join(err, s.sample(runs, b.loam, planAll)); err != nil {
				return err
			}
		}
	}
	printRoots("Loam", resources, counts, warm)
	if aws {
		printRoots("Loam, cold", resources, counts, cold)
	}
	return nil
}

// terragruntOnRoots prints what Terragrunt needs to plan count AWS roots with OpenTofu. It runs once, as that takes minutes.
func (b *bench) terragruntOnRoots(count int) error {
	s, err := b.newRoots(count, true)
	if err != nil {
		return err
	}
	args := func(command string) []string {
		return []string{"run", "--all", "--non-interactive", "--no-color", "--tf-path", b.tofu, "--parallelism", terragruntAtOnce, "--", command}
	}
	if _, err := s.run(b.terragrunt, command{args: args("init")}); err != nil {
		return err
	}
	spent, output, err := s.measure(b.terragrunt, args("plan")...)
	if plans := strings.Count(output, plan(shape.InstancesPerRoot).proof); err == nil && (plans != count || strings.Contains(output, "Initializing")) {
		err = fmt.Errorf("it made %d plans of %d, or ran init again", plans, count)
	}
	if err != nil {
		return fmt.Errorf("terragrunt plan took %s of CPU and failed: %w\n%s", spent.cpu, err, output[max(0, len(output)-2000):])
	}
	printRoots("Terragrunt", "AWS", []int{count}, [][]cost{{spent}})
	return nil
}

func (b *bench) newRoots(count int, aws bool) (*session, error) {
	stateDir, err := os.MkdirTemp(b.scratch, "states")
	if err != nil {
		return nil, err
	}
	files, states := shape.Roots(shape.RootsOptions{Count: count, AWS: aws, Endpoint: b.endpoint, StateDir: stateDir})
	if err := writeFiles(stateDir, states); err != nil {
		return nil, err
	}
	return b.newFolder(b.mirror, files)
}

func printRoots(engine, resources string, counts []int, runs [][]cost) {
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", " / ")
	fmt.Printf("| %s | %s | %s | %s | %s |\n", engine, resources, sizes, series(runs, 2, cpuOf), series(runs, 0, peakOf))
}

// roots runs the named engines on many root modules.
func (b *bench) roots(engines string, count int) error {
	known := map[string]func(int) error{"loam": b.loamOnRoots, "terragrunt": b.terragruntOnRoots}
	names := strings.Split(engines, ",")
	for _, name := range names {
		if known[name] == nil {
			return fmt.Errorf("-engines takes loam and terragrunt, not %q", name)
		}
	}
	fmt.Println(rootsHeader)
	for _, name := range names {
		if err := known[name](count); err != nil {
			return err
		}
	}
	return nil
}
