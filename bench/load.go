package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"
)

// load is the work that every contender is given. Journeys are numbered from 0, and neighbours share a service.
type load struct {
	Journeys, PerService int
	Every                time.Duration
	// Reuse keeps connections between runs. Checkout makes each journey three steps.
	Reuse, TLS, Checkout bool
	// Fault is what happens to every journey once the target is broken.
	Fault fault
	// Hanging makes every tenth service accept requests and never answer.
	Hanging bool
	// Punctual turns probe's jitter off, so that each run's due time is known.
	Punctual bool
	// Public puts every service on the status page.
	Public bool
}

func (l load) services() int           { return (l.Journeys + l.PerService - 1) / l.PerService }
func (l load) service(journey int) int { return journey / l.PerService }
func (l load) hangs(journey int) bool  { return l.Hanging && l.service(journey)%10 == 9 }
func (l load) timeout() time.Duration  { return max(min(l.Every, 10*time.Second), time.Second) }

func (l load) String() string {
	return fmt.Sprintf("%s in %s, every %g s", counted(l.Journeys, "journey"), counted(l.services(), "service"), l.Every.Seconds())
}

func journeyName(journey int) string { return fmt.Sprintf("journey-%06d", journey) }
func serviceName(service int) string { return fmt.Sprintf("service-%05d", service) }

// phase is how long after each multiple of the interval, in Unix time, probe's scheduler makes a journey due.
// A test checks that the scheduler agrees.
func (l load) phase(journey int) time.Duration {
	sum := sha256.Sum256([]byte(journeyName(journey)))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(l.Every))
}

// pace starts each journey when it is due, on 10 ms ticks, until ctx ends. A run that finds no free slot is left out.
func (l load) pace(ctx context.Context, slots int, run func(journey int)) {
	type place struct {
		journey int
		phase   time.Duration
	}
	order := make([]place, l.Journeys)
	for journey := range order {
		order[journey] = place{journey, l.phase(journey)}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Compare(a.phase, b.phase) })

	var running sync.WaitGroup
	defer running.Wait()
	taken := make(chan struct{}, slots)
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	start := time.Now()
	firstRound := start.Add(-time.Duration(start.UnixNano()) % l.Every)
	for round := firstRound; ; round = round.Add(l.Every) {
		for _, p := range order {
			due := round.Add(p.phase)
			if due.Before(start) {
				continue
			}
			for time.Now().Before(due) {
				select {
				case <-ticker.C:
				case <-ctx.Done():
					return
				}
			}
			select {
			case taken <- struct{}{}:
				running.Go(func() {
					run(p.journey)
					<-taken
				})
			default:
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// poll asks until the answer is yes, or an error.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
