package slack

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestTheFooterSaysInWordsWhatHoldsAnIncidentBack(t *testing.T) {
	for by, want := range map[string]string{
		"silence:k3x9q2m7ab":  "held back by a silence ·",
		"maintenance:upgrade": "held back by the maintenance `upgrade`",
		"dependency:pricing":  "held back by the dependency `pricing`",
		"pause:pay":           "held back by the pause of `pay`",
	} {
		footer, err := json.Marshal(layout{}.footer(alerting.Notification{Incident: alerting.Incident{SuppressedBy: by}}))
		if err != nil || !strings.Contains(string(footer), want) {
			t.Errorf("%s gave %s (%v)", by, footer, err)
		}
	}
}
