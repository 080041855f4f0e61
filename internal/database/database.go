// Package database declares the side of the store that only probe itself uses.
package database

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/readings"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/internal/subscribers/journal"
	"github.com/probe/probe/internal/totals"
)

// Store is what the store's method Internal returns. Each method is described where package store implements it.
type Store interface {
	access.Store
	record.Store
	runlog.Store
	totals.Reader

	ServicesWithRuns() []string
	TimesWithRuns(ctx context.Context, service string, within totals.Range) ([]totals.Range, error)
	OutagesDuring(ctx context.Context, service string, within totals.Range, limit int) ([]alerting.Incident, error)

	SavePause(planned.Pause) <-chan struct{}
	Pauses(ctx context.Context, from time.Time) ([]planned.Pause, error)
	SaveWindow(planned.Window) <-chan struct{}
	Windows(ctx context.Context, from time.Time) ([]planned.Window, error)

	Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error)
	TroubledJourneys(ctx context.Context, service string, since time.Time) ([]string, error)
	OwesRecount() bool

	SaveCheckIns(states []CheckIn, gone []string) <-chan struct{}
	CheckIns(ctx context.Context) ([]CheckIn, error)

	SaveReadings([]readings.Batch)
	Readings(ctx context.Context, service string, from time.Time) ([]readings.Batch, error)

	SaveResources(changed []lastgood.Version, gone []string)
	Resources(ctx context.Context) ([]lastgood.Version, error)

	SaveSubscriptions(...journal.Entry) <-chan struct{}
	Subscriptions(ctx context.Context) ([]journal.Entry, error)

	// The rest are exported methods of the store, for callers that need both sides.
	SaveAction(alerting.Action) <-chan struct{}
	Actions(ctx context.Context, limit int, before int64) ([]alerting.Action, error)
	SaveDeploy(alerting.Deploy) <-chan struct{}
	Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error)
	Incident(ctx context.Context, id string) (alerting.Incident, bool, error)
	Flushed() <-chan struct{}
}
