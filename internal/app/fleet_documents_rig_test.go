package app

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/config"
)

const (
	hubsAdminToken = "the-admin-token-of-both-hubs"
	shopAndBlog    = `
services: [{name: shop, public: {name: Shop}}, {name: blog, public: {name: Blog}}]
journeys:
  - {name: shop, steps: [{url: /shop}]}
  - {name: blog, steps: [{url: /blog}]}
`
)

// twoHubs starts two hubs that have an admin token, and returns once the first notifies. prepare may change each before its start.
func (f *testFleet) twoHubs(yaml string, prepare ...func(*member)) (leader, standby *member) {
	var hubs []*member
	for _, name := range []string{"one", "two"} {
		m := f.add(name, pairedHubKey+"}")
		adjust := m.adjust
		m.adjust = func(c *config.Config) *config.Config {
			c.Listen.AdminToken = hubsAdminToken
			return adjust(c)
		}
		for _, p := range prepare {
			p(m)
		}
		hubs = append(hubs, m.start(yaml))
		time.Sleep(5 * time.Second)
	}
	if !hubs[0].isNotifying() || hubs[1].isNotifying() {
		f.t.Fatal("the first hub is not the only one that notifies")
	}
	return hubs[0], hubs[1]
}

// callAPI sends a request with the admin token.
func (m *member) callAPI(method, path, body string) *httptest.ResponseRecorder {
	headers := []string{"Content-Type", "application/json"}
	if m.people.Rules().AdminToken != "" {
		headers = append(headers, "Authorization", "Bearer "+hubsAdminToken)
	}
	return serve(m.pages.Load().admin, method, "http://localhost/api/v1"+path, body, headers...)
}

// do posts what must succeed.
func (m *member) do(path, body string) {
	m.t.Helper()
	if answer := m.callAPI(http.MethodPost, path, body); answer.Code >= http.StatusBadRequest {
		m.t.Fatalf("%s on %s gave %d: %s", path, m.name, answer.Code, answer.Body)
	}
}

func (m *member) read(path string) string {
	m.t.Helper()
	answer := m.callAPI(http.MethodGet, path, "")
	if answer.Code != http.StatusOK {
		m.t.Fatalf("%s on %s gave %d: %s", path, m.name, answer.Code, answer.Body)
	}
	return answer.Body.String()
}

// wantSame checks that two hubs give the same answer, and that it has some texts.
func wantSame(t *testing.T, a, b *member, path string, texts ...string) {
	t.Helper()
	synctest.Wait()
	ofA, ofB := a.read(path), b.read(path)
	if ofA != ofB {
		t.Fatalf("%s differs:\n%s: %s\n%s: %s", path, a.name, ofA, b.name, ofB)
	}
	for _, text := range texts {
		if !strings.Contains(ofA, text) {
			t.Errorf("%s lacks %q: %s", path, text, ofA)
		}
	}
}

func (m *member) requestsFor(path string) int {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[path]
}
