// Package pagetrouble reads the errors and requests of a page, so that the status page and the evidence judge them alike.
package pagetrouble

import (
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
)

// LongWait is how long a request must have had no answer to be a trouble.
const LongWait = 2 * time.Second

var (
	lacksSomething = lazyregexp.New(`is not defined|Failed to fetch|[Ll]oading (CSS )?chunk|not valid JSON|\b403\b|Forbidden`)
	reportingPath  = lazyregexp.New(`(?i)[/_-](envelope|log|error|exception|report|event|track|collect|beacon|rum|telemetry)s?/?$`)
)

// LacksSomething reports what a script throws when a file or an answer has not come.
func LacksSomething(exception string) bool { return lacksSomething.MatchString(exception) }

// IsReport reports a request in which pages commonly post their errors and events. A page that fails does so because it has failed.
func IsReport(method, url string) bool {
	return method == http.MethodPost && reportingPath.MatchString(url)
}

// IsFont reports the URL of a font, which a page works without.
func IsFont(url string) bool {
	return slices.Contains([]string{".woff", ".woff2", ".ttf", ".otf"}, path.Ext(url))
}
