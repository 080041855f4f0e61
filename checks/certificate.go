package checks

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/internal/humanize"
)

// Certificate is the one of a server's chain that expires first.
type Certificate struct {
	// Address is the server's host and port, as the journey names them. Subject is the certificate's name.
	Address, Subject    string
	NotBefore, NotAfter time.Time
}

// security is what a TLS handshake showed.
type security struct {
	first    Certificate
	leaf     *x509.Certificate
	version  uint16
	protocol string
}

func securityOf(conn *tls.Conn, to origin) *security {
	state := conn.ConnectionState()
	byExpiry := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
	// Clients need only one good chain, so an old cross-signature that the server still sends does not count.
	var firsts []*x509.Certificate
	for _, chain := range state.VerifiedChains {
		firsts = append(firsts, slices.MinFunc(chain, byExpiry))
	}
	leaf := state.PeerCertificates[0]
	first := leaf
	if len(firsts) > 0 {
		first = slices.MaxFunc(firsts, byExpiry)
	}
	return &security{Certificate{to.address, nameOn(first), first.NotBefore, first.NotAfter}, leaf, state.Version, state.NegotiatedProtocol}
}

func nameOn(c *x509.Certificate) string {
	if c.Subject.CommonName == "" && len(c.DNSNames) > 0 {
		return humanize.Line(c.DNSNames[0], longestShownValue)
	}
	return humanize.Line(c.Subject.CommonName, longestShownValue)
}

var securityKeys = []string{"days_left", "expires_at", "issuer", "names", "subject", "version"}

// value is the tls variable.
func (s *security) value() ref.Val {
	if s == nil {
		return types.NewErr("this step did not use TLS")
	}
	const tenthOfADay = 24 * time.Hour / 10
	names := slices.Clone(s.leaf.DNSNames)
	for _, ip := range s.leaf.IPAddresses {
		names = append(names, ip.String())
	}
	adapter := types.DefaultTypeAdapter
	return adapter.NativeToValue(map[string]ref.Val{
		"days_left": types.Double(time.Until(s.first.NotAfter)/tenthOfADay) / 10, "expires_at": types.Timestamp{Time: s.first.NotAfter},
		"issuer": types.String(s.leaf.Issuer.String()), "subject": types.String(s.leaf.Subject.String()),
		"names": types.NewStringList(adapter, names), "version": types.String(strings.TrimPrefix(tls.VersionName(s.version), "TLS ")),
	})
}

// noteCertificate keeps the one that expires first, if an address has shown several.
func (r *run) noteCertificate(s *security) {
	if s == nil {
		return
	}
	if i := slices.IndexFunc(r.certificates, func(c Certificate) bool { return c.Address == s.first.Address }); i < 0 {
		r.certificates = append(r.certificates, s.first)
	} else if s.first.NotAfter.Before(r.certificates[i].NotAfter) {
		r.certificates[i] = s.first
	}
}
