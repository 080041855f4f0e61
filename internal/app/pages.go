package app

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/probe/probe/internal/app/listener"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/web"
)

// pages is what the listeners serve under one config.
type pages struct {
	admin       http.Handler
	status      *web.StatusPage
	site        web.Site
	subscribers *subscribers.List
	private     bool
}

// newPages keeps the former status page if it can, and otherwise its history. former is nil at the start.
func (m *Monitor) newPages(c *config.Config, former *pages) *pages {
	p := &pages{admin: m.newAdmin(c), site: c.Site, subscribers: m.Subscribers(), private: c.PrivateStatusPage}
	if former == nil {
		former = &pages{}
	}
	if former.status != nil && reflect.DeepEqual(former.site, c.Site) &&
		former.subscribers == p.subscribers && former.private == p.private {
		p.status = former.status
	} else {
		p.status = web.NewStatusPage(web.StatusOptions{
			Site: c.Site, Monitor: m.View, History: m.store, Former: former.status, Logger: m.logger,
		})
	}
	return p
}

func (m *Monitor) newAdmin(c *config.Config) http.Handler {
	measured := metrics.Options{Location: c.Location, Shard: c.Shard, Role: roleOf(c), PerService: c.MetricsPerService}
	options := web.AdminOptions{
		Monitor:         m.View,
		Actions:         m.Actions,
		CheckIn:         m.CheckIn,
		PublishIncident: m.PublishIncident,
		MarkDeploy:      m.MarkDeploy,
		History:         m.store,
		Metrics:         m.metrics.Handler(measured),
		Logger:          m.logger,
		Site:            c.Site,
	}
	var secrets []string
	for _, app := range c.SlackApps {
		if app.SigningSecret != "" {
			secrets = append(secrets, app.SigningSecret)
		}
	}
	if len(secrets) > 0 {
		options.SlackActions = slack.ActionHandler(func() []string { return secrets }, m, m.logger)
	}
	return web.NewAdmin(options)
}

// listeners has nil for a listener that is off.
type listeners struct{ admin, public *listener.Listener }

func openListeners(addresses config.Listen) (listeners, error) {
	admin, err := listener.Open(addresses.Admin)
	if err != nil {
		return listeners{}, fmt.Errorf("%w; free that address, or choose another with listen.admin", err)
	}
	public, err := listener.Open(addresses.Public)
	if err != nil {
		listeners{admin: admin}.close()
		return listeners{}, fmt.Errorf("%w; free that address, or choose another with listen.public", err)
	}
	return listeners{admin: admin, public: public}, nil
}

func (l listeners) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	l.admin.Close(ctx)
	l.public.Close(ctx)
}

func (m *Monitor) serve() {
	mostAdmin, mostPublic := m.host.Visitors()
	m.listeners.admin.Serve(listener.Options{
		Handler:         m.contained(func() http.Handler { return m.pages.Load().admin }),
		MostConnections: mostAdmin,
		Certificate:     func() *tls.Certificate { return m.current.Load().Listen.AdminTLS },
		Logger:          m.logger,
	})
	m.listeners.public.Serve(listener.Options{
		Handler:         m.contained(func() http.Handler { return m.pages.Load().status }),
		MostConnections: mostPublic,
		Certificate:     func() *tls.Certificate { return m.current.Load().Listen.PublicTLS },
		Logger:          m.logger,
	})
}

// contained stands in for net/http's own recovery, which neither counts a panic nor logs it where it is seen.
func (m *Monitor) contained(current func() http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m.faults.Contain(metrics.Web, func() { current().ServeHTTP(w, r) }) != nil {
			panic(http.ErrAbortHandler) // half an answer must not pass for a whole one
		}
	})
}

// AdminURL is the address of the admin listener, or "" if it is off.
func (m *Monitor) AdminURL() string { return m.listeners.admin.URL() }

// PublicURL is the address of the status page, or "" if it is off.
func (m *Monitor) PublicURL() string { return m.listeners.public.URL() }
