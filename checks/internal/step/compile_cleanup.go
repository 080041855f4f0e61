package step

import (
	"fmt"
	"strings"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
)

const checkoutGuide = "https://github.com/probe/probe/blob/main/docs/monitoring-a-checkout.md"

// UndeclaredWrite is the refusal of a request that could write. ifHarmless says when read_only is a way on, or is empty.
func UndeclaredWrite(what, ifHarmless string) string {
	ways := "add dry_run with a marker and a proof, if the server has a dry run; "
	if ifHarmless != "" {
		ways += "or read_only with the reason, " + ifHarmless + "; "
	}
	ways += "or undone_by with a cleanup step, if it writes only probe's own scratch state, such as a cart"
	return fmt.Sprintf(`%s could write to production; %s. See "Monitoring a checkout": %s`, what, ways, checkoutGuide)
}

// IsPartOfUndo reports whether the step is a write that is undone, or the step that undoes one.
func (s Spec) IsPartOfUndo() bool { return s.UndoneBy != "" || s.Undoes }

// UndoGround is the safety rule of such a step, whatever its protocol.
func (c *Compiler) UndoGround(at Path, spec Spec) guard.Ground {
	switch {
	case spec.Undoes && spec.ReadOnly != "":
		c.Problemf(at.To("read_only"), "this step undoes a write, so it is not read_only; remove that")
	case spec.ReadOnly != "" || spec.DryRun != nil:
		c.Problemf(at.To("undone_by"), "a step has one of dry_run, read_only and undone_by; keep one")
	case spec.Undoes:
		return guard.Undo
	default:
		return guard.Undone
	}
	return guard.Refused
}

// CompileCleanupStep compiles a step of the cleanup, and appends it to that.
func (c *Compiler) CompileCleanupStep(at Path, kind Kind, spec Spec) *Step {
	j := c.Journey
	home := j.Home
	c.inCleanup = true
	s := c.CompileStep(at, kind, spec)
	j.Home = home // a cleanup's host is never the journey's own
	if spec.Undoes && !s.Undoes() && (s.Permit.Ground != guard.Refused || len(c.Problems) == 0) {
		c.Problemf(at, "a %s step cannot undo a write; use HTTP, a GraphQL mutation or gRPC", s.Method)
	}
	c.compileCleanupProof(at, s, spec)
	s.Permit.IsCleanup = true
	s.Index = len(j.Steps) + len(j.Cleanup)
	j.Cleanup = append(j.Cleanup, s)
	return s
}

func (c *Compiler) compileCleanupProof(at Path, s *Step, spec Spec) {
	if strings.TrimSpace(string(spec.Proof)) == "" {
		if spec.Undoes {
			c.Problemf(at, "this step undoes a write, but has no proof; add one that is true only when nothing is left, "+
				"such as proof: json.items == 0")
		}
		return
	}
	s.proof = c.ConditionOn(s, at.To("proof"), spec.Proof)
	if p := s.proof; p != nil && !p.ReadsBody() && !p.Reads("headers") && !p.Reads("status") {
		c.Problemf(at.To("proof"), "the proof must read json, body, headers or status: `%s` cannot show that nothing is left", p.Shown)
	}
}

// ProofJudgesStatus reports whether a cleanup step leaves it to its proof which statuses are good. A DELETE that is
// repeated often answers 404. alone says that the proof reads no body, so a login page at the end of a redirect would meet it.
func (c *Compiler) ProofJudgesStatus(at Path, s Spec) (judges, alone bool) {
	if s.Proof == "" || !c.affordsExpression(at.To("proof"), s.Proof) {
		return false, false
	}
	proof, err := expr.Compile(s.Proof)
	if err != nil || !proof.Reads("status") {
		return false, false
	}
	return len(s.Status) == 0, !proof.ReadsBody()
}
