package gate

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
)

// trial is the runs of one journey in one hearing.
type trial struct {
	journey *config.Journey
	// wanted is the number of runs for each side.
	wanted int
	// release is the canary or, without one, the service as it is. Only with a canary does stable get runs.
	release, stable side
	options         evidence.PodOptions
	// past is what earlier runs have shown of the canary.
	past canary
	// steps go to a pod.
	steps []string
	// obstacle is why the trial has ended early.
	obstacle string
	made     []apijson.GateRun
}

// side has the runs that count for or against some pods.
type side struct {
	name    string
	pods    []readiness.Pod
	results []checks.Result
}

func newTrial(r request, j *config.Journey, where sides) *trial {
	t := &trial{journey: j, wanted: r.Runs, options: r.service.Pods, past: where.past}
	if j.CheckIn != nil {
		t.obstacle = "it is a job that checks in, which probe cannot run"
		return t
	}
	if j.Writes() {
		t.wanted = 1
	}
	if !r.hasCanary() {
		return t
	}
	t.release = side{name: "canary", pods: where.canary}
	t.stable = side{name: "stable", pods: where.stable}
	t.steps = t.options.StepsOf(j.Plan())
	switch {
	case j.Writes() || j.Browses():
		t.obstacle = "a journey that writes or has a browser step is never run at a pod; name the other journeys"
	case len(t.steps) == 0:
		t.obstacle = "probe cannot tell which of its steps go to the canary; name them in the service's pods.steps"
	}
	return t
}

func (t *trial) hasCanary() bool { return len(t.release.pods) > 0 }

func (t *trial) hasDryRun() bool {
	return slices.ContainsFunc(t.journey.Plan(), func(s checks.PlannedStep) bool { return s.DryRun })
}

// next returns the side that gets the next run, or nil if the trial is over. The sides take turns, so that they meet the
// same conditions. The stable one begins, since the canary's first run may be the last of all.
func (t *trial) next() *side {
	switch {
	case t.obstacle != "" || t.release.mayHaveWritten() || len(t.release.results) == t.wanted:
		return nil
	case t.hasCanary() && len(t.stable.results) == len(t.release.results) && !t.stable.mayHaveWritten():
		return &t.stable
	}
	return &t.release
}

// mayHaveWritten reports a dry run without proof. Each further one could be one more order.
func (s *side) mayHaveWritten() bool {
	return slices.ContainsFunc(s.results, func(r checks.Result) bool { return isUnproven(r) || r.Failure != nil && r.Failure.Unconfirmed })
}

func isUnproven(r checks.Result) bool {
	return r.Failure != nil && r.Failure.Class == checks.ClassProof
}

// nextPod is nil for the usual path.
func (t *trial) nextPod(s *side) *checks.Pod {
	if len(s.pods) == 0 {
		return nil
	}
	p := s.pods[len(s.results)%len(s.pods)]
	return &checks.Pod{Name: s.name + " " + p.Name, Address: p.Address, Scheme: t.options.Scheme, Steps: t.steps, IsCanary: s == &t.release}
}

// add counts a run for its side, or ends the trial if the run says nothing of the release.
func (t *trial) add(s *side, r checks.Result) {
	t.made = append(t.made, apijson.GateRun{
		Journey: r.Journey, Side: s.name, Target: r.Target, StartedAt: r.StartedAt.UTC().Truncate(time.Millisecond),
		Outcome: r.Outcome, DurationMS: (r.Duration + time.Millisecond - 1).Milliseconds(),
	})
	switch {
	case s == &t.stable || isUnproven(r):
	case t.hasCanary():
		t.obstacle = t.whyNotAtCanary(r)
	case r.Failure != nil && r.Failure.Refusal != "":
		t.obstacle = "probe itself was turned away at " + describe(r.Failure)
	case r.Failure != nil && r.Failure.Class == checks.ClassCleanup:
		t.obstacle = "it could not undo an earlier write at " + describe(r.Failure)
	}
	if t.obstacle != "" {
		return
	}
	s.results = append(s.results, r)
	if s == &t.release && t.hasCanary() && wasShed(r) {
		t.obstacle = "the canary has too much to do" // the load budget is not told of that
	}
}

func wasShed(r checks.Result) bool {
	if r.Failure == nil {
		return false
	}
	status := r.Steps[len(r.Steps)-1].Status
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// whyNotAtCanary is empty if it was the canary that passed or failed.
func (t *trial) whyNotAtCanary(r checks.Result) string {
	if f := r.Failure; f != nil {
		switch {
		case !slices.Contains(r.AtPod, f.Step):
			return "it failed at another server than the canary, at " + describe(f)
		case f.Class == checks.ClassGuard || couldNotConnect(f) && !t.reachesStablePods():
			return "probe did not reach the canary at " + describe(f)
		case f.Refusal != "" && !t.reachesStablePods(): // a pod may let in only what has come through the ingress
			return "probe itself was turned away at " + describe(f)
		}
		return ""
	}
	for _, s := range t.journey.Plan() {
		followsLink := s.Origin == "" && !s.Verify && checks.StepResult{Method: s.Method}.IsHTTP()
		isForCanary := slices.Contains(t.steps, s.Name) || followsLink && len(t.options.Steps) == 0
		if isForCanary && !slices.Contains(r.AtPod, s.Name) {
			return fmt.Sprintf("%s followed a redirect or a link away from the canary; "+
				"if it should, leave it out of the service's pods.steps",
				humanize.Step(s.Name))
		}
	}
	return ""
}

func couldNotConnect(f *checks.Failure) bool {
	return f.Class == checks.ClassDNS || f.Class == checks.ClassConnect || f.Class == checks.ClassTLS
}

// reachesStablePods shows that neither a network policy nor the scheme is what keeps probe from a pod.
func (t *trial) reachesStablePods() bool {
	return len(t.stable.pods) > 0 && len(t.stable.failures()) == 0
}

func describe(f *checks.Failure) string {
	return humanize.Step(f.Step) + ": " + humanize.Line(f.Message, 300)
}
