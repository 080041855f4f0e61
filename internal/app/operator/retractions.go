package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
)

// episodes names one episode of an incident or, if number is 0, all of them.
type episodes struct {
	incident string
	number   int
}

func (e episodes) has(number int) bool { return e.number == 0 || e.number == number }

// Retract calls an incident a false alarm, or takes that back. It succeeds only once uptime has followed on disk.
func (a *Actions) Retract(ctx context.Context, request retractions.Request) ([]retractions.Counted, error) {
	if err := a.refuseOnAgent("retract incidents"); err != nil {
		return nil, err
	}
	a.retracting.Lock()
	defer a.retracting.Unlock()
	// What the store says is in force is true only once it has caught up.
	if !reachesDisk(ctx, a.options.Store.Flushed()) {
		return nil, refusal.Unavailable("nothing was changed, since the database cannot be written; try again when it can")
	}
	entries := slices.DeleteFunc(a.options.Record.Find(request.ID), func(e record.Entry) bool { return e.Kind == record.Maintenance })
	meant := episodesMeant(request.ID, entries)
	before, err := a.inForce(ctx, meant)
	if err != nil {
		return nil, err
	}
	changes, err := a.planRetractions(ctx, request, meant, before, len(entries) > 0)
	if err != nil {
		return nil, err
	}

	// The retractions come first. If probe dies before the record has followed, FinishRetractions has it follow.
	if a.options.Retracted != nil {
		a.options.Retracted(changes)
	}
	a.options.Evaluator.Retract(changes)
	reachesDisk(ctx, a.options.Store.Flushed()) // so that a page that sees the record change finds the new totals
	act := record.Act{What: "retract", By: request.By, Reason: request.Reason}
	if request.Undo {
		act.What = "unretract"
	}
	recorded, err := markRetracted(a.options.Record, entries, act, !request.Undo)
	if err != nil {
		return nil, err
	}
	if !recorded && len(changes) > 0 {
		a.save(alerting.Action{At: time.Now().UTC(), By: act.By, What: act.What, Subject: request.ID, Reason: act.Reason})
	}
	stored := reachesDisk(ctx, a.options.Store.Flushed())
	a.options.Evaluator.Evaluate() // the error budget follows the store

	after, err := a.inForce(ctx, meant)
	switch {
	case err != nil:
		return nil, err
	case !stored || a.options.Store.OwesRecount():
		return nil, refusal.Unavailable("the status page has changed, but the database has yet to follow; send this again to be sure")
	case request.Undo:
		return before, nil
	}
	return after, nil
}

// episodesMeant adds the other episodes that customers know as part of the same entries, as after a journey was renamed.
func episodesMeant(id string, entries []record.Entry) []episodes {
	incident, number := record.ParseEpisodeID(id)
	meant := []episodes{{incident, number}}
	for _, e := range entries {
		for _, source := range e.Sources {
			if source.Incident != incident || !meant[0].has(source.Episode) {
				meant = append(meant, episodes{source.Incident, source.Episode})
			}
		}
	}
	return meant
}

func (a *Actions) inForce(ctx context.Context, meant []episodes) ([]retractions.Counted, error) {
	var all []retractions.Counted
	for _, e := range meant {
		if e.incident == "" {
			continue // a query without an incident is for all
		}
		found, err := a.options.Store.Retractions(ctx, retractions.Query{Incident: e.incident})
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(found, func(r retractions.Counted) bool { return !e.has(r.Episode) })...)
	}
	return all, nil
}

// planRetractions returns what is to change. onPage says that the request names entries of the record, which is enough.
func (a *Actions) planRetractions(
	ctx context.Context, request retractions.Request, meant []episodes, inForce []retractions.Counted, onPage bool,
) ([]alerting.Retraction, error) {
	var wanted []alerting.Retraction
	for _, e := range meant {
		incident, found, err := a.options.Store.Incident(ctx, e.incident)
		if err != nil {
			return nil, err
		}
		if !found && !onPage {
			return nil, refusal.NotFound(fmt.Sprintf("no incident has the id %q", request.ID))
		}
		if !found || request.Undo {
			continue
		}
		covering, err := a.retractionsOf(ctx, incident, e)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, covering...)
	}

	if request.Undo {
		for _, r := range inForce {
			r.Undone = true
			wanted = append(wanted, r.Retraction)
		}
	} else {
		wanted = slices.DeleteFunc(wanted, func(r alerting.Retraction) bool {
			covers := func(old retractions.Counted) bool {
				return old.ID() == r.ID() && (r.Until.IsZero() || old.Until.IsZero() || !old.Until.Before(r.Until))
			}
			return slices.ContainsFunc(inForce, covers)
		})
	}
	for at := range wanted {
		wanted[at].At, wanted[at].By, wanted[at].Reason = time.Now().UTC(), request.By, request.Reason
	}
	return wanted, nil
}

