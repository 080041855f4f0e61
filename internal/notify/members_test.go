package notify

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestSharedPageClaimsNoMoreThanIsSo(t *testing.T) {
	const shared = "no connection to 10.0.0.1:443"
	now := time.Now()
	open := alerting.Incident{Service: "a", Verdict: alerting.Failing, Title: "a: its journey is failing", Since: now.Add(-time.Minute)}
	resolved := open
	resolved.ResolvedAt, resolved.Resolution = now, "a has recovered"
	refused := open
	refused.Refusal = checks.RefusedAsBot
	withheld := alerting.Member{Service: "b", Shared: "403", Verdict: alerting.Failing, Withheld: true}
	down := alerting.Member{Service: "b", Shared: shared, Verdict: alerting.Down}
	recovered := alerting.Member{Service: "c", Shared: shared, Verdict: alerting.Healthy, Left: true}
	removed := alerting.Member{Service: "d", Shared: shared, Verdict: alerting.NoData, Left: true}
	for _, c := range []struct {
		incident       alerting.Incident
		members        []alerting.Member
		headline, line string
	}{
		{open, nil, open.Title, ""},
		{
			open, []alerting.Member{down, recovered},
			"2 services began to fail together (" + shared + "): a, b; down: b", "Also on this page: b.",
		},
		{
			refused, []alerting.Member{withheld},
			"It may be only probe: 2 services began to fail together (403): a, b", "are published: b.",
		},
		{open, []alerting.Member{recovered}, open.Title, "Recovered: c."},
		{resolved, []alerting.Member{recovered}, "Resolved: a has recovered; also recovered: c", "Recovered: c."},
		{
			resolved, []alerting.Member{recovered, removed}, "Resolved: a has recovered; no recovery seen yet for d",
			"No longer on this page, and not seen to recover: d.",
		},
	} {
		n := alerting.Notification{Incident: c.incident, Members: c.members}
		if headline, story := PageHeadline(n), PageStory(n, 100); headline != c.headline || !strings.Contains(story, c.line) {
			t.Errorf("got %q and %q, want %q and %q", headline, story, c.headline, c.line)
		}
	}
}
