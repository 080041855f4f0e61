package app

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// jobs is a whole probe in virtual time, which jobs check in to. Its clock starts at midnight UTC on 1 January 2000.
type jobs struct {
	*Monitor
	t    *testing.T
	path string

	mu   sync.Mutex
	told []alerting.Notification
	// status is how every server answers, and requests has the hosts that probe has called.
	status   int
	requests []string
}

func watchJobs(t *testing.T, yaml string, test func(*testing.T, *jobs)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		j := &jobs{t: t, path: filepath.Join(t.TempDir(), "probe.db"), status: http.StatusOK}
		j.start(yaml)
		defer j.stop()
		test(t, j)
	})
}

func (j *jobs) load(yaml string) *config.Config {
	j.t.Helper()
	yaml = "listen: {admin: off, public: off}\n" + yaml
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(j.t, err)
	c.Storage.Path = j.path
	c.Destinations = []alerting.Destination{{Name: "pager", Notifier: j, Events: []alerting.Event{alerting.Escalated}}}
	return c
}

func (j *jobs) start(yaml string) {
	j.t.Helper()
	var err error
	j.Monitor, err = Start(memnet.With(j.t.Context(), j), j.load(yaml), slog.New(slog.DiscardHandler))
	probetest.Must(j.t, err)
}

func (j *jobs) stop() { probetest.Must(j.t, j.Stop(j.t.Context())) }

func (j *jobs) restart(after time.Duration, yaml string) {
	j.stop()
	time.Sleep(after)
	j.start(yaml)
}

func (j *jobs) reload(yaml string) { probetest.Must(j.t, j.apply(j.t.Context(), j.load(yaml))) }

func (j *jobs) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	time.Sleep(time.Millisecond) // controls excuse a run only if they fail after it began
	j.mu.Lock()
	defer j.mu.Unlock()
	j.requests = append(j.requests, r.Host)
	w.WriteHeader(j.status)
}

func (j *jobs) answerWith(status int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.status = status
}

func (j *jobs) called() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.requests)
}

func (j *jobs) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.told = append(j.told, batch...)
	return nil, nil
}

// post calls the API below /api/v1/journeys/, and expects a status.
func (j *jobs) post(path string, status int) {
	j.t.Helper()
	answer := httptest.NewRecorder()
	j.pages.Load().admin.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/journeys/"+path, nil))
	if answer.Code != status {
		j.t.Fatalf("%s: got %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
}

func (j *jobs) checkIn(journey, query string) {
	j.t.Helper()
	j.post(journey+"/check-in?"+query, http.StatusOK)
}

// news returns what the pager has heard since the last call, after a moment for delivery.
func (j *jobs) news() (texts []string) {
	time.Sleep(4 * time.Second)
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, n := range j.told {
		texts = append(texts, notify.Headline(n.Incident)+"\n"+notify.Story(n.Incident))
	}
	j.told = nil
	return texts
}

// expectNews expects one new notification for each text, which it must contain.
func (j *jobs) expectNews(texts ...string) {
	j.t.Helper()
	if news := j.news(); !slices.EqualFunc(news, texts, strings.Contains) {
		j.t.Fatalf("at %s the pager heard %q, want %q", time.Now().UTC().Format(time.TimeOnly), news, texts)
	}
}

// expectVerdict is about the service backup.
func (j *jobs) expectVerdict(want alerting.Verdict) {
	j.t.Helper()
	if status, _ := j.Service("backup"); status.Verdict != want {
		j.t.Fatalf("backup is %s, want %s", status.Verdict, want)
	}
}

// day sums up the first day of the journey backup.
func (j *jobs) day() alerting.Rollup {
	time.Sleep(time.Second)
	days, err := j.store.Rollups(j.t.Context(), alerting.RollupQuery{Journey: "backup", Daily: true, From: time.Now(), To: time.Now()})
	probetest.Must(j.t, err)
	return days[0]
}

// sleepUntil takes a time of the first day, such as 02:05:00.
func sleepUntil(clock string) {
	then, _ := time.Parse(time.DateTime, "2000-01-01 "+clock)
	time.Sleep(time.Until(then))
}
