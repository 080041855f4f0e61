package checks

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// classified is an error whose class and wording are already settled.
type classified struct {
	class   Class
	message string
}

func (e *classified) Error() string { return e.message }

func failuref(class Class, format string, args ...any) error {
	return &classified{class, fmt.Sprintf(format, args...)}
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

// describe puts a network error into an operator's words.
func (r *run) describe(err error) (Class, string) {
	r.noteLack(err)
	if known, ok := errors.AsType[*classified](err); ok {
		return known.class, known.message
	}
	if dial, ok := errors.AsType[*dialError](err); ok {
		return dial.class, r.describeDial(dial)
	}
	if isTimeout(err) {
		return ClassTimeout, fmt.Sprintf("no answer within the journey's timeout of %s", r.journey.timeout)
	}
	if strings.Contains(err.Error(), "remote error: tls:") {
		return ClassTLS, "the server ended the TLS session: " + rootCause(err)
	}
	if strings.Contains(err.Error(), "http2: frame too large") {
		return ClassConnection, "the answer is not HTTP/2; is this the gRPC port, and does it need TLS?"
	}
	return ClassConnection, "no answer: " + rootCause(err)
}

// within names the limit that ran out: that of a phase, or the journey's.
func (r *run) within(limit time.Duration) string {
	if time.Now().Before(r.deadline) {
		return "within " + limit.String()
	}
	return "within the journey's timeout of " + r.journey.timeout.String()
}

func (r *run) describeDial(e *dialError) string {
	peer, within := e.peer, r.within
	lookup, isLookup := errors.AsType[*net.DNSError](e)
	switch {
	case e.class == ClassDNS && isTimeout(e):
		return fmt.Sprintf("cannot resolve %s: no reply from DNS %s", peer, within(r.journey.dialer.connectTimeout))
	case isLookup:
		return fmt.Sprintf("cannot resolve %s: %s", lookup.Name, lookup.Err)
	case e.class == ClassTLS && isTimeout(e):
		return fmt.Sprintf("no TLS handshake with %s %s", peer, within(r.journey.dialer.tlsTimeout))
	case e.class == ClassTLS:
		return fmt.Sprintf("TLS with %s failed: %s", peer, describeTLS(e.err))
	case isTimeout(e):
		return fmt.Sprintf("cannot connect to %s %s", peer, within(r.journey.dialer.connectTimeout))
	}
	return fmt.Sprintf("cannot connect to %s: %s", peer, rootCause(e.err))
}

func describeTLS(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		if time.Now().Before(invalid.Cert.NotBefore) {
			return "the certificate is not valid before " + invalid.Cert.NotBefore.UTC().Format(time.RFC3339)
		}
		return "the certificate expired at " + invalid.Cert.NotAfter.UTC().Format(time.RFC3339)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS; if that is meant, use http:// in a URL, or plaintext: true for gRPC"
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return strings.TrimPrefix(unverified.Err.Error(), "x509: ")
	}
	return rootCause(err)
}

// rootCause drops the wrapping that names system calls and ephemeral ports.
func rootCause(err error) string {
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.HasSuffix(err.Error(), "server closed idle connection") {
		return "the server closed the connection"
	}
	return err.Error()
}

// describeCut explains a body that stopped arriving.
func (r *run) describeCut(a *answer) (Class, string) {
	r.noteLack(a.unusable)
	if isTimeout(a.unusable) {
		return ClassTimeout, fmt.Sprintf("status %d, but the body was not complete within the journey's timeout of %s", a.status, r.journey.timeout)
	}
	return ClassConnection, fmt.Sprintf("status %d, but the body was cut short: %s", a.status, rootCause(a.unusable))
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}
