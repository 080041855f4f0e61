package statuspage

import (
	"context"
	"encoding/xml"
	"go/build"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/web/internal/public"
)

// oneComponent is a Source that counts how often its history is read.
type oneComponent struct {
	down  atomic.Bool
	reads atomic.Int64
}

func (s *oneComponent) RefreshHistory(context.Context) { s.reads.Add(1) }

func (s *oneComponent) View(time.Time) public.View {
	state := public.Operational
	if s.down.Load() {
		state = public.MajorOutage
	}
	return public.View{State: state, Components: []public.Component{{ID: "c", FullName: "Cart <&>", State: state}}}
}

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

// The page cannot show what it has no type for. So it may import only those of probe's packages that hold no private data.
func TestPageCanReachOnlyPublicData(t *testing.T) {
	const module = "github.com/probe/probe/"
	allowed := []string{
		"web/internal/public", "web/internal/render", "internal/humanize", "internal/record/publicid",
		"internal/goroutines/panics", "internal/goroutines/wakeup", "internal/lazyregexp",
	}
	for _, folder := range append([]string{"web/internal/statuspage"}, allowed...) {
		pkg, err := build.ImportDir(filepath.Join("../../..", folder), 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range pkg.Imports {
			if name, own := strings.CutPrefix(imported, module); own && !slices.Contains(allowed, name) {
				t.Errorf("%s imports %s; have package publish put what the page needs into a public.View instead", folder, name)
			}
		}
	}
}

func TestHistoryIsReadAgainWhenAStateChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &oneComponent{}
		go New(Site{}, source, slog.Default()).Run(t.Context())
		time.Sleep(5500 * time.Millisecond)
		if got := source.reads.Load(); got != 1 {
			t.Errorf("%d reads while nothing changed, want 1", got)
		}
		source.down.Store(true)
		time.Sleep(time.Second)
		if got := source.reads.Load(); got != 2 {
			t.Errorf("%d reads after the change, want 2", got)
		}
		time.Sleep(historyEvery)
		if got := source.reads.Load(); got != 3 {
			t.Errorf("%d reads after the interval, want 3", got)
		}
	})
}

func TestBadgeKeepsANameAsText(t *testing.T) {
	var svg struct {
		Title string `xml:"title"`
	}
	answer := get(New(Site{}, &oneComponent{}, slog.Default()), "/badges/c/status.svg")
	if err := xml.Unmarshal(answer.Body.Bytes(), &svg); err != nil || svg.Title != "Cart <&>: Operational" {
		t.Errorf("title %q, error %v", svg.Title, err)
	}
}

func TestShedVisitorsGetDifferentRetryTimes(t *testing.T) {
	page := New(Site{}, &oneComponent{}, slog.Default())
	for range mostInFlight {
		page.inFlight <- struct{}{}
	}
	waits := map[string]bool{}
	for range 100 {
		if answer := get(page, "/"); answer.Code == http.StatusServiceUnavailable {
			waits[answer.Header().Get("Retry-After")] = true
		}
	}
	if len(waits) < 5 || waits[""] {
		t.Errorf("Retry-After was %v", waits)
	}
}
