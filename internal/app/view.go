package app

import (
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/config/source/kubernetes"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/store"
)

// View reports the current state of probe to the pages and the metrics. It changes nothing.
type View struct {
	evaluator    *evaluator.Evaluator
	runner       *runner.Runner
	investigator *evidence.Investigator
	record       *record.Record
	people       *access.People
	resources    *kubernetes.Source
	reloader     *reloader
	outbox       *alerting.Outbox
	hub          *fleetHub // nil unless probe is a hub
	peers        *peers    // nil for a probe that works by itself
	store        *store.Store
	agent        *fleetAgent
	subscribers  atomic.Pointer[subscribers.List]
	ready        atomic.Bool
}

// People says who is let in to the pages, and who is signed in.
func (v *View) People() *access.People { return v.people }

// Services returns every service as it stands.
func (v *View) Services() []alerting.ServiceStatus { return v.evaluator.Services() }

// Survey returns every service's verdict, and whether a search finds it.
func (v *View) Survey(search string) []alerting.ServiceVerdict { return v.evaluator.Survey(search) }

// Service returns one service as it stands.
func (v *View) Service(name string) (alerting.ServiceStatus, bool) { return v.evaluator.Service(name) }

// ServiceOf names the service that a journey belongs to.
func (v *View) ServiceOf(journey string) (string, bool) {
	if v.hub != nil {
		return v.hub.ServiceOf(journey)
	}
	j := v.runner.Journey(journey)
	if j == nil {
		return "", false
	}
	return j.Service, true
}

// Plan describes a journey's steps. It is empty for one that is not in the config.
func (v *View) Plan(journey string) []checks.PlannedStep {
	if j := v.runner.Journey(journey); j != nil && j.CheckIn == nil {
		return j.Plan()
	}
	return nil
}

// OpenIncidents lists the open incidents, oldest first.
func (v *View) OpenIncidents() []alerting.Incident { return v.evaluator.Snapshot().OpenIncidents() }

// Silences lists the silences in force.
func (v *View) Silences() []alerting.Silence { return v.evaluator.Snapshot().Silences() }

// Notifiers reports on delivery.
func (v *View) Notifiers() []alerting.DestinationStatus {
	statuses := v.outbox.Status()
	for at, status := range statuses {
		if status.FailingSince.IsZero() {
			continue
		}
		// The outbox knows only of this run of probe. The notifier's incident has outlasted any restart.
		for _, i := range v.OpenIncidents() {
			if i.Except == status.Name && i.Since.Before(status.FailingSince) {
				statuses[at].FailingSince = i.Since
			}
		}
	}
	return statuses
}

// StoreHealth reports on the database.
func (v *View) StoreHealth() store.Health { return v.store.Health() }

// TraceURL links to a trace, or is empty.
func (v *View) TraceURL(id checks.TraceID) string { return v.investigator.TraceURL(id) }

// ConfigProblem says why the last reload was refused, or is empty.
func (v *View) ConfigProblem() string { return v.reloader.problem() }

// Ready reports whether probe has started and is not shutting down.
func (v *View) Ready() bool { return v.ready.Load() }

// Alive reports whether the scheduler and the evaluator are at work. A probe that is not ready is not expected to be.
func (v *View) Alive() bool {
	const stalled = 15 * time.Second
	if !v.Ready() {
		return true
	}
	return v.runner.Turning() && time.Since(v.evaluator.Snapshot().At) < stalled
}
