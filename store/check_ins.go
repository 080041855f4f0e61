package store

import (
	"context"
	"fmt"

	"github.com/probe/probe/internal/database"
)

// SaveCheckIns queues, for one transaction, where some journeys stand with their check-ins, and the removal of the
// journeys named in gone. The channel is closed when that is on disk, with every run that was added before.
func (s internalStore) SaveCheckIns(states []database.CheckIn, gone []string) <-chan struct{} {
	var statements []statement
	add := func(journey, query string, args ...any) {
		statements = append(statements, statement{key: "check-in " + journey, query: query, args: args})
	}
	for _, journey := range gone {
		add(journey, `DELETE FROM check_ins WHERE journey = ?`, journey)
	}
	for _, c := range states {
		add(c.Journey, `REPLACE INTO check_ins VALUES (?, ?)`, c.Journey, document(c))
	}
	return s.journal(statements...)
}

// CheckIns reads the states that were stored before this process began.
func (s internalStore) CheckIns(ctx context.Context) ([]database.CheckIn, error) {
	states, err := documents[database.CheckIn](ctx, s.reader, `SELECT document FROM check_ins`)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return states, nil
}
