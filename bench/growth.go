//go:build linux

package main

import (
	"fmt"
	"strings"

	"github.com/loam/loam/bench/shape"
)

const growthWorkloads = "flat:100000,blocks:100000,pairs:100000,modules:100000,ring:100000,hub:100000," +
	"element:100000,length:100000,lookup:100000,passed:100000,depends:100000,walls:100000,chain:10000," +
	"roster:10000,splat:10000,mutual:10000,provisioner:10000,mixed:10000"

// growth prints what Loam needs to make, print and save a plan, and to load and print it, at three sizes a factor of ten apart.
func (b *bench) growth(workloads []workload) error {
	fmt.Println("| Shape | Instances | Command | CPU (s) | Grows | Peak memory (MB) | Grows |\n|---|---|---|---|---|---|---|")
	for _, w := range workloads {
		var sizes []string
		var configurations []shape.Configuration
		for _, size := range []int{w.size / 100, w.size / 10, w.size} {
			if c := b.generate(w.Shape, size); c.Instances > 0 {
				sizes, configurations = append(sizes, fmt.Sprint(c.Instances)), append(configurations, c)
			}
		}
		saved, shown := make([][]cost, len(sizes)), make([][]cost, len(sizes))
		for range b.rounds {
			for i, c := range configurations {
				if err := b.saveAndShow(c, &saved[i], &shown[i]); err != nil {
					return fmt.Errorf("%s at %s: %w", w.Name, sizes[i], err)
				}
			}
		}
		for i, costs := range [][][]cost{saved, shown} {
			fmt.Printf("| `%s` | %s | `%s` | %s | %s |\n", w.Name, strings.Join(sizes, " / "), []string{"plan -out", "show"}[i],
				series(costs, 2, cpuOf), series(costs, 0, peakOf))
		}
	}
	return nil
}

func (b *bench) saveAndShow(c shape.Configuration, saved, shown *[]cost) error {
	s, err := b.newSession(b.loam, b.mirror, c.Files)
	if err != nil {
		return err
	}
	proof := plan(c.Instances).proof
	if err := s.sample(saved, b.loam, command{args: []string{"plan", "-out=saved"}, proof: proof}); err != nil {
		return err
	}
	return s.sample(shown, b.loam, command{args: []string{"show", "saved"}, proof: proof})
}

// series returns two cells: the median of each size's runs, and the factors between them.
func series(sizes [][]cost, digits int, of func(cost) float64) string {
	var figures, factors []string
	for i, runs := range sizes {
		figures = append(figures, figure(digits, of(median(runs))))
		if i > 0 {
			factors = append(factors, figure(1, of(median(runs))/of(median(sizes[i-1]))))
		}
	}
	return strings.Join(figures, " / ") + " | " + strings.Join(factors, ", ")
}
