package evidence

import (
	"reflect"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/shared"
	"github.com/probe/probe/internal/weight"
)

// badRun is what the rules read of a run that did not pass. It never changes once it is in a journey's past.
type badRun struct {
	checks.Result
	passesBefore  int
	signature     string
	hasScreenshot bool
	// weight is about how many bytes its answers take, if it shares nothing.
	weight int
}

func newBadRun(r checks.Result, passesBefore int) *badRun {
	bad := &badRun{Result: r, passesBefore: passesBefore, signature: diagnosis.Signature(r), hasScreenshot: apijson.HasScreenshot(r)}
	bad.Browser = forRules(r.Browser)
	bad.Steps = withOnlyAnswerOf(shared.Culprit(r), r.Steps)
	for i := range bad.Steps {
		bad.Steps[i].Curl = ""
	}
	bad.weight = weigh(bad.Result)
	return bad
}

func weigh(r checks.Result) int {
	bytes := weight.OfMap(r.Vars) + weight.OfBrowser(r.Browser)
	for _, step := range r.Steps {
		bytes += weight.OfAnswers(step.Answer, step.LastPass)
	}
	return bytes
}

func (r *badRun) dropAnswers() {
	for i := range r.Steps {
		r.Steps[i].Answer, r.Steps[i].LastPass = nil, nil
	}
	r.Vars, r.Browser, r.weight = nil, nil, 0
}

// shareWith changes no value, but lets go of those that an earlier run has too. The runs of an outage differ in little but times.
func (r *badRun) shareWith(earlier *badRun) {
	share(&r.Failure, earlier.Failure)
	share(&r.Certificates, earlier.Certificates)
	for i := range min(len(r.Steps), len(earlier.Steps)) {
		step, before := &r.Steps[i], &earlier.Steps[i]
		share(&step.Checks, before.Checks)
		share(&step.LastPass, before.LastPass)
		share(&step.Answer, before.Answer)
		if step.Answer != nil && before.Answer != nil && step.Answer != before.Answer {
			step.Answer = sharingParts(*step.Answer, before.Answer)
		}
	}
}

// sharingParts works on a copy, since the store may be reading the answer.
func sharingParts(a checks.Answer, earlier *checks.Answer) *checks.Answer {
	share(&a.URL, earlier.URL)
	share(&a.Address, earlier.Address)
	share(&a.Certificate, earlier.Certificate)
	share(&a.Body, earlier.Body)
	share(&a.Title, earlier.Title)
	share(&a.Text, earlier.Text)
	share(&a.Error, earlier.Error)
	share(&a.Fields, earlier.Fields)
	share(&a.Headers, earlier.Headers)
	return &a
}

func share[T any](value *T, earlier T) {
	if reflect.DeepEqual(*value, earlier) {
		*value = earlier
	}
}
