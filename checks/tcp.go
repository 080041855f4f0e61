package checks

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"cel.dev/cel-go/common/types/ref"
)

// TCP connects to a port. To send anything it needs the step's ReadOnly. If something reads the answer, the step
// reads until Until holds. Without Until, it reads until its expectations hold, or the server closes or falls silent.
type TCP struct {
	// Address is a host and port.
	Address     Text
	TLS         bool
	Send, Until Text
}

// TLS makes a handshake, which verifies the certificate, and sends nothing.
type TLS struct {
	// Address is a host, with a port if that is not 443.
	Address Text
}

type tcpStep struct {
	*step
	to      origin
	message *template
	until   *expression
}

func (t TCP) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	at, scheme := stepAt.to("tcp"), "tcp"
	c.refuseOtherKeys(stepAt, "tcp", spec, "read_only", "dry_run")
	compiled := &tcpStep{step: s}
	if compiled.to, _ = c.address(at, scheme, t.Address); t.TLS {
		compiled.to.scheme = "tls"
	}
	s.method, s.shownURL = "TCP", compiled.to.address
	if t.Send != "" {
		compiled.message = c.template(at.to("send"), t.Send)
		for i := range compiled.message.parts {
			compiled.message.parts[i].write = writeWithinLine
		}
	}
	if t.Until != "" {
		compiled.until, s.needsBody = c.conditionOn(s, at.to("until"), t.Until), true
	}
	c.permitSending(stepAt, at.to("send"), s, spec, t.Send != "")
	return compiled
}

func (t TLS) compile(c *compiler, stepAt path, s *step, spec Step) sender {
	c.refuseOtherKeys(stepAt, "tls", spec)
	to, _ := c.address(stepAt.to("tls"), "tls", t.Address)
	s.method, s.shownURL, s.permit = "TLS", to.address, safeMethod
	return &tcpStep{step: s, to: to}
}

// writeWithinLine keeps a captured value from ending one command and beginning another.
func writeWithinLine(v ref.Val) (string, error) {
	text, err := escapedWith(nil)(v)
	if err == nil && strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New("the value holds a line break or another control character")
	}
	return text, err
}

// address compiles the address key of a step. A scheme without a usual port needs one written.
func (c *compiler) address(at path, scheme string, text Text) (origin, bool) {
	host, port, err := splitAddress(c.fixedText(at.to("address"), text))
	if port == "" {
		port = map[string]string{"tls": "443", "https": "443", "dns": "53"}[scheme]
	}
	if err != nil || port == "" {
		c.problemf(at.to("address"), "%s needs an address that is a host and port, with no scheme or path, such as address: shop.example.com:8443", at[len(at)-1])
		return origin{}, false
	}
	to := origin{scheme, net.JoinHostPort(host, port)}
	if scheme != "dns" {
		c.noteHome(to)
	}
	return to, true
}

func (s *tcpStep) fill(r *run) (string, error) {
	if s.message == nil {
		return "", nil
	}
	return s.message.fill(&r.scope)
}

func (s *tcpStep) preview(_ context.Context, r *run) error {
	message, err := s.fill(r)
	r.noteSent("connect to "+s.to.scheme+"://"+s.to.address, nil, []byte(message))
	return err
}

func (s *tcpStep) send(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	message, err := s.fill(r)
	if err != nil {
		return r.failedTo(s.name, err)
	}
	r.leaveFor(s.step)
	start, before := time.Now(), r.ownTime()
	r.noteSent("connect to "+s.to.scheme+"://"+s.to.address, nil, nil)
	a, err := s.converse(ctx, r, message, out)
	r.excuseSince(before, a, out)
	if a != nil && len(a.body) > 0 {
		r.noteAnswer("answer", a)
	}
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	r.answered(a, start, out)
	return nil, nil
}

func (s *tcpStep) converse(ctx context.Context, r *run, message string, out *StepResult) (*answer, error) {
	conn, err := r.routeTo(s.to).connect(ctx, nil, &out.Timings)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	// Closed, not given a deadline, which the wait for silence would undo.
	defer context.AfterFunc(ctx, conn.close)()
	r.noteCertificate(conn.security)
	a := &answer{run: r, security: conn.security}
	if message != "" {
		if err := r.guard.admitMessages(s.step); err != nil {
			return a, refusal(err, false)
		}
		r.noteSent("message", nil, []byte(message))
		_, err = io.WriteString(conn, message)
	}
	if err == nil && s.needsBody {
		err = (&tcpReader{step: s, conn: conn, answer: a}).read(out)
	}
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	if _, known := errors.AsType[*classified](err); err == nil || known {
		return a, err
	}
	class, why := r.describe(err)
	if class == ClassTimeout && len(a.body) == 0 && message != "" && !strings.HasSuffix(message, "\n") {
		why += `; what was sent has no line end, such as \r\n`
	}
	if s.until == nil || len(a.body) == 0 {
		return a, failuref(class, "connected, but %s", why)
	}
	check, _ := r.check(s.until)
	return a, failuref(class, "%s was still false (%s), then %s", check.Expression, check.Seen, why)
}

// hasEnough is never sure of a capture without Until: half a value would do for one.
func (s *tcpStep) hasEnough(r *run) bool {
	if s.until != nil {
		return s.until.isTrue(&r.scope)
	}
	return len(s.captures) == 0 && slices.ContainsFunc(s.expect, (*expression).readsBody) &&
		!slices.ContainsFunc(s.expect, func(e *expression) bool { return !e.isTrue(&r.scope) })
}
