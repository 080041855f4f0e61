package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/humanize"
)

// explainRefusal adds what a server's alert leaves out, if the server refused before it had chosen a cipher.
func explainRefusal(err error, state tls.ConnectionState, insecure bool) error {
	text := err.Error()
	switch {
	case state.CipherSuite != 0:
		return err
	case strings.Contains(text, "protocol version"):
		return fmt.Errorf("%w; probe needs TLS 1.2 or later", err)
	case !strings.HasSuffix(text, "handshake failure") && !strings.HasSuffix(text, "insufficient security level"):
		return err
	case insecure:
		return fmt.Errorf("%w: the server takes none of probe's ciphers, or not this name; probe has no DHE, CCM or Camellia", err)
	}
	return fmt.Errorf("%w: the server takes none of probe's ciphers, or not this name; "+
		"old ciphers (RSA key exchange, CBC-SHA256) need tls.insecure", err)
}

func describeTLS(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return describeDates(invalid.Cert) + blameIssuer(err, invalid.Cert)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS; if that is meant, use http:// in a URL, or plaintext: true for gRPC"
	}
	unverified, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return report.RootCause(err)
	}
	const unknownAuthority = "certificate signed by unknown authority"
	text := strings.TrimPrefix(unverified.Err.Error(), "x509: ")
	if text == unknownAuthority { // a longer text has found the issuer, and says what is wrong with it
		return text + describeIssuer(unverified.UnverifiedCertificates)
	}
	return text
}

func describeDates(c *x509.Certificate) string {
	if time.Now().Before(c.NotBefore) {
		return "the certificate is not valid before " + c.NotBefore.UTC().Format(time.RFC3339)
	}
	return "the certificate expired at " + c.NotAfter.UTC().Format(time.RFC3339)
}

// blameIssuer keeps people from renewing the server's own certificate when another is at fault.
func blameIssuer(err error, atFault *x509.Certificate) string {
	unverified, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || len(unverified.UnverifiedCertificates) == 0 || unverified.UnverifiedCertificates[0].Equal(atFault) {
		return ""
	}
	return fmt.Sprintf("; it is that of the issuer %q, and not the server's own", nameOn(atFault))
}

// describeIssuer says where the chain that a server sent breaks off. The server may have sent it in any order.
func describeIssuer(sent []*x509.Certificate) string {
	bySubject := map[string]*x509.Certificate{}
	for _, c := range sent {
		bySubject[string(c.RawSubject)] = c
	}
	last := sent[0]
	for range sent {
		if issuer := bySubject[string(last.RawIssuer)]; issuer != nil {
			last = issuer
		}
	}
	name := last.Issuer.CommonName
	if name == "" {
		name = last.Issuer.String()
	}
	name = humanize.Line(name, report.LongestValue)
	if bytes.Equal(last.RawIssuer, last.RawSubject) {
		return fmt.Sprintf(" %q, which signed itself; to trust it, put it in tls.ca", name)
	}
	return fmt.Sprintf(" %q: the server's chain lacks that intermediate certificate, or it is a private root that belongs in tls.ca", name)
}
