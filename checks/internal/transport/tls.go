package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/formats/certpem"
	"github.com/probe/probe/internal/humanize"
)

func (d *Dialer) readTLS() {
	d.TLS = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: d.InsecureTLS} //nolint:gosec // only if the journey asks for it
	// Some servers ask for a client certificate only once they have seen the path. Their own certificate cannot change then.
	d.TLS.Renegotiation = tls.RenegotiateFreelyAsClient
	if d.InsecureTLS {
		d.TLS.CipherSuites = withOldCiphers()
	}
	if d.RootCAs != "" {
		pool, err := certpem.Pool(d.RootCAs, "ca.pem")
		if err != nil {
			d.refuse(err.Error(), "tls", "ca")
		}
		d.TLS.RootCAs = pool
	}
	_, certErr := certpem.Chain(d.ClientCert, "client.pem")
	keyErr := certpem.CheckKey(d.ClientKey, "client.key")
	switch {
	case d.ClientCert == "" && d.ClientKey == "":
	case d.ClientKey == "":
		d.refuse(`the certificate has no key; add key: "${file:client.key}"`, "tls", "cert")
	case d.ClientCert == "":
		d.refuse(`the key has no certificate; add cert: "${file:client.pem}"`, "tls", "key")
	case certErr != nil:
		d.refuse(certErr.Error(), "tls", "cert")
	case keyErr != nil:
		d.refuse(keyErr.Error(), "tls", "key")
	default:
		pair, err := certpem.Pair(d.ClientCert, d.ClientKey)
		if err != nil {
			d.refuse(err.Error(), "tls", "key")
		}
		d.TLS.Certificates = []tls.Certificate{pair}
	}
}

// withOldCiphers adds what old devices need to the usual ciphers: RSA key exchange, and CBC with SHA-256.
func withOldCiphers() (ids []uint16) {
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !strings.Contains(suite.Name, "RC4") && !strings.Contains(suite.Name, "3DES") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}

// tlsConfig returns the settings of one handshake.
func (d *Dialer) tlsConfig(serverName string, protocols []string) *tls.Config {
	config := d.TLS.Clone()
	config.ServerName = serverName
	config.NextProtos = protocols
	return config
}

// insistOnCertificate sends the client certificate even if the server's list of issuers lacks its own. Such lists are
// often wrong. But another host may ask for an optional certificate, and refuse one that was not meant for it.
func insistOnCertificate(config *tls.Config) {
	if len(config.Certificates) > 0 {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil }
	}
}

// shakeHands makes a TLS handshake. It closes conn if that fails.
func (d *Dialer) shakeHands(ctx context.Context, conn net.Conn, config *tls.Config, timings *report.Timings) (*tls.Conn, error) {
	start := time.Now()
	defer func() { timings.TLS += time.Since(start) }()
	ctx, cancel := context.WithTimeout(ctx, d.TLSTimeout)
	defer cancel()
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, explainRefusal(err, secure.ConnectionState(), d.InsecureTLS)
	}
	return secure, nil
}

func handshakeOf(conn *tls.Conn, to guard.Origin) *report.Handshake {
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
	certificate := report.Certificate{Address: to.Address, Subject: nameOn(first), NotBefore: first.NotBefore, NotAfter: first.NotAfter}
	return &report.Handshake{
		FirstToExpire: certificate,
		Leaf:          leaf,
		LeafName:      describeCertificate(leaf),
		Version:       state.Version,
		Protocol:      state.NegotiatedProtocol,
	}
}

func nameOn(c *x509.Certificate) string {
	if c.Subject.CommonName == "" && len(c.DNSNames) > 0 {
		return humanize.Line(c.DNSNames[0], report.LongestValue)
	}
	return humanize.Line(c.Subject.CommonName, report.LongestValue)
}
