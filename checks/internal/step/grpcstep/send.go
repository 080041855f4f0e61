package grpcstep

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

type sender struct {
	*httpstep.Template
	fullMethod string
	// judgesHealth fails an answer that does not say SERVING.
	judgesHealth bool
	codes        []int
	known        *method // nil if the server is asked
	reflected    atomic.Pointer[method]
}

func (s *sender) fill(ctx context.Context, r *step.Run) (guard.Request, error) {
	req, err := s.Fill(ctx, r)
	if err != nil {
		return req, err
	}
	req.Header.Set("Content-Type", "application/grpc")
	req.Header.Set("Te", "trailers")
	return req, nil
}

func (s *sender) Preview(ctx context.Context, r *step.Run) error {
	req, err := s.fill(ctx, r)
	if err != nil {
		return err
	}
	if s.known == nil {
		r.Transcript.Remark("First the server is asked for the method's description, by reflection.")
	}
	if s.known == nil && s.Step.Permit.Ground == guard.ProvenEachTime {
		r.Transcript.Remark("The call is sent only if that marks it NO_SIDE_EFFECTS.")
	}
	req.ProvenRead = true
	return s.PreviewRequest(ctx, r, req)
}

func (s *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	req, err := s.fill(ctx, r)
	if err != nil {
		return step.Reply{}, err
	}
	r.StartTimer()
	m, err := s.describe(ctx, r, req, out)
	if err != nil {
		return step.Reply{}, err
	}
	req.Encode = m.encode
	req.ProvenRead = m.noSideEffects
	res, err := call(ctx, r, s.Template, req, out)
	if err != nil {
		return step.Reply{}, err
	}

	a := res.answer
	a.Status = res.code
	a.Body = nil
	r.NoteSummary(a)
	if res.code == codeOK && a.Unusable == nil {
		a.Body, a.Unusable = decodeWithin(a, m, res.payload)
	}
	if res.code == codeResourceExhausted || res.code == codeUnavailable {
		out.Overloaded = true
	}
	out.Refused = slices.Contains(refusals, codeNames[res.code])
	out.Abandoned = res.code == codeDeadlineExceeded
	r.Transcript.Received("gRPC "+res.String(), a.Header, a.Body)
	return step.Reply{Answer: a, Status: codeNames[res.code], TurnedDown: res.code != codeOK}, nil
}

// decodeWithin decodes a message within the answer's memory budget.
func decodeWithin(a *answer.Answer, m *method, payload []byte) ([]byte, error) {
	const memoryPerByte = 64 // an estimate on the high side
	if err := a.MakeRoom(memoryPerByte * len(payload)); err != nil {
		return nil, err
	}
	return m.decode(payload)
}

func (s *sender) CheckReply(_ *step.Run, a *answer.Answer) error {
	if !slices.Contains(s.codes, a.Status) {
		var wanted []string
		for _, code := range s.codes {
			wanted = append(wanted, codeNames[code])
		}
		message := "status is " + codeNames[a.Status] + ", expected " + strings.Join(wanted, " or ")
		return report.Errorf(report.Status, "%s", report.WithExcerpt(message, statusMessage(a)))
	}
	if a.Unusable != nil {
		return report.Errorf(report.Body, "%v", a.Unusable)
	}
	if s.judgesHealth && a.Status == codeOK {
		health, _ := a.JSON()
		if state := memberOf(health, "status"); state != types.String("SERVING") {
			return report.Errorf(report.Status, "the server's health is %v, expected SERVING", state)
		}
	}
	return nil
}

// memberOf is nil unless v is an object with that member.
func memberOf(v ref.Val, name string) ref.Val {
	if object, ok := v.(traits.Mapper); ok {
		member, _ := object.Find(types.String(name))
		return member
	}
	return nil
}
