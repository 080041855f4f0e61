package store

import (
	"context"
	"fmt"

	"github.com/probe/probe/checks"
)

// SaveDryRun queues the record of a journey's dry run. Pass it as OnDryRun in [checks.LedgerOptions].
//
// If awaited is set, the record is written at once, and the channel is closed when it would survive a crash.
// The channel is nil otherwise, and also while writes are failing.
func (s *Store) SaveDryRun(record checks.DryRunRecord, awaited bool) <-chan struct{} {
	st := statement{
		key:      "dry run " + record.Journey,
		query:    `REPLACE INTO dry_runs VALUES (?, ?, ?)`,
		args:     []any{record.Journey, record.StartedAt.UnixMilli(), document(record)},
		unsynced: true,
	}
	if awaited && s.Health().Err == nil {
		return s.journal(st)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.waiting.add(st) {
		s.health.Dropped++
	}
	return nil
}

// DryRuns reads the records that were stored before this process began.
func (s *Store) DryRuns(ctx context.Context) ([]checks.DryRunRecord, error) {
	records, err := documents[checks.DryRunRecord](ctx, s.reader, `SELECT document FROM dry_runs`)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return records, nil
}

// SaveProof queues the digest of a dry run that has been proven.
func (s *Store) SaveProof(digest string) {
	s.journal(statement{key: "proof " + digest, query: `INSERT OR IGNORE INTO proofs VALUES (?)`, args: []any{digest}})
}
