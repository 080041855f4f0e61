package diagnosis

import (
	"fmt"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

var refusalFindings = map[checks.Refusal]struct{ code, text string }{
	checks.RefusedCredentials: {"probe_credentials", "the server does not accept the credentials of probe's account"},
	checks.RefusedAccount:     {"probe_account", "probe's account is treated as locked, expired or due for a new password"},
	checks.RefusedCertificate: {"probe_certificate", "the server does not accept probe's client certificate"},
	checks.RefusedAsBot:       {"probe_blocked", "a firewall challenges or blocks probe as a bot"},
	checks.RefusedByRateLimit: {"probe_rate_limited", "probe has run into a rate limit"},
	checks.RefusedByFence:     {"probe_fenced", "the name leads to an address that the namespace's journeys may not reach"},
}

// turnedAway says what is behind an incident's refusal. Whether there is one was decided with the incident.
func turnedAway(f Facts) []statement {
	runs := where(f.Bad, func(r checks.Result) bool { return r.Failure != nil && r.Failure.Refusal == f.Refusal })
	said, isServers := refusalFindings[f.Refusal] // pageTroubles tells of what probe's own guard has blocked
	if !isServers || len(runs) == 0 {
		return nil
	}
	text := said.text + howRefused(lastStep(runs[len(runs)-1]))
	return found(said.code, fmt.Sprintf("%s (%d of %d failures)", text, len(runs), len(f.Bad)))
}

// BlamesRefusal reports a finding that holds only while its incident has a refusal.
func BlamesRefusal(f alerting.Finding) bool {
	for _, said := range refusalFindings {
		if said.code == f.Code {
			return true
		}
	}
	return false
}

func howRefused(step checks.StepResult) string {
	a := step.Answer
	switch {
	case a == nil:
		return ""
	case a.Error != "":
		return ": " + quoted(a.Error)
	case step.Redirects > 0:
		return ": " + humanize.Step(step.Name) + " is redirected to " + bareURL(a.URL)
	}
	return ""
}
