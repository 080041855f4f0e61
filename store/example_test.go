package store_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

// A store keeps what one process knew, so that the next one can carry on from there.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	folder, err := os.MkdirTemp("", "probe")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	options := store.Options{Path: filepath.Join(folder, "probe.db")}

	// Writes are queued and never block. Close waits until they are on disk.
	db, err := store.Open(ctx, options)
	if err != nil {
		panic(err)
	}
	now := time.Now()
	db.AddRun(alerting.Run{
		Service: "checkout",
		Result:  checks.Result{Journey: "buy", StartedAt: now, Duration: 4 * time.Second, Outcome: checks.Slow},
	})
	db.Save(alerting.Changes{Incidents: []alerting.Incident{
		{ID: "1", Kind: alerting.Availability, Subject: "checkout", Title: "checkout is slow", OpenedAt: now},
	}})
	if err := db.Close(ctx); err != nil {
		panic(err)
	}

	// After a restart, Load gives the Memory that alerting.NewEngine takes.
	db, err = store.Open(ctx, options)
	if err != nil {
		panic(err)
	}
	defer func() { _ = db.Close(ctx) }()
	state, err := db.Load(ctx)
	if err != nil {
		panic(err)
	}
	for _, incident := range state.Memory.Open {
		fmt.Println("still open:", incident.Title)
	}

	runs, err := db.Runs(ctx, alerting.RunQuery{Journey: "buy", Limit: 10})
	if err != nil {
		panic(err)
	}
	for _, run := range runs {
		fmt.Println("run:", run.Journey, run.Outcome, run.Duration)
	}
	// Output:
	// still open: checkout is slow
	// run: buy slow 4s
}
