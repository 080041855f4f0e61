package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/probe/probe/internal/record"
)

// SavePublicRecord queues changes to what customers have been told, for one transaction. The channel is closed when
// they are on disk.
func (s internalStore) SavePublicRecord(changes record.Documents) <-chan struct{} {
	var statements []statement
	for _, e := range changes.Entries {
		keptFrom := e.KeptFrom()
		statements = append(statements, statement{
			key:   "public entry " + e.ID,
			query: `REPLACE INTO public_entries VALUES (?, ?, ?)`,
			args:  []any{e.ID, sql.NullInt64{Int64: keptFrom.UnixMilli(), Valid: !keptFrom.IsZero()}, document(e)},
		})
	}
	if changes.Listings != nil {
		statements = append(statements, statement{
			key:   "public listings",
			query: `REPLACE INTO public_listings VALUES (1, ?)`,
			args:  []any{document(changes.Listings)},
		})
	}
	if changes.Action != nil {
		statements = append(statements, saveAction(*changes.Action))
	}
	return s.journal(statements...)
}

// PublicRecord reads all that customers have been told.
func (s internalStore) PublicRecord(ctx context.Context) (record.Documents, error) {
	entries, err := documents[record.Entry](ctx, s.reader, `SELECT document FROM public_entries`)
	if err != nil {
		return record.Documents{}, fmt.Errorf("read the public record: %w", err)
	}
	listings, err := documents[[]record.Listing](ctx, s.reader, `SELECT document FROM public_listings`)
	if err != nil {
		return record.Documents{}, fmt.Errorf("read which services have been public: %w", err)
	}
	stored := record.Documents{Entries: entries}
	if len(listings) > 0 {
		stored.Listings = listings[0]
	}
	return stored, nil
}
