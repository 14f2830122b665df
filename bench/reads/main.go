// Command reads times a plan with no changes against a test cloud whose reads are slow, and which may throttle them.
// Run it from the root of the module, with the rig active.
package main

import (
	"fmt"
	"time"

	"github.com/loam/loam/bench/cloudbench"
	"github.com/loam/loam/internal/testsupport/testcloud"
)

const (
	objects  = 500
	readTime = 300 * time.Millisecond
)

// api is one way for the cloud to treat reads. Ten at a time make 33 a second, and so meet none of these bounds.
type api struct {
	name     string
	throttle testcloud.Throttle
}

func apis() []api {
	return []api{
		{"No throttling", testcloud.Throttle{}},
		{"429 above 12 at once", testcloud.Throttle{AtOnce: 12}},
		{"The same, and the provider backs off", testcloud.Throttle{AtOnce: 12, Patient: true}},
		{"429 above 40 a second", testcloud.Throttle{PerSecond: 40, Burst: 40}},
		{"The same, and the provider backs off", testcloud.Throttle{PerSecond: 40, Burst: 40, Patient: true}},
	}
}

func main() { cloudbench.Main(compare) }

func compare(setup cloudbench.Setup) error {
	ours, err := createObjects(setup, setup.Loam)
	if err != nil {
		return err
	}
	defer ours.Cloud.Close()
	fmt.Printf("%d objects, %s a read. Wall seconds.\n\n| API | Loam, `auto` | Reads refused | Loam, 10 | Ratio |\n|---|---|---|---|---|\n", objects, readTime)
	for _, a := range apis() {
		narrow, err := timePlan(ours, a, "10")
		if err != nil {
			return err
		}
		wide, err := timePlan(ours, a, "auto")
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f | %d | %.1f | %.2f |\n", a.name, wide, ours.Cloud.Throttled(), narrow, narrow/wide)
	}
	for _, engine := range setup.Others {
		theirs, err := createObjects(setup, engine)
		if err != nil {
			return err
		}
		took, err := timePlan(theirs, apis()[0], "10")
		theirs.Cloud.Close()
		if err != nil {
			return err
		}
		fmt.Printf("\n%s, with no throttling: %.1f\n", engine, took)
	}
	return nil
}

// createObjects returns a stack that has been applied. The caller closes its Cloud.
func createObjects(setup cloudbench.Setup, engine string) (*cloudbench.Stack, error) {
	s, err := setup.NewStack(engine, fmt.Sprintf("resource \"cloud5_object\" \"o\" {\n  count = %d\n  name  = \"o${count.index}\"\n}\n", objects))
	if err != nil {
		return nil, err
	}
	if err := s.Run("apply", "-auto-approve"); err != nil {
		s.Cloud.Close()
		return nil, err
	}
	return s, nil
}

// timePlan returns the wall seconds of a plan, which counts only if it has read each object and found no change.
func timePlan(s *cloudbench.Stack, a api, parallelism string) (float64, error) {
	reads, err := testcloud.ParsePattern("read")
	if err != nil {
		return 0, err
	}
	s.Cloud.ClearCalls()
	s.Cloud.ClearFaults()
	s.Cloud.Inject(testcloud.Fault{Match: reads, Delay: readTime})
	a.throttle.Match = reads
	s.Cloud.Throttle(a.throttle)
	began := time.Now()
	err = s.Run("plan", "-detailed-exitcode", "-parallelism="+parallelism)
	took := time.Since(began)
	if served := len(s.Cloud.Calls(reads)); err == nil && served != objects {
		err = fmt.Errorf("%s read %d objects, not %d", s.Engine, served, objects)
	}
	return took.Seconds(), err
}
