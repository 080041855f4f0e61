// Package check tries a config without monitoring: it runs journeys once, and sends a sample alert to notifiers.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// Check is one journey's result, or why it has none.
type Check struct {
	Journey config.Journey
	// Address is set for a journey that takes each address of its host, and so has a check for each.
	Address string
	Result  checks.Result
	// Quarantine is what stops the journey, whether from before or from this run. Recorded says that it is on disk.
	Quarantine *checks.Quarantine
	Recorded   bool
	// Debts has what the journey may have left in production, whether from before or from this run.
	Debts []checks.Debt
	Err   error
	// screenshot is the file that the run's was saved in.
	screenshot string
}

// Report is the checks in the order of the config.
type Report []Check

// Failed reports whether any journey failed.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(c Check) bool { return c.Result.Outcome == checks.Fail })
}

// Unproven reports whether any journey is stopped because a dry run may have been a real write, or has a write to undo.
func (r Report) Unproven() bool {
	return slices.ContainsFunc(r, func(c Check) bool { return c.Quarantine != nil || len(c.Debts) > 0 })
}

// Select returns the named journeys, or all of them. The name written on a matrix stands for all its journeys.
func Select(journeys []config.Journey, names []string) ([]config.Journey, error) {
	var wanted []string
	for _, name := range names {
		before := len(wanted)
		for _, j := range journeys {
			if j.Matrix == name && name != "" {
				wanted = append(wanted, j.Name())
			}
		}
		if len(wanted) == before || slices.ContainsFunc(journeys, func(j config.Journey) bool { return j.Name() == name }) {
			wanted = append(wanted[:before], name)
		}
	}
	return pick("journey", journeys, config.Journey.Name, wanted)
}

// pick returns the wanted items in the order of all, or all of them if none is named.
func pick[T any](kind string, all []T, nameOf func(T) string, wanted []string) ([]T, error) {
	known := make([]string, len(all))
	for i, item := range all {
		known[i] = nameOf(item)
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			hint := humanize.DidYouMean(name, known, "; there are "+humanize.List(slices.Compact(known), 8))
			return nil, fmt.Errorf("there is no %s named %q%s", kind, name, hint)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return len(wanted) > 0 && !slices.Contains(wanted, nameOf(item)) }), nil
}

// storedLedger keeps a ledger in step with the config's database, if there is one.
type storedLedger struct {
	db     *store.Shared
	ledger *checks.Ledger
	guest  *guest // nil outside a fleet

	mu  sync.Mutex
	err error
}

func openLedger(ctx context.Context, path string, withDebts bool, g *guest) (*storedLedger, error) {
	s := &storedLedger{guest: g}
	var options checks.LedgerOptions
	db, err := store.OpenShared(ctx, path)
	if err == nil {
		s.db = db
		options.OnQuarantine = func(q checks.Quarantine) { s.record(ctx, q) }
		options.Quarantines, err = db.Quarantines(ctx)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("cannot read the quarantines: %w", err), s.close())
	}
	if withDebts {
		if s.db == nil {
			empty := fmt.Errorf("a journey that writes needs a database for its debts, but %s is empty; remove it", path)
			return nil, errors.Join(empty, s.close())
		}
		debts, err := readDebts(ctx, s.db)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot read the debts: %w", err), s.close())
		}
		options.Debts, options.DebtStore = debts.owed, debts
	}
	s.ledger = g.newLedger(ctx, options)
	return s, nil
}

// record writes at once, even after an interrupt: a probe that is running must stop its own dry runs too.
func (s *storedLedger) record(ctx context.Context, q checks.Quarantine) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := s.db.SaveQuarantine(ctx, q); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = fmt.Errorf("the quarantine of %s could not be recorded, so do not run it again: %w", q.Journey, err)
	}
}

func (s *storedLedger) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *storedLedger) close() error {
	err := s.guest.leave()
	if s.db == nil {
		return err
	}
	return errors.Join(err, s.failure(), s.db.Close())
}

// Keep says what the results are to have.
type Keep struct{ Transcripts, Screenshots bool }

// Run runs each journey once, a few at a time, and calls show for each in order. The error is about probe itself.
func Run(ctx context.Context, c *config.Config, journeys []config.Journey, keep Keep, show func(Check)) (Report, error) {
	const atOnce = 8
	writes := slices.ContainsFunc(journeys, config.Journey.Writes)
	if writes {
		if err := createDatabase(ctx, c.Storage.Path); err != nil {
			return nil, err
		}
	}
	g, err := joinFleet(ctx, c, journeys)
	if err != nil {
		return nil, err
	}
	stored, err := openLedger(ctx, c.Storage.Path, writes, g)
	if err != nil {
		return nil, err
	}
	var report Report
	byJourney := make([][]Check, len(journeys))
	done := make([]chan struct{}, len(journeys))
	next := make(chan int, len(journeys))
	for i := range journeys {
		done[i] = make(chan struct{})
		next <- i
	}
	close(next)
	options := checks.RunOptions{Ledger: stored.ledger, Location: c.Location, Trace: true, Transcript: keep.Transcripts, VerifyAfter: true}
	options.Screenshot = keep.Screenshots
	options.Browsers = checks.NewBrowsers(c.Browser)
	defer options.Browsers.Close()
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := range next {
				byJourney[i] = stored.checkEach(ctx, journeys[i], options)
				close(done[i])
			}
		})
	}
	for i := range journeys {
		<-done[i]
		for _, checked := range byJourney[i] {
			report = append(report, checked)
			show(checked)
			// A journey is held back only after others have failed, which is what the report then says.
			isHeld := errors.Is(checked.Err, checks.ErrHeld) && !isHeldByFleet(checked.Err) || errors.Is(checked.Err, errOwes)
			if checked.Err != nil && checked.Quarantine == nil && !isHeld {
				err = fmt.Errorf("%s could not be run: %w", checked.name(), checked.Err)
			}
		}
	}
	workers.Wait()
	return report, errors.Join(err, stored.close())
}

func (s *storedLedger) check(ctx context.Context, j config.Journey, options checks.RunOptions) Check {
	c := Check{Journey: j}
	c.Result, c.Err = j.Run(ctx, options)
	c.Address = cmp.Or(c.Result.Address, options.Address)
	c.Debts = s.ledger.Owed(j.Journey)
	stopped := errors.Is(c.Err, checks.ErrQuarantined) || c.Result.Failure != nil && c.Result.Failure.Class == checks.ClassProof
	if q, held := s.ledger.Holding(j.Journey); held && stopped {
		c.Quarantine = &q
		c.Recorded = s.db != nil && s.failure() == nil
	}
	return c
}
