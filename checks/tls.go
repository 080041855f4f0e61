package checks

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
)

// tlsSettings hold their certificates and key as PEM.
type tlsSettings struct {
	rootCAs, clientCert, clientKey string
	insecure                       bool
}

func (s tlsSettings) config() (*tls.Config, Problems) {
	var problems Problems
	refuse := func(key, message string) { problems = append(problems, Problem{[]string{"tls", key}, message}) }
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.insecure} //nolint:gosec // only if the journey asks for it
	if s.rootCAs != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(s.rootCAs)) {
			refuse("ca", "there is no PEM certificate in this; give one, or read it with ${file:ca.pem}")
		}
	}
	switch {
	case s.clientCert == "" && s.clientKey == "":
	case s.clientKey == "":
		refuse("cert", `the certificate has no key; add key: "${file:client.key}"`)
	case s.clientCert == "":
		refuse("key", `the key has no certificate; add cert: "${file:client.pem}"`)
	case !strings.Contains(s.clientCert, "-----BEGIN CERTIFICATE"):
		refuse("cert", "there is no PEM certificate in this; give one, or read it with ${file:client.pem}")
	case !strings.Contains(s.clientKey, "PRIVATE KEY-----"):
		refuse("key", "there is no PEM private key in this; read one with ${file:client.key}")
	case strings.Contains(s.clientKey, "ENCRYPTED PRIVATE KEY") || strings.Contains(s.clientKey, "4,ENCRYPTED"):
		refuse("key", "the key has a passphrase; remove it with openssl pkey")
	default:
		pair, err := tls.X509KeyPair([]byte(s.clientCert), []byte(s.clientKey))
		if err != nil {
			refuse("key", "this is not a usable key for the certificate ("+strings.TrimPrefix(err.Error(), "tls: ")+"); give the two that belong together")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, problems
}
