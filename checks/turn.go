package checks

import (
	"cmp"
	"context"
	"time"
)

// turn is a run's leave from the ledger.
type turn struct{ end func() }

func (j *Journey) ledgerFor(options RunOptions) *Ledger {
	if ledger := cmp.Or(options.Ledger, j.ownLedger); ledger != nil {
		return ledger
	}
	return &Ledger{pausedUntil: map[origin]time.Time{}}
}

// begin comes before every run. The caller must end the turn.
func (l *Ledger) begin(ctx context.Context, j *Journey, _ RunOptions) (*turn, error) {
	done, err := l.awaitTurn(ctx, j)
	if _, held := l.Holding(j); held && err == nil {
		err = ErrQuarantined
	}
	if err != nil {
		done()
		return nil, err
	}
	return &turn{done}, nil
}
