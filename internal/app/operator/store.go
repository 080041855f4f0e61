package operator

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/retractions"
)

// Store is the database, as this package uses it. In a fleet, what is saved is also shared.
type Store interface {
	SaveAction(alerting.Action) <-chan struct{}
	SavePause(planned.Pause) <-chan struct{}
	SaveWindow(planned.Window) <-chan struct{}
	SaveDeploy(alerting.Deploy) <-chan struct{}
	Flushed() <-chan struct{}

	Pauses(ctx context.Context, from time.Time) ([]planned.Pause, error)
	Windows(ctx context.Context, from time.Time) ([]planned.Window, error)
	Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error)
	Incident(ctx context.Context, id string) (alerting.Incident, bool, error)
	Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error)
	TroubledJourneys(ctx context.Context, service string, since time.Time) ([]string, error)
	OwesRecount() bool
}
