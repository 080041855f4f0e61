package supervise

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestSyncRestartsOnlyWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := NewTeam(t.Context())
		defer team.Stop()
		events := make(chan string, 10)
		set := NewSet[string](team, func(a, b string) bool { return a == b }, func(ctx context.Context, settings string) {
			events <- "start " + settings
			<-ctx.Done()
			events <- "stop " + settings
		})
		sync := func(wanted map[string]string) (happened []string) {
			set.Sync(wanted)
			synctest.Wait()
			for len(events) > 0 {
				happened = append(happened, <-events)
			}
			return happened
		}

		sync(map[string]string{"kept": "a", "edited": "b", "removed": "c"})
		got := sync(map[string]string{"kept": "a", "edited": "d", "added": "e"})
		if len(got) != 4 {
			t.Fatalf("the second config caused %q", got)
		}
		slices.Sort(got[:2])
		slices.Sort(got[2:])
		if want := []string{"stop b", "stop c", "start d", "start e"}; !slices.Equal(got, want) {
			t.Errorf("the second config caused %q, want %q", got, want)
		}
	})
}

func TestAGoroutineThatIgnoresItsContextIsLeftBehindAfterASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		team := NewTeam(t.Context())
		stuck := make(chan struct{})
		defer close(stuck)
		set := NewSet[int](team, func(a, b int) bool { return a == b }, func(context.Context, int) { <-stuck })
		set.Sync(map[int]int{1: 1, 2: 2, 3: 3})

		start := time.Now()
		set.Sync(nil)
		team.StopSoon()
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("a reload and a shutdown took %s together", took)
		}
	})
}

func TestWorkThatPanicsIsStartedAgainAndLoggedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log probetest.Output
		faults := NewFaults(slog.New(slog.NewTextHandler(&log, nil)), metrics.New(nil))
		calls := 0
		faults.KeepRunning(t.Context(), metrics.Controls, func(context.Context) {
			calls++
			if calls < 4 {
				panic("a bug")
			}
		})
		if logged := strings.Count(log.String(), "a panic was contained in controls"); calls != 4 || logged != 1 {
			t.Errorf("%d calls, and %d lines in the log", calls, logged)
		}
	})
}
