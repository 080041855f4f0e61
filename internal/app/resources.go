package app

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// Resources reports on the journeys that come from Kubernetes. It is nil unless the config takes any.
func (v *View) Resources() *journeystatus.Report { return v.resources.Report() }

// openResources returns the first config with its resources. They must be in it, or the first evaluation would end their incidents.
func (m *Monitor) openResources(ctx context.Context, c *config.Config) (kubernetes.Merged, error) {
	db := m.store.Internal(insider.Key{})
	stored, err := db.Resources(ctx)
	if err != nil {
		return kubernetes.Merged{}, err
	}
	m.resources = kubernetes.New(kubernetes.Options{
		Stored: stored, Save: db.SaveResources, InTrouble: m.isInTrouble, Services: m.Services, Connect: m.clusterAt, Logger: m.logger,
		Service: func(name string) (status alerting.ServiceStatus) {
			if m.evaluator != nil { // it is nil while probe starts
				status, _ = m.evaluator.Service(name)
			}
			return status
		},
		Go: func(work func(context.Context)) {
			m.following.Go(func(ctx context.Context) { m.faults.KeepRunning(ctx, metrics.Resources, work) })
		},
	})
	m.followCluster(c)
	m.resources.AwaitFirstSight(ctx)
	return m.merge(c), nil
}

// followCluster does nothing on a hub, which learns of resources from its agents.
func (m *Monitor) followCluster(c *config.Config) {
	if !c.IsHub() {
		m.resources.Follow(c.Cluster)
	}
}

// merge adds to the files' config the journeys that come from elsewhere.
func (m *Monitor) merge(c *config.Config) kubernetes.Merged {
	if c.IsHub() {
		return kubernetes.Merged{Config: m.hub.merge(c)}
	}
	return m.resources.Merge(c)
}

// isInTrouble reports whether a resource that left now would take an incident or a cleanup with it.
func (m *Monitor) isInTrouble(outline lastgood.Outline) bool {
	if m.evaluator == nil {
		return true // probe is starting, and will be asked again
	}
	service, _ := m.evaluator.Service(outline.Service)
	isOwn := func(name string) bool {
		return slices.ContainsFunc(outline.Journeys, func(j lastgood.Journey) bool { return j.Name == name })
	}
	isUnwell := func(j alerting.JourneyStatus) bool {
		return isOwn(j.Name) && (j.Debts > 0 || j.Verdict.Severity() != "")
	}
	isAboutIt := func(i alerting.Incident) bool {
		isAboutOthers := len(i.Journeys) > 0 && !slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return isOwn(t.Journey) })
		return i.Service == outline.Service && !isAboutOthers
	}
	return slices.ContainsFunc(service.Journeys, isUnwell) || slices.ContainsFunc(m.OpenIncidents(), isAboutIt)
}

// followResources puts changes of resources in force until ctx ends. Those that come together are applied together.
func (m *Monitor) followResources(ctx context.Context) {
	const gathering, leastRest = 100 * time.Millisecond, 400 * time.Millisecond
	rest := time.Now()
	isPending := m.resources.Report() != nil
	for {
		var again <-chan time.Time
		if isPending {
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-m.resources.Changed():
		case <-again:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(gathering, time.Until(rest))):
		}
		began := time.Now()
		isPending = m.applyResources(ctx)
		rest = time.Now().Add(max(leastRest, time.Since(began)))
	}
}

// stopResources waits for a change that is being applied, and lets no other begin.
func (m *Monitor) stopResources() {
	m.following.Cancel()
	m.applying.Lock()
	m.applying.Unlock() //nolint:staticcheck // taking it is the wait
	m.following.StopSoon()
}

// applyResources merges the resources with the files' config that is in force, so a refused file holds up none.
func (m *Monitor) applyResources(ctx context.Context) (isPending bool) {
	m.applying.Lock()
	defer m.applying.Unlock()
	if ctx.Err() != nil {
		return false
	}
	former := m.current.Load()
	merged := m.resources.Merge(former.central)
	if merged.Config != former.Config {
		if err := m.putInForce(ctx, former.central, merged); err != nil {
			m.faults.Log("changed resources are not in force yet", slog.String("error", err.Error()))
			return true
		}
		m.logger.Info("resources have changed", "journeys", len(merged.Journeys))
	}
	m.resources.NoteInForce()
	return merged.IsPending
}

// clusterPatience lets an API server restart, or a chart replace a Secret, without a warning.
const clusterPatience = 2 * time.Minute

// checkCluster is called by evaluations, one at a time.
func (m *Monitor) checkCluster(found conditions, latest *evaluator.Snapshot) {
	const subject = "kubernetes"
	report := m.resources.Report()
	if report == nil || m.resources.IsInContact() {
		m.clusterLostAt = time.Time{}
		return
	}
	if m.clusterLostAt.IsZero() {
		m.clusterLostAt = time.Now()
	}
	// A restart resets the clock, which must not make a fault that is already reported look mended.
	if time.Since(m.clusterLostAt) < clusterPatience && !latest.IsOpen(alerting.Monitor, subject) {
		return
	}
	detail := "The journeys that it knows go on, but no change to a resource or a Secret takes effect."
	if report.Lost != "" {
		detail = report.Lost + ". " + detail
	}
	found[subject] = alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: cannot follow its resources in Kubernetes",
		Detail:   detail,
	}
}
