package store

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/weight"
)

// Once crowdedQueue bytes of answers wait, only the first of a journey's spell of bad runs is let in, up to fullQueue.
const (
	crowdedQueue = 8 << 20
	fullQueue    = 48 << 20
)

// stepAnswer is what is kept of a step that did not pass.
type stepAnswer struct {
	stepPlace
	answer   *checks.Answer
	lastPass *checks.PassingAnswer
	curl     string
	vars     map[string]string  // the run's
	browser  *checks.BrowserLog // the run's, with the step at fault
}

// stepPlace finds a step in a run.
type stepPlace struct {
	Index   int  `json:"step"`
	Cleanup bool `json:"cleanup,omitempty"`
}

func (a stepAnswer) putInto(r *alerting.Run) {
	var step *checks.StepResult
	switch {
	case a.Cleanup && a.Index < len(r.Cleanup):
		step = &r.Cleanup[a.Index].StepResult
	case !a.Cleanup && a.Index < len(r.Steps):
		step = &r.Steps[a.Index]
	default:
		return
	}
	step.Answer, step.LastPass, step.Curl = a.answer, a.lastPass, a.curl
	r.Vars = a.vars
	r.Browser = cmp.Or(a.browser, r.Browser)
}

// weight is roughly the bytes that a step's answers take in memory.
func (a stepAnswer) weight() int {
	const ownSize = 600 // with its place in the queue
	return ownSize + len(a.curl) + weight.OfMap(a.vars) + weight.OfAnswers(a.answer, a.lastPass) + weight.OfBrowser(a.browser)
}

// badStep is the step that failed or, in a slow run, the longest. It is -1 if there is none.
func badStep(r *alerting.Run) int {
	if r.Outcome == checks.Pass {
		return -1
	}
	if r.Outcome == checks.Fail {
		return len(r.Steps) - 1
	}
	longest := -1
	for i, step := range r.Steps {
		if step.Answer != nil && (longest < 0 || step.Duration > r.Steps[longest].Duration) {
			longest = i
		}
	}
	return longest
}

// takeAnswers leaves a run without any answer, so that a long queue of runs stays small. It returns those of the steps that
// did not pass, and does not change the slices that the run shares with others.
func takeAnswers(r *alerting.Run) (taken []stepAnswer) {
	take := func(step *checks.StepResult, place stepPlace, isBad bool) {
		if isBad && step.Answer != nil {
			taken = append(taken, stepAnswer{place, step.Answer, step.LastPass, step.Curl, r.Vars, r.Browser})
			r.Browser = nil
		}
		step.Answer, step.LastPass, step.Curl = nil, nil, ""
	}
	if slices.ContainsFunc(r.Steps, func(s checks.StepResult) bool { return s.Answer != nil }) {
		bad := badStep(r)
		r.Steps = slices.Clone(r.Steps)
		for i := range r.Steps {
			take(&r.Steps[i], stepPlace{Index: i}, i == bad)
		}
	}
	if slices.ContainsFunc(r.Cleanup, func(c checks.CleanupResult) bool { return c.Answer != nil }) {
		r.Cleanup = slices.Clone(r.Cleanup)
		for i := range r.Cleanup {
			take(&r.Cleanup[i].StepResult, stepPlace{Index: i, Cleanup: true}, r.Cleanup[i].Failure != nil)
		}
	}
	r.Vars, r.Browser = nil, nil
	return taken
}

// queuedAnswers is one run's answers, on their way to the disk.
type queuedAnswers struct {
	journey   string
	location  string
	startedAt time.Time
	traceID   checks.TraceID
	aside     bool
	// isFirst marks the first answers since the journey last passed at that location. They go before all others.
	isFirst bool
	steps   []stepAnswer
	weight  int
	// run is set by the writer, once the run is stored.
	run int64
}

// journeyAt is a journey at one location.
type journeyAt struct{ journey, location string }

// onset is when a journey's part in an incident began.
type onset struct {
	at       time.Time
	recurred bool
}

// answerQueue bounds the answers that wait, and lets readers see them. Its methods are safe for concurrent use.
type answerQueue struct {
	mu        sync.Mutex
	byJourney map[string][]*queuedAnswers
	weight    int
	// hasFirst has the journeys whose first answers have been let in since they last passed.
	hasFirst map[journeyAt]bool
	// onsets has the journeys whose first answers in an incident are still to be marked.
	onsets map[string]onset
}

func newAnswerQueue() *answerQueue {
	return &answerQueue{byJourney: map[string][]*queuedAnswers{}, hasFirst: map[journeyAt]bool{}, onsets: map[string]onset{}}
}

// admit returns nil if there is no room.
func (q *answerQueue) admit(r *alerting.Run, steps []stepAnswer, isLate bool) *queuedAnswers {
	aside := r.Outcome == checks.Pass || r.Target != "" || r.Excuse == alerting.OwnNetwork
	queued := &queuedAnswers{
		journey: r.Journey, location: r.Location, startedAt: r.StartedAt, traceID: r.TraceID,
		aside: aside, steps: steps,
	}
	for _, step := range steps {
		queued.weight += step.weight()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// A journey that flaps has one such place at a time.
	firstWaits := slices.ContainsFunc(q.byJourney[r.Journey], func(a *queuedAnswers) bool { return a.isFirst && a.location == r.Location })
	queued.isFirst = !aside && !isLate && !q.hasFirst[journeyAt{r.Journey, r.Location}] && !firstWaits
	if q.weight >= fullQueue || q.weight >= crowdedQueue && !queued.isFirst {
		return nil
	}
	if queued.isFirst {
		q.hasFirst[journeyAt{r.Journey, r.Location}] = true
	}
	q.weight += queued.weight
	q.byJourney[r.Journey] = append(q.byJourney[r.Journey], queued)
	return queued
}

// notePass ends a journey's spell of bad runs.
func (q *answerQueue) notePass(r *alerting.Run) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.hasFirst, journeyAt{r.Journey, r.Location})
}

// remove frees the room of answers that were written or given up.
func (q *answerQueue) remove(all ...*queuedAnswers) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, done := range all {
		q.weight -= done.weight
		q.byJourney[done.journey] = slices.DeleteFunc(q.byJourney[done.journey], func(a *queuedAnswers) bool { return a == done })
		if len(q.byJourney[done.journey]) == 0 {
			delete(q.byJourney, done.journey)
		}
	}
}

// of returns the answers of a stored run, if they still wait.
func (q *answerQueue) of(r *alerting.Run) []stepAnswer {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, queued := range q.byJourney[r.Journey] {
		if queued.traceID == r.TraceID && queued.startedAt.UnixMilli() == r.StartedAt.UnixMilli() {
			return queued.steps
		}
	}
	return nil
}

// noteOnsets is told of each change to an incident.
func (q *answerQueue) noteOnsets(i alerting.Incident) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range i.Journeys {
		began := onset{at: cmp.Or(t.Since, i.Since), recurred: i.Recurrences > 0}
		if latest := i.LatestEpisode().Since; began.recurred && latest.After(began.at) {
			began.at = latest
		}
		q.onsets[t.Journey] = began
	}
}

// onsetOf returns a journey's onset, if one has been noted and not forgotten.
func (q *answerQueue) onsetOf(journey string) (onset, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	began, noted := q.onsets[journey]
	return began, noted
}

// forgetOnset keeps any other that has been noted meanwhile.
func (q *answerQueue) forgetOnset(journey string, began onset) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.onsets[journey] == began {
		delete(q.onsets, journey)
	}
}
