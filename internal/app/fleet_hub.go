package app

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/operator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/fleet/hub"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// agentsEvidenceWait is how long a page waits for an agent's evidence. It is within the evaluator's own patience.
const agentsEvidenceWait = 700 * time.Millisecond

// fleetHub is a probe's link to its agents. It is nil unless the probe is a hub.
type fleetHub struct {
	*hub.Hub
	evidence *evidence.Locations
	// merged is the files' config with the extra journeys, as last merged. [Monitor.applying] guards it.
	merged withExtra
	// ownAgent is nil unless the hub has a location. [Monitor.applying] guards it.
	ownAgent *Monitor
}

// Roster reports on the locations of the fleet. It is nil unless probe is a hub.
func (v *View) Roster() *hub.Roster {
	if v.hub == nil {
		return nil
	}
	return v.hub.Roster()
}

// openHub starts nothing.
func (m *Monitor) openHub(ctx context.Context, c *config.Config) (*fleetHub, error) {
	if !c.IsHub() {
		return nil, nil
	}
	opened, err := hub.Open(ctx, m.store.Internal(insider.Key{}))
	if err != nil {
		return nil, err
	}
	return &fleetHub{Hub: opened, evidence: evidence.NewLocations(m.investigator)}, nil
}

// connectHub needs the evaluator, and comes before its first evaluation.
func (m *Monitor) connectHub(lastRuns []checks.Result) {
	const stalled = 10 * time.Second
	if m.hub == nil {
		return
	}
	m.hub.Connect(hub.Options{
		Bus: m.fleet.bus, Judge: m.evaluator, Evidence: m.hub.evidence, LastRuns: lastRuns, Count: m.metrics.Received, Logger: m.logger,
		Deploy:      m.documents.takeAgentsDeploy,
		IsNotifying: func() bool { return m.isNotifying() && time.Since(m.evaluator.Snapshot().At) < stalled },
		Contain:     func(work func()) { _ = m.faults.Contain(metrics.Run, work) },
	}, m.hub.merged.settings())
}

// follow comes after the evaluator has been given the latest merge.
func (h *fleetHub) follow() {
	if h != nil {
		h.Configure(h.merged.settings())
	}
}

func (m *Monitor) startHub() {
	if m.hub == nil {
		return
	}
	m.loops.Go(m.hub.Run)
	m.following.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Resources, m.followExtra) })
}

// followExtra puts the journeys in force that only agents have, until ctx ends.
func (m *Monitor) followExtra(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.hub.ExtraChanged():
		}
		for !m.applyExtra(ctx) {
			sleep.Jittered(ctx, time.Second)
		}
	}
}

func (m *Monitor) applyExtra(ctx context.Context) (isDone bool) {
	m.applying.Lock()
	defer m.applying.Unlock()
	former := m.current.Load()
	merged := m.merge(former.central)
	if ctx.Err() != nil || merged.Config == former.Config {
		return true
	}
	err := m.putInForce(ctx, former.central, merged)
	if err != nil {
		m.faults.Log("the journeys that only agents have are not in force yet", slog.String("error", err.Error()))
	}
	return err == nil
}

// check adds what is wrong with the fleet.
func (h *fleetHub) check(found conditions, latest *evaluator.Snapshot) {
	if h == nil {
		return
	}
	for _, i := range latest.OpenIncidents() {
		h.ExpectSilent(&i)
	}
	h.AddConditions(found, func(subject string) bool { return latest.IsOpen(alerting.Monitor, subject) })
	dropEchoedNoData(found, latest)
}

// dropEchoedNoData leaves out the agents' warning of journeys without data, if the hub's own names the same ones.
func dropEchoedNoData(found conditions, latest *evaluator.Snapshot) {
	const relayed = hub.RelayedPrefix + noDataSubject
	echo, isFound := found[relayed]
	if !isFound || latest.IsOpen(alerting.Monitor, relayed) {
		return
	}
	own := conditions{}
	addNoData(own, latest)
	if c, isOpen := own[noDataSubject]; isOpen && strings.HasPrefix(echo.Title, c.Title) {
		delete(found, relayed)
	}
}

// hearsAgents is true for a probe that is no hub. A hub that hears nobody watches nothing, which its heartbeat must not hide.
func (h *fleetHub) hearsAgents() bool { return h == nil || h.HearsAgents() }

// awaitEvidence gives the agents a moment to explain the incidents that are about to page.
func (h *fleetHub) awaitEvidence(open []alerting.Incident) {
	if h == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), agentsEvidenceWait)
	defer cancel()
	h.evidence.Await(ctx, open)
}

// explainer joins the evidence of all locations on a hub.
func (m *Monitor) explainer() alerting.Explainer {
	if m.hub != nil {
		return m.hub.evidence.Explain
	}
	return m.investigator.Explain
}

// forOperator keeps a nil pointer out of the interface.
func (h *fleetHub) forOperator() operator.Agents {
	if h == nil {
		return nil
	}
	return h.Hub
}
