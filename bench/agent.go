package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/probe/probe/internal/host/loopback"
)

func (b *bench) asAgent(ctx context.Context) error {
	c := comparison{bench: b, load: b.standardLoad()}
	single, asAgent := c.addInTurns(ctx, b.ours(nil), b.agent())
	c.print("An agent", c.load.String()+", on new connections.")
	b.report.atMostTimes("CPU per run of an agent, against a single probe", asAgent.cpuPerRun, single.cpuPerRun, 1.15, inMicroseconds)
	return c.err
}

// agent is probe as the only agent of a hub, which is not measured.
func (b *bench) agent() contender {
	return contender{name: "probe as an agent", stores: "the same, and publishes every run", start: func(t *trial) error {
		address, err := loopback.FreeAddress()
		if err != nil {
			return err
		}
		hub, err := b.launchProbe(t, "hub", hubKeys(address))
		if err != nil {
			return err
		}
		if _, err := hub.await(t.ctx, probeListeners); err != nil {
			return err
		}
		if err := b.startProbe(t, agentKeys(address, locationName(0))); err != nil {
			return err
		}
		t.finish = func(r *result) error {
			if err := awaitDelivery(t); err != nil {
				return err
			}
			return finishProbe(t, r)
		}
		return nil
	}}
}

// awaitDelivery fails unless the hub gets as many runs as the agent has now. An agent that sent none would seem cheap.
func awaitDelivery(t *trial) error {
	made, err := countRuns(t.ctx, t.database)
	if err != nil {
		return err
	}
	began := time.Now()
	return poll(t.ctx, func() (bool, error) {
		stored, err := countRuns(t.ctx, t.databaseOf("hub"))
		if err == nil && stored < made && time.Since(began) > longestDelivery {
			err = fmt.Errorf("the hub has only %d of its %d runs", stored, made)
		}
		return stored >= made, err
	})
}

func countRuns(ctx context.Context, database string) (int, error) {
	db, err := openToRead(database)
	if err != nil {
		return 0, err
	}
	runs, err := lastRunID(ctx, db)
	return runs, errors.Join(err, db.Close())
}
