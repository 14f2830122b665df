//go:build linux

// Command bench runs generated configurations through Loam, Terraform and OpenTofu, one after another,
// and prints what each command cost, as Markdown. "make bench" runs it, from the root of the module.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/loam/loam/bench/shape"
	"github.com/loam/loam/internal/testsupport/testrig"
)

// bench holds what all measurements share.
type bench struct {
	ctx                               context.Context
	loam, tofu, terraform, terragrunt string
	mirror, scratch                   string
	// rounds is how often each run is made.
	rounds int
	// endpoint refuses every request.
	endpoint string
}

// workload is a shape at one size.
type workload struct {
	shape.Shape
	size int
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	loam := flag.String("loam", "bin/loam", "the `binary` to measure")
	names := flag.String("shapes", "", "the shapes to run, as NAME or NAME:SIZE with commas between (default those that have goals, and start-up)")
	size := flag.Int("size", 0, "the number of resource instances of a shape that is named without one (default 1000), or of all if none is named")
	growth := flag.Bool("growth", false, "compare Loam with itself at a tenth and a hundredth of each size")
	roots := flag.Int("roots", 0, "run no shape, and plan this `number` of root modules with each of -engines")
	cold := flag.Bool("cold", false, "run no shape, and time only a CI job with no cache")
	changed := flag.Int("changed", 0, "run no shape, and plan one change among this `number` of instances")
	edits := flag.Int("edits", 0, "run no shape, and plan edits that replace or rename all of this `number` of instances, and of a tenth")
	baseline := flag.String("baseline", "", "another `binary` of Loam that -edits runs in turns with -loam")
	engines := flag.String("engines", "loam,terragrunt", "the engines for -roots, with commas between")
	write := flag.String("write", "", "run nothing, and write each shape into a folder under `dir`")
	suites := flag.String("suites", "", "in place of shapes, run the tests of the modules in these `folders`, with commas between")
	plans := flag.String("plans", "", "run no shape, and plan the root modules in these `folders`, each as DIR or TREE//DIR, with commas between")
	mirror := flag.String("mirror", "", "a `folder` of providers to use in place of the rig's")
	repeats := flag.Int("rounds", rounds, "how often each run is made")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if *baseline != "" && *edits == 0 {
		return errors.New("-baseline needs -edits")
	}
	workloads, err := parseWorkloads(cmp.Or(*names, defaultWorkloads(*growth, *size != 0)), cmp.Or(*size, 1000))
	if *suites != "" {
		workloads, err = suiteWorkloads(*suites)
	}
	if err != nil {
		return err
	}
	if *write != "" {
		for _, w := range workloads {
			// A plan makes no call, and an apply meets a port that nothing can listen on.
			c := w.Generate(shape.Options{Size: w.size, Endpoint: "http://127.0.0.1:0"})
			err = errors.Join(err, writeFiles(filepath.Join(*write, fmt.Sprint(w.Name, "-", w.size)), c.Files))
		}
		return err
	}
	return withBench(*loam, func(b *bench) error {
		b.rounds, b.mirror = max(*repeats, 1), cmp.Or(*mirror, b.mirror)
		if *plans != "" {
			return b.plans(*plans)
		}
		if *roots > 0 {
			return b.roots(*engines, *roots)
		}
		if *cold {
			return b.coldMachine()
		}
		if *changed > 0 {
			return b.oneChange(*changed)
		}
		if *edits > 0 {
			return b.edits(*edits, *baseline)
		}
		if *growth {
			return b.growth(workloads)
		}
		if err := b.compare(workloads); err != nil || *names+*suites != "" {
			return err
		}
		return errors.Join(b.startUp(), b.coldMachine())
	})
}

// defaultWorkloads lists the shapes to run if none is named. With resized, it leaves out their sizes.
func defaultWorkloads(growth, resized bool) string {
	list := goalWorkloads
	if growth {
		list = growthWorkloads
	}
	if !resized {
		return list
	}
	names := strings.Split(list, ",")
	for i := range names {
		names[i], _, _ = strings.Cut(names[i], ":")
	}
	return strings.Join(slices.Compact(names), ",")
}

func parseWorkloads(list string, size int) (workloads []workload, err error) {
	all := shape.All()
	for entry := range strings.SplitSeq(list, ",") {
		name, number, sized := strings.Cut(entry, ":")
		i := slices.IndexFunc(all, func(s shape.Shape) bool { return s.Name == name })
		if i < 0 {
			var known strings.Builder
			for _, s := range all {
				fmt.Fprintf(&known, "\n  %-8s %s", s.Name, s.About)
			}
			return nil, fmt.Errorf("there is no shape %q; there are:%s", name, &known)
		}
		w := workload{all[i], size}
		if sized {
			w.size, err = strconv.Atoi(number)
		}
		if err != nil || w.size < 1 || w.Generate(shape.Options{Size: w.size}).Instances == 0 {
			return nil, fmt.Errorf("%s: the size must be a number at which the shape has instances, such as 100", entry)
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

func withBench(loam string, use func(*bench) error) (err error) {
	rig, err := testrig.Open(os.Getenv("LOAM_RIG"))
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	noAPI := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the benchmark has no API", http.StatusForbidden)
	}))
	defer noAPI.Close()
	b := &bench{ctx: ctx, tofu: filepath.Join(rig.Bin(), "tofu"), terraform: filepath.Join(rig.Bin(), "terraform"), mirror: rig.Mirror(), endpoint: noAPI.URL}
	b.terragrunt = filepath.Join(rig.Bin(), "terragrunt")
	b.loam, err = filepath.Abs(loam)
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	return errors.Join(use(b), os.RemoveAll(b.scratch))
}

func (b *bench) generate(s shape.Shape, size int) shape.Configuration {
	return s.Generate(shape.Options{Size: size, Endpoint: b.endpoint})
}
