package blackbox

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/lazyregexp"
)

func (p *prober) readHTTP(s *draft.Section) (err error) {
	step := p.step
	step.URL, step.Login, err = draft.ParseHTTP(p.Address)
	if err != nil {
		return fmt.Errorf("its target is not usable: %w", err)
	}
	if !step.SetMethod(s.Text("method")) {
		return errors.New("its method is not one that probe sends")
	}
	if p.Hostname != "" {
		step.AddHeader("Host", p.Hostname)
	}
	for _, f := range s.Fields("headers") {
		step.DefaultHeader(f.Name, f.Value)
	}
	p.readClient(s)
	if host, given := step.Header("Host"); given && strings.HasPrefix(step.URL.Origin, "https:") {
		p.setServerName(host)
	}
	step.SetBody(textOrFile(s, "body"))
	step.NoRedirects = s.Bool("no_follow_redirects", !s.Bool("follow_redirects", true))
	if !step.NoRedirects {
		p.draft.Notef("the exporter follows a redirect anywhere; probe only to a journey's own origins and its allow_origins")
	}
	if err := p.readStatuses(s); err != nil {
		return err
	}
	p.readSecurity(s)
	p.readHeaderChecks(s)
	before := len(step.Expect)
	p.readBodyChecks(s)
	switch readsBody := len(step.Expect) > before; {
	case step.Method == http.MethodHead && readsBody:
		return errors.New("it reads the body of an answer to HEAD, which has none")
	case step.Method != http.MethodHead && !readsBody:
		step.AwaitBody() // the exporter fails on a body that stalls, or that passes its limit
	}
	p.readBodyLimit(s)
	p.readHTTPVersions(s)
	if encoding := s.Text("compression"); encoding != "" && encoding != "identity" {
		s.Loses("compression", "probe decodes what Content-Encoding names, and does not insist on it")
	}
	return nil
}

func (p *prober) readStatuses(s *draft.Section) error {
	var codes []int
	for _, text := range s.Texts("valid_status_codes") {
		if code, err := strconv.Atoi(text); err != nil || code < 200 || code > 599 {
			s.Notef("of valid_status_codes, only those from 200 to 599 are carried over")
		} else if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	if len(codes) == 0 && len(s.Items("valid_status_codes")) > 0 {
		return errors.New("it accepts no status from 200 to 599")
	}
	p.step.SetStatuses(codes)
	return nil
}

// readSecurity judges the last answer, as the exporter does: only one that came over TLS has a version.
func (p *prober) readSecurity(s *draft.Section) {
	if s.Bool("fail_if_not_ssl", false) {
		p.require("fail_if_not_ssl", `tls.version != ""`, true)
	}
	// Without https among its origins, a journey fails at a redirect to it.
	if !s.Bool("fail_if_ssl", false) {
		p.journey.AllowUpgrade(p.step)
	} else if !strings.HasPrefix(p.step.URL.Origin, "http:") {
		p.require("fail_if_ssl", "", false)
	}
}

// matches writes a test of text with a regular expression, if that is one.
func matches(subject, pattern string) (string, bool) {
	_, err := regexp.Compile(pattern)
	return subject + ".matches(" + draft.Quote(pattern) + ")", err == nil
}

func (p *prober) readBodyChecks(s *draft.Section) {
	for _, check := range []struct{ key, not string }{{"fail_if_body_matches_regexp", "!"}, {"fail_if_body_not_matches_regexp", ""}} {
		for _, pattern := range s.Texts(check.key) {
			code, ok := matches("body", pattern)
			p.require(check.key, check.not+code, ok)
		}
	}
	for _, check := range []struct{ key, format string }{
		{"fail_if_body_json_matches_cel", "!(%s)"},
		{"fail_if_body_json_not_matches_cel", "%s"},
	} {
		if source := strings.TrimSpace(s.Text(check.key)); source != "" {
			code := fmt.Sprintf(check.format, readingJSON(source))
			p.require(check.key, code, compiles(code))
		}
	}
}

// celWord finds strings, comments and selected fields, in which body is not the variable, and then the variable.
var celWord = lazyregexp.New(`(?s)[rR](?:"[^"]*"|'[^']*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//[^\n]*|\.\s*\w+|\w+`)

// readingJSON renames the exporter's body, which is probe's json. It writes plain strings in double quotes, which is
// where the draft looks for secrets.
func readingJSON(source string) string {
	return celWord.ReplaceAllStringFunc(source, func(word string) string {
		switch {
		case word == "body":
			return "json"
		case word[0] == '\'' && !strings.Contains(word, `\`) && !strings.Contains(source, "'''"):
			return draft.Quote(word[1 : len(word)-1])
		}
		return word
	})
}

func compiles(expression string) bool {
	step := checks.Step{URL: "http://localhost/", Expect: []checks.Text{checks.Text(expression)}}
	_, err := checks.Compile(checks.Spec{Name: "trial", Steps: []checks.Step{step}})
	return err == nil
}

func (p *prober) readHeaderChecks(s *draft.Section) {
	for _, check := range []struct{ key, not string }{{"fail_if_header_matches", "!"}, {"fail_if_header_not_matches", ""}} {
		for _, match := range s.Sections(check.key) {
			name := draft.Quote(strings.ToLower(match.Text("header")))
			pattern := match.Text("regexp")
			code, ok := matches("headers["+name+"]", pattern)
			code = check.not + code
			if match.Bool("allow_missing", false) {
				code = "!(" + name + " in headers) || " + code
			}
			p.require(check.key, code, ok)
			if strings.ContainsAny(pattern, "^$") {
				p.step.Notef("if the header %s is repeated, probe matches its values joined by commas, not one by one", name)
			}
		}
	}
}

var byteSize = lazyregexp.New(`^(\d{1,9})(?:([KMG])i?)?B?$`)

func (p *prober) readBodyLimit(s *draft.Section) {
	const largest = 256 << 20
	m := byteSize.FindStringSubmatch(s.Text("body_size_limit"))
	if m == nil {
		s.Loses("body_size_limit", "set max_body")
		return
	}
	n, _ := strconv.ParseFloat(m[1], 64) // the pattern has checked it
	n *= math.Pow(1024, float64(strings.Index(" KMG", m[2])))
	if n > 0 && p.step.Method != http.MethodHead {
		p.journey.MaxBody = int64(min(n, largest))
	}
}
