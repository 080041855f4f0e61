package slack

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"

	api "github.com/slack-go/slack"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestManifestAsksForTheScopesOfTheMethodsThatAreCalledAndNoOthers(t *testing.T) {
	scopesOf := map[string][]string{
		"chat.postMessage":      {"chat:write"},
		"chat.update":           {"chat:write"},
		"users.conversations":   {"channels:read"},
		"conversations.history": {"channels:history", "groups:history"},
		"conversations.replies": {"channels:history", "groups:history"},
	}
	var mu sync.Mutex
	needed := []string{"commands"}
	s := slacktest.Start(t)
	s.SetFaults(func(method string) slacktest.Fault {
		mu.Lock()
		defer mu.Unlock()
		if scopesOf[method] == nil {
			t.Errorf("the scope of %s is not known", method)
		}
		needed = append(needed, scopesOf[method]...)
		return ""
	})
	ref := ""
	for _, e := range []alerting.Event{alerting.Opened, alerting.Updated, alerting.Resolved} {
		n := event(e, ref)
		n.MaybeSent = true
		ref += send(t, botOf(s), n)
	}

	var m api.Manifest
	probetest.Must(t, json.Unmarshal(Manifest(""), &m))
	mu.Lock()
	defer mu.Unlock()
	slices.Sort(needed)
	if asked := slices.Sorted(slices.Values(m.OAuthConfig.Scopes.Bot)); !slices.Equal(asked, slices.Compact(needed)) {
		t.Errorf("the manifest asks for %v, and probe needs %v", asked, needed)
	}
}
