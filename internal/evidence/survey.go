package evidence

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

const (
	inspectFor = 5 * time.Second
	// No direct run starts after this, so that the findings are in within a minute of the page.
	surveyFor = 40 * time.Second
	// A service that flaps has its pods asked only this often.
	surveySpacing = 5 * time.Minute
	betweenRuns   = 200 * time.Millisecond
)

var errConfigChanged = errors.New("the config has changed meanwhile")

// change edits an inquiry, and has it explained again at the next evaluation.
func (in *Investigator) change(q *inquiry, edit func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	edit()
	q.explainedAt = time.Time{}
}

// gather looks at the pods of the inquiry's service, and then asks some of them directly.
func (in *Investigator) gather(ctx context.Context, q *inquiry) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer in.change(q, func() {
		q.gathering = false
		q.survey.Done = true
	})
	service, pods, askedLately := in.beginGathering(q, stop)
	if service.Kubernetes != nil && len(service.Pods.Listed) == 0 && len(pods) > 0 {
		pods = in.inspect(ctx, q, service, pods)
	}
	ready := askable(pods)
	switch {
	case service.Pods.Sample == 0 || q.journey == "":
	case askedLately:
		in.noteGap(q, "the pods were not asked directly: that was done less than five minutes ago")
	case len(ready) > 0:
		in.survey(ctx, q, service, sample(ready, service.Pods.Sample), len(ready))
	case slices.ContainsFunc(pods, func(p readiness.Pod) bool { return p.Ready }):
		in.noteGap(q, "the pods were not asked directly: set pods.port to the one that customers use")
	}
}

func (in *Investigator) beginGathering(q *inquiry, stop context.CancelCauseFunc) (service Service, pods []readiness.Pod, askedLately bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	past := in.services[q.service]
	if past == nil {
		return Service{}, nil, false // a reload has removed the service
	}
	q.stopSurvey = stop
	askedLately = time.Since(past.surveyedAt) < surveySpacing
	if !askedLately && q.journey != "" {
		past.surveyedAt = time.Now()
	}
	return in.options.Services[q.service], in.pods(q.service), askedLately
}

func (in *Investigator) noteGap(q *inquiry, gap string) {
	in.change(q, func() { q.gaps = append(q.gaps, gap) })
}

func (in *Investigator) inspect(ctx context.Context, q *inquiry, service Service, pods []readiness.Pod) []readiness.Pod {
	ctx, cancel := context.WithTimeout(ctx, inspectFor)
	defer cancel()
	pods, err := service.Kubernetes.Inspect(ctx, pods)
	if err != nil {
		in.noteGap(q, err.Error())
		return pods
	}
	// Ask one pod what the kubelet asks it, to see how long that takes while customers wait.
	at := slices.IndexFunc(pods, func(p readiness.Pod) bool { return p.Ready && p.ReadinessURL != "" })
	if at >= 0 && !service.IsFenced {
		pods[at].Answered = timeReadiness(ctx, q.service, pods[at].ReadinessURL)
	}
	in.change(q, func() { q.inspected = pods })
	return pods
}

// timeReadiness returns how long a pod took to say that it is ready, or zero if it did not say so.
func timeReadiness(ctx context.Context, service, url string) (took time.Duration) {
	// The time is only a detail of the evidence, so a failure needs no report.
	_ = host.Ask(ctx, service, inspectFor, func(ctx context.Context) error {
		start := time.Now()
		res, err := outbound.Get(ctx, url, nil, "*/*")
		if err != nil {
			return err
		}
		if res.StatusCode/100 == 2 {
			took = time.Since(start)
		}
		return res.Body.Close()
	})
	return took
}

// survey runs the journey at one pod at a time. That adds little to a service in trouble, and if a pod ignores the
// dry-run marker, the quarantine is in place before the next is asked.
func (in *Investigator) survey(ctx context.Context, q *inquiry, service Service, pods []readiness.Pod, ready int) {
	began := time.Now()
	in.mu.Lock()
	steps := in.stepsForPods(q.service, q.journey)
	writes, browses := in.writes(q.journey), in.browses(q.journey)
	in.mu.Unlock()
	if browses {
		in.noteGap(q, "the pods were not asked directly: "+q.journey+" has a browser step, so it is never run at a pod")
		return
	}
	if writes {
		in.noteGap(q, "the pods were not asked directly: "+q.journey+" writes, so it is never run at a pod")
		return
	}
	if len(steps) == 0 {
		in.noteGap(q, "the pods were not asked directly: set pods.steps to those of "+q.journey+"'s steps that this service answers")
		return
	}
	in.change(q, func() {
		q.survey = diagnosis.Survey{StartedAt: began, Ready: ready}
		for _, p := range pods {
			q.survey.Pods = append(q.survey.Pods, diagnosis.SurveyedPod{Pod: p, Steps: steps})
		}
	})
	for range diagnosis.ConclusiveRuns {
		for i, p := range pods {
			if time.Since(began) > surveyFor {
				return
			}
			result, err := in.runAt(ctx, q, service, service.Pods.aim(p, steps))
			if errors.Is(err, context.Canceled) {
				return // probe is shutting down
			}
			if err != nil {
				in.noteGap(q, "not every pod was asked directly, because "+err.Error())
				return
			}
			in.change(q, func() { q.survey.Pods[i].Runs = append(q.survey.Pods[i].Runs, result) })
		}
		if !in.anyPodPassed(q) {
			return // more rounds could only say the same
		}
	}
}

// runAt makes one run of a survey, unless a reload has changed what may go to the service's pods.
func (in *Investigator) runAt(ctx context.Context, q *inquiry, service Service, pod checks.Pod) (checks.Result, error) {
	if !sleep.Jittered(ctx, betweenRuns) {
		return checks.Result{}, context.Cause(ctx)
	}
	in.mu.Lock()
	options := in.options
	steps := in.stepsForPods(q.service, q.journey)
	alike := in.reachesPodsAlike(q, service)
	in.mu.Unlock()
	if !alike || !slices.Equal(steps, pod.Steps) {
		return checks.Result{}, errConfigChanged
	}
	return options.RunAt(ctx, q.journey, pod)
}

func (in *Investigator) anyPodPassed(q *inquiry) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	facts := in.facts(q)
	return slices.ContainsFunc(facts.Survey.Pods, func(p diagnosis.SurveyedPod) bool {
		standing := facts.Judge(p)
		return standing == diagnosis.Good || standing == diagnosis.Mixed
	})
}
