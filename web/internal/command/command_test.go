package command

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/publish"
)

// monitor keeps what it is given. Its incidents have three episodes each, and customers did not meet the second.
type monitor struct {
	mu        sync.Mutex
	bulletins map[string]alerting.Bulletin
}

func newEditor() (*Editor, *monitor) {
	m := &monitor{bulletins: map[string]alerting.Bulletin{}}
	catalog := publish.Catalog{Components: []publish.Component{{Service: "shop"}}}
	return NewEditor(catalog, publish.NewRecords(catalog, m, m, m), m), m
}

func (m *monitor) Silence(s alerting.Silence) (alerting.Silence, error) { return s, nil }

func (m *monitor) Bulletins() []alerting.Bulletin {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.bulletins))
}

func (m *monitor) Publish(b alerting.Bulletin, _, _ string) alerting.Bulletin {
	runtime.Gosched() // gives another edit the chance to come between
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bulletins[b.ID] = b
	return b
}

// Incident names each incident after its service.
func (m *monitor) Incident(_ context.Context, id string) (alerting.Incident, error) {
	incident := alerting.Incident{ID: id, Service: id}
	for at, impact := range []alerting.Impact{alerting.Slowness, "", alerting.Slowness} {
		since := began.Add(time.Duration(at) * time.Minute)
		episode := alerting.Episode{Number: at + 1, Impact: impact, ImpactSince: since, OpenedAt: since, EndedAt: since.Add(time.Second)}
		incident.Episodes = append(incident.Episodes, episode)
	}
	return incident, nil
}

var began = time.Now().Add(-time.Hour)

func (m *monitor) OpenIncidents() []alerting.Incident {
	shop, _ := m.Incident(context.Background(), "shop")
	return []alerting.Incident{shop}
}

func (m *monitor) Service(string) (alerting.ServiceStatus, bool) {
	return alerting.ServiceStatus{}, false
}

func (m *monitor) Rollups(context.Context, alerting.RollupQuery) ([]alerting.Rollup, error) {
	return nil, nil
}

func (m *monitor) Incidents(context.Context, alerting.IncidentQuery) ([]alerting.Incident, error) {
	return nil, nil
}

func kindOf(err error) refusal.Kind {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refused.Kind
	}
	return 0
}

var update = apijson.UpdateRequest{Status: alerting.Identified, Body: "We know why."}

func TestIDChoosesTheEpisodes(t *testing.T) {
	for _, c := range []struct {
		id, updated string
		hidden      []string
		refused     refusal.Kind
	}{
		{id: "shop", updated: "shop-3", hidden: []string{"shop", "shop-3"}},
		{id: "shop-1", updated: "shop", hidden: []string{"shop"}},
		{id: "shop-3", updated: "shop-3", hidden: []string{"shop-3"}},
		{id: "shop-2", refused: refusal.KindNotFound},
		{id: "database", refused: refusal.KindConflict},
	} {
		editor, m := newEditor()
		_, err := editor.SetHidden(t.Context(), c.id, true, "Ada")
		hidden := slices.Sorted(maps.Keys(m.bulletins))
		if kindOf(err) != c.refused || !slices.Equal(hidden, c.hidden) {
			t.Errorf("hiding %s hid %v: %v", c.id, hidden, err)
		}
		b, err := editor.Update(t.Context(), c.id, update, "Ada")
		if kindOf(err) != c.refused || b.ID != c.updated {
			t.Errorf("updating %s updated %q: %v", c.id, b.ID, err)
		}
	}
}

func TestSimultaneousUpdatesAreAllKeptUpToTheLimit(t *testing.T) {
	editor, m := newEditor()
	var editors sync.WaitGroup
	for i := range mostUpdates {
		editors.Go(func() {
			if _, err := editor.Update(t.Context(), "shop", update, "Editor "+strconv.Itoa(i)); err != nil {
				t.Error(err)
			}
		})
	}
	editors.Wait()
	if got := len(m.bulletins["shop-3"].Updates); got != mostUpdates {
		t.Errorf("%d updates were kept", got)
	}
	if _, err := editor.Update(t.Context(), "shop", update, "Ada"); kindOf(err) != refusal.KindConflict {
		t.Errorf("one too many: %v", err)
	}
	if _, err := editor.Update(t.Context(), "shop", apijson.UpdateRequest{Status: alerting.Over, Body: "Fixed."}, "Ada"); err != nil {
		t.Errorf("resolving: %v", err)
	}
}

func TestSilenceNeedsAServiceAnEndAndAReason(t *testing.T) {
	for request, want := range map[apijson.SilenceRequest]string{
		{Duration: "1h", Reason: "deploy"}:                   "service is missing",
		{Service: "shop", Reason: "deploy"}:                  `duration "" is not usable`,
		{Service: "shop", Duration: "31d", Reason: "deploy"}: "at most 30d",
		{Service: "shop", Duration: "30d", Reason: " "}:      "reason is missing",
	} {
		_, err := Silence(&monitor{}, request, "Ada")
		if kindOf(err) != refusal.KindInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", request, err)
		}
	}
}
