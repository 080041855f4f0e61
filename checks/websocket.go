package checks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// WebSocket connects, with the step's Headers and the run's cookies. To send anything it needs the step's ReadOnly.
// The answer is the first message for which Until holds. Without Until it is the first of all, and the step waits for
// one only if something reads it.
type WebSocket struct {
	URL          Text
	Subprotocols []string
	// Send holds text messages. In one that is a JSON object or array, templates are escaped as in a JSON body.
	Send  []Text
	Until Text
}

type webSocketStep struct {
	*step
	upgrade      *httpStep
	subprotocols []string
	messages     []func(*scope) (string, error)
	until        *expression
}

var (
	handshakeHeaders = []string{"Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Extensions"}
	// startsLikeJSON allows for the digits that Socket.IO puts first.
	startsLikeJSON = regexp.MustCompile(`^\d*(\[\s*\{?|\{)\s*"`)
)

func (w WebSocket) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	at := stepAt.to("websocket")
	c.refuseOtherKeys(stepAt, "websocket", spec, "headers", "auth", "read_only", "dry_run")
	s.method = "WEBSOCKET"
	upgrade := &httpStep{step: s, isWebSocket: true}
	c.compileURL(at, upgrade, w.URL, nil)
	c.compileHeaders(stepAt, upgrade, spec)
	s.shownURL = asWebSocketURL(s.shownURL)
	ws := &webSocketStep{step: s, upgrade: upgrade, subprotocols: w.Subprotocols}
	for i, text := range w.Send {
		ws.messages = append(ws.messages, c.compileMessage(at.to("send", strconv.Itoa(i)), text))
	}
	if upgrade.target != nil && upgrade.target.link && len(w.Send) > 0 {
		c.problemf(at.to("url"), "the url of a step that sends must be written out; a template can fill only part of it")
	}
	if w.Until != "" {
		ws.until, s.needsBody = c.conditionOn(s, at.to("until"), w.Until), true
	}
	c.permitSending(stepAt, at.to("send"), s, spec, len(w.Send) > 0)
	return ws
}

func (c *compiler) compileMessage(at path, text Text) func(*scope) (string, error) {
	if written := strings.TrimSpace(string(text)); !json.Valid([]byte(written)) || !strings.ContainsAny(written[:1], "{[") {
		t := c.template(at, text)
		if startsLikeJSON.MatchString(written) {
			t.escapeForBody("json")
		}
		return t.fill
	}
	document := c.jsonTemplate(at, text)
	return func(s *scope) (string, error) {
		filled, err := document.fill(s)
		return string(filled.appendTo(nil)), err
	}
}

// A WebSocket's origin is that of the HTTP request that opens it.
func asHTTPURL(address string) string {
	if lower := strings.ToLower(address); strings.HasPrefix(lower, "ws://") || strings.HasPrefix(lower, "wss://") {
		return "http" + address[len("ws"):]
	}
	return address
}

func asWebSocketURL(address string) string {
	if rest, ok := strings.CutPrefix(address, "http"); ok {
		return "ws" + rest
	}
	return address
}

// prepare fills in every template before anything is sent.
func (s *webSocketStep) prepare(ctx context.Context, r *run) (req request, messages []string, err error) {
	if req, err = s.upgrade.request(ctx, r); err != nil {
		return req, nil, err
	}
	if scheme, isLink := strings.CutPrefix(req.url.Scheme, "ws"); isLink {
		req.url.Scheme = "http" + scheme
	}
	for _, fill := range s.messages {
		message, err := fill(&r.scope)
		if err != nil {
			return req, nil, err
		}
		messages = append(messages, message)
	}
	return req, messages, nil
}

func (s *webSocketStep) preview(ctx context.Context, r *run) error {
	req, messages, err := s.prepare(ctx, r)
	if err == nil {
		err = r.previewRequest(ctx, req)
	}
	for _, message := range messages {
		r.noteSent("message", nil, []byte(message))
	}
	return err
}

func (s *webSocketStep) send(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	req, messages, err := s.prepare(ctx, r)
	if err != nil {
		return r.failedTo(s.name, err)
	}
	r.leaveFor(s.step)
	start, before := time.Now(), r.ownTime()
	socket, opening, err := s.open(ctx, r, req, out)
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	defer func() { _ = socket.Close() }()
	defer interrupt(ctx, socket.NetConn())()
	a, err := s.converse(r, socket, opening, messages)
	r.excuseSince(before, a, out)
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	r.answered(a, start, out)
	_ = socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), r.deadline) // a courtesy
	return nil, nil
}

