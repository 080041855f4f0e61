package checks

import (
	"crypto/tls"

	"github.com/probe/probe/internal/certpem"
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
		pool, err := certpem.Pool(s.rootCAs, "ca.pem")
		if err != nil {
			refuse("ca", err.Error())
		}
		config.RootCAs = pool
	}
	_, certErr := certpem.Chain(s.clientCert, "client.pem")
	keyErr := certpem.CheckKey(s.clientKey, "client.key")
	switch {
	case s.clientCert == "" && s.clientKey == "":
	case s.clientKey == "":
		refuse("cert", `the certificate has no key; add key: "${file:client.key}"`)
	case s.clientCert == "":
		refuse("key", `the key has no certificate; add cert: "${file:client.pem}"`)
	case certErr != nil:
		refuse("cert", certErr.Error())
	case keyErr != nil:
		refuse("key", keyErr.Error())
	default:
		pair, err := certpem.Pair(s.clientCert, s.clientKey)
		if err != nil {
			refuse("key", err.Error())
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, problems
}
