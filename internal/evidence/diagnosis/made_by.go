package diagnosis

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/formats/outline"
)

// whoMadeIt says whether an error is the service's or that of something in front of it, and what that maker says about why.
func whoMadeIt(f Facts) []statement {
	_, clustered := f.cutoff()
	return f.commonest(func(r checks.Result) []statement {
		if said := proxyStatement(r); said != nil {
			return said
		}
		if classOf(r) != checks.ClassStatus || answerOf(r).Status < http.StatusInternalServerError {
			return nil
		}
		a := answerOf(r)
		if mark := serviceMark(a); mark != "" {
			if !passedThroughProxy(a) {
				return nil
			}
			const format = "the %d was made behind the proxy, which only passed it on (it has %s)"
			return found("made_by_service", fmt.Sprintf(format, a.Status, mark))
		}
		switch {
		case a.Status != http.StatusBadGateway && a.Status != http.StatusGatewayTimeout:
		case a.Fields != nil || wordsOfServer(r) != "": // an application can give a gateway's status too
		case a.Status == http.StatusBadGateway:
			return found("proxy_error", "a 502 usually comes from a proxy, and means that "+noValidAnswer)
		case clustered == 0: // or else the deadline rule says more than this would
			return found("proxy_error", "a 504 usually comes from a proxy, which gave up waiting for the service")
		}
		return nil
	})
}

func madeByProxy(r checks.Result) bool {
	m, _ := makerOf(r)
	return m != nil
}

func proxyStatement(r checks.Result) []statement {
	m, text := makerOf(r)
	if m == nil {
		return nil
	}
	what := fmt.Sprintf("%s made this %d itself", m.name, answerOf(r).Status)
	if classOf(r) == checks.ClassAuth {
		what += ", in front of the token server"
	}
	for _, why := range slices.Concat(m.reasons, anyReasons) {
		if match := why.pattern.FindStringSubmatchIndex(text); match != nil {
			return found(why.code, what+": "+brief(string(why.pattern.Compiled().ExpandString(nil, why.why, text, match)), 200))
		}
	}
	return found("proxy_error", what)
}

// localReply is an Envoy that answers without the header which it adds to every answer of the service.
var localReply = maker{name: "Envoy", reasons: []reason{stopped(hasStatus+`404`, noRoute)}}

// makerOf returns the proxy that made a run's answer, or nil, and the answer as the makers' patterns read it.
func makerOf(r checks.Result) (*maker, string) {
	a := answerOf(r)
	pass := passOf(r)
	// Some firewalls send their page with status 200. A long page, or the usual one, merely speaks of such errors.
	standsIn := failedOnContent(r) && pass != nil && a.Size < 2000 && a.Fields == nil && pass.Title != a.Title
	isChallenge := classOf(r) == checks.ClassStatus && a.Status == http.StatusAccepted
	if !hasErrorStatus(r) && !standsIn && !isChallenge {
		return nil, ""
	}
	text := answerText(a, pass)
	lowerText := strings.ToLower(text)
	for i := range makers {
		if makers[i].made(lowerText) {
			return &makers[i], text
		}
	}
	const upstreamTime = "x-envoy-upstream-service-time"
	lacksTime := pass != nil && pass.Headers[upstreamTime] != "" && a.Headers[upstreamTime] == ""
	if lacksTime && strings.Contains(a.Headers["server"], "envoy") && strings.HasSuffix(text, noWordsMark) {
		return &localReply, text
	}
	return nil, ""
}

const (
	statusMark = "@status "
	bodyMark   = "@body "
	// otherServerMark is a line of an answer whose Server header the last pass did not have.
	otherServerMark = "@other server"
	// noWordsMark is the last line of an answer that gives no reason of its own.
	noWordsMark = "@no words"
)

// answerText has the status, the headers in order, the body and what a reader sees, each from the start of a line.
// It leaves out the body of an application that passes on what a proxy behind it said.
func answerText(a *checks.Answer, pass *checks.PassingAnswer) string {
	const mostRead = 1500
	lines := []string{fmt.Sprint(statusMark, a.Status)}
	for _, name := range slices.Sorted(maps.Keys(a.Headers)) {
		lines = append(lines, name+": "+a.Headers[name][:min(len(a.Headers[name]), 200)])
	}
	if pass == nil || pass.Headers["server"] != a.Headers["server"] {
		lines = append(lines, otherServerMark)
	}
	isKong := strings.HasPrefix(a.Headers["server"], "kong")
	if applicationMark(a) == "" && (a.Fields == nil || isKong) {
		lines = append(lines, bodyMark+a.Body[:min(len(a.Body), mostRead)], a.Title, a.Text)
	}
	if words := cmp.Or(a.Text, a.Body); a.Fields == nil && len(words) < 100 && outline.Weigh(words) == outline.Vague {
		lines = append(lines, noWordsMark)
	}
	return strings.Join(lines, "\n")
}

func firstHeader(a *checks.Answer, names ...string) string {
	if at := slices.IndexFunc(names, func(name string) bool { return a.Headers[name] != "" }); at >= 0 {
		return names[at]
	}
	return ""
}

// applicationMark names a header that only web frameworks add.
func applicationMark(a *checks.Answer) string {
	return firstHeader(a, "x-powered-by", "x-runtime", "x-aspnet-version", "x-process-time")
}

// serviceMark names a header which shows that an answer was made behind the outermost proxy.
func serviceMark(a *checks.Answer) string {
	return cmp.Or(firstHeader(a, "x-envoy-upstream-service-time"), applicationMark(a))
}

func passedThroughProxy(a *checks.Answer) bool {
	server := strings.ToLower(a.Headers["server"])
	isProxy := slices.ContainsFunc([]string{"nginx", "envoy", "cloudflare", "openresty"}, func(name string) bool {
		return strings.Contains(server, name)
	})
	return isProxy || firstHeader(a, "via", "x-cache", "x-envoy-upstream-service-time") != ""
}
