package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestReloadSendsARotatedSecretAndLeavesOtherJourneysTheirConnections(t *testing.T) {
	var mu sync.Mutex
	clients, tokens := map[string]bool{}, map[string]bool{}
	note := func(seen map[string]bool, of func(*http.Request) string) string {
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			seen[of(r)] = true
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	tokenFile := filepath.Join(t.TempDir(), "token")
	rotateTo := func(token string) {
		if err := os.WriteFile(tokenFile, []byte(token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	awaitToken := func(token string) {
		probetest.Eventually(t, "a request with "+token, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return tokens["Bearer "+token]
		})
	}
	rotateTo("first-token")
	p, _, _ := startShop(t, fmt.Sprintf(`  - {name: kept, connections: reuse, timeout: 30s, steps: [{url: %q}]}
  - {name: member, auth: {bearer: "${file:%s}"}, steps: [{url: %q}]}
`, note(clients, func(r *http.Request) string { return r.RemoteAddr }), tokenFile,
		note(tokens, func(r *http.Request) string { return r.Header.Get("Authorization") })))
	awaitToken("first-token")
	p.AwaitRuns("kept", 1)

	rotateTo("second-token")
	awaitToken("second-token")
	p.AwaitRuns("kept", 2)
	p.Stop()
	mu.Lock()
	defer mu.Unlock()
	if len(clients) != 1 {
		t.Errorf("the journey that did not change made %d connections", len(clients))
	}
}
