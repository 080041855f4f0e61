// Package statuspage serves the page that customers see, with its feed, its badges and its API.
//
// It can reach public data only: all that it knows comes from a [Source], and it imports no package that has
// anything else. A visit is answered from a snapshot, and reads not even the source.
package statuspage

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// Source says what to show.
type Source interface {
	// View returns at once, even while RefreshHistory is running.
	View(now time.Time) public.View
	// RefreshHistory reads storage for the views that follow. It can be slow.
	RefreshHistory(ctx context.Context)
}

const (
	viewEvery    = time.Second
	historyEvery = 15 * time.Second
	mostInFlight = 512
)

// Page is the status page's handler.
type Page struct {
	site   Site
	source Source
	logger *slog.Logger

	assets  map[string]*render.Resource
	current atomic.Pointer[snapshot]
	drawing sync.Mutex
	// inFlight has an element for each request that is being answered.
	inFlight chan struct{}
}

// New returns a page that shows the source's view as it is now. [Page.Run] keeps it fresh.
func New(site Site, source Source, logger *slog.Logger) *Page {
	p := &Page{site: site, source: source, logger: logger, assets: site.assets(), inFlight: make(chan struct{}, mostInFlight)}
	now := time.Now()
	p.current.Store(newSnapshot(site, source.View(now), now, &p.drawing))
	return p
}

// View is what the page shows now. The caller must not change it.
func (p *Page) View() public.View { return p.current.Load().view }

// Run refreshes the page until ctx ends. History is read in another goroutine, so that a stuck disk cannot hide an outage.
func (p *Page) Run(ctx context.Context) {
	historyWanted := make(chan struct{}, 1)
	historyRead := make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(ctx)
	reader := panics.Group{Cancel: cancel}
	defer reader.Wait()
	defer cancel()
	reader.Go(func() { p.keepReadingHistory(ctx, historyWanted, historyRead) })

	ticker := time.NewTicker(viewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-historyRead:
		case <-ticker.C:
		}
		if stateChanged := p.refresh(); stateChanged {
			wakeup.Send(historyWanted) // the day's figures change with it
		}
	}
}

func (p *Page) keepReadingHistory(ctx context.Context, wanted <-chan struct{}, read chan<- struct{}) {
	for {
		p.source.RefreshHistory(ctx)
		wakeup.Send(read)
		select {
		case <-wanted:
		case <-time.After(historyEvery):
		case <-ctx.Done():
			return
		}
	}
}

// refresh makes a new snapshot if the view has changed. It reports whether a state, or the number of incidents, has.
func (p *Page) refresh() (stateChanged bool) {
	now := time.Now()
	view := p.source.View(now)
	shown := p.View()
	if reflect.DeepEqual(view, shown) {
		return false
	}
	p.current.Store(newSnapshot(p.site, view, now, &p.drawing))
	sameState := func(a, b public.Component) bool { return a.State == b.State }
	return !slices.EqualFunc(view.Components, shown.Components, sameState) || len(view.Incidents) != len(shown.Incidents)
}

var commonHeader = http.Header{
	"Content-Security-Policy":       {render.ContentPolicy},
	"X-Content-Type-Options":        {"nosniff"},
	"Referrer-Policy":               {"no-referrer"},
	"Access-Control-Allow-Origin":   {"*"},
	"Access-Control-Expose-Headers": {"ETag"},
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	maps.Copy(header, commonHeader)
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
	switch {
	case r.Method == http.MethodGet, r.Method == http.MethodHead:
		p.answer(w, r)
	case !p.has(r.URL.Path):
		http.Error(w, nothingHere, http.StatusNotFound)
	case r.Method == http.MethodOptions:
		header.Set("Access-Control-Allow-Headers", "*")
		header.Set("Access-Control-Max-Age", "86400")
		w.WriteHeader(http.StatusNoContent)
	default:
		header.Set("Allow", "GET, HEAD, OPTIONS")
		http.Error(w, "This page can only be read.", http.StatusMethodNotAllowed)
	}
}

// IsAsset reports whether a path is that of a style sheet, a script or an image, which say nothing of any service.
func (p *Page) IsAsset(path string) bool { return p.assets[path] != nil }

func (p *Page) has(path string) bool {
	return p.assets[path] != nil || p.current.Load().catalog().route(path).status == http.StatusOK
}

func (p *Page) answer(w http.ResponseWriter, r *http.Request) {
	if asset := p.assets[r.URL.Path]; asset != nil {
		asset.ServeHTTP(w, r)
		return
	}
	answer, err := p.current.Load().answerTo(r.URL.Path)
	if err != nil {
		p.logger.Error("the status page cannot be rendered", "path", r.URL.Path, "error", err)
		http.Error(w, "This page cannot be shown.", http.StatusInternalServerError)
		return
	}
	answer.ServeHTTP(w, r)
}
