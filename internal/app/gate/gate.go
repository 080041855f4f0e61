// Package gate judges a release. It runs journeys now, at the canary and at the stable side, and compares the two.
//
// A pass needs every run that was asked for. Whatever keeps a run from being made, or from reaching the canary, gives unknown.
package gate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/store"
)

const (
	longestReason = 1000
	// After its timeout, a gate waits this long for a run in flight, and then for the store. Both fit into its grace.
	lastRunWait = time.Second
	storeWait   = apijson.GateGrace / 2
)

// Options connects a Gate to the rest of probe.
type Options struct {
	Runner *runner.Runner
	Store  *store.Store
	// ReadyPods returns a service's own pods that can be asked.
	ReadyPods func(service string) []readiness.Pod
	// Deploys returns a service's latest markers, oldest first.
	Deploys   func(service string) []alerting.Deploy
	ClusterAt func(cluster.Address) *cluster.Cluster
	// Resources returns nil unless journeys come from Kubernetes.
	Resources func() *journeystatus.Report
	// Team owns the work, which may outlast its callers by one run.
	Team   *supervise.Team
	Faults *supervise.Faults
	Logger *slog.Logger
}

// Gate answers requests for a verdict. Its methods are safe for concurrent use.
type Gate struct {
	options  Options
	queue    queue
	writes   recentWrites
	canaries canaries
}

// New returns a gate, which does nothing until it is asked.
func New(options Options) *Gate { return &Gate{options: options} }

// Ask returns a verdict. An error is a refusal of the request, or says that ctx has ended.
func (g *Gate) Ask(ctx context.Context, asked apijson.GateRequest, by string) (apijson.GateAnswer, error) {
	answer, err := g.decide(ctx, asked)
	if why, is := errors.AsType[noEvidence](err); is {
		answer, err = apijson.GateAnswer{Verdict: apijson.GateUnknown, Reason: string(why)}, nil
	}
	if err != nil {
		return answer, err
	}
	if why := g.whyIncomplete(asked); why != "" && answer.Verdict == apijson.GatePass {
		answer.Verdict, answer.Reason = apijson.GateUnknown, why
	}
	answer.Reason = humanize.Line(answer.Reason, longestReason)
	answer.Runs = g.withLinks(ctx, answer.Runs)
	g.options.Logger.Info("the gate was asked", "service", asked.Service, "verdict", answer.Verdict, "reason", answer.Reason, "by", by)
	return answer, nil
}

// noEvidence is an error that is answered as the verdict unknown.
type noEvidence string

func (e noEvidence) Error() string { return string(e) }

func noEvidencef(format string, args ...any) error { return noEvidence(fmt.Sprintf(format, args...)) }

func (g *Gate) decide(ctx context.Context, asked apijson.GateRequest) (apijson.GateAnswer, error) {
	r, err := g.read(g.options.Runner.Config(), asked)
	if err != nil {
		return apijson.GateAnswer{}, err
	}
	h, isNew, err := g.queue.join(r)
	if err != nil {
		return apijson.GateAnswer{}, err
	}
	defer g.queue.leave(h)
	if isNew {
		g.options.Team.Go(func(ctx context.Context) { g.hold(ctx, h) })
	}
	select {
	case <-h.done:
	case <-time.After(time.Until(h.deadline) + lastRunWait):
	case <-ctx.Done():
		return apijson.GateAnswer{}, context.Cause(ctx)
	}
	return h.soFar()
}

// withLinks returns a copy of the runs with their ids and pages, as far as they are stored in time.
func (g *Gate) withLinks(ctx context.Context, runs []apijson.GateRun) []apijson.GateRun {
	linked := append([]apijson.GateRun{}, runs...)
	if len(runs) == 0 {
		return linked
	}
	ctx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	select {
	case <-g.options.Store.Flushed():
	case <-ctx.Done():
	}
	base := strings.TrimSuffix(g.options.Runner.Config().Listen.AdminURL, "/")
	stored := map[string][]alerting.Run{}
	for i, run := range linked {
		if _, isRead := stored[run.Journey]; !isRead {
			stored[run.Journey] = g.storedSince(ctx, run)
		}
		if id := takeID(stored[run.Journey], run); id != 0 {
			linked[i].ID, linked[i].URL = id, fmt.Sprint(base, "/run?id=", id)
		}
	}
	return linked
}

// storedSince returns the runs of a journey from its first one in the gate, newest first.
func (g *Gate) storedSince(ctx context.Context, first apijson.GateRun) []alerting.Run {
	const most = 1000
	// Runs are stored as they end, and the search stops at the first that began too early. So it must allow for a long one.
	since := first.StartedAt.Add(-apijson.LongestGateTimeout)
	runs, _ := g.options.Store.Runs(ctx, alerting.RunQuery{Journey: first.Journey, Since: since, Limit: most}) // a verdict needs no links
	return runs
}

// takeID finds a run among the stored ones, or returns 0. It clears the id, since two runs can begin in one millisecond.
func takeID(newestFirst []alerting.Run, run apijson.GateRun) (id int64) {
	for i := len(newestFirst) - 1; i >= 0 && id == 0; i-- {
		s := &newestFirst[i]
		if s.Trigger == checks.Gate && s.Target == run.Target && s.StartedAt.Equal(run.StartedAt) {
			id, s.ID = s.ID, 0
		}
	}
	return id
}
