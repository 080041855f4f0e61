package agent

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/wire"
)

const (
	// freshFor outlasts the failover of a NATS node. A run that has waited longer goes on the Late lane.
	freshFor = 30 * time.Second
	// heaviestQueue holds some 30,000 plain runs.
	heaviestQueue = 32 << 20
	// heaviestReport keeps most reports to one message, whose SentAt is then exact.
	heaviestReport = 512 << 10
)

// queue has the runs that are yet to go on the Fresh lane, in order.
type queue struct {
	runs   []queued
	weight int
	// journal is the name of this start's, once there has been a run. Its runs up to left are no longer in the queue.
	journal string
	left    int64
}

type queued struct {
	wire.Run
	at     time.Time
	weight int
}

func (q *queue) push(run wire.Run, now time.Time) {
	weight := weightOf(&run.Run.Result)
	q.journal = run.Journal
	q.runs = append(q.runs, queued{run, now, weight})
	q.weight += weight
}

func (q *queue) pop() wire.Run {
	first := q.runs[0]
	q.runs[0] = queued{}
	q.runs = q.runs[1:]
	q.weight -= first.weight
	q.left = first.Number
	return first.Run
}

// shed gives up the runs that are too old, or too many.
func (q *queue) shed(now time.Time, note func(wire.Run)) {
	for len(q.runs) > 0 && (q.weight > heaviestQueue || now.Sub(q.runs[0].at) > freshFor) {
		note(q.pop())
	}
}

// front copies as many of the first runs as suit one report.
func (q *queue) front() []wire.Run {
	count := 0
	for weight := 0; count < len(q.runs) && (count == 0 || weight+q.runs[count].weight <= heaviestReport); count++ {
		weight += q.runs[count].weight
	}
	runs := make([]wire.Run, count)
	for i := range runs {
		runs[i] = q.runs[i].Run
	}
	return runs
}

func (q *queue) removeThrough(number int64) {
	for len(q.runs) > 0 && q.runs[0].Number <= number {
		q.pop()
	}
}

// last is the number of the latest run.
func (q *queue) last() int64 { return q.left + int64(len(q.runs)) }

// weightOf is roughly the bytes that a run takes, in memory or on the bus.
func weightOf(r *checks.Result) int {
	const ofRun, ofStep, ofAnswer, ofEvent = 700, 300, 2000, 300
	weight := ofRun + ofStep*(len(r.Steps)+len(r.Cleanup))
	addAnswers := func(s *checks.StepResult) {
		if s.Answer != nil {
			weight += ofAnswer + len(s.Answer.Body)
		}
		if s.LastPass != nil {
			weight += ofAnswer + len(s.LastPass.Body)
		}
	}
	for i := range r.Steps {
		addAnswers(&r.Steps[i])
	}
	for i := range r.Cleanup {
		addAnswers(&r.Cleanup[i].StepResult)
	}
	if r.Browser != nil {
		weight += ofEvent*len(r.Browser.Events) + len(r.Browser.Screenshot)
	}
	return weight
}

// cutReport takes as many of the first runs as suit one report.
func cutReport(runs []wire.Run) (first, rest []wire.Run) {
	weight := 0
	for i := range runs {
		if weight += weightOf(&runs[i].Run.Result); weight > heaviestReport && i > 0 {
			return runs[:i], runs[i:]
		}
	}
	return runs, nil
}
