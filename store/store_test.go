package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// noon is recent, since rollups and incidents are pruned by the real clock.
var noon = time.Now().UTC().Truncate(day).Add(-day / 2)

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "odd name?#%.db") }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func open(t *testing.T, path string) *Store {
	t.Helper()
	s := must(Open(t.Context(), Options{Path: path}))(t)
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	return s
}

func closeCleanly(t *testing.T, s *Store) {
	t.Helper()
	if err := s.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
}

// crash ends a store without its final checkpoint.
func crash(t *testing.T, s *Store) {
	t.Helper()
	s.stop()
	<-s.stopped
	if err := s.release(); err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, stored <-chan struct{}) {
	t.Helper()
	select {
	case <-stored:
	case <-time.After(time.Minute):
		t.Fatal("the write did not finish")
	}
}

func settle(t *testing.T, s *Store) { t.Helper(); await(t, s.journal()) }

func sampleRun(journey string, at time.Time, outcome checks.Outcome) alerting.Run {
	r := alerting.Run{
		Service: "checkout", Readiness: alerting.Readiness{State: alerting.Ready, Ready: 2, Total: 3},
		Result: checks.Result{
			Journey: journey, StartedAt: at, Duration: 80 * time.Millisecond, Outcome: outcome, Trigger: checks.Scheduled, Location: "eu",
			Steps: []checks.StepResult{
				{Name: "login", Method: "POST", URL: "https://shop.test/login", Status: 200, Redirects: 1, Duration: 50 * time.Millisecond,
					Timings: checks.Timings{
						DNS: time.Millisecond, Connect: 2 * time.Millisecond, TLS: 3 * time.Millisecond, FirstByte: 40 * time.Millisecond,
					}},
				{Name: "pay", Method: "POST", URL: "https://shop.test/pay", Status: 200, Duration: 30 * time.Millisecond},
			},
		},
	}
	if outcome == checks.Fail {
		r.Steps = r.Steps[:1]
		r.TraceID = checks.TraceID{1, 2, 3}
		r.Steps[0].Checks = []checks.Check{{Expression: "json.ok", Seen: "json.ok is false"}}
		r.Failure = &checks.Failure{Step: "login", Class: checks.ClassExpect, Message: `"it's" <bad>`, Unconfirmed: true}
	}
	return r
}

