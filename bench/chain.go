package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// newChain is like a public site's: a P-256 leaf, under a P-384 intermediate and a P-384 root.
// It returns what the server sends, and the root as PEM.
func newChain() (sent tls.Certificate, rootPEM string, err error) {
	root, err := issue(authority("Benchmark Root"), elliptic.P384(), nil)
	if err != nil {
		return sent, "", err
	}
	intermediate, err := issue(authority("Benchmark Intermediate"), elliptic.P384(), root)
	if err != nil {
		return sent, "", err
	}
	server := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Benchmark Shop"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	leaf, err := issue(server, elliptic.P256(), intermediate)
	if err != nil {
		return sent, "", err
	}
	sent = tls.Certificate{Certificate: [][]byte{leaf.Raw, intermediate.Raw}, PrivateKey: leaf.key}
	return sent, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})), nil
}

type issued struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

func authority(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
}

// issue makes a key and its certificate. Without an issuer, the certificate signs itself.
func issue(template *x509.Certificate, curve elliptic.Curve, issuer *issued) (*issued, error) {
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &issued{template, key}
	}
	template.NotBefore = time.Now().Add(-day)
	template.NotAfter = time.Now().Add(365 * day)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &issued{certificate, key}, err
}
