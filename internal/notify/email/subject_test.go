package email

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

func TestSubjectOfASharedPageSaysResolvedOnce(t *testing.T) {
	batch := []alerting.Notification{{
		Event:    alerting.Resolved,
		Incident: alerting.Incident{ResolvedAt: time.Now(), Resolution: "a has recovered"},
		Members:  []alerting.Member{{Service: "b", Verdict: alerting.Healthy}},
	}}
	if got := subject(batch, notify.Describe(batch, "")); got != "[RESOLVED] a has recovered; also recovered: b" {
		t.Errorf("the subject is %q", got)
	}
}
