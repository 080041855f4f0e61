package gatus

import (
	"errors"
	"slices"
	"strings"

	"github.com/probe/probe/internal/cli/importer/draft"
)

func lastAnswer(value string) string {
	return "json.answers.map(a, " + value + `).last().orValue("")`
}

// dnsBodies has the CEL for [BODY], by the type of the query. To Gatus, that is the last record, or all the texts.
var dnsBodies = map[string]string{
	"A":     lastAnswer("a.data"),
	"AAAA":  lastAnswer("a.data"),
	"CNAME": lastAnswer("a.data"),
	"NS":    lastAnswer("a.data"),
	"PTR":   lastAnswer("a.data"),
	"MX":    lastAnswer(`a.data.find("[^ ]+$")`),
	"SRV":   lastAnswer(`a.type == "SRV" ? a.data.split(" ")[3] + ":" + a.data.split(" ")[2] : a.data`),
	"TXT":   `json.records.join("\n").trim()`,
}

// wantsNoRecord reports whether the condition says that the name must not resolve.
func (c condition) wantsNoRecord() bool {
	switch {
	case c.is("len([BODY])"):
		return c.accepts(0) && !c.accepts(len("::1"))
	case c.is("has([BODY])"):
		return c.acceptsText("false")
	}
	return c.is("[BODY]") && c.operator == "==" && c.right == ""
}

func (e *endpoint) readDNS(server string, judged judgement) error {
	codes := []string{"NOERROR", "NXDOMAIN", "REFUSED", "SERVFAIL", "FORMERR", "NOTIMP"}
	if judged.wantsNoRecord {
		codes[0], codes[1] = codes[1], codes[0]
	}
	for _, c := range judged.rcodes {
		codes = slices.DeleteFunc(codes, func(code string) bool { return !c.acceptsText(code) })
	}
	if len(codes) == 0 {
		return errors.New("no code that probe knows meets its conditions on [DNS_RCODE]")
	}
	if len(codes) > 1 {
		e.step.Notef("a step expects one code, so this one takes %s, and fails on %s", codes[0], strings.Join(codes[1:], ", "))
	}
	return e.step.SetDNS(draft.Lookup{Name: e.query.Text("query-name"), Type: e.query.Text("query-type"), Server: server, Rcode: codes[0]})
}
