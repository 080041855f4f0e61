package app

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/web"
)

// storefront is a whole probe in virtual time, with the shop that it watches and the page that customers see.
// Its clock starts at midnight UTC on 1 January 2000.
type storefront struct {
	*Monitor
	t    *testing.T
	path string
	// adjust, if set, changes each config before it is used.
	adjust func(*config.Config) *config.Config

	page     *web.StatusPage
	stopPage func()

	mu sync.Mutex
	// troubles says how each path of the shop answers: "down", "slow", "flaky" or, if it is missing, well.
	troubles map[string]string
	requests map[string]int
}

func withStorefront(t *testing.T, test func(*testing.T, *storefront)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newStorefront(t)
		defer s.stop()
		test(t, s)
	})
}

func newStorefront(t *testing.T) *storefront {
	return &storefront{t: t, path: filepath.Join(t.TempDir(), "probe.db"), troubles: map[string]string{}, requests: map[string]int{}}
}

func (s *storefront) load(yaml string) *config.Config {
	s.t.Helper()
	const common = "listen: {admin: off, public: off}\ndefaults: {base_url: \"http://shop.test\", every: 10s, slow: 1s}\n"
	c, err := config.Parse("probe.yaml", []byte(common+yaml), func(string) (string, bool) { return "", false })
	probetest.Must(s.t, err)
	c.Storage.Path = s.path
	if s.adjust != nil {
		return s.adjust(c)
	}
	return c
}

func (s *storefront) start(yaml string) {
	s.t.Helper()
	var err error
	s.Monitor, err = Start(memnet.With(s.t.Context(), s), s.load(yaml), slog.New(slog.DiscardHandler))
	probetest.Must(s.t, err)
}

func (s *storefront) stop() {
	s.closePage()
	if s.Monitor != nil {
		probetest.Must(s.t, s.Stop(s.t.Context()))
		s.Monitor = nil
	}
}

func (s *storefront) reload(yaml string) {
	s.t.Helper()
	probetest.Must(s.t, s.apply(s.t.Context(), s.load(yaml)))
}

// sql changes the database of a probe that has stopped.
func (s *storefront) sql(statement string, args ...any) {
	s.t.Helper()
	db, err := sql.Open("sqlite", s.path)
	probetest.Must(s.t, err)
	_, err = db.ExecContext(s.t.Context(), statement, args...)
	probetest.Must(s.t, err)
	probetest.Must(s.t, db.Close())
}

func (s *storefront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests[r.URL.Path]++
	trouble, count := s.troubles[r.URL.Path], s.requests[r.URL.Path]
	s.mu.Unlock()
	switch {
	case trouble == "slow":
		time.Sleep(2 * time.Second)
	case trouble == "down", trouble == "flaky" && count%3 != 0:
		w.WriteHeader(http.StatusInternalServerError)
	}
}

// set changes how a path answers, and lets some time pass.
func (s *storefront) set(path, trouble string, lasting time.Duration) {
	s.mu.Lock()
	s.troubles[path] = trouble
	s.mu.Unlock()
	time.Sleep(lasting)
}

// openPage does for the present config what a public listener would, and waits until the page is up to date.
// Until a test calls it, nothing keeps the page fresh.
func (s *storefront) openPage() {
	if page := s.pages.Load().status; page != s.page {
		s.closePage()
		ctx, cancel := context.WithCancel(s.t.Context())
		var running sync.WaitGroup
		running.Go(func() { page.Run(ctx) })
		s.page, s.stopPage = page, func() { cancel(); running.Wait() }
	}
	for isBehind := true; isBehind; {
		changed := s.record.Changed()
		time.Sleep(1100 * time.Millisecond)
		synctest.Wait()
		select {
		case <-changed:
		default:
			isBehind = false
		}
	}
}

func (s *storefront) closePage() {
	if s.page != nil {
		s.stopPage()
		s.page = nil
	}
}

func (s *storefront) get(path string) string {
	s.t.Helper()
	answer := httptest.NewRecorder()
	s.pages.Load().status.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	if answer.Code != http.StatusOK {
		s.t.Fatalf("%s gave %d", path, answer.Code)
	}
	return answer.Body.String()
}

