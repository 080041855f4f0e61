package store

import (
	"context"
	"fmt"

	"github.com/probe/probe/internal/access"
)

// SaveSignIns queues new or changed sign-ins, and the removal of those whose ids are in ended. The channel is closed when
// that is on disk.
func (s internalStore) SaveSignIns(changed []access.SignIn, ended []string) <-chan struct{} {
	var statements []statement
	add := func(id, query string, args ...any) {
		statements = append(statements, statement{key: "sign-in " + id, query: query, args: args})
	}
	for _, c := range changed {
		add(c.ID, `REPLACE INTO sign_ins VALUES (?, ?, ?)`, c.ID, c.ExpiresAt.UnixMilli(), document(c))
	}
	for _, id := range ended {
		add(id, `DELETE FROM sign_ins WHERE id = ?`, id)
	}
	return s.journal(statements...)
}

// SignIns reads the stored sign-ins. Some may have expired.
func (s internalStore) SignIns(ctx context.Context) ([]access.SignIn, error) {
	signIns, err := documents[access.SignIn](ctx, s.reader, `SELECT document FROM sign_ins`)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return signIns, nil
}
