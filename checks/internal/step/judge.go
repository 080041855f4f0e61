package step

import (
	"cmp"
	"strconv"
	"time"

	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/secret"
)

// Capture is a value that later steps read from vars.
type Capture struct {
	name     string
	value    *expr.Expression
	isSecret bool
}

// compileJudgement compiles what a step asks of its answer, whatever its protocol.
func (c *Compiler) compileJudgement(at Path, s *Step, spec Spec) {
	s.speaksOfLogin = suggestsLogin(s.Name + " " + s.ShownURL)
	if spec.JSONSchema != "" {
		s.schema = c.compileSchema(at.To("json_schema"), spec.JSONSchema)
		s.NeedsBody = true
	}
	for i, source := range spec.Expect {
		if e := c.ConditionOn(s, at.To("expect", strconv.Itoa(i)), source); e != nil {
			s.Expect = append(s.Expect, e)
		}
	}
	for _, f := range spec.Capture {
		c.checkVarName(at.To("capture", f.Name), f.Name)
		if e := c.expression(at.To("capture", f.Name), f.Value); e != nil {
			isSecret := e.MakesCode || secret.Suggests(f.Name+" "+e.Shown)
			s.Captures = append(s.Captures, Capture{name: f.Name, value: e, isSecret: isSecret})
			s.NeedsBody = s.NeedsBody || e.ReadsBody()
			s.speaksOfLogin = s.speaksOfLogin || isSecret
		}
		c.captured = append(c.captured, f.Name)
	}
}

// Judge checks the step's answer against its schema and expectations, then takes its captures.
// It reports the first that fails.
func (r *Run) Judge(s *Step, out *report.Step) *report.Failure {
	r.learnCaptures(s.Captures)
	if s.schema != nil {
		check, class := r.checkSchema(s.schema)
		if !check.Passed || r.Trace {
			out.Checks = append(out.Checks, check)
		}
		if !check.Passed {
			return r.Fail(class, check.Expression+" failed: "+check.Seen)
		}
	}
	if failure := r.checkExpectations(s.Expect, out); failure != nil {
		return failure
	}
	a := r.Scope.Answer
	for _, c := range s.Captures {
		value, err := c.value.Eval(&r.Scope)
		if err != nil {
			seen, class := r.explain(c.value, err, report.Capture)
			return r.Fail(class, "capture "+c.name+" failed: "+seen)
		}
		r.suspect(s, value)
		r.Scope.Set(c.name, a.Detached(value))
	}
	a.Passed = true
	if a.IsLarge() {
		r.passedLarge = append(r.passedLarge, a)
	}
	return nil
}

// checkExpectations records what each expectation saw only if one fails or the run is traced, since that is costly.
func (r *Run) checkExpectations(expect []*expr.Expression, out *report.Step) (first *report.Failure) {
	allHold := expr.AllTrue(expect, &r.Scope)
	if allHold && !r.Trace {
		return nil
	}
	if !allHold {
		r.excuseDuration(expect)
	}
	for _, e := range expect {
		check, class := r.Check(e)
		out.Checks = append(out.Checks, check)
		if !check.Passed && first == nil {
			first = r.Fail(class, check.Expression+" failed: "+check.Seen)
		}
	}
	return first
}

// excuseDuration spots expectations that fail only by the time that was lost to probe's own stalls.
func (r *Run) excuseDuration(expect []*expr.Expression) {
	if !expr.AnyReads(expect, "duration") {
		return
	}
	lost := r.Budget.Watch.LostSince(cmp.Or(r.SentAt, time.Now()), host.WakesPerRequest)
	if lost == 0 {
		return
	}
	a := r.Scope.Answer
	excused := min(lost, a.Latency)
	a.Latency -= excused
	defer func() { a.Latency += excused }()
	if expr.AllTrue(expect, &r.Scope) {
		r.Budget.NoteLack(r.Budget.Watch.Stalled(lost))
	}
}

// learnCaptures notes the secrets in an answer before anything is said about it.
func (r *Run) learnCaptures(captures []Capture) {
	for _, c := range captures {
		if !c.isSecret {
			continue
		}
		value, _ := c.value.Eval(&r.Scope) // a failure is reported when the capture is taken
		if text, ok := value.(types.String); ok {
			r.Scope.Secrets.Add(string(text), redact.Hidden)
		}
	}
}

// Check evaluates a condition and records what it saw, with the class that its failure would have.
func (r *Run) Check(e *expr.Expression) (report.Check, report.Class) {
	passed, err := e.Holds(&r.Scope)
	if err != nil && r.Budget.Explaining && r.Scope.Answer.Passed {
		return report.Check{Expression: e.Shown, Passed: true}, report.Expect // it held, but its answer has been let go
	}
	seen, class := r.explain(e, err, report.Expect)
	return report.Check{Expression: e.Shown, Passed: passed, Seen: humanize.Line(seen, report.LongestMessage)}, class
}

// explain blames the body, not the expression, when the body is what could not be read.
func (r *Run) explain(e *expr.Expression, cause error, class report.Class) (string, report.Class) {
	a := r.Scope.Answer
	if cause != nil && e.ReadsBody() && a.Unusable != nil {
		return a.Unusable.Error(), report.Body
	}
	if cause != nil && e.Reads("json") {
		if _, err := a.JSON(); err != nil {
			return r.WithExcerpt(err.Error(), a), report.Body
		}
	}
	if cause != nil && e.Reads("xml") {
		if _, err := a.XML(); err != nil {
			return r.WithExcerpt(err.Error(), a), report.Body
		}
	}
	return e.Seen(&r.Scope, r.QuotedSecrets(), cause), class
}

// Recheck says what the proof and the expectations of a step that passed saw in its answer.
func (r *Run) Recheck(s *Step, a *answer.Answer) (all []report.Check) {
	r.Scope.Answer = a
	if s.proof != nil {
		check, _ := r.Check(s.proof)
		check.Proof = true
		all = append(all, check)
	}
	for _, e := range s.Expect {
		check, _ := r.Check(e)
		all = append(all, check)
	}
	return all
}
