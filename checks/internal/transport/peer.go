package transport

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/humanize"
)

// notePeer tells the run, if it asks, whom it is speaking to.
func notePeer(into *report.Peer, peer report.Peer) {
	if into != nil {
		*into = peer
	}
}

// dialledAddress returns the address that a dial reached. If it failed, that is the one whose error is told.
func dialledAddress(asked string, conn net.Conn, err error) netip.AddrPort {
	var remote net.Addr
	if err == nil {
		remote = conn.RemoteAddr()
	} else if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		remote = failed.Addr
	}
	if tcp, ok := remote.(*net.TCPAddr); ok {
		return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
	}
	literal, _ := netip.ParseAddrPort(asked) // a name has no address
	return literal
}

// firstOfSeveralError is the error of the first address that a dial tried. Those of the others are lost.
type firstOfSeveralError struct{ error }

func (e firstOfSeveralError) Unwrap() error { return e.error }

// amongSeveral marks the error of a dial whose lookup found several addresses of one family.
func amongSeveral(err error, found []net.IPAddr) error {
	ipv4 := 0
	for _, address := range found {
		if address.IP.To4() != nil {
			ipv4++
		}
	}
	if err == nil || max(ipv4, len(found)-ipv4) < 2 {
		return err
	}
	return firstOfSeveralError{err}
}

// refusedCertificate names the certificate that failed a handshake, if one did.
func refusedCertificate(err error) string {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && len(refused.UnverifiedCertificates) > 0 {
		return describeCertificate(refused.UnverifiedCertificates[0])
	}
	return ""
}

// describeCertificate ends with the start of the fingerprint, since two certificates can agree in all the rest.
func describeCertificate(c *x509.Certificate) string {
	issuer := humanize.Line(c.Issuer.CommonName, report.LongestValue)
	if issuer == "" {
		issuer = humanize.Line(c.Issuer.String(), report.LongestValue)
	}
	fingerprint := sha256.Sum256(c.Raw)
	return fmt.Sprintf("%s (from %s, until %s, SHA-256 %x)", nameOn(c), issuer, c.NotAfter.UTC().Format(time.DateOnly), fingerprint[:4])
}
