package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/safety"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// createDatabase is for journeys that write. Without a database, a check that is killed would leave no record of its write.
func createDatabase(ctx context.Context, path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := store.Open(ctx, store.Options{Path: path, Logger: slog.New(slog.DiscardHandler)})
	if errors.Is(err, store.ErrInUse) {
		return nil // another process has just made it
	}
	if err != nil {
		return fmt.Errorf("a journey that writes needs a database for its debts, so nothing was sent; check storage.path: %w", err)
	}
	return db.Close(ctx)
}

// sharedDebts is the [checks.DebtStore] of a check. It writes at once, even after an interrupt.
type sharedDebts struct {
	db *store.Shared
	// owed is what the database held at the start.
	owed []checks.Debt

	mu  sync.Mutex
	err error
}

// readDebts gives a run that another process has in flight a moment to pay its own debt.
func readDebts(ctx context.Context, db *store.Shared) (*sharedDebts, error) {
	const patience, pause = 2 * time.Second, 100 * time.Millisecond
	isInFlight := func(d checks.Debt) bool { return time.Now().Before(d.RunsUntil) }
	deadline := time.Now().Add(patience)
	for {
		owed, err := db.Debts(ctx)
		if err != nil || !slices.ContainsFunc(owed, isInFlight) || time.Now().After(deadline) || !sleep.Jittered(ctx, pause) {
			return &sharedDebts{db: db, owed: owed}, err
		}
	}
}

func (s *sharedDebts) DebtsReady() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *sharedDebts) SaveDebt(d checks.Debt) <-chan struct{} {
	if !s.write(d.ID, func(ctx context.Context) error { return s.db.SaveDebt(ctx, d) }) {
		return nil
	}
	stored := make(chan struct{})
	close(stored)
	return stored
}

func (s *sharedDebts) EndDebt(id string) {
	s.write(id, func(ctx context.Context) error { return s.db.EndDebt(ctx, id) })
}

func (s *sharedDebts) TakeTurn(key string) (giveBack func(), err error) { return s.db.TakeTurn(key) }

// write leaves the debts of probe run as they are: its write may still be on the way, and it will clean up for itself.
func (s *sharedDebts) write(id string, change func(context.Context) error) (ok bool) {
	if slices.ContainsFunc(s.owed, func(d checks.Debt) bool { return d.ID == id && !d.OneOff }) {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := change(ctx)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
	}
	return err == nil
}

// Orphans returns an error that names the stored debts which no journey of the config can pay, or nil if there are none.
func Orphans(ctx context.Context, c *config.Config) error {
	db, err := store.OpenShared(ctx, c.Storage.Path)
	if err != nil {
		return nil // there is no database, or the check has said what is wrong with it
	}
	defer func() { _ = db.Close() }() // it was only read
	stored, err := db.Debts(ctx)
	stored = slices.DeleteFunc(stored, func(d checks.Debt) bool { return !d.Stands(time.Now()) || safety.IsCopy(d) })
	ledger := checks.NewLedger(checks.LedgerOptions{Debts: stored})
	ledger.Follow(c.Compiled())
	for _, d := range ledger.Debts() {
		if d.Orphaned {
			err = errors.Join(err, fmt.Errorf("%s has left the config with a write that is not undone: %s; "+
				"undo it, then run: probe release %s", d.Journey, d.Describe(), humanize.ShellWord(d.Journey)))
		}
	}
	return err
}
