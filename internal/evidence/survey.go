package evidence

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/internal/evidence/diagnosis"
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

// change edits an inquiry, and has it explained again at the next evaluation.
func (in *Investigator) change(q *inquiry, edit func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	edit()
	q.explainedAt = time.Time{}
}

func (in *Investigator) gather(ctx context.Context, q *inquiry) {
	defer in.change(q, func() { q.gathering, q.survey.Done = false, true })
	service := in.options.Services[q.service]
	var pods []readiness.Pod
	var recently bool
	in.change(q, func() {
		past := in.services[q.service]
		if pods, recently = in.pods(q.service), time.Since(past.surveyedAt) < surveySpacing; !recently && q.journey != "" {
			past.surveyedAt = time.Now()
		}
	})
	if service.Kubernetes != nil && len(service.Pods.Listed) == 0 && len(pods) > 0 {
		pods = in.inspect(ctx, q, pods)
	}
	switch ready := askable(pods); {
	case service.Pods.Sample == 0 || q.journey == "":
	case recently:
		in.noteGap(q, "the pods were not asked directly: that was done less than five minutes ago")
	case len(ready) > 0:
		in.survey(ctx, q, sample(ready, service.Pods.Sample), len(ready))
	case slices.ContainsFunc(pods, func(p readiness.Pod) bool { return p.Ready }):
		in.noteGap(q, "the pods were not asked directly: set pods.port to the one that customers use")
	}
}

func (in *Investigator) noteGap(q *inquiry, gap string) {
	in.change(q, func() { q.gaps = append(q.gaps, gap) })
}

func (in *Investigator) inspect(ctx context.Context, q *inquiry, pods []readiness.Pod) []readiness.Pod {
	ctx, cancel := context.WithTimeout(ctx, inspectFor)
	defer cancel()
	pods, err := in.options.Services[q.service].Kubernetes.Inspect(ctx, pods)
	if err != nil {
		in.noteGap(q, err.Error())
		return pods
	}
	// Ask one pod what the kubelet asks it, to see how long that takes while customers wait.
	if at := slices.IndexFunc(pods, func(p readiness.Pod) bool { return p.Ready && p.ReadinessURL != "" }); at >= 0 {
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
func (in *Investigator) survey(ctx context.Context, q *inquiry, pods []readiness.Pod, ready int) {
	began, steps := time.Now(), in.stepsForPods(q.service, q.journey)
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
			if time.Since(began) > surveyFor || !readiness.Pause(ctx, betweenRuns) {
				return
			}
			result, err := in.options.RunAt(ctx, q.journey, in.aim(q.service, steps, p))
			if err != nil {
				in.noteGap(q, "not every pod was asked directly: "+err.Error())
				return
			}
			in.change(q, func() { q.survey.Pods[i].Runs = append(q.survey.Pods[i].Runs, result) })
		}
		if !in.anyPodPassed(q) {
			return // more rounds could only say the same
		}
	}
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
