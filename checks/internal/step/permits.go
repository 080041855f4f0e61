package step

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
)

// PermitMessages is the safety rule of a protocol whose messages probe cannot read: the step may only listen, unless
// its author says why the messages are harmless. messagesAt leads to them.
func (c *Compiler) PermitMessages(at, messagesAt Path, s *Step, spec Spec, sends bool) {
	switch {
	case spec.DryRun != nil:
		c.Problemf(at.To("dry_run"),
			"probe cannot mark this protocol's messages as a dry run; send only what writes nothing, and say so with read_only")
	case !sends:
		s.Permit.Ground = guard.SafeMethod
	case spec.ReadOnly == "":
		c.Problemf(messagesAt, "this message could write to production; add read_only to the step, with the reason why it writes nothing")
	case c.CheckReason(at, spec.ReadOnly):
		s.Permit.Ground = guard.DeclaredReadOnly
		s.ReadOnly = spec.ReadOnly
	}
}

// CheckReason reports whether the read_only of the step at this path is a reason in words.
func (c *Compiler) CheckReason(at Path, reason string) bool {
	booleans := []string{"true", "false", "yes", "no", "y", "n", "on", "off", "null"}
	if !strings.ContainsFunc(reason, unicode.IsLetter) || slices.Contains(booleans, strings.ToLower(strings.TrimSpace(reason))) {
		c.Problemf(at.To("read_only"), "read_only takes a reason in words, such as read_only: searches and writes nothing")
		return false
	}
	return true
}

// CompileProof compiles the proof of the dry_run at this path.
func (c *Compiler) CompileProof(at Path, s *Step, source expr.Text) {
	if strings.TrimSpace(string(source)) == "" {
		c.Problemf(at, "dry_run has no proof; add one, such as proof: json.dry_run == true")
		return
	}
	s.proof = c.ConditionOn(s, at.To("proof"), source)
	if s.proof != nil && !s.proof.ReadsBody() && !s.proof.Reads("headers") {
		c.Problemf(at.To("proof"), "the proof must read json, headers or body: a real write could pass `%s` too", s.proof.Shown)
	}
}

// IdentifyDryRun gives a dry run the digests that the ledger knows it by, once its permit and proof are compiled.
// path is where it goes within the permit's origin. The digests are stored, so what goes into them must never change.
func (c *Compiler) IdentifyDryRun(s *Step, path string, spec DryRun) {
	d := &ledger.DryRun{Step: s.Name, Endpoint: c.Own(ledger.Digest(s.Method, c.fullOrigin(s.Permit.Origin).String(), path))}
	d.Lanes = []string{d.Endpoint}
	if c.isFenced() { // an owner can give one server any number of names
		d.Kin = c.Own(ledger.Digest("kin", s.Method, path))
	}
	if spec.Group != "" {
		d.Group = c.Own(ledger.Digest("group", spec.Group))
		d.Lanes = append(d.Lanes, d.Group)
	}
	marker := s.Permit.Marker
	d.Digest = ledger.Digest(d.Endpoint, fmt.Sprint(marker.Header, marker.Query, marker.Form), string(spec.JSON), s.proof.Shown)
	s.DryRun = d
}
