package evidence

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/shared"
	"github.com/probe/probe/internal/weight"
)

// badRun is a run that did not pass. A wide outage has many thousands, and those of one journey differ in little but their
// times and ids. So each holds only such values itself, and shares the rest with the run before if that is equal.
type badRun struct {
	startedAt time.Time
	duration  time.Duration
	trigger   checks.Trigger
	traceID   checks.TraceID
	failure   *checks.Failure
	steps     []badStep
	// rest is the run without the values above.
	rest *checks.Result

	passesBefore  int
	signature     string
	hasScreenshot bool
	// weight is about how many bytes its answers take, if it shares nothing.
	weight int
}

type badStep struct {
	duration      time.Duration
	timings       checks.Timings
	serverTimings []checks.ServerTiming
	// answer may have the headers of an earlier run. ownHeaders then has those whose values differ, such as the date.
	answer     *checks.Answer
	ownHeaders []header
}

type header struct{ name, value string }

// newBadRun keeps what the rules read of a run. It does not change r, which others are reading.
func newBadRun(r checks.Result, passesBefore int) *badRun {
	bad := &badRun{passesBefore: passesBefore, signature: diagnosis.Signature(r), hasScreenshot: apijson.HasScreenshot(r)}
	r.Browser = forRules(r.Browser)
	r.Steps = withOnlyAnswerOf(shared.Culprit(r), r.Steps)
	bad.weight = weigh(r)

	bad.startedAt, bad.duration, bad.trigger = take(&r.StartedAt), take(&r.Duration), take(&r.Trigger)
	bad.traceID, bad.failure = take(&r.TraceID), take(&r.Failure)
	bad.steps = make([]badStep, len(r.Steps))
	for i := range r.Steps {
		s := &r.Steps[i]
		s.Curl = ""
		bad.steps[i] = badStep{
			duration: take(&s.Duration), timings: take(&s.Timings), serverTimings: take(&s.ServerTimings), answer: take(&s.Answer),
		}
	}
	bad.rest = &r
	return bad
}

// result puts the run together again.
func (b *badRun) result() checks.Result {
	r := *b.rest
	r.StartedAt, r.Duration, r.Trigger = b.startedAt, b.duration, b.trigger
	r.TraceID, r.Failure = b.traceID, b.failure
	r.Steps = slices.Clone(r.Steps)
	for i, own := range b.steps {
		s := &r.Steps[i]
		s.Duration, s.Timings, s.ServerTimings, s.Answer = own.duration, own.timings, own.serverTimings, own.wholeAnswer()
	}
	return r
}

func (s badStep) wholeAnswer() *checks.Answer {
	if len(s.ownHeaders) == 0 {
		return s.answer
	}
	a := *s.answer
	a.Headers = maps.Clone(a.Headers)
	for _, h := range s.ownHeaders {
		a.Headers[h.name] = h.value
	}
	return &a
}

// dropAnswers is for a run that shares nothing yet.
func (b *badRun) dropAnswers() {
	for i := range b.steps {
		b.steps[i].answer, b.rest.Steps[i].LastPass = nil, nil
	}
	b.rest.Vars, b.rest.Browser, b.weight = nil, nil, 0
}

// shareWith lets go of the values that an earlier run has too. The run's result stays the same.
func (b *badRun) shareWith(earlier *badRun) {
	share(&b.rest, earlier.rest)
	share(&b.failure, earlier.failure)
	for i := range min(len(b.steps), len(earlier.steps)) {
		if b.steps[i].answer != nil && earlier.steps[i].answer != nil {
			b.steps[i].shareAnswer(earlier.steps[i].answer)
		}
	}
}

func (s *badStep) shareAnswer(earlier *checks.Answer) {
	a := *s.answer // the store may be reading the original
	hasSameNames := maps.EqualFunc(a.Headers, earlier.Headers, func(_, _ string) bool { return true })
	if hasSameNames && len(a.Headers) > 0 {
		for name, value := range earlier.Headers {
			if a.Headers[name] != value {
				s.ownHeaders = append(s.ownHeaders, header{name, a.Headers[name]})
			}
		}
		a.Headers = earlier.Headers
	}
	share(&a.Fields, earlier.Fields) // a body that has a time in it still has the same fields
	s.answer = &a
	share(&s.answer, earlier)
}

func share[T any](value *T, earlier T) {
	if reflect.DeepEqual(*value, earlier) {
		*value = earlier
	}
}

// take returns a value, and leaves zero in its place.
func take[T any](from *T) (value T) {
	value, *from = *from, value
	return value
}

func weigh(r checks.Result) int {
	bytes := weight.OfMap(r.Vars) + weight.OfBrowser(r.Browser)
	for _, step := range r.Steps {
		bytes += weight.OfAnswers(step.Answer, step.LastPass)
	}
	return bytes
}
