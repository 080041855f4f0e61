package browserstep

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/lazyregexp"
)

// This file puts the proxy's log into words.

const mostListed = 50

// describe leaves out the query, where sites put what they know of a visitor.
func describe(e pageproxy.Entry) string {
	text := e.Method + " " + e.Origin.String() + e.URL.EscapedPath()
	if e.Operation != "" {
		text += " (" + e.Operation + ")"
	}
	return text
}

// listRequests notes the requests that have failed or were blocked, each once.
func (v *Visit) listRequests(page *report.Page, log []pageproxy.Entry) {
	for _, e := range log {
		if e.URL.Path == "/favicon.ico" {
			continue // the browser asks for it by itself, at a time of its own
		}
		outcome := v.outcomeOf(e)
		v.run.Transcript.Remark(describe(e) + " " + outcome)
		if e.Block != pageproxy.NotBlocked {
			page.Blocked = appendNew(page.Blocked, v.blocked(e))
		} else if e.Err != nil || e.Status >= http.StatusBadRequest {
			page.Failed = appendNew(page.Failed, describe(e)+" "+outcome)
		}
	}
}

func appendNew[T comparable](all []T, item T) []T {
	if len(all) == mostListed || slices.Contains(all, item) {
		return all
	}
	return append(all, item)
}

func (v *Visit) outcomeOf(e pageproxy.Entry) string {
	switch {
	case e.Block != pageproxy.NotBlocked:
		return "was blocked"
	case e.IsStopped:
		return "was stopped"
	case e.Err != nil:
		_, why := v.run.Describe(e.Err)
		return "failed: " + why
	case e.Status == 0:
		return "has no answer"
	}
	return "answered " + strconv.Itoa(e.Status)
}

var plainInYAML = lazyregexp.New(`^[\w/][\w/.:-]*\w$`)

func inYAML(text string) string {
	if plainInYAML.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// targetOf has the keys of an item that say which request is meant.
func targetOf(e pageproxy.Entry) string {
	address := e.Origin.String() + cmp.Or(e.URL.EscapedPath(), "/")
	var query, form []string
	for _, p := range e.Choice.Query {
		query = append(query, strings.TrimSuffix(p.Name+"="+p.Value, "="))
	}
	if query != nil {
		address += "?" + strings.Join(query, "&")
	}
	target := "method: " + inYAML(e.Method) + ", url: " + inYAML(address)
	for _, p := range e.Choice.Form {
		form = appendNew(form, inYAML(p.Name)+": "+inYAML(p.Value))
	}
	if form != nil {
		target += ", form: {" + strings.Join(form, ", ") + "}"
	}
	if e.Operation != "" {
		target += ", operation: " + inYAML(e.Operation)
	}
	return target
}

// blocked suggests a stop for what could write, since that is the one declaration which is always safe to copy.
func (v *Visit) blocked(e pageproxy.Entry) report.BlockedRequest {
	b := report.BlockedRequest{Request: describe(e), Reason: e.Reason}
	target := targetOf(e)
	switch {
	case e.Block == pageproxy.OtherOrigin:
		b.Key, b.Allow = "allow_origins", e.Origin.String()
	case e.Block == pageproxy.Refused:
	case e.Block == pageproxy.Repeated:
		b.Reason += "; to allow it twice, list it twice"
	case e.Method == pageproxy.WebSocket:
		b.Key, b.Allow = "requests", fmt.Sprintf("{%s, read_only: …}", target)
	default:
		b.Key, b.Allow = "requests", fmt.Sprintf("{%s, stop: true}", target)
	}
	return b
}
