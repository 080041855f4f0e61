package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/panics"
	"github.com/probe/probe/web/internal/render"
)

// StatusOptions is what the status page is made from.
type StatusOptions struct {
	Site    Site
	Monitor Monitor
	History History
	Logger  *slog.Logger
}

// StatusPage serves customers from a snapshot: a visit reads neither the database nor the monitor.
type StatusPage struct {
	options  StatusOptions
	fixed    snapshot
	current  atomic.Pointer[snapshot]
	inFlight chan struct{}

	view publicView // what current shows
}

// snapshot has an answer for each path.
type snapshot map[string]*render.Resource

// past is the part of the page that comes from storage.
type past struct {
	components map[string]componentView // Uptime and Days, by service
	incidents  []alerting.Incident
}

const (
	presentEvery = time.Second
	pastEvery    = 15 * time.Second
	mostInFlight = 512
	// incidentsEach is how many incidents the history shows of a component.
	incidentsEach = 50
)

// NewStatusPage returns a page that shows the present. [StatusPage.Run] adds the past and keeps both fresh.
func NewStatusPage(options StatusOptions) *StatusPage {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	p := &StatusPage{options: options, fixed: options.Site.fixedResources(), inFlight: make(chan struct{}, mostInFlight)}
	p.publish(past{})
	return p
}

// Run refreshes the page until ctx ends. The past is read apart, so that a stuck disk cannot hide an outage.
func (p *StatusPage) Run(ctx context.Context) {
	wanted, read := make(chan struct{}, 1), make(chan past)
	ctx, cancel := context.WithCancel(ctx)
	reading := panics.Group{Cancel: cancel}
	defer reading.Wait()
	defer cancel()
	reading.Go(func() { p.keepReading(ctx, wanted, read) })

	ticker := time.NewTicker(presentEvery)
	defer ticker.Stop()
	for known := (past{}); ; {
		select {
		case <-ctx.Done():
			return
		case known = <-read:
		case <-ticker.C:
		}
		if p.publish(known) {
			select {
			case wanted <- struct{}{}:
			default:
			}
		}
	}
}

func (p *StatusPage) keepReading(ctx context.Context, wanted <-chan struct{}, read chan<- past) {
	for failing := false; ; {
		fresh, err := p.readPast(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.options.Logger.Error("the status page cannot read its history", "error", err)
		}
		if failing = err != nil; !failing {
			select {
			case read <- fresh:
			case <-ctx.Done():
			}
		}
		select {
		case <-wanted:
		case <-time.After(pastEvery):
		case <-ctx.Done():
			return
		}
	}
}

func (p *StatusPage) readPast(ctx context.Context) (past, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	now := time.Now()
	from := now.AddDate(0, 0, 1-historyDays)
	fresh := past{components: map[string]componentView{}}
	for _, c := range p.options.Site.Components {
		days, daysErr := p.options.History.Rollups(ctx, alerting.RollupQuery{Service: c.Service, Daily: true, From: from, To: now})
		incidents, incidentsErr := p.options.History.Incidents(ctx, alerting.IncidentQuery{Service: c.Service, Kind: alerting.Availability, Limit: incidentsEach})
		if err := errors.Join(daysErr, incidentsErr); err != nil {
			return past{}, err
		}
		view := componentView{Uptime: uptimeOf(days...)}
		for _, day := range days {
			view.Days = append(view.Days, dayOf(day))
		}
		fresh.components[c.Service] = view
		for _, i := range incidents {
			if !i.Resolved() || i.ResolvedAt.After(from) {
				public := alerting.Incident{ID: i.ID, Service: i.Service, Episodes: i.AllEpisodes()}
				fresh.incidents = append(fresh.incidents, public)
			}
		}
	}
	return fresh, nil
}

// publish renders the page if it has changed, and reports whether a component's state has.
func (p *StatusPage) publish(known past) (stateChanged bool) {
	site, monitor, now := p.options.Site, p.options.Monitor, time.Now()
	bulletins := monitor.Bulletins()
	view := publicView{
		Incidents: site.publicIncidents(slices.Concat(asTheyStand(monitor, monitor.OpenIncidents()...), known.incidents), bulletins), Maintenance: site.maintenanceAt(now),
	}
	for _, c := range site.Components {
		status, _ := monitor.Service(c.Service)
		shown := known.components[c.Service]
		shown.ID, shown.Name, shown.Group, shown.Description = publicID("component", c.Service), c.Name, c.Group, c.Description
		shown.State = currentState(status)
		for _, b := range bulletins {
			if b.Manual && !b.Hidden && slices.Contains(b.Services, c.Service) && b.Updates[len(b.Updates)-1].Stage != alerting.Over {
				shown.State = worst(shown.State, stateOf(b.Impact))
			}
		}
		view.Components = append(view.Components, shown)
	}
	if view.State = overall(view.Components); reflect.DeepEqual(view, p.view) {
		return false
	}
	stateChanged = !slices.EqualFunc(view.Components, p.view.Components, func(a, b componentView) bool { return a.State == b.State })
	resources, err := site.render(view, now)
	if err != nil {
		p.options.Logger.Error("the status page cannot be rendered", "error", err)
	}
	p.view = view
	p.current.Store(&resources)
	return stateChanged
}

var publicHeader = http.Header{
	"Content-Security-Policy": {render.ContentPolicy}, "X-Content-Type-Options": {"nosniff"}, "Referrer-Policy": {"no-referrer"},
	"Access-Control-Allow-Origin": {"*"}, "Access-Control-Expose-Headers": {"ETag"},
}

func (p *StatusPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	for name, value := range publicHeader {
		header[name] = value
	}
	select {
	case p.inFlight <- struct{}{}:
		defer func() { <-p.inFlight }()
	default:
		// Visitors who are turned away together must not come back together.
		header.Set("Retry-After", strconv.Itoa(2+rand.IntN(13)))
		header.Set("Connection", "close")
		http.Error(w, "The status page is busy. Please try again shortly.", http.StatusServiceUnavailable)
		return
	}
	switch res := cmp.Or((*p.current.Load())[r.URL.Path], p.fixed[r.URL.Path]); {
	case res == nil:
		http.Error(w, "There is nothing at this address.", http.StatusNotFound)
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		res.ServeHTTP(w, r)
	case r.Method == http.MethodOptions:
		header.Set("Access-Control-Allow-Headers", "*")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", "GET, HEAD, OPTIONS")
		http.Error(w, "This page can only be read.", http.StatusMethodNotAllowed)
	}
}
