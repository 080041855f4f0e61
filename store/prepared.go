package store

import (
	"context"
	"database/sql"
)

// preparedTx is a transaction that prepares each query once. For a small row, SQLite takes longer to parse a query than to run it.
// The statements are closed when the transaction ends.
type preparedTx struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
}

func withPrepared(tx *sql.Tx) preparedTx { return preparedTx{tx, map[string]*sql.Stmt{}} }

func (p preparedTx) prepare(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	if p.statements[query] == nil {
		p.statements[query], err = p.tx.PrepareContext(ctx, query)
	}
	return p.statements[query], err
}

func (p preparedTx) exec(ctx context.Context, query string, args ...any) error {
	stmt, err := p.prepare(ctx, query)
	if err == nil {
		_, err = stmt.ExecContext(ctx, args...)
	}
	return err
}

// QueryContext makes it a [querier]. Close the rows before the same query is run again.
func (p preparedTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func (p preparedTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	stmt, err := p.prepare(ctx, query)
	if err != nil {
		return p.tx.QueryRowContext(ctx, query, args...) // only database/sql can make a row that carries the error
	}
	return stmt.QueryRowContext(ctx, args...)
}
