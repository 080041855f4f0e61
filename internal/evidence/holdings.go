package evidence

import (
	"slices"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/shared"
)

const (
	// The journeys that have bad runs share answerBytes evenly. Each may keep its latest fewestBadRuns whatever they
	// weigh, until all together hold twice as much. Bad runs are then kept without their answers.
	answerBytes   = 32 << 20
	fewestBadRuns = 5
	// So many journeys can be in doubt, and as many again if they are in an incident. A tally takes about 50 kB at most.
	mostTallies = 1000
)

// holdings keeps the memory that bad runs take within bounds, however many journeys fail at once.
type holdings struct {
	bytes, journeys, tallies int
}

// keep adds a bad run to a journey's past, and drops the oldest to make room.
func (h *holdings) keep(j *journeyPast, r *badRun) {
	if len(j.bad) == 0 {
		h.journeys++
	}
	own := r.weight
	for _, earlier := range j.bad {
		own += earlier.weight
	}
	for len(j.bad) >= mostBadRuns || len(j.bad) >= fewestBadRuns && own > answerBytes/h.journeys {
		own -= j.bad[0].weight
		h.bytes -= j.bad[0].weight
		j.bad = slices.Delete(j.bad, 0, 1)
	}
	if h.bytes+r.weight > 2*answerBytes {
		r.dropAnswers()
	}
	if len(j.bad) > 0 {
		r.shareWith(j.bad[len(j.bad)-1])
	}
	h.bytes += r.weight
	j.bad = append(j.bad, r)
}

// makeTally gives a journey a tally if there is room, and reports whether it has one.
func (h *holdings) makeTally(j *journeyPast, inIncident bool) bool {
	if j.tally == nil && (h.tallies < mostTallies || inIncident && h.tallies < 2*mostTallies) {
		j.tally = &shared.Tally{}
		h.tallies++
	}
	return j.tally != nil
}

// release accounts for a journey's past that is about to be dropped.
func (h *holdings) release(j *journeyPast) {
	if len(j.bad) > 0 {
		h.journeys--
	}
	if j.tally != nil {
		h.tallies--
	}
	for _, r := range j.bad {
		h.bytes -= r.weight
	}
}

// Trimmed returns a run without the answers of its passing steps, which are of use only to [Investigator.NoteRun].
func Trimmed(r checks.Result) checks.Result {
	if r.Outcome == checks.Pass {
		r.Vars = nil
	}
	culprit := shared.Culprit(r)
	for i := range r.Steps {
		if i != culprit && r.Steps[i].Answer != nil {
			r.Steps = withOnlyAnswerOf(culprit, r.Steps)
			break
		}
	}
	return r
}

// withOnlyAnswerOf returns a copy of the steps.
func withOnlyAnswerOf(culprit int, steps []checks.StepResult) []checks.StepResult {
	steps = slices.Clone(steps)
	for i := range steps {
		if i != culprit {
			steps[i].Answer = nil
		}
	}
	return steps
}
