package alerting

import "github.com/probe/probe/checks"

// Excuse is why a run counts neither for nor against uptime.
type Excuse string

// The excuses.
const (
	InMaintenance Excuse = "maintenance"
	OwnNetwork    Excuse = "network"   // probe could not reach its controls either
	InDebt        Excuse = "cleanup"   // the run stopped at the cleanup of an earlier write, before what customers do
	Refused       Excuse = "refused"   // probe itself was turned away, and the status page has not called that an outage
	InPause       Excuse = "paused"    // its journey was paused: it was already under way, or it is a check-in
	Retracted     Excuse = "retracted" // an operator has called its incident a false alarm
)

// Run is a result with the circumstances in which it was observed.
type Run struct {
	// ID is given when the run is stored.
	ID int64
	checks.Result
	Service string
	// Readiness is the lowest during the run.
	Readiness Readiness
	Excuse    Excuse
	// InIncident says that the service had an availability incident open, even one that was held between episodes.
	// An incident about jobs alone counts only for their failed check-ins.
	InIncident bool
	// StandsFor is how many [Outvoted] runs it takes the place of. It counts that many more times in uptime and SLOs.
	StandsFor int `json:",omitzero"`
}

// Counts reports whether the run belongs in uptime and SLOs: scheduled, on the service's own path, and not excused.
func (r Run) Counts() bool { return r.Trigger == checks.Scheduled && r.Target == "" && r.Excuse == "" }
