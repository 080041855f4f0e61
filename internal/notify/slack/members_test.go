package slack

import (
	"fmt"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestPageOfManyServicesKeepsToSlacksLimits(t *testing.T) {
	var members []alerting.Member
	for i := range 500 {
		name := fmt.Sprint("<!channel> & ", strings.Repeat("é", 40), i)
		members = append(members, alerting.Member{
			Service: name, Shared: name, Verdict: []alerting.Verdict{alerting.Down, alerting.Healthy}[i%2], Left: i%3 == 0,
			Unconfirmed: 1, Affected: []string{name},
		})
	}
	for name, way := range ways {
		s := slacktest.Start(t)
		to, ref := way(s), ""
		for _, e := range []alerting.Event{alerting.Opened, alerting.Joined, alerting.Resolved} {
			n := event(e, ref)
			n.Members = members
			ref += send(t, to, n)
		}
		for _, m := range s.Messages() {
			saysAll := strings.Contains(m.Blocks, "500 unconfirmed dry runs") && strings.Contains(m.Blocks, "Also on this page")
			if !saysAll || len(m.Pings) > 0 {
				t.Errorf("%s: %+v", name, m)
			}
		}
	}
}
