package kept

import (
	"encoding/json"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

const mostVars = 32

// Vars returns the values that a run drew. A string stands without its quotes, and any other value as JSON.
func Vars(drawn []report.Var, known redact.Secrets) map[string]string {
	if len(drawn) == 0 {
		return nil
	}
	c := newCensor(known, nil, body{})
	shown := map[string]string{}
	for _, v := range drawn[:min(len(drawn), mostVars)] {
		text := string(v.JSON)
		_ = json.Unmarshal(v.JSON, &text) // which leaves text alone unless the value is a string
		if v.IsSecret || secret.Suggests(v.Name) {
			text = redact.Hidden
		}
		shown[v.Name] = humanize.Line(harmless(c.hide(text)), report.LongestValue)
	}
	return shown
}
