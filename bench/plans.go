//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// plans prints what a plan costs for each root module in a list. An entry is a folder, or TREE//FOLDER if its modules lie
// elsewhere in the tree. The engines get the environment of the benchmark, so it must hold the providers' endpoints and credentials.
func (b *bench) plans(list string) error {
	fmt.Println("\n| Root module | Plan | Loam, wall (s) | tofu | terraform | Ratio | Loam, CPU (s) | tofu | terraform | Ratio | Loam, memory (MB) | tofu | terraform |")
	fmt.Println(strings.Repeat("|---", 13) + "|")
	for entry := range strings.SplitSeq(list, ",") {
		log.Printf("measuring %s", entry)
		r, err := b.measurePlan(entry)
		if err != nil {
			return fmt.Errorf("%s: %w", entry, err)
		}
		cells := func(digits int, of func(cost) float64) string {
			return fmt.Sprintf("%.*f | %.*f | %.*f", digits, of(median(r.warm)), digits, of(median(r.tofu)), digits, of(median(r.terraform)))
		}
		fmt.Printf("| %s | %s | %s | %s | %s | %s | %s |\n",
			entry, r.proof, cells(2, wallOf), r.ratio(r.warm, wallOf), cells(2, cpuOf), r.ratio(r.warm, cpuOf), cells(0, peakOf))
	}
	return nil
}

// measurePlan gives each engine its own copy of the tree. All must count the same changes as Loam's first plan, which fills its caches.
func (b *bench) measurePlan(entry string) (*row, error) {
	engines := []string{b.loam, b.tofu, b.terraform}
	sessions := make([]*session, len(engines))
	for i, engine := range engines {
		var err error
		sessions[i], err = b.newSessionInCopy(engine, entry)
		if err != nil {
			return nil, err
		}
	}
	_, output, err := sessions[0].measure(b.loam, "plan")
	if err != nil {
		return nil, fmt.Errorf("loam plan: %w\n%s", err, ending(output))
	}
	summary := regexp.MustCompile(`(?m)^(Plan: .* to destroy|No changes)\.`).FindString(output)
	if summary == "" {
		return nil, fmt.Errorf("loam plan counted no changes:\n%s", ending(output))
	}
	r := &row{command: command{args: []string{"plan"}, proof: summary}}
	for range b.rounds {
		for i, runs := range []*[]cost{&r.warm, &r.tofu, &r.terraform} {
			if err := sessions[i].sample(runs, engines[i], r.command); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (b *bench) newSessionInCopy(engine, entry string) (*session, error) {
	s, err := b.newFolder(b.mirror, nil)
	if err != nil {
		return nil, err
	}
	tree, folder, _ := strings.Cut(entry, "//")
	if err := os.CopyFS(s.work, os.DirFS(tree)); err != nil {
		return nil, err
	}
	s.work, s.environ = filepath.Join(s.work, folder), slices.Concat(os.Environ(), s.environ)
	_, err = s.run(engine, command{args: []string{"init", "-upgrade"}})
	return s, err
}
