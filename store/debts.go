package store

import (
	"context"
	"fmt"

	"github.com/probe/probe/checks"
)

const allDebts = `SELECT document FROM debts ORDER BY rowid`

// debtsSince is the first format that keeps debts.
const debtsSince = 2

// Both statements have one key, so that the later replaces the earlier while they wait.

func saveDebt(d checks.Debt) statement {
	return statement{
		key:   "debt " + d.ID,
		query: `INSERT INTO debts VALUES (?, ?) ON CONFLICT DO UPDATE SET document = ?2`,
		args:  []any{d.ID, document(d)},
	}
}

// endDebt need not survive a power cut, since a cleanup is safe to repeat.
func endDebt(id string) statement {
	return statement{key: "debt " + id, query: `DELETE FROM debts WHERE id = ?`, args: []any{id}, unsynced: true}
}

// DebtsReady is part of [checks.DebtStore].
func (s *Store) DebtsReady() error { return s.Health().Err }

// SaveDebt is part of [checks.DebtStore]. The channel is closed when the debt would survive a power cut.
func (s *Store) SaveDebt(d checks.Debt) <-chan struct{} { return s.journal(saveDebt(d)) }

// EndDebt is part of [checks.DebtStore].
func (s *Store) EndDebt(id string) { s.journal(endDebt(id)) }

// Debts reads the stored debts, including those that another process has recorded through [Shared].
func (s *Store) Debts(ctx context.Context) ([]checks.Debt, error) {
	debts, err := documents[checks.Debt](ctx, s.reader, allDebts)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return debts, nil
}

// Debts reads the stored debts.
func (s *Shared) Debts(ctx context.Context) ([]checks.Debt, error) {
	if s.format < debtsSince {
		return nil, nil
	}
	return documents[checks.Debt](ctx, s.db, allDebts)
}

// SaveDebt adds or replaces a debt, waiting for other writers until ctx ends.
func (s *Shared) SaveDebt(ctx context.Context, d checks.Debt) error {
	if s.format < debtsSince {
		return fmt.Errorf("database %s is of an older format, which has no place for debts; start probe run once, to upgrade it", s.path)
	}
	return s.exec(ctx, saveDebt(d))
}

// EndDebt removes a debt, waiting for other writers until ctx ends.
func (s *Shared) EndDebt(ctx context.Context, id string) error {
	if s.format < debtsSince {
		return nil
	}
	return s.exec(ctx, endDebt(id))
}
