package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/internal/fleet/runlog"
)

// mostRanges bounds a journal's set of numbers. Each cut makes one gap, until the backlog has filled it.
const mostRanges = 1000

var errRoleTaken = errors.New("the database serves an agent or a hub already")

// role is an agent's journal or a hub's inbox. [Store.mu] guards it.
type role interface {
	// takeChanges returns the writes that must go into one transaction with the runs that wait.
	takeChanges() []statement
}

func (s internalStore) take(r role) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.role != nil {
		return errRoleTaken
	}
	s.role = r
	return nil
}

func (s internalStore) SaveDocuments(documents ...runlog.Document) <-chan struct{} {
	statements := make([]statement, len(documents))
	for i, d := range documents {
		statements[i] = saveFleetDocument(d)
	}
	return s.journal(statements...)
}

func saveFleetDocument(d runlog.Document) statement {
	st := statement{
		key:   fmt.Sprintf("fleet document %q %q", d.Kind, d.ID),
		query: `DELETE FROM fleet_documents WHERE kind = ? AND id = ?`,
		args:  []any{d.Kind, d.ID},
	}
	if d.JSON != nil {
		st.query, st.args = `REPLACE INTO fleet_documents VALUES (?, ?, ?)`, append(st.args, string(d.JSON))
	}
	return st
}

func (s internalStore) Documents(ctx context.Context, kind string) ([]runlog.Document, error) {
	var all []runlog.Document
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		d := runlog.Document{Kind: kind}
		err := rows.Scan(&d.ID, (*[]byte)(&d.JSON))
		all = append(all, d)
		return err
	}, `SELECT id, document FROM fleet_documents WHERE kind = ? ORDER BY id`, kind)
	return all, s.explainRead(err)
}

func (s internalStore) explainRead(err error) error {
	if err == nil {
		return nil
	}
	s.noteDamage(err)
	return fmt.Errorf("database %s: %w", s.path, explain(err))
}

// journalKey is the key of a row of journals.
type journalKey struct {
	own               bool
	location, journal string
}

func (k journalKey) save(numbers runlog.Numbers, at time.Time) statement {
	st := k.remove()
	st.query, st.args = `REPLACE INTO journals VALUES (?, ?, ?, ?, ?)`, append(st.args, at.UnixMilli(), document(numbers))
	return st
}

func (k journalKey) remove() statement {
	return statement{
		key:      fmt.Sprintf("journal %q %q", k.location, k.journal),
		query:    `DELETE FROM journals WHERE own = ? AND location = ? AND journal = ?`,
		args:     []any{k.own, k.location, k.journal},
		unsynced: true,
	}
}
