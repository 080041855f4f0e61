package store

import (
	"context"
	"fmt"

	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
)

// SaveResources queues the last good versions of Kubernetes resources, and the removal of those whose keys are in gone.
func (s internalStore) SaveResources(changed []lastgood.Version, gone []string) {
	var statements []statement
	add := func(key, query string, args ...any) {
		statements = append(statements, statement{key: "resource " + key, query: query, args: args})
	}
	for _, v := range changed {
		add(v.Key(), `REPLACE INTO resources VALUES (?, ?)`, v.Key(), document(v))
	}
	for _, key := range gone {
		add(key, `DELETE FROM resources WHERE name = ?`, key)
	}
	s.journal(statements...)
}

// Resources reads the last good versions of Kubernetes resources.
func (s internalStore) Resources(ctx context.Context) ([]lastgood.Version, error) {
	versions, err := documents[lastgood.Version](ctx, s.reader, `SELECT document FROM resources ORDER BY name`)
	if err != nil {
		s.noteDamage(err)
		return nil, fmt.Errorf("database %s: %w", s.path, explain(err))
	}
	return versions, nil
}
