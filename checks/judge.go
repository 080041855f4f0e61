package checks

import (
	"cel.dev/cel-go/common/types"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/probe/probe/internal/humanize"
)

// judgement is what a step asks of its answer, whatever its protocol.
type judgement struct {
	expect   []*expression
	captures []capture
	schema   *jsonschema.Schema
}

type capture struct {
	name   string
	expr   *expression
	secret bool
}

// judge checks every expectation, then takes the captures. It reports the first that fails.
func (j judgement) judge(r *run, out *StepResult) *Failure {
	r.learnCaptures(j.captures)
	if j.schema != nil {
		check, class := r.checkSchema(j.schema)
		if !check.Passed || r.trace {
			out.Checks = append(out.Checks, check)
		}
		if !check.Passed {
			return r.fail(out.Name, class, check.Expression+" failed: "+check.Seen)
		}
	}
	failed := false
	for _, e := range j.expect {
		if !e.isTrue(&r.scope) {
			failed = true
			break
		}
	}
	if failed {
		r.excuseDuration(j.expect)
	}
	if failed || r.trace {
		var failure *Failure
		for _, e := range j.expect {
			check, class := r.check(e)
			if out.Checks = append(out.Checks, check); !check.Passed && failure == nil {
				failure = r.fail(out.Name, class, check.Expression+" failed: "+check.Seen)
			}
		}
		if failure != nil {
			return failure
		}
	}
	a := r.scope.answer
	for _, c := range j.captures {
		value, err := c.expr.eval(&r.scope)
		if err != nil {
			seen, class := r.explain(c.expr, err, ClassCapture)
			return r.fail(out.Name, class, "capture "+c.name+" failed: "+seen)
		}
		r.scope.set(c.name, a.detached(value))
	}
	a.passed = true
	if len(a.body) > smallBody {
		r.passedLarge = append(r.passedLarge, a)
	}
	return nil
}

// learnCaptures notes the secrets in an answer before anything is said about it.
func (r *run) learnCaptures(captures []capture) {
	for _, c := range captures {
		if !c.secret {
			continue
		}
		value, _ := c.expr.eval(&r.scope) // a failure is reported when the capture is taken
		if text, ok := value.(types.String); ok {
			r.scope.learnt.add(string(text), hidden)
		}
	}
}

// check evaluates a condition and records what it saw, with the class that its failure would have.
func (r *run) check(e *expression) (Check, Class) {
	passed, err := e.holds(&r.scope)
	if err != nil && r.explaining && r.scope.answer.passed {
		return Check{Expression: e.shown, Passed: true}, ClassExpect // it did hold, but the means to show why are gone
	}
	seen, class := r.explain(e, err, ClassExpect)
	return Check{Expression: e.shown, Passed: passed, Seen: humanize.Line(seen, longestMessage)}, class
}

// explain blames the body, not the expression, when the body is what could not be read.
func (r *run) explain(e *expression, cause error, class Class) (string, Class) {
	a := r.scope.answer
	if cause != nil && e.readsBody() && a.unusable != nil {
		return a.unusable.Error(), ClassBody
	}
	if cause != nil && e.reads("json") {
		if _, err := a.json(); err != nil {
			return withExcerpt(err.Error(), a.excerpt(r.secrets())), ClassBody
		}
	}
	return e.seen(&r.scope, r.secrets(), cause), class
}

func withExcerpt(message, excerpt string) string {
	if excerpt == "" {
		return message
	}
	return message + ": " + excerpt
}
