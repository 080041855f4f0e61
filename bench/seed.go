package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

const day = 24 * time.Hour

// seeder writes made-up history through the store itself, so that it lies on disk as probe would have put it.
type seeder struct {
	*trial
	db       *store.Store
	from, to time.Time
	random   *rand.Rand
	err      error
}

func seedDatabase(t *trial, days int, seed func(*seeder)) error {
	db, err := store.Open(t.ctx, store.Options{Path: t.database})
	if err != nil {
		return err
	}
	now := time.Now()
	s := &seeder{trial: t, db: db, from: now.Add(-time.Duration(days) * day), to: now, random: rand.New(rand.NewPCG(1, 1))}
	seed(s)
	if dropped := db.Health().Dropped; dropped > 0 && s.err == nil {
		s.err = fmt.Errorf("the store dropped %d writes", dropped)
	}
	return errors.Join(s.err, db.Close(t.ctx))
}

// run adds a run of 40 to 200 ms, of which one in 200 fails.
func (s *seeder) run(journey int, at time.Time) {
	const mostQueued = 40_000 // the store drops what it cannot queue
	if s.err == nil {
		s.err = poll(s.ctx, func() (bool, error) {
			health := s.db.Health()
			return health.Queued < mostQueued, health.Err
		})
	}
	took := 40*time.Millisecond + time.Duration(s.random.Int64N(int64(160*time.Millisecond)))
	r := alerting.Run{Service: serviceName(s.service(journey)), Result: checks.Result{
		Journey: journeyName(journey), StartedAt: at, Duration: took, Outcome: checks.Pass, Trigger: checks.Scheduled,
		Steps: []checks.StepResult{{
			Name: "step 1", Method: http.MethodGet, URL: s.site.priceURL(s.load, journey), Status: http.StatusOK, Duration: took,
			Timings: checks.Timings{Connect: took / 4, FirstByte: took / 2},
		}},
	}}
	if s.random.IntN(200) == 0 {
		r.Outcome = checks.Fail
		r.Failure = &seededFailure
		r.Steps[0].Status = http.StatusServiceUnavailable
	}
	s.db.AddRun(r)
}

var seededFailure = checks.Failure{Step: "step 1", Class: checks.ClassStatus, Message: "status is 503 Service Unavailable, expected 2xx"}

func incidentID(service, n int) string { return fmt.Sprintf("s%dn%d", service, n) }

// incidents gives a service count incidents of ten minutes each, at random times.
func (s *seeder) incidents(service, count int) {
	const length = 10 * time.Minute
	name := serviceName(service)
	for n := range count {
		at := s.from.Add(time.Duration(s.random.Int64N(int64(s.to.Sub(s.from) - length))))
		s.db.Save(alerting.Changes{Incidents: []alerting.Incident{{
			ID: incidentID(service, n), Kind: alerting.Availability, Subject: name, Service: name, Verdict: alerting.Failing,
			Severity: alerting.Critical, Title: name + " is failing", Impact: alerting.PartialOutage, ImpactSince: at,
			Since: at, OpenedAt: at, ResolvedAt: at.Add(length), Resolution: "recovered",
			Journeys: []alerting.Trouble{{
				Journey: journeyName(service * s.PerService), Outcome: checks.Pass, Bad: 3, Runs: 6, Since: at, Failure: &seededFailure,
			}},
			Timeline: []alerting.Entry{{At: at, Text: name + " is failing"}, {At: at.Add(length), Text: "recovered"}},
		}}})
	}
}

// seedOneService gives the first service all that its pages read: every run of the week for which runs are kept, and
// before that one an hour, for the rollups. Each other journey gets one run. Those lie between the first service's
// runs of the last six hours, which the charts read one by one, to scatter them over the file as a full history would.
func seedOneService(s *seeder) {
	const (
		runsKept      = 7 * day
		drawnFromRuns = 6 * time.Hour
	)
	own := min(s.PerService, s.Journeys)                         // the first service has journeys 0 to own-1
	between := 1 + s.Journeys/(own*int(1+drawnFromRuns/s.Every)) // how many other journeys follow each of its runs
	other := own                                                 // the next journey that has no run yet
	for at := s.from; at.Before(s.to) && s.err == nil; {
		age := s.to.Sub(at)
		for journey := range own {
			s.run(journey, at)
			if age > drawnFromRuns {
				continue
			}
			for end := min(other+between, s.Journeys); other < end; other++ {
				s.run(other, at)
			}
		}
		if age > runsKept {
			at = at.Add(time.Hour)
		} else {
			at = at.Add(max(s.Every, time.Minute)) // a scaled-down interval would mean millions of runs
		}
	}
	for ; other < s.Journeys; other++ {
		s.run(other, s.to)
	}
	s.incidents(0, int(s.to.Sub(s.from)/day))
	for service := 1; service < s.services(); service++ {
		s.incidents(service, 1)
	}
}

// seedBars gives every journey a run a day, so that each bar of the status page is drawn, and each service an incident.
func seedBars(s *seeder) {
	for at := s.from; at.Before(s.to); at = at.Add(day) {
		for journey := range s.Journeys {
			s.run(journey, at)
		}
	}
	for service := range s.services() {
		s.incidents(service, 1)
	}
}
