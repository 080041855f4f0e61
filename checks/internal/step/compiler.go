package step

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/checks/internal/urltemplate"
)

// Path leads to a value of a journey by its config keys.
type Path []string

// To returns the path to a value further in.
func (p Path) To(keys ...string) Path { return append(slices.Clip(p), keys...) }

// Problem is one reason why a journey is refused.
type Problem struct {
	Path    []string
	Message string
}

// Compiler builds one journey, and gathers every problem with it instead of stopping at the first.
type Compiler struct {
	Journey  *Journey
	Problems []Problem
	// Base is the journey's base_url. It is nil if there is none, or if BadBase says that it was refused.
	Base    *urltemplate.URL
	BadBase bool
	// Headers and Auth are the journey's, for its steps to inherit.
	Headers []Field
	Auth    *Auth
	// IfBodyIsRead and IfStatusIsRead are for the kind of the step that is being compiled. They are the problems to report
	// if the step asks for what its answer cannot have. The second is also for headers.
	IfBodyIsRead, IfStatusIsRead *Problem

	captured  []string
	inCleanup bool
	uses      varUses
	// These are counted only inside a fence.
	patternSize, schemaParts int
}

// Problemf reports a problem. It reports each only once, since the journey's headers are compiled for every step.
func (c *Compiler) Problemf(at Path, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	isSame := func(p Problem) bool { return p.Message == message && slices.Equal(p.Path, at) }
	if !slices.ContainsFunc(c.Problems, isSame) {
		c.Problems = append(c.Problems, Problem{Path: at, Message: message})
	}
}

// CompileStep compiles a step. It becomes part of the journey with Append.
func (c *Compiler) CompileStep(at Path, kind Kind, spec Spec) *Step {
	s := &Step{Name: spec.Name, Permit: &guard.Permit{}}
	isNamesake := func(earlier *Step) bool { return earlier.Name == s.Name }
	if slices.ContainsFunc(c.Journey.Steps, isNamesake) || slices.ContainsFunc(c.Journey.Cleanup, isNamesake) {
		c.Problemf(at.To("name"), "an earlier step is also named %q; give each its own name", s.Name)
	}
	before := len(c.Problems)
	c.IfBodyIsRead, c.IfStatusIsRead = nil, nil
	s.Sender = kind.Compile(c, at, s, spec)
	s.Permit.Label = s.Method
	compiled := len(c.Problems) == before
	if compiled && !s.Server.IsZero() {
		c.checkReach(at, s.Server)
	}
	if compiled && s.IsDryRun() && (s.proof == nil || s.DryRun == nil) {
		c.Problemf(at.To("dry_run"), "a %s step cannot prove a dry run", s.Method)
	}
	c.compilePoll(at.To("poll"), s, spec.Poll, compiled)
	c.compileJudgement(at, s, spec)
	if c.IfBodyIsRead != nil && s.NeedsBody {
		c.Problemf(c.IfBodyIsRead.Path, "%s", c.IfBodyIsRead.Message)
	}
	readsStatus := expr.AnyReads(s.Expect, "status") || expr.AnyReads(s.Expect, "headers")
	if c.IfStatusIsRead != nil && readsStatus {
		c.Problemf(c.IfStatusIsRead.Path, "%s", c.IfStatusIsRead.Message)
	}
	return s
}

// Append makes s the journey's next step.
func (c *Compiler) Append(s *Step) {
	s.Index = len(c.Journey.Steps)
	c.Journey.Steps = append(c.Journey.Steps, s)
}

// RefuseOtherKeys reports the keys of spec that a step of this kind would otherwise ignore.
func (c *Compiler) RefuseOtherKeys(at Path, kind string, spec Spec, allowed ...string) {
	for key, given := range map[string]bool{
		"method":           spec.Method != "",
		"url":              spec.URL != "",
		"query":            spec.Query != nil,
		"headers":          spec.Headers != nil,
		"json":             spec.JSON != "",
		"form":             spec.Form != nil,
		"multipart":        spec.Multipart != nil,
		"body":             spec.Body != "",
		"auth":             spec.Auth != nil,
		"read_only":        spec.ReadOnly != "",
		"dry_run":          spec.DryRun != nil,
		"undone_by":        spec.UndoneBy != "",
		"follow_redirects": spec.NoRedirects,
		"status":           spec.Status != nil,
	} {
		if given && !slices.Contains(allowed, key) {
			c.Problemf(at.To(key), "%s has no meaning beside %s; remove it, or see whether it belongs under %[2]s", key, kind)
		}
	}
}

// Allow lets the journey's requests go to an origin.
func (c *Compiler) Allow(at Path, o guard.Origin) {
	if !slices.Contains(c.Journey.Origins, o) {
		c.checkReach(at, o)
		c.Journey.Origins = append(c.Journey.Origins, o)
	}
}

// NoteHome is called with the addresses of the journey's own servers in order. The first is its home.
func (c *Compiler) NoteHome(address string) { c.Journey.Home = cmp.Or(c.Journey.Home, address) }

// Address compiles the address key below at, and returns host:port. Without a default, the port must be written.
func (c *Compiler) Address(at Path, text expr.Text, defaultPort string) (address string, ok bool) {
	name, port, err := transport.SplitAddress(c.FixedText(at.To("address"), text))
	port = cmp.Or(port, defaultPort)
	if err != nil || port == "" {
		c.Problemf(at.To("address"),
			"%s needs an address that is a host and port, with no scheme or path, such as address: shop.example.com:8443", at[len(at)-1])
		return "", false
	}
	address = net.JoinHostPort(name, port)
	c.NoteHome(address)
	return address, true
}
