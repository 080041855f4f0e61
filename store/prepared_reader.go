package store

import (
	"context"
	"database/sql"
	"sync"
)

// preparedReader keeps the statements that an open page repeats for each journey, since parsing one costs more than running it.
// It forgets none, so give it only queries whose text is fixed. Closing the database closes them.
type preparedReader struct {
	db *sql.DB

	mu      sync.Mutex
	byQuery map[string]*sql.Stmt
}

func (p *preparedReader) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	p.mu.Lock()
	statement := p.byQuery[query]
	p.mu.Unlock()
	if statement == nil {
		fresh, err := p.db.PrepareContext(ctx, query) // without the lock, since it may wait for the disk
		if err != nil {
			return nil, err
		}
		statement = p.keep(query, fresh)
	}
	return statement.QueryContext(ctx, args...)
}

// keep returns the query's statement, which is another reader's if that was first.
func (p *preparedReader) keep(query string, fresh *sql.Stmt) *sql.Stmt {
	p.mu.Lock()
	first := p.byQuery[query]
	if first == nil {
		p.byQuery[query] = fresh
	}
	p.mu.Unlock()
	if first == nil {
		return fresh
	}
	_ = fresh.Close() // it has never run
	return first
}
