// Package apprig joins a real runner, evaluator and store to a shop in memory, for the tests of those parts in virtual time.
package apprig

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

// Rig is the core of probe, without evidence, notifiers, readiness or listeners.
type Rig struct {
	Runner    *runner.Runner
	Evaluator *evaluator.Evaluator
	Store     *store.Store
	Internal  database.Store
	// Path is that of the database.
	Path string

	t *testing.T
}

// Start runs the config's journeys against the shop until the test ends. Call it in a [testing/synctest] bubble.
func Start(t *testing.T, yaml string, shop http.Handler) *Rig {
	t.Helper()
	return StartOn(memnet.With(t.Context(), shop), t, yaml)
}

// StartOn is Start on the host of ctx, for a test that makes its own network.
func StartOn(ctx context.Context, t *testing.T, yaml string) *Rig {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	r := &Rig{t: t, Path: filepath.Join(t.TempDir(), "probe.db")}
	forEvaluator, forRunner := r.settings(yaml)
	db, err := store.Open(ctx, store.Options{Path: r.Path})
	probetest.Must(t, err)
	r.Store, r.Internal = db, db.Internal(insider.Key{})
	outbox := alerting.NewOutbox(nil, alerting.OutboxOptions{})
	counts := metrics.New(nil)
	r.Evaluator = evaluator.New(evaluator.Options{Settings: forEvaluator, Store: db, Outbox: outbox, Logger: logger})
	r.Runner = runner.New(ctx, runner.Options{
		Settings: forRunner, Evaluator: r.Evaluator, Evidence: evidence.New(evidence.Options{}),
		Store: db, Metrics: counts, Faults: supervise.NewFaults(logger, counts), Logger: logger,
	})

	loops := supervise.NewTeam(ctx)
	loops.Go(r.Evaluator.Run)
	loops.Go(r.Runner.AdoptFromCheck)
	loops.Go(r.answerWithoutEvidence)
	r.Runner.Start()
	t.Cleanup(func() {
		r.Runner.Stop(ctx)
		loops.Stop()
		outbox.Close(ctx)
		probetest.Must(t, db.Close(context.WithoutCancel(ctx)))
	})
	return r
}

// Configure stands in for a reload.
func (r *Rig) Configure(yaml string) {
	forEvaluator, forRunner := r.settings(yaml)
	r.Evaluator.Together(func() {
		r.Evaluator.Configure(forEvaluator)
		r.Runner.Configure(forRunner)
	})
}

func (r *Rig) settings(yaml string) (evaluator.Settings, runner.Settings) {
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(r.t, err)
	return evaluator.Settings{Engine: c.Alerting()}, runner.Settings{Config: c, Controls: controls.New(nil)}
}

func (r *Rig) answerWithoutEvidence(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case q := <-r.Evaluator.Questions():
			q.Done()
		}
	}
}
