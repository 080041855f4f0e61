package mail

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/textproto"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// Fault says what a failure is about.
type Fault int

// The faults.
const (
	// Relay means that no other mail would fare better: the connection, the sign-in or the sender has failed.
	Relay Fault = iota
	// Recipient means that the relay did not take the address. A relay that does not serve probe can say that of all.
	Recipient
	// Content means that the relay did not take this message.
	Content
)

// Error is a failure to send. Its text has no password and no address.
type Error struct {
	Fault Fault
	// Permanent means that trying again will not help until something is changed.
	Permanent bool
	// Status is the relay's enhanced status code, such as 5.1.1, if it gave one.
	Status string
	text   string
	cause  error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.cause }

const (
	firstPermanentCode = 500
	closingCode        = 421
)

func (s Server) connectError(ctx context.Context, err error) *Error {
	failure := &Error{Fault: Relay, text: s.describe(err), cause: err}
	reply, isReply := errors.AsType[*textproto.Error](err)
	_, isNetwork := errors.AsType[net.Error](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, isNotTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case ctx.Err() != nil:
		failure.text = "the relay gave no answer in time; check host, port and tls"
	case isReply:
		failure.Permanent = reply.Code >= firstPermanentCode
		if failure.Permanent && strings.Contains(failure.text, "AUTH") {
			failure.text += "; check user and password"
		}
	case isCertificate:
		failure.Permanent = true
		failure.text += "; if the relay's authority is your own, give it as ca"
	case isNotTLS:
		failure.Permanent = true
		failure.text = "the relay does not begin with TLS on this port; set tls: starttls"
	case strings.Contains(failure.text, "does not support STARTTLS"):
		failure.Permanent = true
		failure.text = "the relay does not offer STARTTLS; use its port for TLS, or set tls: off to send mail unencrypted"
	case isNetwork, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), host.IsLack(err):
		// These pass by themselves.
	default:
		failure.Permanent = true // such as a relay that offers no way to sign in
	}
	return failure
}

func (s Server) sendError(ctx context.Context, err error) *Error {
	failure := &Error{Fault: Relay, text: s.describe(err), cause: err}
	refusal, ok := errors.AsType[*gomail.SendError](err)
	switch {
	case ctx.Err() != nil:
		failure.text = "the relay gave no answer in time"
		return failure
	case !ok, refusal.ErrorCode() == 0, refusal.ErrorCode() == closingCode:
		return failure
	}
	failure.Permanent = refusal.ErrorCode() >= firstPermanentCode
	failure.Status = enhancedStatus.FindString(failure.text)
	switch refusal.Reason {
	case gomail.ErrSMTPRcptTo:
		failure.Fault = Recipient
	case gomail.ErrSMTPDataClose:
		failure.Fault = Content
	default:
	}
	return failure
}

var (
	enhancedStatus = lazyregexp.New(`\b[45]\.\d{1,3}\.\d{1,3}\b`)
	anAddress      = lazyregexp.New(`[^\s<>"]+@[^\s<>",]+`)
)

// describe drops what go-mail appends to the relay's words, and hides what the relay may repeat.
func (s Server) describe(err error) string {
	const longest = 300
	text, _, _ := strings.Cut(err.Error(), ", affected ")
	if len(s.Password) >= secret.Shortest {
		encode := func(plain string) string { return base64.StdEncoding.EncodeToString([]byte(plain)) }
		for _, form := range []string{encode("\x00" + s.User + "\x00" + s.Password), encode(s.Password), s.Password} {
			text = strings.ReplaceAll(text, form, secret.Hidden)
		}
	}
	return humanize.Line(anAddress.ReplaceAllString(text, "(address)"), longest)
}
