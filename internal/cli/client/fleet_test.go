package client

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/fleet/census"
)

func TestStatusNamesAMinorityAndWarnsOfStaleVerdictsFirst(t *testing.T) {
	votes := []alerting.LocationVerdict{{Name: "eu", Verdict: alerting.Failing}, {Name: "us", Verdict: alerting.Healthy}}
	o := Overview{
		Services: []apijson.Service{
			{Name: "shop", Journeys: []apijson.Journey{{Name: "pay", Verdict: alerting.Healthy, Locations: votes}}},
		},
		Fleet: &census.Report{
			Role: census.Hub, Stale: "This hub cannot use NATS.", Problem: "connection refused",
			Hubs:      []census.HubStatus{{Name: "first", IsThis: true, Presence: census.Heard}},
			Locations: []census.Location{{Name: "eu", Agents: []census.AgentStatus{{Shard: "1/2", ClockErrorMS: -90_000, Backlog: 7}}}},
		},
	}
	var printed strings.Builder
	o.Print(terminal.New(&printed))
	rest := printed.String()
	for _, want := range []string{
		"cannot use NATS", "connection refused", "SERVICE", "but failing from eu\n",
		"eu (shard 1/2)", "never heard", "1 min 30 s behind", "7 runs still to send", "first (this one)", "stands by",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or out of order:\n%s", want, &printed)
		}
	}
}
