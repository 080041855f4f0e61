package store

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
)

// recentlyResolved reads the incidents that an outage's return would continue.
func (s *Store) recentlyResolved(ctx context.Context) ([]alerting.Incident, error) {
	since := time.Now().Add(-alerting.RecurrenceWindow)
	return documents[alerting.Incident](ctx, s.reader,
		`SELECT document FROM incidents WHERE kind = ? AND resolved_at >= ?`, string(alerting.Availability), since.UnixMilli())
}
