package httpstep

import (
	"net/url"
	"strings"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/secret"
)

// learnSecretsIn notes the credentials in a URL that a server chose, such as an OAuth code.
func learnSecretsIn(r *step.Run, u *url.URL) error {
	const mostForms = 100 // two of each value. Every one is looked for in all that the run says.
	known := r.Secrets()
	var found []string
	for _, field := range parametersOf(u.RawQuery + "&" + u.EscapedFragment()) {
		name, value, _ := strings.Cut(field, "=")
		decoded, err := url.QueryUnescape(value)
		if err != nil {
			decoded = value
		}
		// A parameter such as next holds a whole URL, whose own secrets are escaped once more than usual.
		wrapsSecret := decoded != value && (known.Hide(decoded) != decoded || hasCredential(decoded))
		if isCredential(name, decoded) {
			found = append(found, value, decoded)
		} else if wrapsSecret {
			found = append(found, value)
		}
	}
	for _, value := range found[:min(len(found), mostForms)] {
		r.Scope.Secrets.Add(value, redact.Hidden)
	}
	if len(found) > mostForms {
		return report.Errorf(report.Redirect, "the server gave a URL with more than %d credentials, too many to hide", mostForms/2)
	}
	return nil
}

func parametersOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("?&;#", r) })
}

func hasCredential(address string) bool {
	for _, field := range parametersOf(address) {
		if name, value, _ := strings.Cut(field, "="); isCredential(name, value) {
			return true
		}
	}
	return false
}

// isCredential passes over plain words, as in state=shipped, which would otherwise be hidden wherever they stand.
func isCredential(name, value string) bool {
	return secret.LooksRandom(value) && (secret.Suggests(name) || secret.IsOneTime(name))
}
