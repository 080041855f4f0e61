package check

import (
	"context"
	"errors"
	"fmt"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/goroutines/sleep"
)

// errOwes is why the further addresses of a journey with a debt are skipped.
var errOwes = errors.New("a write is still to be undone, so no further address is tried")

// checkEach runs a journey once or, if it takes each address of its host, once at each of them.
func (s *storedLedger) checkEach(ctx context.Context, j config.Journey, options checks.RunOptions) []Check {
	defer j.Close()
	first := s.check(ctx, j, options)
	all := []Check{first}
	stop := whyToStop(first)
	for _, address := range first.Result.Addresses {
		if address == first.Address {
			continue
		}
		options.Address = address
		c := Check{Journey: j, Address: address, Err: stop}
		if c.Err == nil {
			c.Err = s.awaitBudget(ctx, j, options)
		}
		if c.Err == nil {
			c = s.check(ctx, j, options)
			stop = whyToStop(c)
		}
		all = append(all, c)
	}
	return all
}

// whyToStop keeps the number of a host's addresses from multiplying a write that may have happened.
func whyToStop(c Check) error {
	if f := c.Result.Failure; c.Quarantine != nil || f != nil && f.Unconfirmed {
		return fmt.Errorf("%w: the one at %s may have been a real write", checks.ErrHeld, c.Address)
	}
	if len(c.Debts) > 0 {
		return errOwes
	}
	return nil
}

// awaitBudget makes the origin's load budget pay for each run of a journey but its first.
func (s *storedLedger) awaitBudget(ctx context.Context, j config.Journey, options checks.RunOptions) error {
	for {
		wait := s.ledger.Admit(j.Journey, options)
		if wait <= 0 {
			return nil
		}
		if !sleep.Jittered(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// name tells the checks of one journey apart.
func (c Check) name() string {
	if c.Address == "" {
		return c.Journey.Name()
	}
	return c.Journey.Name() + " at " + c.Address
}
