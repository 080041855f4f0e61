//go:build e2e

package e2e

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify/webhook"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

// together runs subtests at once, however few cores there are: they mostly wait.
func together(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}

func openSQL(t *testing.T, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)")
	probetest.Must(t, err)
	return db
}

func queryOne[T any](t *testing.T, db *sql.DB, query string, args ...any) (value T) {
	t.Helper()
	probetest.Must(t, db.QueryRowContext(t.Context(), query, args...).Scan(&value))
	return value
}

// witness is the world outside a probe that keeps being killed: what it was asked, and what it was told.
type witness struct {
	url string

	mu    sync.Mutex
	ticks []time.Time
	heard map[announcement]alerting.Kind
}

type announcement struct {
	incident string
	event    alerting.Event
}

func newWitness(t *testing.T) *witness {
	w := &witness{heard: map[announcement]alerting.Kind{}}
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		var p webhook.Payload
		told := r.URL.Path == "/hook" && json.NewDecoder(r.Body).Decode(&p) == nil
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case told:
			w.heard[announcement{p.Incident.ID, p.Event}] = p.Incident.Kind
		case r.URL.Path == "/clock":
			w.ticks = append(w.ticks, time.Now())
		case r.URL.Path == "/flap" && time.Now().UnixMilli()%700 < 350:
			answer.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// victim is one database and the probes that die on it.
type victim struct {
	t       *testing.T
	probe   *probetest.Probe
	witness *witness
	shop    *probetest.Target
	// released holds the safety incidents whose quarantine the test has lifted.
	released map[string]bool

	runsChecked int
	longestLoss time.Duration
}

func TestTwoHundredKills(t *testing.T) {
	const databases, killsEach = 5, 40
	subtests := map[string]func(*testing.T){}
	for seed := range uint64(databases) {
		subtests[fmt.Sprint("seed ", seed)] = func(t *testing.T) {
			v := &victim{t: t, witness: newWitness(t), shop: probetest.NewTarget(t), released: map[string]bool{}}
			v.shop.Set(probetest.PlacesOrders, "/order")
			v.probe = probetest.New(t, fmt.Sprintf(`
defaults: {base_url: %[1]q, every: 100ms, timeout: 30s}
notifiers: [{name: hook, webhook: {url: %[1]s/hook}}]
journeys:
  - {name: clock, steps: [{url: /clock}]}
  - {name: flap, alert: {consecutive: 1}, steps: [{url: /flap}]}
  - {name: order, steps: [{method: POST, url: %[2]s/order, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`, v.witness.url, v.shop.URL))
			random := rand.New(rand.NewPCG(seed, 0))
			for kill := range killsEach {
				// Every fourth dies while it starts, and the first while it makes its database.
				life := time.Duration(random.Int64N(int64(2200 * time.Millisecond)))
				if kill%4 == 0 {
					life /= 15
				}
				v.liveAndDie(life, random.IntN(2) == 0)
			}
			v.finish()
		}
	}
	together(t, subtests)
}

func (v *victim) announced() (all map[announcement]alerting.Kind, quarantine string) {
	v.witness.mu.Lock()
	defer v.witness.mu.Unlock()
	all = map[announcement]alerting.Kind{}
	for a, kind := range v.witness.heard {
		all[a] = kind
		if kind == alerting.Safety && !v.released[a.incident] {
			quarantine = a.incident
		}
	}
	return all, quarantine
}

func (v *victim) liveAndDie(life time.Duration, release bool) {
	t := v.t
	_, quarantine := v.announced()
	orders, born := v.shop.Orders(), time.Now()
	v.probe.Launch()
	time.Sleep(life)
	killed := time.Now()
	v.probe.Kill()
	if log := v.probe.Log.String(); strings.Contains("\n"+log, "\nprobe: ") || strings.Contains(log, "level=ERROR") {
		t.Fatal("probe did not start cleanly")
	}
	if sent := v.shop.Orders() - orders; quarantine != "" && sent > 0 {
		t.Fatalf("%d orders were placed under a quarantine that had been announced", sent)
	}
	heard, quarantine := v.announced()
	v.inspect(heard, born, killed)
	if quarantine != "" && release {
		v.probe.Expect("release order", 0)
		v.released[quarantine] = true
	}
}

// inspect looks at a copy, so that the next probe finds the files as the kill left them.
func (v *victim) inspect(heard map[announcement]alerting.Kind, born, killed time.Time) {
	t, path := v.t, filepath.Join(v.t.TempDir(), "copy.db")
	for _, suffix := range []string{"", "-wal", "-journal"} {
		data, err := os.ReadFile(filepath.Join(v.probe.Folder, "probe.db"+suffix))
		if !errors.Is(err, fs.ErrNotExist) {
			probetest.Must(t, errors.Join(err, os.WriteFile(path+suffix, data, 0o600)))
		}
	}
	db := openSQL(t, path)
	if verdict := queryOne[string](t, db, `PRAGMA integrity_check`); verdict != "ok" {
		t.Fatal(verdict)
	}
	probetest.Must(t, db.Close())
	s, err := store.Open(t.Context(), store.Options{Path: path})
	probetest.Must(t, err)
	defer func() { probetest.Must(t, s.Close(t.Context())) }()

	quarantines, err := s.Quarantines(t.Context())
	probetest.Must(t, err)
	for a, kind := range heard {
		i, found, err := s.Incident(t.Context(), a.incident)
		probetest.Must(t, err)
		if !found || a.event == alerting.Resolved && !i.Resolved() {
			t.Fatalf("%+v was announced, but the database has %+v", a, i)
		}
		if kind == alerting.Safety && !v.released[i.ID] && (len(quarantines) != 1 || quarantines[0].ID != i.QuarantineID) {
			t.Fatalf("quarantine %s was announced, but the database has %+v", i.QuarantineID, quarantines)
		}
	}

	runs, err := s.Runs(t.Context(), alerting.RunQuery{Journey: "clock", Limit: 100_000})
	probetest.Must(t, err)
	days, err := s.Rollups(t.Context(), alerting.RollupQuery{Journey: "clock", Daily: true, From: born.Add(-24 * time.Hour), To: killed})
	probetest.Must(t, err)
	if days[0].Runs+days[len(days)-1].Runs != int64(len(runs)) {
		t.Fatalf("there are %d runs, but the rollups are %+v", len(runs), days)
	}
	stored := 0
	for stored < len(runs) && !runs[stored].StartedAt.Before(born.Truncate(time.Millisecond)) {
		stored++
	}
	v.witness.mu.Lock()
	ticks := v.witness.ticks
	v.witness.ticks = nil
	v.witness.mu.Unlock()
	v.runsChecked += stored
	if stored < len(ticks) {
		lost := killed.Sub(ticks[stored])
		v.longestLoss = max(v.longestLoss, lost)
		if lost > time.Second {
			t.Fatalf("a run that was answered %s before the kill is lost", lost)
		}
	}
}

// finish lets one probe live, which must deliver all that the others stored and did not send.
func (v *victim) finish() {
	t := v.t
	v.probe.Start()
	incidents := v.probe.Incidents()
	probetest.Eventually(t, "every incident to be announced", func() bool {
		heard, _ := v.announced()
		for _, i := range incidents {
			if heard[announcement{i.ID, alerting.Opened}] == "" ||
				i.ResolvedAt != nil && heard[announcement{i.ID, alerting.Resolved}] == "" {
				return false
			}
		}
		return true
	})
	v.probe.Stop()
	t.Logf("%d runs, %d incidents, %d quarantines lifted; the oldest run lost was %s old",
		v.runsChecked, len(incidents), len(v.released), v.longestLoss.Round(time.Millisecond))
	if v.runsChecked < 50 || len(incidents) < 10 || len(v.released) < 2 {
		t.Error("too little happened between the kills to prove anything")
	}
}
