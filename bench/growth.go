//go:build linux

package main

import (
	"fmt"
	"strings"

	"github.com/loam/loam/bench/shape"
)

const growthWorkloads = "flat:100000,blocks:100000,pairs:100000,modules:100000,ring:100000,hub:100000," +
	"element:100000,length:100000,lookup:100000,passed:100000,depends:100000,walls:100000,chain:10000"

// growth prints what Loam needs to make, print and save a plan, and to load and print it, at three sizes a factor of ten apart.
func (b *bench) growth(workloads []workload) error {
	fmt.Println("| Shape | Instances | Command | CPU (s) | Grows | Peak memory (MB) | Grows |\n|---|---|---|---|---|---|---|")
	for _, w := range workloads {
		var sizes []string
		var saved, shown []cost
		for _, size := range []int{w.size / 100, w.size / 10, w.size} {
			c := b.generate(w.Shape, size)
			if c.Instances == 0 {
				continue
			}
			save, show, err := b.saveAndShow(c)
			if err != nil {
				return fmt.Errorf("%s at %d: %w", w.Name, size, err)
			}
			sizes, saved, shown = append(sizes, fmt.Sprint(c.Instances)), append(saved, save), append(shown, show)
		}
		for i, costs := range [][]cost{saved, shown} {
			fmt.Printf("| `%s` | %s | `%s` | %s | %s |\n", w.Name, strings.Join(sizes, " / "), []string{"plan -out", "show"}[i],
				series(costs, 2, cpuOf), series(costs, 0, peakOf))
		}
	}
	return nil
}

func (b *bench) saveAndShow(c shape.Configuration) (save, show cost, err error) {
	s, err := b.newSession(b.loam, b.mirror, c.Files)
	if err != nil {
		return save, show, err
	}
	proof := plan(c.Instances).proof
	if save, err = s.run(b.loam, command{args: []string{"plan", "-out=saved"}, proof: proof}); err == nil {
		show, err = s.run(b.loam, command{args: []string{"show", "saved"}, proof: proof})
	}
	return save, show, err
}

// series returns two cells: the figures, and the factors between them.
func series(costs []cost, digits int, of func(cost) float64) string {
	var figures, factors []string
	for i, c := range costs {
		if figures = append(figures, figure(digits, of(c))); i > 0 {
			factors = append(factors, figure(1, of(c)/of(costs[i-1])))
		}
	}
	return strings.Join(figures, " / ") + " | " + strings.Join(factors, ", ")
}