// retractionsOf says what the retraction of each episode covers.
func (a *Actions) retractionsOf(ctx context.Context, incident alerting.Incident, meant episodes) ([]alerting.Retraction, error) {
	kept := incident.AllEpisodes()
	switch {
	case incident.Kind != alerting.Availability:
		const format = "incident %s is of the kind %s, and only an outage can be retracted; silence it instead"
		return nil, refusal.Conflict(fmt.Sprintf(format, incident.ID, incident.Kind))
	case meant.number > incident.LatestEpisode().Number:
		return nil, refusal.NotFound(fmt.Sprintf("incident %s has no episode %d", incident.ID, meant.number))
	case meant.number != 0 && meant.number < kept[0].Number:
		const format = "incident %s no longer has the times of episode %d; retract the whole incident, or hide that episode"
		return nil, refusal.Conflict(fmt.Sprintf(format, incident.ID, meant.number))
	}
	departed, err := a.departedJourneys(ctx, incident)
	if err != nil {
		return nil, err
	}
	var all []alerting.Retraction
	for _, episode := range append(forgottenEpisodes(incident), kept...) {
		if meant.has(episode.Number) {
			r := incident.RetractionOf(episode)
			r.Journeys = slices.Compact(slices.Sorted(slices.Values(append(r.Journeys, departed...))))
			all = append(all, r)
		}
	}
	return all, nil
}

// forgottenEpisodes stands in for the early episodes of an incident that has had too many to keep. The first takes all their time.
func forgottenEpisodes(incident alerting.Incident) []alerting.Episode {
	oldest := incident.AllEpisodes()[0]
	var forgotten []alerting.Episode
	for since := incident.Since; len(forgotten)+1 < oldest.Number; since = oldest.Since {
		forgotten = append(forgotten, alerting.Episode{Number: len(forgotten) + 1, Since: since, EndedAt: oldest.Since})
	}
	return forgotten
}

// departedJourneys finds the journeys that went wrong and have since left the service. An incident forgets those, and
// removing a broken journey is a common way to end a false alarm.
func (a *Actions) departedJourneys(ctx context.Context, incident alerting.Incident) ([]string, error) {
	troubled, err := a.options.Store.TroubledJourneys(ctx, incident.Service, incident.Since)
	return slices.DeleteFunc(troubled, func(name string) bool {
		j := a.options.Runner.Journey(name)
		return j != nil && j.Service == incident.Service
	}), err
}

// markRetracted reports whether it changed an entry, which records the act.
func markRetracted(public *record.Record, entries []record.Entry, act record.Act, retracted bool) (changed bool, err error) {
	for _, entry := range entries {
		_, err := public.Change(entry.ID, act, func(e *record.Entry, now time.Time) error {
			if retracted == (e.Retraction != nil) {
				return nil
			}
			changed = true
			e.Retraction = nil
			if retracted {
				e.Retraction = &record.Retraction{At: now, By: act.By, Reason: act.Reason}
			}
			return nil
		})
		if err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// FinishRetractions has the record agree with the stored retractions. They differ only after a crash between the two.
func (a *Actions) FinishRetractions(ctx context.Context) error {
	all, err := a.options.Store.Retractions(ctx, retractions.Query{WithoutRuns: true})
	if err != nil {
		return err
	}
	inForce := map[episodes]alerting.Retraction{}
	for _, r := range all {
		inForce[episodes{r.Incident, r.Episode}] = r.Retraction
	}
	for _, e := range a.options.Record.Entries() {
		if len(e.Sources) == 0 {
			continue
		}
		source := e.Sources[len(e.Sources)-1]
		r, isRetracted := inForce[episodes{source.Incident, source.Episode}]
		if isRetracted == (e.Retraction != nil) {
			continue
		}
		act := record.Act{What: "retract", By: r.By, Reason: r.Reason}
		if !isRetracted {
			act = record.Act{What: "unretract", By: "probe", Reason: "it was being undone when probe stopped"}
			_, found, err := a.options.Store.Incident(ctx, source.Incident)
			if err != nil {
				return err
			}
			if !found || time.Since(e.StartedAt()) > record.KeptFor {
				continue // its retraction has only been pruned
			}
		}
		if _, err := markRetracted(a.options.Record, []record.Entry{e}, act, isRetracted); err != nil {
			return err
		}
	}
	return nil
}
