package app

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/store"
)

// Passing faults mend themselves, so they wake nobody before they have lasted this long.
const (
	storagePatience  = 15 * time.Second
	notifierPatience = 2 * time.Minute
)

// selfCheck tells the evaluator what is wrong with probe itself: its network, its host, its database and its notifiers.
type selfCheck struct {
	host      *host.Host
	store     *store.Store
	outbox    *alerting.Outbox
	evaluator *evaluator.Evaluator

	mu       sync.Mutex // held for a whole report, so that an older one cannot overwrite a newer one
	controls *controls.Watch
}

// conditions is keyed by the subject of the incident.
type conditions = map[string]alerting.Condition

func (s *selfCheck) setControls(w *controls.Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.controls = w
}

// run reports once a second, until ctx ends.
func (s *selfCheck) run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.report()
		}
	}
}

func (s *selfCheck) report() {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := conditions{}
	offline := s.checkNetwork(found)
	s.checkHost(found)
	s.checkStore(found)
	s.checkNotifiers(found, offline)
	s.evaluator.SetConditions(found)
}

func (s *selfCheck) isReported(subject string) bool {
	return s.evaluator.Snapshot().IsOpen(alerting.Monitor, subject)
}

func (s *selfCheck) checkNetwork(found conditions) (offline bool) {
	problem, offline := s.controls.Down()
	if offline {
		found["network"] = alerting.Condition{
			Severity: alerting.Critical,
			Blinding: true,
			Title:    "probe: its own network is down, so it cannot see production",
			Detail: "Journeys fail, but so does every control (" + problem + "). " +
				"Their failures page nobody and count as no data until a control answers.",
		}
	}
	return offline
}

func (s *selfCheck) checkHost(found conditions) {
	trouble, short := s.host.Trouble(s.isReported("host"))
	if short {
		found["host"] = alerting.Condition{
			Severity: alerting.Warning,
			Blinding: trouble.Current,
			Title:    trouble.Title,
			Detail:   trouble.Detail,
		}
	}
}

func (s *selfCheck) checkStore(found conditions) {
	health := s.store.Health()
	if health.Err == nil || time.Since(health.FailingSince) < storagePatience {
		return
	}
	found["storage"] = alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: cannot write to its database",
		Detail: fmt.Sprintf("%v. Journeys and alerts go on, but a restart now would forget what has happened since %s.",
			health.Err, notify.Clock(health.FailingSince)),
	}
}

func (s *selfCheck) checkNotifiers(found conditions, offline bool) {
	for _, d := range s.outbox.Status() {
		if d.Removed || d.LastError == "" {
			continue
		}
		subject := "notifier:" + d.Name
		mayPass := !d.Permanent && (offline || time.Since(d.FailingSince) < notifierPatience)
		// A restart resets the clock, which must not make a fault that is already reported look mended.
		if mayPass && !s.isReported(subject) {
			continue
		}
		severity := alerting.Warning
		if d.Permanent {
			severity = alerting.Critical
		}
		found[subject] = alerting.Condition{
			Severity: severity,
			Except:   d.Name,
			Title:    "probe: alerts are not reaching " + d.Name,
			Detail:   fmt.Sprintf("%s. Waiting: %s.", d.LastError, humanize.Count(d.Queued, "notification")),
		}
	}
}
