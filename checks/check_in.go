package checks

import "errors"

// The classes of failure of a journey that awaits check-ins. They never come from [Journey.Run], and have no step.
const (
	ClassLate     Class = "late"     // no check-in came in time
	ClassReported Class = "reported" // the job checked in, and said that it had failed
)

var errAwaitsCheckIns = errors.New("the journey has no steps to run: its job checks in")

// AwaitCheckIns returns a journey whose results come from a job elsewhere. It has a name and no steps, and cannot be run.
func AwaitCheckIns(name string) *Journey {
	j := &Journey{compiled: settingsOf(Spec{})}
	j.tracked.Name = name
	j.describeForLedger()
	return j
}

// IsTimed reports whether Duration says how long something took. It does not for a run that was held back, a check-in
// that was missed, or one that gave no duration.
func (r Result) IsTimed() bool {
	if r.Failure != nil && r.Failure.Class == ClassHeld {
		return false
	}
	return len(r.Steps) > 0 || r.Duration > 0
}
