package diagnosis

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/formats/outline"
)

// serverSays quotes the server's own words. They are a cause if they say more than that the request failed.
func serverSays(f Facts) []statement {
	return f.commonest(func(r checks.Result) []statement {
		if madeByProxy(r) {
			return nil
		}
		said := wordsOfServer(r)
		a := answerOf(r)
		weight := outline.Weigh(said, f.Deploys.Service, r.Journey, culprit(r).Name, pathOf(culprit(r).URL))
		if weight == outline.Vague {
			return nil
		}
		text := "the server says " + quoted(said) + portHint(said)
		if classOf(r) == checks.ClassAuth {
			text = "the token server says " + quoted(said)
		}
		// Words of few parts are a reason when they turn down the request itself, as "Bad currency" does.
		refusesRequest := hasErrorStatus(r) && a.Status < http.StatusInternalServerError
		// With no pass to compare, a page's alert or a slow run's error may always have been there.
		mayBeUsual := passOf(r) == nil && !hasErrorStatus(r) && (a.Text != "" || r.Failure == nil)
		if mayBeUsual || weight == outline.Slight && !refusesRequest {
			return described("server_says", text)
		}
		return found("server_says", text)
	})
}

// pathOf leaves out the host, whose words say nothing of what was asked.
func pathOf(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(rest, "/")
	return path
}

// wordsOfServer returns the weightiest words of an answer that the last passing one did not have.
func wordsOfServer(r checks.Result) string {
	a := answerOf(r)
	pass := passOf(r)
	best := ""
	for _, said := range append(wordsInBody(r), wordsInHeaders(a, pass)...) {
		if said != "" && !wasSaidBefore(said, pass) && outline.Weigh(said) > outline.Weigh(best) {
			best = said
		}
	}
	return best
}

func wordsInBody(r checks.Result) []string {
	a := answerOf(r)
	if outline.Weigh(a.Error) == outline.Telling {
		return []string{a.Error}
	}
	switch {
	case hasErrorStatus(r) && a.Text != "":
		return []string{a.Error, outline.Reason(a.Text + "\n" + a.Title)}
	case hasErrorStatus(r):
		return []string{a.Error, outline.Complaint(a.Headers["content-type"], a.Body)}
	case !failedOnContent(r) || passOf(r) == nil:
	case isShortNewPage(a, passOf(r)):
		return []string{a.Error, outline.Reason(a.Text + "\n" + a.Title)}
	case hasNewErrorField(a, passOf(r)):
		return []string{a.Error, outline.Complaint(a.Headers["content-type"], a.Body)}
	}
	return []string{a.Error}
}

// isShortNewPage reports a notice that stands in the place of the usual answer.
func isShortNewPage(a *checks.Answer, pass *checks.PassingAnswer) bool {
	const short = 500
	return a.Text != "" && len(a.Text) < short && (pass.Fields != nil || !difference.Alike(a.Title, pass.Title))
}

func hasNewErrorField(a *checks.Answer, pass *checks.PassingAnswer) bool {
	return slices.ContainsFunc(difference.Between(&pass.Answer, a), func(c difference.Change) bool {
		wasEmpty := c.Kind == difference.FieldType && (c.Before == outline.Null || c.Before == outline.EmptyList)
		return (c.Kind == difference.FieldNew || wasEmpty) && difference.IsAboutErrors(c.Name)
	})
}

var (
	tellingHeader    = regexp.MustCompile(`(^|-)(error|errortype|errormessage|reason|message|warning|exception|fault|failure)($|-)`)
	errorDescription = regexp.MustCompile(`error_description="([^"]+)"`)
)

func wordsInHeaders(a *checks.Answer, pass *checks.PassingAnswer) []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		value := a.Headers[name]
		if pass != nil && difference.Alike(pass.Headers[name], value) {
			continue
		}
		if tellingHeader.MatchString(name) {
			all = append(all, value)
		} else if match := errorDescription.FindStringSubmatch(value); match != nil {
			all = append(all, match[1])
		}
	}
	if sunset := a.Headers["sunset"]; sunset != "" && (a.Status == http.StatusGone || a.Status == http.StatusNotFound) {
		all = append(all, "Sunset: "+sunset)
	}
	return all
}

func wasSaidBefore(said string, pass *checks.PassingAnswer) bool {
	if pass == nil {
		return false
	}
	before := difference.WithoutFigures(pass.Error + "\n" + pass.Title + "\n" + pass.Text + "\n" + pass.Body)
	return strings.Contains(before, difference.WithoutFigures(said))
}

var (
	portInError = regexp.MustCompile(`(?:[\w\]]:|port )(\d{4,5})\b`)
	usualPorts  = map[string]string{
		"1433": "SQL Server", "1521": "Oracle", "3306": "MySQL", "5432": "PostgreSQL", "5672": "RabbitMQ", "6379": "Redis",
		"6432": "PgBouncer", "9042": "Cassandra", "9092": "Kafka", "9200": "Elasticsearch", "11211": "memcached", "27017": "MongoDB",
	}
)

// portHint names the program that usually has the port which an error gives.
func portHint(said string) string {
	match := portInError.FindStringSubmatch(said)
	if match == nil {
		return ""
	}
	program := usualPorts[match[1]]
	if program == "" || strings.Contains(strings.ToLower(said), strings.ToLower(program)) {
		return ""
	}
	return "; " + match[1] + " is the usual port of " + program
}