// post calls the admin API, and returns the id in its answer.
func (s *storefront) post(path, body string) string {
	s.t.Helper()
	id, isDone := s.try(path, body)
	if !isDone {
		s.t.Fatalf("%s was refused", path)
	}
	return id
}

// try is post for what may conflict with the present state.
func (s *storefront) try(path, body string) (id string, isDone bool) {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodPost, "http://localhost/api/v1"+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	s.pages.Load().admin.ServeHTTP(answer, request)
	if answer.Code == http.StatusConflict {
		return "", false
	}
	var made struct{ ID string }
	if answer.Code >= http.StatusBadRequest || json.Unmarshal(answer.Body.Bytes(), &made) != nil {
		s.t.Fatalf("%s gave %d: %s", path, answer.Code, answer.Body)
	}
	return made.ID, true
}

// publicAnswer is any answer of the public API.
type publicAnswer struct {
	Status     struct{ Indicator, Description string }
	Components []publicComponent
	Incidents  []publicIncident
	Windows    []publicIncident `json:"scheduled_maintenances"`
}

type publicComponent struct {
	ID, Name, Status string
	Group            bool
	NoData           bool `json:"no_data"`
}

type publicIncident struct {
	ID, Name, Status, Impact string
	UpdatedAt                time.Time  `json:"updated_at"`
	ResolvedAt               *time.Time `json:"resolved_at"`
	Components               []publicComponent
	Updates                  []publicUpdate `json:"incident_updates"`
}

type publicUpdate struct {
	ID, Status, Body string
	At               string `json:"created_at"`
}

func (s *storefront) api(name string) (answer publicAnswer) {
	s.t.Helper()
	probetest.Must(s.t, json.Unmarshal([]byte(s.get("/api/v2/"+name+".json")), &answer))
	return answer
}

// incidents opens the page, and lists what it has, newest first.
func (s *storefront) incidents() []publicIncident {
	s.t.Helper()
	s.openPage()
	return s.api("incidents").Incidents
}

// onlyIncident is for a page that must have exactly one.
func (s *storefront) onlyIncident(status string) publicIncident {
	s.t.Helper()
	incidents := s.incidents()
	if len(incidents) != 1 || incidents[0].Status != status {
		s.t.Fatalf("want one incident that is %s, got %+v", status, incidents)
	}
	return incidents[0]
}

// stands reports whether an incident still has all the updates that it had before, as they were.
func (i publicIncident) stands(before publicIncident) bool {
	added := len(i.Updates) - len(before.Updates)
	return i.ID == before.ID && added >= 0 && slices.Equal(i.Updates[added:], before.Updates)
}

var (
	componentOnPage = regexp.MustCompile(`(?s)<div class="component" id="(\w+)">.*?<span class="state (\w+)">.*?<div class="days".*?</div>`)
	barOnPage       = regexp.MustCompile(`<a class="(\w+)[^>]* data-tip="([^"]*)"`)
)

// drawn is a component on the front page. The tones are CSS classes.
type drawn struct{ tone, todayTone, todayTip string }

func (s *storefront) drawn() map[string]drawn {
	s.t.Helper()
	all := map[string]drawn{}
	for _, found := range componentOnPage.FindAllStringSubmatch(s.get("/"), -1) {
		component := drawn{tone: found[2]}
		if today := barOnPage.FindStringSubmatch(found[0][max(0, strings.LastIndex(found[0], "<a ")):]); today != nil {
			component.todayTone, component.todayTip = today[1], today[2]
		}
		all[found[1]] = component
	}
	return all
}

// onlyDrawn opens a page that has one component.
func (s *storefront) onlyDrawn() drawn {
	s.t.Helper()
	s.openPage()
	return s.drawn()[s.api("components").Components[0].ID]
}

func (s *storefront) wantText(path string, wanted ...string) {
	s.t.Helper()
	for _, want := range wanted {
		if text := s.get(path); !strings.Contains(text, want) {
			s.t.Errorf("%s lacks %q", path, want)
		}
	}
}
