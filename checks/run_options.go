package checks

import "context"

// RunOptions are the circumstances of one run. They can be compared with ==.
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
	// Veto, if set, is asked once the run has waited for its turn. If it calls the run off, nothing is sent.
	Veto interface{ CallsOff() bool }
	// OnlyCleanup ends the run at its first write, which is not sent. So it pays the journey's debts, and makes no new one.
	// Unless a step fails before that, it returns [ErrCalledOff].
	OnlyCleanup bool
	// Trace records the values that passing checks saw, too.
	Trace bool
	// KeepAnswers gives the steps that pass an Answer too, so that they can be compared with those that do not.
	KeepAnswers bool
	// Screenshot has one taken if the run fails at a page.
	Screenshot bool
	// Browsers should be shared by all journeys. Without it, a run with a [Browser] step starts and stops one of its own.
	Browsers *Browsers
	// Pod, if set, takes the place of the service's own address.
	Pod *Pod
	// Address is taken out of turn by a journey with [Spec.EachAddress], if its host still has that address.
	Address string
	// Begin, if set, takes the place of ctx while the run waits for other journeys' dry runs. A shutdown can end
	// it before it ends the runs that have begun.
	Begin context.Context
	// Transcript records what each step sent and received, without secrets.
	Transcript bool
}

// Pod sends some of a run's steps straight to one instance of a service. They keep their URL, Host and SNI, and pass
// the same guard.
type Pod struct {
	// Name becomes the result's Target. Address is a host and port.
	Name, Address string
	// Scheme is how the pod is spoken to, if not as the URL says: an ingress often ends TLS.
	Scheme string
	// Steps names the steps that go to the pod. The others take their usual way.
	Steps []string
	// IsCanary says that the pod does not speak for the service: its 429, 503 or Retry-After holds back no other run.
	IsCanary bool
}
