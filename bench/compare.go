//go:build linux

package main

import (
	"cmp"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"github.com/loam/loam/bench/shape"
)

const goalWorkloads = "flat:1000,pairs:1000,modules:1000,blocks:5000,library:620,awslite:1,awslite:200"

// goal returns how many times Loam's CPU the faster of Terraform and OpenTofu is meant to need, or "".
func goal(w workload, c command) string {
	return map[string]string{
		"flat:1000 plan":  "4",
		"pairs:1000 plan": "20", "pairs:1000 apply": "20",
		"modules:1000 plan": "8", "modules:1000 apply": "6",
		"blocks:5000 plan": "20", "library:620 plan": "8", "awslite:1 plan": "12", "awslite:200 plan": "4", "awstests:30 test": "5",
	}[fmt.Sprintf("%s:%d %s", w.Name, w.size, c.name)]
}

const (
	// rounds is how often each run is made; the median counts. All that are compared take turns
	// within a round, because the speed of a shared machine drifts from one minute to the next.
	rounds = 3
	// mostComparedBlocks is the largest number of blocks that Terraform and OpenTofu are made to apply, which takes them quadratic time.
	mostComparedBlocks = 2000
)

// row is what one command cost in each round.
type row struct {
	workload
	command
	warm, cold, tofu, terraform, bare []cost
	calls                             string
}

func commandsFor(c shape.Configuration) []command {
	if c.Runs > 0 {
		return []command{test(c.Runs)}
	}
	if c.PlanOnly {
		return []command{plan(c.Instances)}
	}
	return []command{plan(c.Instances), apply(c.Instances), noChangePlan(), destroy(c.Instances)}
}

// compare prints a table of CPU, and one of wall time and memory.
func (b *bench) compare(workloads []workload) error {
	var all []*row
	for _, w := range workloads {
		log.Printf("measuring %s at %d", w.Name, w.size)
		c := b.generate(w.Shape, w.size)
		var rows []*row
		for _, command := range commandsFor(c) {
			rows = append(rows, &row{workload: w, command: command})
		}
		round := []func(shape.Configuration, []*row) error{b.measureLoam, b.measureBare, b.measureTerraformAndOpenTofu}
		for _, measure := range slices.Repeat(round, b.rounds) {
			if err := measure(c, rows); err != nil {
				printComparison(all)
				return fmt.Errorf("%s: %w", w.Name, err)
			}
		}
		all = append(all, rows...)
	}
	printComparison(all)
	return nil
}

func (b *bench) measureLoam(c shape.Configuration, rows []*row) error {
	s, err := b.newSession(b.loam, b.mirror, c.Files)
	if err != nil {
		return err
	}
	// Each cold run leaves the caches full.
	for _, r := range rows {
		if err := s.forget(); err != nil {
			return err
		}
		if err := s.sample(&r.cold, b.loam, r.command); err != nil {
			return err
		}
	}
	for _, r := range rows {
		if err := s.sample(&r.warm, b.loam, r.command); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureTerraformAndOpenTofu(c shape.Configuration, rows []*row) error {
	if c.LoamOnly {
		return nil
	}
	for _, program := range []string{b.tofu, b.terraform} {
		s, err := b.newSession(program, b.mirror, c.Files)
		for _, r := range rows {
			into := &r.tofu
			if program == b.terraform {
				into = &r.terraform
			}
			switch {
			case err != nil:
			case r.args[0] != "plan" && c.Blocks > mostComparedBlocks:
				_, err = s.run(b.loam, r.command)
			default:
				err = s.sample(into, program, r.command)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// median takes each figure on its own, as the run with the middle CPU time may have had the longest wait. It is zero for no runs.
func median(runs []cost) cost {
	if len(runs) == 0 {
		return cost{}
	}
	middle := func(of func(cost) float64) cost {
		return slices.SortedFunc(slices.Values(runs), func(a, b cost) int { return cmp.Compare(of(a), of(b)) })[len(runs)/2]
	}
	return cost{middle(cpuOf).cpu, middle(wallOf).wall, middle(peakOf).peak}
}

func cpuOf(c cost) float64  { return c.cpu.Seconds() }
func wallOf(c cost) float64 { return c.wall.Round(time.Millisecond).Seconds() }
func peakOf(c cost) float64 { return float64(c.peak) / 1e6 }

// figure prints a dash for what was not measured.
func figure(digits int, value float64) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprintf("%.*f", digits, value)
}

// ratio is the figure of Terraform or OpenTofu, whichever is better, divided by ours.
func (r *row) ratio(ours []cost, of func(cost) float64) string {
	if len(ours) == 0 {
		return "-"
	}
	return figure(1, min(of(median(r.tofu)), of(median(r.terraform)))/of(median(ours)))
}

// cells returns Loam's figures, those of Terraform and OpenTofu, and the ratios.
func (r *row) cells(digits int, of func(cost) float64) string {
	cell := func(runs []cost) string { return figure(digits, of(median(runs))) }
	return fmt.Sprintf("%s (%s) | %s | %s | %s (%s)",
		cell(r.warm), cell(r.cold), cell(r.tofu), cell(r.terraform), r.ratio(r.warm, of), r.ratio(r.cold, of))
}

func printComparison(rows []*row) {
	fmt.Printf("%d cores. A ratio is the figure of Terraform or OpenTofu, whichever is better, divided by Loam's. Figures in brackets are with cold caches.\n\n", runtime.NumCPU())
	fmt.Println("| Shape | Command | Loam, CPU (s) | tofu | terraform | Ratio | Goal | Limit | Bare client (s) | Calls |\n|---|---|---|---|---|---|---|---|---|---|")
	for _, r := range rows {
		fmt.Printf("| `%s` %d | %s | %s | %s | %s | %s | %s |\n", r.Name, r.size, r.name, r.cells(2, cpuOf),
			goal(r.workload, r.command), r.ratio(r.bare, cpuOf), figure(2, cpuOf(median(r.bare))), cmp.Or(r.calls, "0"))
	}
	fmt.Println("\n| Shape | Command | Loam, wall (s) | tofu | terraform | Ratio | Loam, memory (MB) | tofu | terraform | Ratio |\n|---|---|---|---|---|---|---|---|---|---|")
	for _, r := range rows {
		fmt.Printf("| `%s` %d | %s | %s | %s |\n", r.Name, r.size, r.name, r.cells(2, wallOf), r.cells(0, peakOf))
	}
}
