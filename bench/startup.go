//go:build linux

package main

import (
	"fmt"
	"os"
	"strings"
)

const startUpRepeats = 11

// startUp prints what the shortest commands cost beside tofu's.
func (b *bench) startUp() error {
	text, err := os.ReadFile("examples/quickstart/main.tf")
	if err != nil {
		return err
	}
	// tofu refuses the cycle in the quick start, so both plan it without the reference that closes it too.
	acyclic := strings.Replace(string(text), "terraform_data.balancer.id", `"none"`, 1)
	fmt.Println("\n| Command | Loam, CPU (ms) | tofu | Ratio | Loam, wall (ms) | tofu | Ratio |\n|---|---|---|---|---|---|---|")
	for _, c := range []struct{ name, text, arg, ours, theirs string }{
		{"`version`", acyclic, "version", "Loam", "OpenTofu"},
		{"plan of the quick start, which tofu refuses", string(text), "plan", "4 to add", "Error: Cycle"},
		{"the same without its cycle", acyclic, "plan", "4 to add", "4 to add"},
	} {
		ours, err := b.medianRun(b.loam, c.text, c.arg, c.ours)
		if err != nil {
			return err
		}
		theirs, err := b.medianRun(b.tofu, c.text, c.arg, c.theirs)
		if err != nil {
			return err
		}
		cells := func(of func(cost) float64) string {
			return fmt.Sprintf("%.0f | %.0f | %.1f", 1000*of(ours), 1000*of(theirs), of(theirs)/of(ours))
		}
		fmt.Printf("| %s | %s | %s |\n", c.name, cells(cpuOf), cells(wallOf))
	}
	return nil
}

// medianRun takes any exit code, as the proof may be an error.
func (b *bench) medianRun(engine, configuration, arg, proof string) (cost, error) {
	s, err := b.newSession(engine, b.mirror, map[string]string{"main.tf": configuration})
	if err != nil {
		return cost{}, err
	}
	var runs []cost
	for range startUpRepeats {
		spent, output, _ := s.measure(engine, arg)
		if !strings.Contains(output, proof) {
			return cost{}, fmt.Errorf("%s %s: its output lacks %q\n%s", engine, arg, proof, output)
		}
		runs = append(runs, spent)
	}
	return median(runs), nil
}
