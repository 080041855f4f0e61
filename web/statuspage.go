package web

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"

	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/statuspage"
	"github.com/probe/probe/web/internal/subscribe"
)

// StatusOptions is what the status page is made from.
type StatusOptions struct {
	Site Site
	// Monitor is asked only for Service, OpenIncidents and Bulletins.
	Monitor Monitor
	// History is asked only for Rollups and Incidents, and only by [StatusPage.Run].
	History History
	// Former, if set, is the page that this one replaces. Its history shows until this page has read its own.
	Former *StatusPage
	// Logger may be nil.
	Logger *slog.Logger
}

// StatusPage serves customers from a snapshot: a visit reads neither the database nor the monitor.
type StatusPage struct {
	page    *statuspage.Page
	source  *publish.Source
	handler http.Handler
	// subscribers is nil unless customers can subscribe by email.
	subscribers *subscribers.List
}

// NewStatusPage returns a page that shows the current state. [StatusPage.Run] adds the history and keeps both fresh.
func NewStatusPage(options StatusOptions) *StatusPage {
	logger := orDiscard(options.Logger)
	source := publish.NewSource(options.Site.catalog(), options.Monitor, withInternal(options.History), logger)
	if options.Former != nil {
		source.Succeed(options.Former.source)
	}
	site := options.Site.appearance()
	site.Private = isPrivate(options)
	list := subscribers.ListOf(options.Monitor)
	if list != nil {
		site.EmailForm = subscribe.Form
	}
	page := statuspage.New(site, source, logger)
	return &StatusPage{source: source, page: page, subscribers: list, handler: guarded(subscribe.Beside(page, list), page.IsAsset, options)}
}

// Run refreshes the page until ctx ends. The current state stays fresh even while History does not answer.
func (p *StatusPage) Run(ctx context.Context) {
	if p.subscribers != nil {
		p.runWithAnnouncer(ctx)
		return
	}
	p.page.Run(ctx)
}

// ServeHTTP serves the page, its history, its feed, its badges and its API.
func (p *StatusPage) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.handler.ServeHTTP(w, r) }

func orDiscard(logger *slog.Logger) *slog.Logger {
	return cmp.Or(logger, slog.New(slog.DiscardHandler))
}
