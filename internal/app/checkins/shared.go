package checkins

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/pick"
)

// catchUpTime lets the check-ins that another hub has taken arrive, once this one can hear of them again.
const catchUpTime = 10 * time.Second

// Peers connects a Watch to those of other hubs, so that a job may check in at any.
type Peers interface {
	// ShareCheckIn must not block. Its channel is closed when the hub that notifies can learn of the check-in, or is nil.
	ShareCheckIn(journey string, a Arrival) <-chan struct{}
	// MayLackCheckIns reports whether this hub cannot hear of what others take, and leaves judging to them.
	MayLackCheckIns() bool
}

// Arrival is a check-in as hubs share it. Its message has no secret in it.
type Arrival struct {
	At       time.Time       `json:"at"`
	Outcome  checks.Outcome  `json:"outcome"`
	Duration time.Duration   `json:"duration_ns,omitempty"`
	Message  string          `json:"message,omitempty"`
	Failure  *checks.Failure `json:"failure,omitempty"`
}

// MergeArrivals returns the latest of a job's check-ins, oldest first: as many as it may store in a burst.
func MergeArrivals(older, newer []Arrival) []Arrival {
	all := slices.Concat(newer, older)
	slices.SortStableFunc(all, func(a, b Arrival) int { return a.At.Compare(b.At) })
	all = slices.CompactFunc(all, func(a, b Arrival) bool { return a.At.Equal(b.At) })
	return all[max(0, len(all)-burst):]
}

// share dates a check-in after the one before it, which a hub with another clock may have taken.
func (w *Watch) share(j *job, reported checks.Result, formerAt time.Time) <-chan struct{} {
	if w.peers == nil {
		return nil
	}
	j.state.LastAt = pick.Later(j.state.LastAt, formerAt.Add(time.Microsecond))
	return w.peers.ShareCheckIn(j.state.Journey, Arrival{
		At: j.state.LastAt, Outcome: reported.Outcome, Duration: reported.Duration, Message: reported.Message, Failure: reported.Failure,
	})
}

// Adopt takes those of a job's check-ins, oldest first, that are later than the last one that this hub knows.
func (w *Watch) Adopt(journey string, arrivals []Arrival) {
	w.taking.Lock()
	defer w.taking.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobs[journey]
	if j == nil {
		return
	}
	before := j.state
	now := wallClock()
	for _, a := range arrivals {
		if a.At.After(j.state.LastAt) {
			j.runs.waiting = new(j.arriveElsewhere(a, now))
			w.report(j.runs.take(j.settings.Schedule.Interval(), now))
		}
	}
	if j.state != before {
		w.judge(j, now) // even the latest may be so old that the job is late again
		w.evaluator.SetCheckIn(j.state.Status())
		w.store.SaveCheckIns([]database.CheckIn{j.state}, nil)
	}
}

func (j *job) arriveElsewhere(a Arrival, now time.Time) checks.Result {
	at := a.At
	if at.After(now) {
		at = now
	}
	if j.staysAway() && at.Before(j.state.SettledAt) {
		j.settle(at.Add(-mostSkew)) // what this hub has called missed since is judged again
	}
	result := j.arrive(checks.Result{Outcome: a.Outcome, Duration: a.Duration, Message: a.Message, Failure: a.Failure}, at)
	j.state.LastAt = a.At
	return result
}

// awaitsPeers reports whether a check-in that seems to be missed may have come to another hub.
func (w *Watch) awaitsPeers() bool {
	if w.peers == nil {
		return false
	}
	if w.peers.MayLackCheckIns() {
		w.apartAt = time.Now()
	}
	return time.Since(w.apartAt) < catchUpTime
}
