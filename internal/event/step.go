package event

// StepSink is a Sink that also follows the steps of an apply, by their index in the plan.
// It hears nothing of a join, or of a step that never starts.
type StepSink interface {
	Sink
	// StepStarted returns where the events and diagnostics of that step go.
	StepStarted(index int) Sink
	// StepEnded comes before the start of any step that waits for this one.
	StepEnded(index int, ok bool)
}

// Step returns the outcome of run, which does one step of an apply and reports to the Reporter that it is given.
func (r *Reporter) Step(index int, run func(*Reporter) bool) (ok bool) {
	steps, followed := r.sink.(StepSink)
	if !followed {
		return run(r)
	}
	sink := steps.StepStarted(index)
	defer func() { steps.StepEnded(index, ok) }() // Also after a panic.
	return run(&Reporter{sink, r.reported})
}
