package slack

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestDigestSaysThatCustomersHaveNotBeenToldHoweverLongTheLine(t *testing.T) {
	incident := alerting.Incident{ID: "k3x9", Title: strings.Repeat("long ", 100), Withheld: alerting.MajorOutage}
	if line := digestLine(alerting.Notification{Incident: incident}); !strings.Contains(line, "probe incident publish k3x9") {
		t.Errorf("not told: %s", line)
	}
}