func TestRunsComeBackWholeHoweverTheProcessEnded(t *testing.T) {
	for name, end := range map[string]func(*testing.T, *Store){"close": closeCleanly, "crash": crash} {
		t.Run(name, func(t *testing.T) {
			path := tempPath(t)
			var want []alerting.Run
			for round := range 3 {
				s := open(t, path)
				for i, outcome := range []checks.Outcome{checks.Fail, checks.Pass, checks.Slow, checks.Fail} {
					r := sampleRun("東京 #1", noon.Add(time.Duration(round*10+i)*time.Minute), outcome)
					want = slices.Insert(want, 0, r)
					s.AddRun(r)
					s.AddRun(sampleRun("other", r.StartedAt, checks.Pass))
				}
				settle(t, s)
				end(t, s)
			}

			s := open(t, path)
			var got []alerting.Run
			for q := (alerting.RunQuery{Journey: "東京 #1", Limit: 5}); ; {
				page := must(s.Runs(t.Context(), q))(t)
				if len(page) == 0 {
					break
				}
				for _, r := range page {
					q.Before = r.ID
					r.ID = 0
					got = append(got, r)
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
			days := must(s.Rollups(t.Context(), alerting.RollupQuery{Service: "checkout", Daily: true, From: noon.Add(-day), To: noon}))(t)
			if len(days) != 2 || days[0].Runs != 0 || days[1].Counts != (alerting.Counts{Runs: 24, Failed: 6, Leaked: 6}) ||
				days[1].Slow != 3 || days[1].Readiness.Ready != 2 {
				t.Errorf("rollups: %+v", days)
			}
			if last := must(s.Load(t.Context()))(t).Memory.LastRuns; len(last) != 2 || !last[0].StartedAt.Equal(want[0].StartedAt) {
				t.Errorf("last runs: %+v", last)
			}
		})
	}
}

func TestRunFilters(t *testing.T) {
	s := open(t, tempPath(t))
	for i, outcome := range []checks.Outcome{checks.Fail, checks.Pass, checks.Slow, checks.Pass, checks.Pass} {
		s.AddRun(sampleRun("a", noon.Add(time.Duration(i)*time.Minute), outcome))
	}
	s.AddRun(sampleRun("b", noon, checks.Pass))
	settle(t, s)
	for want, q := range map[string]alerting.RunQuery{
		"[3 1]": {OnlyBad: true}, "[1]": {OnlyBad: true, Before: 3}, "[5 4]": {Since: noon.Add(3 * time.Minute)}, "[]": {Before: 6},
	} {
		q.Journey = "a"
		q.Limit = 10
		var ids []int64
		for _, r := range must(s.Runs(t.Context(), q))(t) {
			ids = append(ids, r.ID)
		}
		if fmt.Sprint(ids) != want {
			t.Errorf("%+v gave %v, want %s", q, ids, want)
		}
	}
}

func TestRollupsCountOnlyScheduledRunsOnTheServicePath(t *testing.T) {
	s := open(t, tempPath(t))
	for i := range 100 {
		r := sampleRun("a", noon, checks.Pass)
		r.Duration = time.Duration(i+1) * 10 * time.Millisecond
		s.AddRun(r)
	}
	for _, change := range []func(*alerting.Run){
		func(r *alerting.Run) { r.Trigger = checks.Confirm }, func(r *alerting.Run) { r.Target = "pod-1" },
		func(r *alerting.Run) { r.Excuse = alerting.OwnNetwork }, func(r *alerting.Run) { r.Excuse = alerting.InMaintenance },
	} {
		r := sampleRun("a", noon, checks.Fail)
		change(&r)
		s.AddRun(r)
	}
	settle(t, s)
	hour := must(s.Rollups(t.Context(), alerting.RollupQuery{Journey: "a", From: noon, To: noon}))(t)[0]
	if hour.Counts != (alerting.Counts{Runs: 100}) || hour.Maintenance != 1 {
		t.Errorf("rollup: %+v", hour)
	}
	for want, got := range map[time.Duration]time.Duration{500 * time.Millisecond: hour.P50, 990 * time.Millisecond: hour.P99} {
		if (got - want).Abs() > want/20 {
			t.Errorf("a percentile is %s, want about %s", got, want)
		}
	}
}

func TestStateSurvivesARestart(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	ongoing := alerting.Incident{
		ID: "a", Kind: alerting.Availability, Service: "checkout", OpenedAt: noon, Told: []alerting.Told{{Destination: "slack"}},
	}
	over := alerting.Incident{ID: "b", Kind: alerting.Safety, OpenedAt: noon.Add(time.Hour), ResolvedAt: noon.Add(2 * time.Hour)}
	sent := alerting.Notification{ID: "n1", Destination: "slack", Event: alerting.Opened, Incident: ongoing}
	unsent := alerting.Notification{ID: "n2", Destination: "slack", Event: alerting.Resolved, Incident: over}
	silence := alerting.Silence{ID: "s", Service: "checkout", Until: time.Now().Add(time.Hour).UTC().Round(0), By: "sam"}
	quarantine := checks.Quarantine{ID: "q1", Journey: "pay", Endpoints: []string{"e"}, Since: noon}
	s.Save(alerting.Changes{
		Incidents: []alerting.Incident{ongoing, over}, Notifications: []alerting.Notification{sent, unsent},
		Silences: []alerting.Silence{silence, {ID: "expired", Until: noon.AddDate(-10, 0, 0)}},
	})
	receipt := alerting.Receipt{
		NotificationID: "n1", IncidentID: "a", Destination: "slack", Event: alerting.Opened, At: noon, Attempts: 2, Ref: "C1/1.2",
	}
	s.SaveReceipt(receipt)
	s.SaveProof("digest")
	s.SaveQuarantine(quarantine)
	s.SaveQuarantine(checks.Quarantine{ID: "q2"})
	await(t, s.ReleaseQuarantine("q2"))
	crash(t, s)

	s = open(t, path)
	want := State{
		Memory:      alerting.Memory{Open: []alerting.Incident{ongoing}, Silences: []alerting.Silence{silence}},
		Unsent:      []alerting.Notification{unsent},
		Receipts:    []alerting.Receipt{receipt},
		Quarantines: []checks.Quarantine{quarantine},
		Proven:      []string{"digest"},
	}
	if got := must(s.Load(t.Context()))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	first := must(s.Incidents(t.Context(), alerting.IncidentQuery{Limit: 1}))(t)
	rest := must(s.Incidents(t.Context(), alerting.IncidentQuery{Limit: 5, BeforeTime: first[0].OpenedAt, BeforeID: first[0].ID}))(t)
	if !reflect.DeepEqual(append(first, rest...), []alerting.Incident{over, ongoing}) {
		t.Errorf("pages: %+v, %+v", first, rest)
	}
}

func TestNothingIsLostWhileAnotherProcessHoldsTheWriteLock(t *testing.T) {
	t.Parallel()
	path := tempPath(t)
	s := open(t, path)
	other := must(connect(path, "rw", 1))(t)
	defer func() { _ = other.Close() }()
	holding := must(other.BeginTx(t.Context(), nil))(t)

	s.AddRun(sampleRun("a", noon, checks.Pass))
	stored := s.Save(alerting.Changes{Incidents: []alerting.Incident{{ID: "i", Title: "first", OpenedAt: noon}}})
	for deadline := time.Now().Add(time.Minute); s.Health().Err == nil; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the writer never reported the lock")
		}
	}
	s.AddRun(sampleRun("a", noon.Add(time.Second), checks.Pass))
	s.Save(alerting.Changes{Incidents: []alerting.Incident{{ID: "i", Title: "second", OpenedAt: noon}}})
	if got := must(s.Incidents(t.Context(), alerting.IncidentQuery{Limit: 5}))(t); len(got) != 1 || got[0].Title != "second" {
		t.Errorf("while locked, incidents are %+v", got)
	}

	_ = holding.Rollback()
	await(t, stored)
	settle(t, s)
	runs := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "a", Limit: 5}))(t)
	incident, _, err := s.Incident(t.Context(), "i")
	if health := s.Health(); err != nil || len(runs) != 2 || incident.Title != "second" || health.Err != nil || health.Dropped != 0 {
		t.Errorf("%d runs, incident %+v, %v, health %+v", len(runs), incident, err, health)
	}
}

