package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/agent"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// leaveGrace is how long a shutdown waits for the bus to take the last runs.
const leaveGrace = 2 * time.Second

// fleetAgent is a probe's link to its hubs. It is nil unless the probe is an agent.
type fleetAgent struct {
	*agent.Agent
	team     *supervise.Team
	location string
	// memory is as it was at the start.
	memory agentMemory
}

// AgentStatus reports on the contact with the hubs. It is nil unless probe is an agent.
func (v *View) AgentStatus() *agent.Status {
	if v.agent == nil {
		return nil
	}
	return new(v.agent.Status())
}

// openAgent starts nothing. open has the incidents from before the start.
func (m *Monitor) openAgent(ctx context.Context, c *config.Config, open []alerting.Incident) (*fleetAgent, error) {
	if !c.IsAgent() {
		return nil, nil
	}
	journal, err := m.store.Internal(insider.Key{}).OpenJournal(ctx, c.Location)
	if err != nil {
		return nil, err
	}
	memory, err := m.recallAgent(ctx, c.Location)
	if err != nil {
		return nil, err
	}
	isWarning := func(i alerting.Incident) bool {
		return i.Kind == alerting.Monitor && i.Subject == voters.AloneSubject
	}
	options := agent.Options{
		Bus: m.fleet.bus, Journal: journal, Location: c.Location, Log: m.faults.Log,
		WasAlone: slices.ContainsFunc(open, isWarning), UnheardFor: memory.UnheardFor,
	}
	if c.Shard.Count > 1 {
		options.Shard = c.Shard.String()
	}
	return &fleetAgent{Agent: agent.New(options), team: supervise.NewTeam(ctx), location: c.Location, memory: memory}, nil
}

// forEvaluator keeps a nil pointer out of the interface.
func (a *fleetAgent) forEvaluator() evaluator.Agent {
	if a == nil {
		return nil
	}
	return a.Agent
}

func (m *Monitor) startAgent() {
	if m.agent == nil {
		return
	}
	for _, task := range append(m.agent.Tasks(m.runner), m.keepAgentMemory) {
		m.agent.team.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Notifier, task) })
	}
}

// follow gives the hubs the outline of a generation, with its resources.
func (a *fleetAgent) follow(g *generation) {
	if a == nil {
		return
	}
	written := make(map[string]config.Journey, len(g.Journeys))
	for _, j := range g.Journeys {
		written[j.Name()] = j
	}
	journeys := make([]wire.Journey, 0, len(g.Journeys))
	for _, s := range g.Services {
		for _, j := range s.Journeys {
			if !g.leaving[j.Name] {
				journeys = append(journeys, outlineOf(&s.Service, j, written[j.Name]))
			}
		}
	}
	a.SetJourneys(journeys)
}

func outlineOf(s *alerting.Service, j alerting.Journey, written config.Journey) wire.Journey {
	return wire.Journey{
		Name: j.Name, Service: s.Name, Digest: written.Digest, Interval: j.Interval, Timeout: j.Timeout,
		Cron: written.Schedule.Spec(insider.Key{}),
		Rule: j.Rule, Writes: j.Writes, CertificateNotice: j.CertificateNotice,
		HasReadiness: s.HasReadiness, AtRiskAfter: s.AtRiskAfter, Namespace: s.Namespace, Labels: s.Labels,
	}
}

// check comes after the other checks of probe itself. It passes what they have found to the hubs, and adds its own warning.
func (a *fleetAgent) check(found conditions, latest *evaluator.Snapshot) {
	if a == nil {
		return
	}
	isAlone := a.IsAlone()
	forHubs := conditions{}
	for subject, c := range found {
		switch isAboutNotifier := c.Except != ""; {
		case !isAboutNotifier:
			c.Unchecked = firstLines(c.Unchecked)
			forHubs[subject] = c
		case !isAlone && !latest.IsOpen(alerting.Monitor, subject):
			delete(found, subject) // no alert depends on it
		}
	}
	addNoData(forHubs, latest)
	a.NoteConditions(forHubs)
	if warning, isRaised := a.Warning(); isRaised {
		found[voters.AloneSubject] = warning
	}
}

// firstLines keeps a list of names short enough for every beat.
func firstLines(names string) string {
	const longest = 32 << 10
	if len(names) <= longest {
		return names
	}
	return names[:max(strings.LastIndexByte(names[:longest], '\n'), 0)]
}

const noDataSubject = "no-data"

// addNoData adds the one condition that the engine raises by itself. A hub would not miss the runs of just one location.
func addNoData(found conditions, latest *evaluator.Snapshot) {
	if !latest.IsOpen(alerting.Monitor, noDataSubject) {
		return
	}
	for _, i := range latest.OpenIncidents() {
		if i.Kind == alerting.Monitor && i.Subject == noDataSubject {
			found[noDataSubject] = alerting.Condition{Severity: i.Severity, Title: i.Title, Detail: i.Detail, Since: i.Since}
		}
	}
}

// whilePaging does work for as long as the probe pages by itself, as one that is no agent always does.
// It is for a Slack socket, which would take clicks and commands that are meant for the hub.
func (a *fleetAgent) whilePaging(ctx context.Context, work func(context.Context)) {
	if a == nil {
		work(ctx)
		return
	}
	for sleep.Jittered(ctx, time.Second) {
		if !a.IsAlone() {
			continue
		}
		team := supervise.NewTeam(ctx)
		team.Go(work)
		for isAlone := true; isAlone; {
			isAlone = sleep.Jittered(ctx, time.Second) && a.IsAlone()
		}
		team.Stop()
	}
}

// leave comes after the last run.
func (a *fleetAgent) leave(ctx context.Context) {
	if a == nil {
		return
	}
	a.team.StopSoon()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveGrace)
	defer cancel()
	a.Leave(ctx)
}
