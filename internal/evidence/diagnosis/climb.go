package diagnosis

import (
	"fmt"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// Timed is how long a run took, or the median run of an hour.
type Timed struct {
	At   time.Time
	Took time.Duration
}

// Climb is a steady rise in the time that runs take. Over is zero if there was none.
type Climb struct {
	From, To, Over time.Duration
}

// FindClimb returns the longest climb that leads up to the trouble. It cuts the latest of the timings, which are oldest
// first, into blocks of at least so many, and wants each block's median to be clearly above the one before.
func FindClimb(timings []Timed, leastInBlock int, trouble time.Time) Climb {
	const blocks = 6
	for size := len(timings) / blocks; size >= leastInBlock; size = size * 4 / 5 {
		latest := timings[len(timings)-size*blocks:]
		medians := make([]time.Duration, blocks)
		for i := range medians {
			medians[i] = median(latest[i*size:(i+1)*size], func(t Timed) time.Duration { return t.Took })
		}
		if risesSteadily(medians) {
			return Climb{From: medians[0], To: medians[blocks-1], Over: trouble.Sub(latest[0].At)}
		}
	}
	return Climb{}
}

// risesSteadily is false for a rise that is small, or is mostly one jump.
func risesSteadily(values []time.Duration) bool {
	const leastRise = 100 * time.Millisecond
	first, last := values[0], values[len(values)-1]
	rise := last - first
	for i, value := range values[1:] {
		if step := value - values[i]; step < rise/25 || step > rise*3/5 {
			return false
		}
	}
	return last >= 2*first && rise >= leastRise
}

// continuesClimb reports trouble that is only the end of a climb: runs took ever longer, until that was too long.
func (f Facts) continuesClimb() bool {
	c := f.Course.Climb
	runs := f.mostly(isAboutTime)
	return c.Over > 0 && len(runs) > 0 && 3*c.To >= median(runs, func(r checks.Result) time.Duration { return r.Duration })
}

// slowClimb says what sort of cause to look for. Before errors or a sudden hang it may be only the day's traffic.
func slowClimb(f Facts) []statement {
	c := f.Course.Climb
	if c.Over == 0 || len(f.Bad) == 0 {
		return nil
	}
	text := fmt.Sprintf("runs grew steadily slower in the %s before, from %s to %s, as when something leaks or fills up, or load grows",
		roughly(c.Over), humanize.Duration(c.From), humanize.Duration(c.To))
	if !f.continuesClimb() {
		return described("slow_climb", text)
	}
	return found("slow_climb", text)
}