func TestSecondProbeIsRefusedEvenThroughALink(t *testing.T) {
	path := tempPath(t)
	s := open(t, path)
	link := filepath.Join(t.TempDir(), "link.db")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, link} {
		if _, err := Open(t.Context(), Options{Path: name}); !errors.Is(err, ErrInUse) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	closeCleanly(t, s)
	open(t, link)
}

func TestFilesThatAreNotOursAreRefusedAndLeftAlone(t *testing.T) {
	withSQL := func(query string) func(string) {
		return func(path string) {
			db := must(connect(path, "rwc", 1))(t)
			must(db.ExecContext(t.Context(), query))(t)
			_ = db.Close()
		}
	}
	for message, prepare := range map[string]func(path string){
		"newer version of probe": func(path string) { closeCleanly(t, open(t, path)); withSQL(`PRAGMA user_version = 999`)(path) },
		"another program":        withSQL(`CREATE TABLE orders (id)`),
		"restore a backup":       func(path string) { _ = os.WriteFile(path, bytes.Repeat([]byte("text\n"), 1000), 0o600) },
	} {
		path := tempPath(t)
		prepare(path)
		before := must(os.ReadFile(path))(t)
		_, openErr := Open(t.Context(), Options{Path: path})
		_, sharedErr := OpenShared(t.Context(), path)
		if !strings.Contains(fmt.Sprint(openErr), message) || !strings.Contains(fmt.Sprint(sharedErr), message) {
			t.Errorf("want %q, got %v and %v", message, openErr, sharedErr)
		}
		if !bytes.Equal(before, must(os.ReadFile(path))(t)) {
			t.Errorf("%s: the file was changed", message)
		}
	}
}

func TestSharedAccessSharesQuarantinesWithARunningProbe(t *testing.T) {
	path := tempPath(t)
	if _, err := OpenShared(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v", err)
	}
	s := open(t, path)
	shared := must(OpenShared(t.Context(), path))(t)
	defer func() { _ = shared.Close() }()
	if err := shared.SaveQuarantine(t.Context(), checks.Quarantine{ID: "q"}); err != nil || len(must(s.Quarantines(t.Context()))(t)) != 1 {
		t.Fatalf("the running probe does not see the quarantine: %v", err)
	}
	if err := shared.ReleaseQuarantine(t.Context(), "q"); !errors.Is(err, ErrInUse) {
		t.Fatalf("releasing behind a running probe's back gave %v", err)
	}
	closeCleanly(t, s)
	if err := shared.ReleaseQuarantine(t.Context(), "q"); err != nil || len(must(shared.Quarantines(t.Context()))(t)) != 0 {
		t.Fatalf("not released: %v", err)
	}
}

func TestPageThatWasGivenUpIsOfferedAgainAfterARestart(t *testing.T) {
	s := open(t, tempPath(t))
	incident := alerting.Incident{ID: "a", Told: []alerting.Told{{Destination: "pager"}, {Destination: "slack"}}}
	s.Save(alerting.Changes{Incidents: []alerting.Incident{incident}})
	s.SaveReceipt(alerting.Receipt{NotificationID: "1", IncidentID: "a", Destination: "pager", Event: alerting.Opened, Error: "400"})
	s.SaveReceipt(alerting.Receipt{NotificationID: "2", IncidentID: "a", Destination: "slack", Event: alerting.Opened})
	settle(t, s)
	if told := must(s.Load(t.Context()))(t).Memory.Open[0].Told; len(told) != 1 || told[0].Destination != "slack" {
		t.Errorf("told: %+v", told)
	}
}

func (s *Store) internal() internalStore { return internalStore{s} }
