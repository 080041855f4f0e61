package client

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"time"
)

// Trust is how a client knows a probe that speaks TLS. The zero value trusts the system's authorities.
type Trust struct {
	// Roots replaces the system's authorities.
	Roots *x509.CertPool
	// Own is the certificate in probe's config, as DER. It is accepted under any host name, since few name 127.0.0.1.
	Own []byte
}

func (t Trust) isSet() bool { return t.Roots != nil || t.Own != nil }

func (t Trust) transport(host string) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: 5 * time.Second, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does it instead
			VerifyConnection: func(state tls.ConnectionState) error { return t.verify(host, state.PeerCertificates) },
		},
	}
}

func (t Trust) verify(host string, chain []*x509.Certificate) error {
	if bytes.Equal(chain[0].Raw, t.Own) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: t.Roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
