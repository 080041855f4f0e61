package tcpstep

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

type sender struct {
	step    *step.Step
	message *expr.Template // nil if nothing is sent
	until   *expr.Expression
}

func (s *sender) fill(r *step.Run) (string, error) {
	if s.message == nil {
		return "", nil
	}
	return s.message.Fill(&r.Scope)
}

// title is the line about the connection in a transcript.
func (s *sender) title() string {
	to := s.step.Permit.Origin
	return "connect to " + to.Scheme + "://" + to.Address
}

func (s *sender) Preview(_ context.Context, r *step.Run) error {
	message, err := s.fill(r)
	r.Transcript.Sent(s.title(), nil, []byte(message))
	return err
}

func (s *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	message, err := s.fill(r)
	if err != nil {
		return step.Reply{}, err
	}
	r.LeaveFor(s.step)
	r.StartTimer()
	r.Transcript.Sent(s.title(), nil, nil)
	admitted, route := r.AdmitConnection(s.step.Permit)
	socket, err := route.OpenSocket(ctx, admitted, &out.Timings)
	if err != nil {
		return step.Reply{}, err
	}
	defer socket.Close()
	// The end of ctx closes the socket. A deadline would not do, since the reader moves that as it waits for silence.
	defer context.AfterFunc(ctx, socket.Close)()
	r.NoteHandshake(socket.Handshake())

	a := r.NewAnswer(s.step)
	a.Handshake = socket.Handshake()
	r.NoteAnswer(a, 0)
	err = s.converse(ctx, r, socket, message, a, out)
	if len(a.Body) > 0 {
		r.Transcript.Received("answer", nil, a.Body)
	}
	a.CutShort = err != nil
	return step.Reply{Answer: a}, err
}

// CheckReply has nothing to add: a socket has no status.
func (s *sender) CheckReply(*step.Run, *answer.Answer) error { return nil }

// converse sends the message, if there is one, and reads into a, if anything reads the answer.
func (s *sender) converse(
	ctx context.Context, r *step.Run, socket *transport.Socket, message string, a *answer.Answer, out *report.Step,
) (err error) {
	if message != "" {
		admitted, refusal := r.AdmitMessages(s.step, message)
		if refusal != nil {
			return refusal
		}
		r.Transcript.Sent("message", nil, []byte(message))
		err = socket.Send(admitted[0])
	}
	if err == nil && s.step.NeedsBody {
		reader := reader{sender: s, run: r, socket: socket, answer: a}
		err = reader.read(out)
	}
	if err == nil {
		return nil
	}
	return s.explain(r, cmp.Or(ctx.Err(), err), message, a)
}

// explain words an error that came after the connection was made.
func (s *sender) explain(r *step.Run, err error, message string, a *answer.Answer) error {
	if report.IsSettled(err) {
		return err
	}
	class, why := r.Describe(err)
	lacksLineEnd := message != "" && !strings.HasSuffix(message, "\n")
	if class == report.Timeout && len(a.Body) == 0 && lacksLineEnd {
		why += `; what was sent has no line end, such as \r\n`
	}
	if s.until == nil || len(a.Body) == 0 {
		return report.Errorf(class, "connected, but %s", why)
	}
	check, _ := r.Check(s.until)
	return report.Errorf(class, "%s was still false (%s), then %s", check.Expression, check.Seen, why)
}

// hasEnough reports whether the reading can stop. Without until, a step that captures reads on, since half of a value
// would satisfy the capture.
func (s *sender) hasEnough(r *step.Run) bool {
	if s.until != nil {
		return s.until.IsTrue(&r.Scope)
	}
	expect := s.step.Expect
	return len(s.step.Captures) == 0 && slices.ContainsFunc(expect, (*expr.Expression).ReadsBody) && expr.AllTrue(expect, &r.Scope)
}
