package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/web/internal/publish"
)

const (
	longestTitle  = 200
	longestUpdate = 10_000
	mostUpdates   = 200
	// longestQuote is how much of a bad value an error repeats.
	longestQuote = 60
)

var (
	stages  = []alerting.Stage{alerting.Investigating, alerting.Identified, alerting.Monitoring, alerting.Over}
	impacts = []alerting.Impact{"", alerting.Slowness, alerting.PartialOutage, alerting.MajorOutage}
)

// IncidentFinder looks up an incident, open or resolved.
type IncidentFinder interface {
	Incident(ctx context.Context, id string) (alerting.Incident, error)
}

// Editor changes what customers are told. The API and the dashboard must share one.
type Editor struct {
	// Approve lets a withheld outage onto the status page. It may be nil, and so may Retractor.
	Approve   func(incidentID, by, reason string) error
	Retractor retractions.Retractor

	catalog   publish.Catalog
	records   *publish.Records
	incidents IncidentFinder

	// settingState is held while a state that is set by hand replaces another.
	settingState sync.Mutex
}

// NewEditor returns an editor.
func NewEditor(catalog publish.Catalog, records *publish.Records, incidents IncidentFinder) *Editor {
	return &Editor{catalog: catalog, records: records, incidents: incidents}
}

// Entries lists the incidents and the maintenance on the public record, newest first, with what is hidden or retracted.
// Unless id is "", it lists only those that the id stands for.
func (e *Editor) Entries(ctx context.Context, id string) ([]record.Entry, error) {
	kept, err := e.records.Record(ctx)
	if err != nil {
		return nil, err
	}
	entries := slices.Clone(kept.Entries())
	if id != "" {
		entries = kept.Find(id)
		slices.Reverse(entries)
	}
	return slices.DeleteFunc(entries, func(entry record.Entry) bool { return entry.Kind == record.Override }), nil
}

// Post publishes an incident that probe did not detect.
func (e *Editor) Post(ctx context.Context, request apijson.BulletinRequest, actor string) (alerting.Bulletin, error) {
	if strings.TrimSpace(request.Title) == "" {
		return alerting.Bulletin{}, refusal.Invalid("title is missing")
	}
	impact, err := checkImpact(request.Impact)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	kept, err := e.records.Record(ctx)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	components, err := e.componentsNamed(kept, request.Services, nil)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	request.Status = cmp.Or(request.Status, alerting.Investigating)
	draft := record.Entry{Kind: record.Posted, Components: components, Impact: impact}
	if err := addUpdate(&draft, request.UpdateRequest, actor); err != nil {
		return alerting.Bulletin{}, err
	}
	if earlier, found := justPosted(kept, draft, actor); found {
		return earlier.Bulletin(), nil
	}
	posted, err := kept.Change("", record.Act{What: "post", By: actor}, func(entry *record.Entry, now time.Time) error {
		draft.ID = entry.ID
		*entry = draft
		entry.SetImpact(impact, now)
		return nil
	})
	return posted.Bulletin(), err
}

// Update adds an update to an incident. If id stands for several episodes, the latest gets it.
func (e *Editor) Update(ctx context.Context, id string, request apijson.UpdateRequest, actor string) (alerting.Bulletin, error) {
	kept, err := e.records.Record(ctx)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	found, err := e.incidentsMeant(ctx, kept, id)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	latest := found[len(found)-1]
	updated, err := kept.Change(latest.ID, record.Act{What: "update", By: actor}, func(entry *record.Entry, _ time.Time) error {
		if entry.Retraction != nil {
			return refusal.Conflict("this incident is retracted, so customers would not see an update; undo that, or post a new one")
		}
		return addUpdate(entry, request, actor)
	})
	return updated.Bulletin(), err
}

// SetHidden hides an incident from customers, or shows it again.
// If id stands for several episodes, it changes them all, and returns the bulletin of the latest.
func (e *Editor) SetHidden(ctx context.Context, id string, hidden bool, actor string) (alerting.Bulletin, error) {
	kept, err := e.records.Record(ctx)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	found, err := e.incidentsMeant(ctx, kept, id)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	act := record.Act{What: "unhide", By: actor}
	if hidden {
		act.What = "hide"
	}
	var latest record.Entry
	for _, entry := range found {
		latest, err = kept.Change(entry.ID, act, func(entry *record.Entry, _ time.Time) error {
			entry.Hidden = hidden
			return nil
		})
		if err != nil {
			break
		}
	}
	return latest.Bulletin(), err
}

// incidentsMeant lists the entries on the status page that an operator's id stands for, oldest first. There is at least one.
func (e *Editor) incidentsMeant(ctx context.Context, kept *record.Record, id string) ([]record.Entry, error) {
	switch found := kept.Find(id); {
	case len(found) == 0:
	case !found[0].IsIncident():
		return nil, refusal.Conflict(id + " is on the status page, but is no incident")
	default:
		return found, nil
	}
	incidentID, number := record.ParseEpisodeID(id)
	incident, err := e.incidents.Incident(ctx, incidentID)
	switch {
	case err != nil:
		return nil, err
	case incident.Withheld != "" && !incident.Resolved(), incident.AwaitsApproval():
		return nil, refusal.Conflict("customers have not been told of this incident; first run: probe incident publish " + incidentID)
	case number > 0:
		return nil, refusal.NotFound(fmt.Sprintf("incident %s has no episode %d on the status page", incidentID, number))
	}
	return nil, refusal.Conflict("this incident is not on the status page, since it has harmed no public service; post one by hand instead")
}

func addUpdate(entry *record.Entry, request apijson.UpdateRequest, actor string) error {
	body, bodyErr := checkText("body", request.Body, longestUpdate)
	switch err := cmp.Or(checkStage(request.Status), bodyErr); {
	case err != nil:
		return err
	case utf8.RuneCountInString(request.Title) > longestTitle:
		return refusal.Invalid(fmt.Sprintf("title can have at most %d characters", longestTitle))
	case len(entry.Bulletin().Updates) >= mostUpdates && request.Status != alerting.Over:
		return refusal.Conflict(fmt.Sprintf("this incident has %d updates already; resolve it and post a new one", mostUpdates))
	}
	entry.Title = cmp.Or(humanize.Line(request.Title, longestTitle), entry.Title)
	if update := (record.Update{Stage: request.Status, Body: body}); !endsWith(*entry, update, actor) {
		entry.Updates = append(entry.Updates, update)
	}
	return nil
}

func quote[T ~string](value T) string {
	return strconv.Quote(humanize.Cut(string(value), longestQuote))
}
