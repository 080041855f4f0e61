// Package httpstep is the plain HTTP step. Its [Template] also carries the kinds of step that are built on HTTP, so that
// they share its URLs, headers, credentials, cookies and dry runs.
package httpstep

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

var methods = []string{
	http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
}

// IsMethod reports whether a step can have this method.
func IsMethod(method string) bool { return slices.Contains(methods, method) }

// MethodOf returns the method that is sent for what the author wrote.
func MethodOf(written string) string {
	return strings.ToUpper(strings.TrimSpace(cmp.Or(written, http.MethodGet)))
}

// Kind is plain HTTP. All its config is in the step's own spec.
type Kind struct{}

// Compile implements [step.Kind].
func (Kind) Compile(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) step.Sender {
	s.Method = MethodOf(spec.Method)
	if s.Method == http.MethodHead {
		c.IfBodyIsRead = &step.Problem{Path: at.To("method"), Message: "the answer to HEAD has no body to read; use GET"}
	}
	proofJudgesStatus, statusAlone := c.ProofJudgesStatus(at, spec)
	t := NewTemplate(s, Options{Method: s.Method, NoRedirects: spec.NoRedirects || statusAlone})
	t.CompileStatus(c, at, spec.Status)
	if proofJudgesStatus {
		t.acceptEveryStatus()
	}
	t.CompileURL(c, at, spec.URL, spec.Query)
	t.CompileHeaders(c, at, spec)
	t.compileBody(c, at, spec)
	t.CompileSafety(c, at, spec, groundFor(c, at, s.Method, spec))
	return t
}

// groundFor is the safety rule of plain HTTP.
func groundFor(c *step.Compiler, at step.Path, method string, spec step.Spec) guard.Ground {
	switch {
	case expr.Text(spec.Method).HasTemplate():
		c.Problemf(at.To("method"), "the method cannot hold a template; write it out")
	case !IsMethod(method):
		c.Problemf(at.To("method"), "unknown method %q; use one of %s", spec.Method, strings.Join(methods, ", "))
	case spec.IsPartOfUndo():
		return c.UndoGround(at, spec)
	case spec.DryRun != nil && spec.ReadOnly != "":
		c.Problemf(at.To("read_only"), "a step is either read_only or a dry_run; keep one")
	case spec.DryRun != nil:
		return guard.DryRun
	case guard.IsSafeMethod(method):
		return guard.SafeMethod
	case spec.ReadOnly != "" && method != http.MethodPost:
		c.Problemf(at.To("read_only"), "read_only is for POST only; a %s needs dry_run with a marker and a proof, or undone_by", method)
	case spec.ReadOnly != "":
		if c.CheckReason(at, spec.ReadOnly) {
			return guard.DeclaredReadOnly
		}
	case method == http.MethodPost:
		c.Problemf(at.To("method"), "%s", step.UndeclaredWrite("this POST", "if it writes nothing or only signs in or out"))
	default:
		c.Problemf(at.To("method"), "%s", step.UndeclaredWrite("this "+method, ""))
	}
	return guard.Refused
}

// Send implements [step.Sender]. It follows the redirects that the step may follow.
func (t *Template) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	req, err := t.Fill(ctx, r)
	if err != nil {
		return step.Reply{}, err
	}
	r.StartTimer()
	a, err := t.fetch(ctx, r, &req, out)
	if err != nil {
		return step.Reply{}, err
	}
	return t.ReplyOf(a), nil
}

// ReplyOf says whether an answer could be that to a real write.
func (t *Template) ReplyOf(a *answer.Answer) step.Reply {
	reply := step.Reply{Answer: a, TurnedDown: !mayHaveWritten(a.Status) || isAcceptedChallenge(a)}
	if t.Step.IsDryRun() {
		reply.Status = report.StatusText(a.Status)
	}
	return reply
}

// CheckReply implements [step.Sender].
func (t *Template) CheckReply(r *step.Run, a *answer.Answer) error {
	if err := t.checkChallenge(a); err != nil {
		return err
	}
	if !t.accepts(a.Status) {
		if a.Status == http.StatusUnauthorized {
			t.RejectToken(r)
		}
		return t.wrongStatus(r, a)
	}
	if a.CutShort {
		return r.CutShort(a)
	}
	return nil
}

// Preview implements [step.Sender].
func (t *Template) Preview(ctx context.Context, r *step.Run) error {
	req, err := t.Fill(ctx, r)
	if err != nil {
		return err
	}
	if _, isDigest := t.auth.(digestAuth); isDigest && t.Step.Permit.IsForOneUse() {
		r.Transcript.Remark("A GET asks for the Digest challenge first. Then this is sent once, with credentials.")
	} else if isDigest {
		r.Transcript.Remark("If the server sends a Digest challenge, this is sent again with credentials.")
	}
	return t.PreviewRequest(ctx, r, req)
}
