package shop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// selfSigned makes a certificate for loopback, and returns it as PEM too.
func selfSigned(notAfter time.Time) (*tls.Certificate, string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "demo shop"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().AddDate(0, -3, 0),
		NotAfter:    notAfter,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	asPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(asPEM), err
}

// ingressTLS also sets s.CA, and makes the shop's own client trust it.
func (s *Shop) ingressTLS(client *tls.Config) *tls.Config {
	valid, validPEM, validErr := selfSigned(time.Now().AddDate(1, 0, 0))
	expired, expiredPEM, expiredErr := selfSigned(time.Now().Truncate(time.Second).Add(-time.Second))
	s.CA = validPEM + expiredPEM
	s.err = errors.Join(s.err, validErr, expiredErr)
	client.RootCAs = x509.NewCertPool()
	client.RootCAs.AppendCertsFromPEM([]byte(s.CA))
	return &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if s.conditions.Load().CertificateExpired {
			return expired, nil
		}
		return valid, nil
	}}
}
