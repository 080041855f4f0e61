package store

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
)

// mostDeploys is how many markers a service keeps.
const mostDeploys = 1000

// SaveDeploy queues a marker, in place of any that its service has at the same millisecond. The channel is closed when it
// is on disk. A service keeps its latest 1,000.
func (s *Store) SaveDeploy(d alerting.Deploy) <-chan struct{} {
	const trim = `DELETE FROM deploys WHERE service = ?1
		AND at <= (SELECT at FROM deploys WHERE service = ?1 ORDER BY at DESC LIMIT 1 OFFSET ?2)`
	return s.journal(statement{
		key:   fmt.Sprintf("deploy %q %d", d.Service, d.At.UnixMilli()),
		query: `REPLACE INTO deploys VALUES (?, ?, ?)`,
		args:  []any{d.Service, d.At.UnixMilli(), document(d)},
	}, statement{
		key:   fmt.Sprintf("trim deploys %q %d", d.Service, d.At.UnixMilli()),
		query: trim,
		args:  []any{d.Service, mostDeploys},
	})
}

// Deploys reads a service's markers from the given time on, oldest first. For an empty name it reads those of every service.
func (s *Store) Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error) {
	return deploysSince(ctx, s.reader, service, from)
}

// Deploys is as [Store.Deploys].
func (s *Shared) Deploys(ctx context.Context, service string, from time.Time) ([]alerting.Deploy, error) {
	if s.format < 2 {
		return nil, nil
	}
	return deploysSince(ctx, s.db, service, from)
}

func deploysSince(ctx context.Context, db querier, service string, from time.Time) ([]alerting.Deploy, error) {
	if service == "" {
		return documents[alerting.Deploy](ctx, db, `SELECT document FROM deploys WHERE at >= ? ORDER BY at`, from.UnixMilli())
	}
	const query = `SELECT document FROM deploys WHERE service = ? AND at >= ? ORDER BY at`
	return documents[alerting.Deploy](ctx, db, query, service, from.UnixMilli())
}
