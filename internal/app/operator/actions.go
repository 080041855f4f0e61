// Package operator carries out what people ask of a running probe, from the dashboard, the API or Slack, and records who
// asked. An error that is meant for the person is a [refusal.Error].
package operator

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/api/repeats"
	"github.com/probe/probe/internal/app/checkins"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/gate"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/subscribers"
)

// Options connects the actions to the rest of probe.
type Options struct {
	Gate   *gate.Gate
	Runner *runner.Runner
	// Agents is nil unless probe is a hub.
	Agents    Agents
	Evaluator *evaluator.Evaluator
	Record    *record.Record
	Deploys   *Deploys
	CheckIns  *checkins.Watch
	Plans     *Plans
	// Subscribers returns nil while there are no subscriptions.
	Subscribers func() *subscribers.List
	// Reload reads the config again, or says why it could not.
	Reload func() error
	// Retracted, if set, is told of the retractions that an operator makes or undoes.
	Retracted func([]alerting.Retraction)
	// IsOutOfContact, if set, reports whether probe is an agent that no hub hears.
	IsOutOfContact func() bool
	Store          Store
	Logger         *slog.Logger
}

// Actions is what an operator can do. Each method's by says who did it. They are safe for concurrent use.
type Actions struct {
	options Options
	repeats repeats.Book
	// retracting is held from reading which retractions are in force until a change to them is stored.
	retracting sync.Mutex
	// silencing is held from looking for a silence to adding one, so that two requests at once add one.
	silencing sync.Mutex
	// publishing is held for a whole approval, so that two of them are recorded once.
	publishing sync.Mutex
}

// New returns the actions of one probe.
func New(options Options) *Actions { return &Actions{options: options} }

// Repeats has the answers to recent requests, which must outlast a reload of the config.
func (a *Actions) Repeats() *repeats.Book { return &a.repeats }

// RunNow starts a journey outside its schedule.
func (a *Actions) RunNow(journey, by string) error {
	j := a.options.Runner.Journey(journey)
	if j == nil && a.isAgentsOnly(journey) {
		return a.runAtAgents(journey, by)
	}
	if j == nil {
		return noSuchJourney(a.options.Runner.Config(), journey)
	}
	if j.CheckIn != nil {
		return refusal.Conflict(fmt.Sprintf("journey %q has no steps to run; its job checks in at %s", journey, j.CheckInPath()))
	}
	if a.options.Runner.IsPaused(j) {
		return refusal.Conflict(fmt.Sprintf("journey %q is paused; resume it first, or try it with \"probe check\"", journey))
	}
	if a.options.Runner.IsQuarantined(j) {
		return refusal.Conflict(fmt.Sprintf("journey %q is quarantined; release it first", journey))
	}
	if a.options.Agents != nil {
		return a.runAtAgents(journey, by)
	}
	a.options.Runner.RunNow(journey)
	a.record("run", journey, by)
	return nil
}

// Release lifts a journey's quarantine or, if it has none, ends its debts. The journey runs again at its next scheduled time.
func (a *Actions) Release(journey, by string) error {
	found, err := a.options.Runner.ReleaseEverywhere(journey)
	if err != nil {
		return refusal.Unavailable(err.Error())
	}
	if found {
		a.options.Evaluator.Evaluate()
		a.record("release", journey, by)
		return nil
	}
	if a.options.Runner.Journey(journey) == nil {
		return noSuchJourney(a.options.Runner.Config(), journey)
	}
	return refusal.Conflict(fmt.Sprintf("journey %q is not quarantined, and has no write to undo", journey))
}

// Acknowledge stops an incident's reminders.
func (a *Actions) Acknowledge(incidentID, by string) error {
	if err := a.refuseWhileHubIsThere("acknowledge the incident"); err != nil {
		return err
	}
	found, isFirst := a.options.Evaluator.Acknowledge(incidentID, by)
	if !found {
		return noOpenIncident(incidentID)
	}
	if isFirst {
		a.record("acknowledge", incidentID, by)
	}
	return nil
}

// Reload reads the config again. One that is not valid changes nothing, and the error says why.
func (a *Actions) Reload(by string) error {
	if a.options.Runner.Config().Origin.Path == "" {
		return refusal.Conflict("this probe has no config file")
	}
	if err := a.options.Reload(); err != nil {
		return refusal.Conflict("the config was not reloaded, and the old one stays in force:\n" + err.Error())
	}
	a.record("reload", "config", by)
	return nil
}

// record notes an action, and lets it reach the disk before it is confirmed, unless the disk is stuck.
// Writes keep their order, so what the action changed is on disk by then too.
func (a *Actions) record(what, subject, by string) {
	a.save(alerting.Action{At: time.Now().UTC(), By: by, What: what, Subject: subject})
}

// save is record for an action that has more to it, such as a reason.
func (a *Actions) save(action alerting.Action) {
	a.options.Logger.Info("operator action", "action", action.What, "subject", action.Subject, "by", action.By)
	stored := a.options.Store.SaveAction(action)
	select {
	case <-stored:
	case <-time.After(time.Second):
	}
}
