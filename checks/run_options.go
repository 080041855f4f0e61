package checks

import "context"

// RunOptions are the circumstances of one run.
type RunOptions struct {
	// Ledger should be shared by all journeys and outlive them. Without one, the journey remembers for itself.
	Ledger *Ledger
	// Trigger defaults to Manual. It and Location are copied to the result.
	Trigger  Trigger
	Location string
	// OffSchedule marks a Scheduled run that does not come at its time: it is early, to give a first result soon after a
	// start, or [Ledger.Admit] has put it off.
	OffSchedule bool
	// VerifyAfter runs each [DryRun] Verify after its dry run too, for when no next run will. Such a run is held back
	// after one unconfirmed dry run of its kind, not four.
	VerifyAfter bool
	// Trace records the values that passing checks saw, too.
	Trace bool
	// Pod, if set, takes the place of the service's own address.
	Pod *Pod
	// Begin, if set, takes the place of ctx while the run waits for other journeys' dry runs. A shutdown can end
	// it before it ends the runs that have begun.
	Begin context.Context
	// Transcript records what each step sent and received, without secrets.
	Transcript bool
}
