package web

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/reports"
)

// storeHistory is a *store.Store, or a History that embeds one.
type storeHistory interface {
	History
	Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error)
	AnsweredRuns(ctx context.Context, incident alerting.Incident) ([]alerting.Run, error)
	AnswersKeptFor() time.Duration
	Internal(insider.Key) database.Store
}

// internalHistory is what the pages use of a store's internal side: exact totals, reports and sign-ins.
type internalHistory interface {
	reports.Store
	access.Store
}

// withInternal adds the methods of a store's internal side to it. Any other history stays as it is.
func withInternal(history History) History {
	db, isStore := history.(storeHistory)
	if !isStore {
		return history
	}
	return struct {
		storeHistory
		internalHistory
	}{db, db.Internal(insider.Key{})}
}
