package transport

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/weakcache"
	"github.com/probe/probe/internal/formats/certpem"
	"github.com/probe/probe/internal/humanize"
)

// tlsSettings are those of a dialer's settings that its tls.Config is made from.
type tlsSettings struct {
	rootCAs, clientCert, clientKey string
	insecure                       bool
}

// Dialers that differ in other settings share these. Those that share a pool also share its verified chains.
var (
	tlsConfigs weakcache.Cache[tlsSettings, tls.Config]
	rootPools  weakcache.Cache[string, x509.CertPool]
)

func (d *Dialer) readTLS() {
	settings := tlsSettings{d.RootCAs, d.ClientCert, d.ClientKey, d.InsecureTLS}
	d.TLS, _ = tlsConfigs.Get(settings, func() (*tls.Config, error) {
		config := d.newTLSConfig()
		if len(d.Problems) > 0 {
			return nil, errors.New("not to be shared, so that the next dialer finds the problems too")
		}
		return config, nil
	})
}

func (d *Dialer) newTLSConfig() *tls.Config {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: d.InsecureTLS} //nolint:gosec // only if the journey asks for it
	// Some servers ask for a client certificate only once they have seen the path. Their own certificate cannot change then.
	config.Renegotiation = tls.RenegotiateFreelyAsClient
	if d.InsecureTLS {
		config.CipherSuites = withOldCiphers()
	}
	if d.RootCAs != "" {
		pool, err := rootPools.Get(d.RootCAs, func() (*x509.CertPool, error) { return certpem.Pool(d.RootCAs, "ca.pem") })
		if err != nil {
			d.refuse(err.Error(), "tls", "ca")
		}
		config.RootCAs = pool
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
		config.Certificates = []tls.Certificate{pair}
	}
	return config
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

// shakeHands makes a TLS handshake with a config from tlsConfig. It closes conn if that fails.
func (d *Dialer) shakeHands(ctx context.Context, conn net.Conn, config *tls.Config, timings *report.Timings) (
	*tls.Conn, *report.Handshake, error,
) {
	start := time.Now()
	defer func() { timings.TLS += time.Since(start) }()
	ctx, cancel := context.WithTimeout(ctx, d.TLSTimeout)
	defer cancel()
	check := takeOverVerification(config)
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, nil, explainRefusal(err, secure.ConnectionState(), d.InsecureTLS)
	}
	state := secure.ConnectionState()
	leaf := state.PeerCertificates[0]
	return secure, &report.Handshake{
		FirstToExpire: check.finish(state),
		Leaf:          leaf,
		LeafName:      describeCertificate(leaf),
		Version:       state.Version,
		Protocol:      state.NegotiatedProtocol,
	}, nil
}

// firstToExpire leaves the address to the caller. There are no chains if the journey verifies nothing.
func firstToExpire(leaf *x509.Certificate, chains [][]*x509.Certificate) report.Certificate {
	byExpiry := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
	// Clients need only one good chain, so an old cross-signature that the server still sends does not count.
	var firsts []*x509.Certificate
	for _, chain := range chains {
		firsts = append(firsts, slices.MinFunc(chain, byExpiry))
	}
	first := leaf
	if len(firsts) > 0 {
		first = slices.MaxFunc(firsts, byExpiry)
	}
	return report.Certificate{Subject: nameOn(first), NotBefore: first.NotBefore, NotAfter: first.NotAfter}
}

func nameOn(c *x509.Certificate) string {
	if c.Subject.CommonName == "" && len(c.DNSNames) > 0 {
		return humanize.Line(c.DNSNames[0], report.LongestValue)
	}
	return humanize.Line(c.Subject.CommonName, report.LongestValue)
}
