package evidence

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/goroutines/sleep"
)

// Archive is the part of the store that tells what came before an incident.
type Archive interface {
	Runs(context.Context, alerting.RunQuery) ([]alerting.Run, error)
	Rollups(context.Context, alerting.RollupQuery) ([]alerting.Rollup, error)
	Incidents(context.Context, alerting.IncidentQuery) ([]alerting.Incident, error)
}

const (
	// The archive is read for one incident at a time, with pauses, so that a wide outage leaves the database to its readers.
	mostLookUps    = 16
	betweenLookUps = 50 * time.Millisecond
	lookUpFor      = 10 * time.Second

	runsLookedAt      = 360
	hoursLookedAt     = 48
	incidentsLookedAt = 20
)

// archived is what the archive had to say.
type archived struct {
	climb   diagnosis.Climb
	earlier []diagnosis.EarlierIncident
	// passedAt is the last pass before the incident. neverPassed says that all stored runs were read, and none was one.
	passedAt    time.Time
	neverPassed bool
}

// lookUp queues an inquiry for the archive. If the queue is full, the next evaluation tries again.
func (in *Investigator) lookUp(q *inquiry) {
	if q.lookedUp || q.safety || q.journey == "" || in.options.Archive == nil {
		return
	}
	select {
	case in.lookUps <- q:
		q.lookedUp = true
	default:
	}
}

func (in *Investigator) readArchive(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case q := <-in.lookUps:
			in.readFor(ctx, q)
			sleep.Jittered(ctx, betweenLookUps)
		}
	}
}

func (in *Investigator) readFor(ctx context.Context, q *inquiry) {
	in.mu.Lock()
	archive, service := in.options.Archive, q.service
	markersOf, found := in.options.Deploys, q.archived
	in.mu.Unlock()
	reading, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	var errClimb, errEarlier, errPass error
	found.climb, errClimb = readClimb(reading, archive, q.journey, q.since)
	found.earlier, errEarlier = readEarlier(reading, archive, service, q.journey)
	if found.passedAt.IsZero() && markersOf != nil && markersOf(service, q.journey).HasLead(q.firstSince) {
		found.passedAt, found.neverPassed, errPass = readLastPass(reading, archive, q.journey, q.firstSince)
	}
	in.change(q, func() { q.archived = found })
	if errors.Join(errClimb, errEarlier, errPass) != nil && ctx.Err() == nil {
		in.noteGap(q, "earlier runs and incidents could not be read from the database")
	}
}

// readClimb looks at the hours before the trouble, and else at the runs.
func readClimb(ctx context.Context, archive Archive, journey string, since time.Time) (diagnosis.Climb, error) {
	hours, err := archive.Rollups(ctx, alerting.RollupQuery{
		Journey: journey, From: since.Add(-hoursLookedAt * time.Hour), To: since.Add(-time.Hour),
	})
	if err != nil {
		return diagnosis.Climb{}, err
	}
	var timed []diagnosis.Timed
	for _, hour := range hours {
		if hour.P50 > 0 {
			timed = append(timed, diagnosis.Timed{At: hour.Start, Took: hour.P50})
		}
	}
	if climb := diagnosis.FindClimb(timed, 1, since); climb.Over > 0 && since.Sub(timed[len(timed)-1].At) < 2*time.Hour {
		return climb, nil
	}
	runs, err := archive.Runs(ctx, alerting.RunQuery{Journey: journey, Limit: runsLookedAt})
	timed = nil
	for _, r := range slices.Backward(runs) {
		if r.StartedAt.Before(since) && r.Outcome != checks.Fail && r.Target == "" {
			timed = append(timed, diagnosis.Timed{At: r.StartedAt, Took: r.Duration})
		}
	}
	const fewestForMedian = 3
	return diagnosis.FindClimb(timed, fewestForMedian, since), err
}

// readLastPass finds the pass before the trouble, which a restart takes from memory. It gives up after many runs.
func readLastPass(ctx context.Context, archive Archive, journey string, before time.Time) (at time.Time, isNone bool, err error) {
	const mostPages = 25
	query := alerting.RunQuery{Journey: journey, Limit: runsLookedAt}
	for range mostPages {
		runs, err := archive.Runs(ctx, query)
		if err != nil {
			return time.Time{}, false, err
		}
		for _, r := range runs {
			if r.StartedAt.Before(before) && r.Outcome == checks.Pass && r.Target == "" {
				return r.StartedAt, false, nil
			}
		}
		if len(runs) < query.Limit {
			return time.Time{}, true, nil
		}
		query.Before = runs[len(runs)-1].ID
	}
	return time.Time{}, false, nil
}

// readEarlier returns the journey's resolved incidents, oldest first.
func readEarlier(ctx context.Context, archive Archive, service, journey string) ([]diagnosis.EarlierIncident, error) {
	query := alerting.IncidentQuery{Service: service, Kind: alerting.Availability, OnlyResolved: true, Limit: incidentsLookedAt}
	incidents, err := archive.Incidents(ctx, query)
	var earlier []diagnosis.EarlierIncident
	for _, i := range slices.Backward(incidents) {
		if i.Evidence != nil && i.Evidence.Journey == journey && i.Evidence.Signature != "" {
			earlier = append(earlier, diagnosis.EarlierIncident{
				ID: i.ID, Since: i.Since, ResolvedAt: i.ResolvedAt, Signature: i.Evidence.Signature, Episodes: episodesOf(i),
			})
		}
	}
	return earlier, err
}

func episodesOf(i alerting.Incident) (spells []diagnosis.Spell) {
	const latest = 12
	episodes := i.AllEpisodes()
	for _, e := range episodes[max(0, len(episodes)-latest):] {
		spells = append(spells, diagnosis.Spell{From: e.Since, Until: e.EndedAt})
	}
	return spells
}

// course sets an episode beside those before it.
func (in *Investigator) course(i alerting.Incident, q *inquiry) diagnosis.Course {
	c := diagnosis.Course{Signature: q.stage.signature, Change: q.stage.change, Episodes: episodesOf(i), Climb: q.archived.climb}
	c.FormerSignature = q.formerSignature
	c.StoredPass = q.archived.passedAt
	c.PastUnread = in.options.Archive != nil && !q.archived.neverPassed
	// An incident that has opened again may still be stored as resolved.
	c.Earlier = slices.DeleteFunc(slices.Clone(q.archived.earlier), func(e diagnosis.EarlierIncident) bool { return e.ID == i.ID })
	if j := in.journeys[q.journey]; j != nil {
		c.Spells = slices.Clone(withoutStray(j.spells))
	}
	return c
}
