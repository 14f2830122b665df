// Command slow times Loam, Terraform and OpenTofu against a test cloud whose calls take as long as a real one's, with the state
// in a file and in a distant S3, beside an ideal scheduler. Run it from the root of the module, with the rig active.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loam/loam/bench/cloudbench"
	"github.com/loam/loam/internal/testsupport/testcloud"
	"github.com/loam/loam/internal/testsupport/testrig"
)

const (
	parallelism = 10
	s3Delay     = 20 * time.Millisecond
)

// bench holds what the runs share.
type bench struct {
	cloudbench.Setup
	s3             string
	creates, reads []call
	random         *rand.Rand
}

func main() {
	seed := flag.Uint64("seed", 1, "draws the durations")
	cloudbench.Main(func(setup cloudbench.Setup) error {
		random := rand.New(rand.NewPCG(*seed, 0))
		return bench{Setup: setup, creates: drawCalls(random, true), reads: drawCalls(random, false), random: random}.compare()
	})
}

func (b bench) compare() (err error) {
	rig, err := testrig.Open(os.Getenv("LOAM_RIG"))
	if err != nil {
		return err
	}
	moto, err := rig.Moto(context.Background())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, moto.Close()) }()
	distant, err := distantS3(strings.TrimPrefix(moto.Env[0], "AWS_ENDPOINT_URL="))
	if err != nil {
		return err
	}
	defer distant.Close()
	b.s3 = distant.URL

	fmt.Printf("%d instances at -parallelism=%d. Wall seconds; in brackets, over those of the simulated scheduler with the same ties.\n\n", len(b.creates), parallelism)
	fmt.Println("| | No-change plan | Apply | Apply, state in S3 |\n|---|---|---|---|")
	ideal := func(name string, of func([]call) time.Duration) {
		fmt.Printf("| %s | %.1f | %.1f | %.1[3]f |\n", name, of(b.reads).Seconds(), of(b.creates).Seconds())
	}
	ideal("Lower bound", func(calls []call) time.Duration { return lowerBound(calls, parallelism) })
	ideal("Simulated, mean over random ties", func(calls []call) time.Duration { return average(calls, parallelism, b.random) })
	if err := b.row(b.Loam, "-ordering=instance"); err != nil {
		return err
	}
	for _, engine := range append([]string{b.Loam}, b.Others...) {
		if err := b.row(engine); err != nil {
			return err
		}
	}
	return nil
}

// row times one engine, which applies with the given options.
func (b bench) row(engine string, options ...string) error {
	name := append([]string{filepath.Base(engine)}, options...)
	apply := command{"create", b.creates, append([]string{"apply", "-auto-approve"}, options...)}
	local, err := b.run(engine, "", apply, command{"read", b.reads, []string{"plan", "-detailed-exitcode"}})
	if err != nil {
		return err
	}
	remote, err := b.run(engine, b.backend(strings.Join(name, "")), apply)
	if err == nil {
		fmt.Printf("| %s | %s | %s | %s |\n", strings.Join(name, " "), local[1], local[0], remote[0])
	}
	return err
}

// command is a run of an engine, with the slow calls that it makes and their op in the test cloud.
type command struct {
	op    string
	calls []call
	args  []string
}

// timing sets a command's time beside that of the simulated scheduler. When a long call starts is luck
// for any scheduler that does not know it, so the simulated one breaks its ties as the engine did.
type timing struct{ wall, simulated time.Duration }

func (t timing) String() string {
	return fmt.Sprintf("%.1f (%.2f)", t.wall.Seconds(), t.wall.Seconds()/t.simulated.Seconds())
}

// distantS3 makes a bucket in moto, and serves it with a delay on each request.
func distantS3(moto string) (*httptest.Server, error) {
	target, err := url.Parse(moto)
	if err != nil {
		return nil, err
	}
	if err := testrig.MakeStateStore(context.Background(), moto, "states", "locks"); err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(s3Delay)
		proxy.ServeHTTP(w, r)
	})), nil
}

func (b bench) backend(key string) string {
	return fmt.Sprintf(`terraform {
  backend "s3" {
    bucket         = "states"
    key            = %q
    region         = "us-east-1"
    use_lockfile   = true
    use_path_style = true
    access_key     = "test"
    secret_key     = "test"
    endpoints      = { s3 = %[2]q, sts = %[2]q, iam = %[2]q }

    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
  }
}
`, key, b.s3)
}

// run times commands in a new folder, against a new cloud.
func (b bench) run(engine, backend string, commands ...command) (timings []timing, err error) {
	stack, err := b.NewStack(engine, backend+configuration())
	if err != nil {
		return nil, err
	}
	defer stack.Cloud.Close()
	for _, c := range commands {
		if err := c.slowDown(stack.Cloud); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := stack.Run(append(c.args, fmt.Sprint("-parallelism=", parallelism))...); err != nil {
			return nil, err
		}
		wall, ties := time.Since(began), c.orderIn(stack.Cloud)
		if len(ties) != len(c.calls) {
			return nil, fmt.Errorf("%s made %d calls to %s, not %d", engine, len(ties), c.op, len(c.calls))
		}
		timings = append(timings, timing{wall, simulate(c.calls, parallelism, ties)})
	}
	return timings, nil
}

func (c command) slowDown(cloud *testcloud.Cloud) error {
	cloud.ClearCalls()
	cloud.ClearFaults()
	for _, call := range c.calls {
		match, err := testcloud.ParsePattern(c.op + " " + call.name)
		if err != nil {
			return err
		}
		cloud.Inject(testcloud.Fault{Match: match, Delay: call.takes})
	}
	return nil
}

// orderIn returns the calls in the order in which they came.
func (c command) orderIn(cloud *testcloud.Cloud) (order []int) {
	for _, made := range cloud.Calls(testcloud.Pattern{}) {
		if made.Op == c.op {
			order = append(order, slices.IndexFunc(c.calls, func(known call) bool { return known.name == made.Name }))
		}
	}
	return order
}
