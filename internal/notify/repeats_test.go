package notify

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestAPageGivesTheWordsOfItsCauseOnce(t *testing.T) {
	const (
		status  = "status is 500, expected 2xx: "
		says    = "the server says “the connection pool is exhausted”"
		note    = " (shortened; the likely cause has the words)"
		refused = "cannot connect to shop.test:443: connection refused"
	)
	for _, c := range []struct{ line, cause, wantLine, wantCause string }{
		{status + `{"error":"the connection pool is exhausted","id":7}`, says, status + `{"error":"…","id":7}` + note, says},
		{status + `{"error":"the connection po…`, says, status + `{"error":"…` + note, says},
		{status + "the connection was reset", says, status + "the connection was reset", says},
		{refused, "nothing is listening: " + refused + " (2 of 3 failures)", refused, "nothing is listening (2 of 3 failures)"},
	} {
		i := alerting.Incident{
			Journeys: []alerting.Trouble{{Journey: "pay", Outcome: checks.Fail, Failure: &checks.Failure{Message: c.line}}},
			Evidence: &alerting.Evidence{Findings: []alerting.Finding{{Text: c.cause, Cause: true}}},
		}
		if story := Story(i); !strings.HasPrefix(story, "pay: "+c.wantLine+"\n") || !strings.HasSuffix(story, "cause: "+c.wantCause) {
			t.Errorf("the story is %q", story)
		}
		if i.Journeys[0].Failure.Message != c.line || i.Evidence.Findings[0].Text != c.cause {
			t.Error("the incident itself was changed")
		}
	}
}
