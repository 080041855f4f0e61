package alerting

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/pick"
)

// After a blip, a journey by itself clears its detectors with a dozen extra runs. When a blip hits many journeys of one
// origin, the load budget does not pay for all those runs, and the next blip would add to what is left of this one.
// So these journeys are each other's evidence: once none of them has failed again for a while, the blip is over.

const (
	// An origin has a shared blip when sharedBlipRuns bad runs end within sharedBlipSpan.
	sharedBlipRuns = 3
	sharedBlipSpan = 10 * time.Second
	// blipQuiet is about as long as extra runs take to clear two failures.
	blipQuiet = 15 * time.Second
)

// blipWatch follows the bad runs of an origin's journeys, leaving out the journeys that are in trouble already.
type blipWatch struct {
	// latest has the ends of the latest bad runs, oldest first.
	latest [sharedBlipRuns]time.Time
	// sharedAt is the end of the latest bad run that was part of a shared blip.
	sharedAt time.Time
	// repeatedAt is the end of the latest bad run of a journey that was suspect already. Stray failures seldom repeat.
	repeatedAt time.Time
}

func (w *blipWatch) noteBad(end time.Time, repeated bool) {
	copy(w.latest[:], w.latest[1:])
	w.latest[len(w.latest)-1] = end
	if end.Sub(w.latest[0]) <= sharedBlipSpan {
		w.sharedAt = end
	}
	if repeated {
		w.repeatedAt = end
	}
}

// isOver reports whether a bad run was part of a shared blip, and the origin has been quiet from then until now.
func (w *blipWatch) isOver(bad LastRun, now time.Time) bool {
	end := bad.StartedAt.Add(bad.Duration)
	wasShared := w.sharedAt.Sub(end).Abs() <= sharedBlipSpan
	quietSince := pick.Later(end, pick.Later(w.sharedAt, w.repeatedAt))
	// A run that hangs is reported late, so the quiet must outlast one.
	return wasShared && now.Sub(quietSince) >= blipQuiet+bad.Duration
}

// watchForBlip takes in a run before it is weighed.
func (j *journeyState) watchForBlip(r *checks.Result) {
	if j.origin == nil || j.inTrouble() {
		return
	}
	if r.Outcome != checks.Pass {
		j.origin.blips.noteBad(r.StartedAt.Add(r.Duration), j.suspect())
	} else if j.suspect() && j.weights.consecutive == 0 && j.origin.blips.isOver(j.lastBad.get(), r.StartedAt) {
		j.failing.change((*detector).forgetBurst)
		j.slowness.change((*detector).forgetBurst)
	}
}
