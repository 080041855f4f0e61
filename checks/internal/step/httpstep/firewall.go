package httpstep

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/report"
)

// challengeHeaders mark a page that a firewall sends in the service's place, to find out whether a browser is asking.
var challengeHeaders = []string{"X-Amzn-Waf-Action", "Cf-Mitigated"}

// challengeHeader names the header that marks the answer as a firewall's challenge, or is empty.
func challengeHeader(a *answer.Answer) string {
	for _, name := range challengeHeaders {
		if action := a.Header.Get(name); action == "challenge" || action == "captcha" {
			return strings.ToLower(name)
		}
	}
	return ""
}

// isAcceptedChallenge reports AWS's challenge, which has status 202 although the request has gone no further. It spares
// a dry run its proof, so the answer must be just that: empty, or a page for a browser.
func isAcceptedChallenge(a *answer.Answer) bool {
	if a.Status != http.StatusAccepted || a.Header.Get("X-Amzn-Waf-Action") != "challenge" {
		return false
	}
	return len(a.Body) == 0 || a.MediaType() == "text/html"
}

// checkChallenge fails a challenge, unless the step is there to test the firewall.
func (t *Template) checkChallenge(a *answer.Answer) error {
	header := challengeHeader(a)
	if header == "" {
		return nil
	}
	readsHeader := slices.ContainsFunc(t.Step.Expect, func(e *expr.Expression) bool { return e.ReadsHeader(header) })
	if t.accepts(a.Status) && (readsHeader || a.Status/100 != 2) {
		return nil
	}
	status := report.StatusText(a.Status)
	message := fmt.Sprintf("status is %s, but it is a firewall's challenge (%s: %s)", status, header, a.Header.Get(header))
	if !t.Step.IsDryRun() { // which stays unconfirmed, since a header is no proof that nothing was written
		message += ", and the service was not asked"
	}
	return report.Errorf(report.Status, "%s; let probe's requests through the firewall", message)
}
