// Package draft is what every importer produces: journeys, and notes on what they lack. It writes them as a config in
// which text stays text and no secret appears.
package draft

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// MostSteps is the most that one import writes.
const MostSteps = 20_000

// ErrTooManySteps refuses an input past [MostSteps].
var ErrTooManySteps = fmt.Errorf("this would make more than %d steps; import it in parts", MostSteps)

// Draft is a config in the making.
type Draft struct {
	Notes
	Journeys  []*Journey
	Notifiers []Notifier

	secrets     []hiddenValue
	secretIndex map[string]int
}

// Journey has the keys of a journey. Zero values are left out.
type Journey struct {
	Notes
	Name, Service                  string
	Every, Timeout, ConnectTimeout time.Duration
	Consecutive                    int
	MaxBody                        int64
	AllowOrigins                   []string
	EachAddress                    bool
	Connection
	OAuth2   *OAuth2
	Audience Audience
	Steps    []*Step
	// AwaitsCheckIns takes the place of steps. Without a Grace, no check-in is ever late.
	AwaitsCheckIns bool
	Grace          time.Duration
}

// Connection is how a journey reaches its servers.
type Connection struct {
	Proxy                     string
	Resolve                   []Field
	CA, Cert, Key, ServerName string
	Insecure                  bool
}

// OAuth2 is a client credentials grant.
type OAuth2 struct {
	TokenURL               URL
	ClientID, ClientSecret string
	Scopes                 []string
	Params                 []Field
}

// Field is a named value.
type Field struct{ Name, Value string }

// Step is an HTTP request, unless Protocol or Page is set.
type Step struct {
	Notes
	Name string
	Request
	// Protocol is the step's one key, such as tcp, with its mapping. Sends says that it needs a declaration.
	Protocol *config.Tree
	Sends    bool
	// GraphQL says that the request is GraphQL, though its path may not.
	GraphQL bool
	// Page makes it a browser step.
	Page *Page

	Status      []string
	NoRedirects bool
	// Timeout is the original's for this one request, if it set one.
	Timeout time.Duration
	Expect  []string
	Capture []Field
}

// Allow lets redirects lead to an origin.
func (j *Journey) Allow(origin string) {
	if !slices.Contains(j.AllowOrigins, origin) {
		j.AllowOrigins = append(j.AllowOrigins, origin)
	}
}

// AllowUpgrade lets a step at http://host be redirected to https://host, as most are.
func (j *Journey) AllowUpgrade(s *Step) {
	if host, plain := strings.CutPrefix(s.URL.Origin, "http://"); plain && !s.NoRedirects && !strings.Contains(host, ":") {
		j.Allow("https://" + host)
	}
}

// SetEvery keeps the interval within what a config allows.
func (j *Journey) SetEvery(every time.Duration) {
	const shortest = 100 * time.Millisecond
	j.Every = every
	if every != 0 && every < shortest {
		j.Every = shortest
		j.Notef("the interval is raised to %s, the least that probe allows", shortest)
	}
}

// Require adds an expectation. It reports false for one that is too long for a config.
func (s *Step) Require(expression string) bool {
	const longest = 9000 // CEL takes 10,000, and escapes add some
	if len(expression) > longest {
		return false
	}
	s.Expect = append(s.Expect, expression)
	return true
}

// AwaitBody has the step wait for the whole body, which it does only if an expression reads it.
func (s *Step) AwaitBody() { s.Require("size(body) >= 0") }

// RequireMatch expects text to match a regular expression.
func (s *Step) RequireMatch(subject, pattern string) {
	if !s.Require(subject + ".matches(" + Quote(pattern) + ")") {
		s.Losef("what %s must match is too long for an expression", subject)
	}
}

// File stands for the content of a file, which is read when the config is loaded and not before.
func File(path string, notes *Notes) string {
	if path == "" || HasReference(path) || strings.ContainsAny(path, "{}") || path != humanize.Printable(path) {
		notes.Notef("a file's name cannot be written as ${file:…}; put its content in FILE_CONTENT")
		return Variable("FILE_CONTENT")
	}
	notes.Notef("%s was not read; probe reads it with the config, from the config's folder and without its last line break", path)
	return refer(variableKind, "file:"+path)
}
