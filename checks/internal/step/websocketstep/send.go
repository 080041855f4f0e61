package websocketstep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/checks/internal/transport"
)

// longestRefusal is as much as the library reads of an answer that is no upgrade.
const longestRefusal = 1024

var errOnlyStart = errors.New("only the start of the body was read")

type sender struct {
	step         *step.Step
	upgrade      *httpstep.Template
	subprotocols []string
	messages     []message
	until        *expr.Expression
}

// fill fills in every template before anything is sent.
func (s *sender) fill(ctx context.Context, r *step.Run) (req guard.Request, texts []string, err error) {
	req, err = s.upgrade.Fill(ctx, r)
	if err != nil {
		return req, nil, err
	}
	if rest, found := strings.CutPrefix(req.URL.Scheme, "ws"); found { // only a link still has this scheme
		req.URL.Scheme = "http" + rest
	}
	for _, fill := range s.messages {
		text, err := fill(&r.Scope)
		if err != nil {
			return req, nil, err
		}
		texts = append(texts, text)
	}
	return req, texts, nil
}

func (s *sender) Preview(ctx context.Context, r *step.Run) error {
	req, texts, err := s.fill(ctx, r)
	if err == nil {
		err = s.upgrade.PreviewRequest(ctx, r, req)
	}
	for _, text := range texts {
		r.Transcript.Sent("message", nil, []byte(text))
	}
	return err
}

func (s *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	req, texts, err := s.fill(ctx, r)
	if err != nil {
		return step.Reply{}, err
	}
	login, err := s.upgrade.FillLogin(r, req.URL)
	if err != nil {
		return step.Reply{}, err
	}
	r.LeaveFor(s.step)
	r.StartTimer()
	req, err = login.SignAhead(ctx, r, req, out)
	if err != nil {
		return step.Reply{}, err
	}
	admitted, route, err := s.upgrade.Admit(ctx, r, req)
	if err != nil {
		return step.Reply{}, step.Refusal(err)
	}
	socket, err := route.ConnectWebSocket(ctx, admitted, &out.Timings)
	if err != nil {
		return step.Reply{}, err
	}
	defer socket.Close()
	defer r.StopTimer()

	a, err := s.open(ctx, r, socket, out)
	if err == nil {
		err = s.sendAll(r, socket, texts)
	}
	if err == nil && s.step.NeedsBody {
		a, err = s.await(r, socket, a)
	}
	if err != nil {
		return step.Reply{}, err
	}
	r.StopTimer()
	socket.AnnounceClose(r.Budget.Deadline)
	return step.Reply{Answer: a}, nil
}

// CheckReply has nothing to add: a refused upgrade has failed in Send.
func (s *sender) CheckReply(*step.Run, *answer.Answer) error { return nil }

// open upgrades the connection, and returns the server's answer to that.
func (s *sender) open(ctx context.Context, r *step.Run, socket *transport.WebSocket, out *report.Step) (*answer.Answer, error) {
	r.NoteHandshake(socket.Handshake())
	res, err := socket.Upgrade(ctx, s.subprotocols, &out.Timings)
	if res == nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	a := &answer.Answer{URL: res.Request.URL, Status: res.StatusCode, Header: res.Header, Handshake: socket.Handshake()}
	a.Body, _ = io.ReadAll(res.Body) // it is in memory
	if len(a.Body) >= longestRefusal {
		a.Unusable = errOnlyStart
	}
	httpstep.NoteStatus(out, a.Status)
	r.NoteAnswer(a, a.Status)
	httpstep.KeepCookies(r, res)
	status := report.StatusText(a.Status)
	r.Transcript.Received(res.Proto+" "+status, a.Header, a.Body)
	if a.Status == http.StatusUnauthorized {
		s.upgrade.RejectToken(r)
	}
	if err != nil {
		return nil, report.Errorf(report.Status, "%s", r.WithExcerpt("status is "+status+", expected an upgrade to WebSocket", a))
	}
	return a, nil
}

func (s *sender) sendAll(r *step.Run, socket *transport.WebSocket, texts []string) error {
	admitted, err := r.AdmitMessages(s.step, texts...)
	if err != nil {
		return err
	}
	for i, m := range admitted {
		r.Transcript.Sent("message", nil, []byte(texts[i]))
		if err := socket.Send(m, r.Budget.Deadline); err != nil {
			return err
		}
	}
	return nil
}

// await returns the first message for which until holds, with the status and headers of the upgrade.
func (s *sender) await(r *step.Run, socket *transport.WebSocket, upgrade *answer.Answer) (*answer.Answer, error) {
	var unmet *report.Check // of the latest message, if that has been discarded
	for received := 0; ; received++ {
		a := r.NewAnswer(s.step)
		a.URL = upgrade.URL
		a.Status = upgrade.Status
		a.Header = upgrade.Header
		a.Handshake = upgrade.Handshake
		next, err := socket.Next(r.Journey.MaxBody)
		if err == nil {
			a.Body, err = a.Receive(next, r.Journey.MaxBody, -1, 0)
		}
		if err != nil {
			return nil, s.whyNoMessage(r, received, unmet, err)
		}
		r.Budget.Body.Fit(int64(cap(a.Body)))
		r.Scope.Answer = a
		r.NoteAnswer(a, a.Status)
		r.Transcript.Received("message", nil, a.Body)
		if s.until == nil || s.until.IsTrue(&r.Scope) {
			return a, nil
		}
		if lack := r.Budget.Lack(); lack != nil {
			return nil, lack
		}
		unmet = nil
		if a.IsLarge() {
			check, _ := r.Check(s.until)
			unmet = &check
		}
		r.ReleaseMemory()
		a.Discard()
	}
}

func (s *sender) whyNoMessage(r *step.Run, received int, unmet *report.Check, err error) error {
	if errors.Is(err, websocket.ErrReadLimit) {
		return report.Errorf(report.Body, "%v", answer.TooLargeError(r.Journey.MaxBody))
	}
	class, why := r.Describe(err)
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		why = report.WithExcerpt(fmt.Sprint("the server closed the WebSocket with code ", closed.Code), closed.Text)
		if closed.Code != websocket.CloseAbnormalClosure { // whose text is the library's
			r.Latest.Error = closed.Text
		}
	}
	if received == 0 {
		return report.Errorf(class, "connected, but %s", why)
	}
	if unmet == nil {
		check, _ := r.Check(s.until)
		unmet = &check
	}
	return report.Errorf(class, "%s was still false at message %d (%s), then %s", unmet.Expression, received, unmet.Seen, why)
}
