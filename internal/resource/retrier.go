package resource

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	backoff "github.com/sethvargo/go-retry"

	"github.com/loam/loam/internal/addr"
	"github.com/loam/loam/internal/eval"
	"github.com/loam/loam/internal/event"
	"github.com/loam/loam/internal/graph"
	"github.com/loam/loam/internal/provider"
	"github.com/loam/loam/internal/redact"
	"github.com/loam/loam/internal/state"
)

// The pauses between retries double from the first to the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// pausesUpTo returns pauses that double. Each is random, from a half to the whole of its nominal length, so that calls which
// failed together do not retry together.
func pausesUpTo(longest time.Duration) backoff.Backoff {
	return backoff.WithJitterPercent(33, backoff.WithCappedDuration(longest*3/4, backoff.NewExponential(firstPause*3/4)))
}

// Retrier repeats the calls of one task that fail, and lets the task pause without holding a slot.
type Retrier struct {
	// Ctx ends with an interrupt.
	Ctx context.Context
	// Task is nil outside a scheduler.
	Task   *graph.Task
	Report *event.Reporter
	Pacer  *Pacer
}

func (p Retrier) idle(wait func()) {
	if p.Task == nil {
		wait()
	} else {
		p.Task.Idle(wait)
	}
}

// Pause reports false if it was interrupted.
func (p Retrier) Pause(d time.Duration) bool {
	p.idle(func() {
		select {
		case <-time.After(d):
		case <-p.Ctx.Done():
		}
	})
	return p.Ctx.Err() == nil
}

// Retry makes an attempt until it succeeds, is final, or fails in a way that retry, which may be nil, does not cover.
// A call that got no answer is never made again. Each attempt keeps to the limits of the object's rules.
func (p Retrier) Retry(a addr.Object, retry *state.Retry, attempt func() (diags hcl.Diagnostics, final bool)) hcl.Diagnostics {
	var op *event.Operation
	began := time.Now()
	pauses := pausesUpTo(longestPause)
	for tries := 1; ; tries++ {
		final := true
		diags := p.Limited(a.Instance, func() (diags hcl.Diagnostics) {
			diags, final = attempt()
			return diags
		})
		if final || !diags.HasErrors() || !covers(retry, diags) {
			if op != nil {
				op.End(!diags.HasErrors())
			}
			return diags
		}
		if op == nil {
			op = p.Report.Start(event.Event{Op: event.Retry, Addr: a})
		}
		left := retry.Timeout - time.Since(began)
		if tries != retry.Attempts && left > 0 {
			wait, _ := pauses.Next()
			wait = min(wait, left)
			op.Output(fmt.Sprintf("attempt %d failed: %s; again in %s, %s left", tries, Gist(diags), Round(wait), Round(left)))
			if p.Pause(wait) {
				continue
			}
		}
		op.End(false)
		outcome := "gave up"
		if p.Ctx.Err() != nil {
			outcome = "was interrupted"
		}
		last := *firstError(diags)
		last.Detail = strings.TrimSpace(last.Detail + fmt.Sprintf("\n\nLoam %s after attempt %d, %s after the first.", outcome, tries, Round(time.Since(began))))
		diags = slices.Clone(diags)
		diags[slices.Index(diags, firstError(diags))] = &last
		return diags
	}
}

// covers reports whether an error matches one of the patterns.
func covers(retry *state.Retry, diags hcl.Diagnostics) bool {
	return retry != nil && !provider.NoAnswer(diags) && !provider.Final(diags) && anyErrorMatches(diags, func(text string) bool {
		return slices.ContainsFunc(retry.On, func(pattern string) bool {
			matched, _ := regexp.MatchString(pattern, text) // The patterns were checked when they were evaluated.
			return matched
		})
	})
}

// anyErrorMatches tests the text of each error as its provider wrote it, before secrets were taken out.
func anyErrorMatches(diags hcl.Diagnostics, matches func(text string) bool) bool {
	return slices.ContainsFunc(diags, func(d *hcl.Diagnostic) bool {
		written := redact.Original(d)
		return d.Severity == hcl.DiagError && matches(written.Summary+": "+written.Detail)
	})
}

func firstError(diags hcl.Diagnostics) *hcl.Diagnostic {
	return diags[slices.IndexFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError })]
}

// Gist returns the first error as one short line.
func Gist(diags hcl.Diagnostics) string {
	const longest = 200
	d := firstError(diags)
	text := []rune(strings.TrimRight(strings.Join(strings.Fields(d.Summary+": "+d.Detail), " "), ":."))
	if len(text) > longest {
		return string(text[:longest]) + "..."
	}
	return string(text)
}

// Round returns a duration as people read it.
func Round(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// UnknownSetting is the error for a setting that reads what only the change itself makes known.
func UnknownSetting(e *eval.Expr, a addr.Instance) hcl.Diagnostics {
	return event.Errorf(e.Range(), "Setting is not known in time",
		"This is needed before %s changes, but it reads an attribute that is known only afterwards. Compute it from arguments.", a)
}
