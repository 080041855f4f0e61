package query

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

// countedStore counts the runs that are read.
type countedStore struct {
	*store.Store
	read int
}

func (s *countedStore) Runs(ctx context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	runs, err := s.Store.Runs(ctx, q)
	s.read += len(runs)
	return runs, err
}

func TestAPageThatStaysOpenShowsTheRunsThatANewOneWould(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(t.Context(), store.Options{Path: filepath.Join(t.TempDir(), "probe.db")})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = db.Close(context.Background()) }()
		history := &countedStore{Store: db}
		open := NewReader(nil, history, nil)
		add := func(outcome checks.Outcome, target string, at time.Time) {
			db.AddRun(alerting.Run{Service: "shop", Result: checks.Result{
				Journey: "buy", StartedAt: at, Outcome: outcome, Trigger: checks.Scheduled, Target: target,
			}})
		}
		passAndLook := func() (shown []RecentRun) {
			time.Sleep(time.Second)
			add(checks.Pass, "", time.Now())
			<-db.Flushed()
			journeys := []alerting.JourneyStatus{{Name: "buy", Last: alerting.LastRun{StartedAt: time.Now(), Outcome: checks.Pass}}}
			shown = open.Recent(t.Context(), journeys)["buy"]
			want := NewReader(nil, db, nil).Recent(t.Context(), journeys)["buy"]
			if len(want) == 0 || !slices.Equal(shown, want) {
				t.Fatalf("the open page has\n%v\nand a new one\n%v", shown, want)
			}
			return shown
		}

		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			switch random.IntN(30) {
			case 0, 1:
				add(checks.Fail, "", time.Now())
			case 2, 3:
				add(checks.Pass, "", time.Now())
				add(checks.Pass, "slow-pod", time.Now().Add(-5*time.Second))
			case 4:
				for range 2 * RecentRuns {
					add(checks.Pass, "", time.Now())
				}
			}
			passAndLook()
		}

		failedAt := time.Now()
		add(checks.Fail, "", failedAt)
		passAndLook()
		passAndLook()
		retraction := alerting.Retraction{Incident: "a", Service: "shop", Journeys: []string{"buy"}, From: failedAt, Until: time.Now()}
		<-db.Save(alerting.Changes{Retractions: []alerting.Retraction{retraction}})
		if shown := passAndLook(); !shown[len(shown)-4].Excused {
			t.Errorf("the retracted run still counts: %v", shown)
		}

		for range RecentRuns {
			passAndLook()
		}
		history.read = 0
		if passAndLook(); history.read != 2 {
			t.Errorf("one new run took %d reads, want it and the one before", history.read)
		}
	})
}
