package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/store"
)

// ErrNotQuarantined means that there is nothing to release.
var ErrNotQuarantined = errors.New("is not quarantined, and has no write to undo")

// Release lifts a journey's quarantine in the database itself or, if it has none, ends its debts. It returns
// [store.ErrInUse] if a probe is running on that database, or a running probe must tell its fleet.
func Release(ctx context.Context, configPath, journey string) error {
	process, err := config.LoadProcess(configPath)
	if err != nil {
		return err
	}
	// The whole config is needed only to know a journey that has been renamed since.
	var compiled *checks.Journey
	if c, err := config.Load(configPath); err == nil {
		if c.Fleet != nil {
			return store.ErrInUse // the fleet would put back what only this database has released
		}
		if found, _ := Select(c.Journeys, []string{journey}); len(found) == 1 && found[0].Name() == journey {
			compiled = found[0].Journey
		}
	}
	stored, err := openLedger(ctx, process.Storage.Path, false, nil)
	if err != nil {
		return err
	}
	defer func() { _ = stored.close() }() // each release has been committed or reported
	if stored.db == nil {
		return store.ErrInUse // the database may be in a container, behind a probe that can be asked
	}
	if err := stored.db.Claim(); err != nil {
		return err
	}
	released := stored.ledger.Release(journey, compiled)
	if len(released) == 0 {
		return forgive(ctx, stored.db, journey, compiled)
	}
	for _, q := range released {
		err = errors.Join(err, stored.db.ReleaseQuarantine(ctx, q.ID))
	}
	return err
}

func forgive(ctx context.Context, db *store.Shared, journey string, compiled *checks.Journey) error {
	owed, err := db.Debts(ctx)
	if err != nil {
		return err
	}
	forgiven := checks.NewLedger(checks.LedgerOptions{Debts: owed}).Forgive(journey, compiled)
	if len(forgiven) == 0 {
		return fmt.Errorf("journey %q %w", journey, ErrNotQuarantined)
	}
	for _, d := range forgiven {
		err = errors.Join(err, db.EndDebt(ctx, d.ID))
	}
	return err
}
