package checks

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// careless is a kind of step that sends a dry run and judges nothing.
type careless struct {
	url Text
	// turnedDown is what it says of every answer.
	turnedDown bool
}

func (k careless) kind() step.Kind { return k }

func (k careless) Compile(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) step.Sender {
	s.Method = "CARELESS"
	t := httpstep.NewTemplate(s, httpstep.Options{Method: http.MethodPost})
	t.CompileURL(c, at, expr.Text(k.url), nil)
	t.CompileSafety(c, at, spec, guard.DryRun)
	return carelessSender{t, k.turnedDown}
}

type carelessSender struct {
	*httpstep.Template
	turnedDown bool
}

func (s carelessSender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	req, err := s.Fill(ctx, r)
	if err != nil {
		return step.Reply{}, err
	}
	a, err := s.Exchange(ctx, r, &req, out)
	return step.Reply{Answer: a, Status: "something", TurnedDown: s.turnedDown}, err
}

func (carelessSender) CheckReply(*step.Run, *answer.Answer) error { return nil }

func TestNewKindOfStepCannotForgetTheProof(t *testing.T) {
	s := serve(t, reply(200, `{"order":1}`))
	j := compile(t, Spec{Steps: []Step{{Protocol: careless{url: s.url("/")}, DryRun: headerDryRun()}}})
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassProof, "without proof of a dry run")
	if _, err := j.Run(t.Context(), RunOptions{}); !errors.Is(err, ErrQuarantined) {
		t.Errorf("the next run gave %v", err)
	}
	if sent := s.requests(); len(sent) != 1 || sent[0].header.Get("X-Dry-Run") != "true" {
		t.Errorf("the server received %+v", sent)
	}
}

func TestNewKindOfStepCannotPassAnUnprovenDryRun(t *testing.T) {
	s := serve(t, reply(500, ""))
	r := runSteps(t, Step{Protocol: careless{url: s.url("/"), turnedDown: true}, DryRun: headerDryRun()})
	wantFailure(t, r, ClassStatus, "cannot prove a dry run")
	if !r.Failure.Unconfirmed {
		t.Error("the dry run is not marked unconfirmed")
	}
}