func (s *webSocketStep) open(ctx context.Context, r *run, req request, out *StepResult) (*websocket.Conn, *answer, error) {
	passed, way, err := r.admit(ctx, req)
	if err != nil {
		return nil, nil, refusal(err, false)
	}
	conn, err := way.connect(ctx, nil, &out.Timings)
	if err != nil {
		return nil, nil, err
	}
	r.noteCertificate(conn.security)
	defer interrupt(ctx, conn)()
	dial, start := opened{conn.Conn}.DialContext, time.Now()
	u := *passed.URL
	u.Scheme, u.User = asWebSocketURL(u.Scheme), nil
	socket, res, err := (&websocket.Dialer{NetDialContext: dial, NetDialTLSContext: dial, Subprotocols: s.subprotocols}).DialContext(ctx, u.String(), passed.Header)
	out.Timings.FirstByte += time.Since(start)
	if err != nil {
		conn.close()
	}
	if res == nil {
		return nil, nil, err
	}
	defer func() { _ = res.Body.Close() }()
	a := &answer{status: res.StatusCode, header: res.Header, security: conn.security}
	a.body, _ = io.ReadAll(res.Body) // the library has read its start into memory
	out.Status, res.Request = a.status, passed.Request
	r.keepCookies(res)
	r.noteAnswer(res.Proto+" "+statusText(a.status), a)
	if a.status == http.StatusUnauthorized {
		s.upgrade.rejectToken(r)
	}
	if err != nil {
		return nil, nil, failuref(ClassStatus, "%s", withExcerpt("status is "+statusText(a.status)+", expected an upgrade to WebSocket", a.excerpt(r.secrets())))
	}
	return socket, a, nil
}

func (s *webSocketStep) converse(r *run, socket *websocket.Conn, opening *answer, messages []string) (*answer, error) {
	if len(messages) > 0 {
		if err := r.guard.admitMessages(s.step); err != nil {
			return nil, refusal(err, false)
		}
	}
	_ = socket.SetWriteDeadline(r.deadline) // each write replaces the connection's deadline with this one
	for _, message := range messages {
		r.noteSent("message", nil, []byte(message))
		if err := socket.WriteMessage(websocket.TextMessage, []byte(message)); err != nil {
			return nil, err
		}
	}
	if !s.needsBody {
		return opening, nil
	}
	socket.SetReadLimit(r.journey.maxBody)
	var unmet *Check // of the latest message, if that is gone
	for received := 0; ; received++ {
		a := &answer{run: r, status: opening.status, header: opening.header, security: opening.security}
		_, message, err := socket.NextReader()
		if err == nil {
			a.body, err = a.receive(message, r.journey.maxBody, -1, 0)
		}
		if err != nil {
			return nil, s.whyNoMessage(r, received, unmet, err)
		}
		r.bodyHold.Fit(int64(cap(a.body)))
		r.scope.answer = a
		r.noteAnswer("message", &answer{body: a.body})
		if s.until == nil || s.until.isTrue(&r.scope) {
			return a, nil
		}
		if r.lack != nil {
			return nil, r.lack
		}
		unmet = nil
		if len(a.body) > smallBody {
			check, _ := r.check(s.until)
			unmet = &check
		}
		r.rest()
		a.discard()
	}
}

func (s *webSocketStep) whyNoMessage(r *run, received int, unmet *Check, err error) error {
	if errors.Is(err, websocket.ErrReadLimit) {
		return failuref(ClassBody, "%v", tooLargeError(r.journey.maxBody))
	}
	class, message := r.describe(err)
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		message = withExcerpt(fmt.Sprint("the server closed the WebSocket with code ", closed.Code), closed.Text)
	}
	if received == 0 {
		return failuref(class, "connected, but %s", message)
	}
	if unmet == nil {
		check, _ := r.check(s.until)
		unmet = &check
	}
	return failuref(class, "%s was still false at message %d (%s), then %s", unmet.Expression, received, unmet.Seen, message)
}
