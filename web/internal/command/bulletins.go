package command

import (
	"cmp"
	"context"
	"crypto/rand"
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

// BulletinLister lists what operators have told customers.
type BulletinLister interface {
	Bulletins() []alerting.Bulletin
}

// Publisher keeps a bulletin. what says how it changed.
type Publisher interface {
	Publish(b alerting.Bulletin, what, by string) alerting.Bulletin
}

// IncidentFinder looks up an incident, open or resolved.
type IncidentFinder interface {
	Incident(ctx context.Context, id string) (alerting.Incident, error)
}

// Editor changes what customers are told. The API and the dashboard must share one.
type Editor struct {
	// Approve lets a withheld outage onto the status page. It may be nil.
	Approve func(incidentID, by string) error

	catalog   publish.Catalog
	bulletins BulletinLister
	incidents IncidentFinder
	publisher Publisher

	// editing is held from reading a bulletin to publishing it, so that no edit overwrites another.
	editing sync.Mutex
}

// NewEditor returns an editor.
func NewEditor(catalog publish.Catalog, bulletins BulletinLister, incidents IncidentFinder, publisher Publisher) *Editor {
	return &Editor{catalog: catalog, bulletins: bulletins, incidents: incidents, publisher: publisher}
}

// Post publishes an incident that probe did not detect.
func (e *Editor) Post(request apijson.BulletinRequest, actor string) (alerting.Bulletin, error) {
	b := alerting.Bulletin{ID: strings.ToLower(rand.Text()[:10]), Manual: true, Impact: request.Impact, Services: request.Services}
	if request.Impact == "none" {
		b.Impact = ""
	}
	if strings.TrimSpace(request.Title) == "" {
		return b, refusal.Invalid("title is missing")
	}
	if !slices.Contains(impacts, b.Impact) {
		return b, refusal.Invalid("impact must be none, slow, partial_outage or major_outage, not " + quote(b.Impact))
	}
	for _, service := range b.Services {
		if !e.catalog.IsPublic(service) {
			return b, refusal.Invalid(fmt.Sprintf("services has %s, which is not a public service", quote(service)))
		}
	}
	request.Status = cmp.Or(request.Status, alerting.Investigating)
	if err := addUpdate(&b, request.UpdateRequest, actor); err != nil {
		return b, err
	}
	return e.publisher.Publish(b, "post", actor), nil
}

// Update adds an update to an incident. If id stands for several episodes, the latest gets it.
func (e *Editor) Update(ctx context.Context, id string, request apijson.UpdateRequest, actor string) (alerting.Bulletin, error) {
	e.editing.Lock()
	defer e.editing.Unlock()
	ids, err := e.entryIDs(ctx, id)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	b, _ := e.bulletin(ids[len(ids)-1])
	if err := addUpdate(&b, request, actor); err != nil {
		return b, err
	}
	return e.publisher.Publish(b, "update", actor), nil
}

// SetHidden hides an incident from customers, or shows it again.
// If id stands for several episodes, it changes them all, and returns the bulletin of the latest.
func (e *Editor) SetHidden(ctx context.Context, id string, hidden bool, actor string) (alerting.Bulletin, error) {
	e.editing.Lock()
	defer e.editing.Unlock()
	ids, err := e.entryIDs(ctx, id)
	if err != nil {
		return alerting.Bulletin{}, err
	}
	what := "unhide"
	if hidden {
		what = "hide"
	}
	var latest alerting.Bulletin
	for _, id := range ids {
		b, _ := e.bulletin(id)
		b.Hidden = hidden
		latest = e.publisher.Publish(b, what, actor)
	}
	return latest, nil
}

// bulletin returns the bulletin with an id, or else an empty one with that id.
func (e *Editor) bulletin(id string) (b alerting.Bulletin, exists bool) {
	for _, b := range e.bulletins.Bulletins() {
		if b.ID == id {
			return b, true
		}
	}
	return alerting.Bulletin{ID: id}, false
}

// entryIDs lists the entries on the status page that an operator's id stands for, oldest first. There is at least one.
func (e *Editor) entryIDs(ctx context.Context, id string) ([]string, error) {
	b, hasBulletin := e.bulletin(id)
	if b.Manual {
		return []string{id}, nil
	}
	incidentID, number := publish.ParseEpisodeID(id)
	incident, err := e.incidents.Incident(ctx, incidentID)
	var ids []string
	if err == nil && e.catalog.IsPublic(incident.Service) {
		for _, episode := range incident.AllEpisodes() {
			if episode.Impact != "" && (number == 0 || number == episode.Number) {
				ids = append(ids, publish.EpisodeID(incidentID, episode.Number))
			}
		}
	}
	switch {
	case len(ids) > 0:
		return ids, nil
	case hasBulletin:
		return []string{id}, nil
	case err != nil:
		return nil, err
	case incident.Withheld != "" && !incident.Resolved():
		return nil, refusal.Conflict("customers have not been told of this incident; first run: probe incident publish " + incidentID)
	case number > 0:
		return nil, refusal.NotFound(fmt.Sprintf("incident %s has no episode %d on the status page", incidentID, number))
	}
	return nil, refusal.Conflict("this incident is not on the status page, since it has harmed no public service; post one by hand instead")
}

func addUpdate(b *alerting.Bulletin, request apijson.UpdateRequest, actor string) error {
	body := strings.TrimSpace(strings.ReplaceAll(request.Body, "\r\n", "\n"))
	switch {
	case !slices.Contains(stages, request.Status):
		return refusal.Invalid("status must be investigating, identified, monitoring or resolved, not " + quote(request.Status))
	case body == "" || utf8.RuneCountInString(body) > longestUpdate:
		return refusal.Invalid(fmt.Sprintf("body must have from 1 to %d characters", longestUpdate))
	case utf8.RuneCountInString(request.Title) > longestTitle:
		return refusal.Invalid(fmt.Sprintf("title can have at most %d characters", longestTitle))
	case len(b.Updates) >= mostUpdates && request.Status != alerting.Over:
		return refusal.Conflict(fmt.Sprintf("this incident has %d updates already; resolve it and post a new one", mostUpdates))
	}
	b.Title = cmp.Or(humanize.Line(request.Title, longestTitle), b.Title)
	update := alerting.Update{At: apijson.Time(time.Now()), Stage: request.Status, Body: strings.ToValidUTF8(body, "?"), By: actor}
	b.Updates = append(slices.Clip(b.Updates), update) // Clip, because the monitor shares the array
	return nil
}

func quote[T ~string](value T) string {
	return strconv.Quote(humanize.Cut(string(value), longestQuote))
}
