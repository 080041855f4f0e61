// Package certpem reads certificates and keys from PEM text. Its errors say what to write in a config, and quote
// nothing of the text. An example is the file name that such an error suggests.
package certpem

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

// Pool reads certificates to trust.
func Pool(text, example string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return pool, noCertificate(example)
	}
	return pool, nil
}

// Chain returns the certificates in the text, as DER.
func Chain(text, example string) ([][]byte, error) {
	var chain [][]byte
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		}
	}
	if len(chain) == 0 {
		return nil, noCertificate(example)
	}
	return chain, nil
}

func noCertificate(example string) error {
	return fmt.Errorf("there is no PEM certificate in this; give one, or read it with ${file:%s}", example)
}

// CheckKey refuses text that has no private key, or one with a passphrase.
func CheckKey(text, example string) error {
	if !strings.Contains(text, "PRIVATE KEY-----") {
		return fmt.Errorf("there is no PEM private key in this; read one with ${file:%s}", example)
	}
	if strings.Contains(text, "ENCRYPTED PRIVATE KEY") || strings.Contains(text, "4,ENCRYPTED") {
		return errors.New("the key has a passphrase; remove it with openssl pkey")
	}
	return nil
}

// Pair joins a certificate that [Chain] accepts with a key that [CheckKey] accepts. Its error is about the key.
func Pair(certificate, key string) (tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "tls: ")
		return pair, fmt.Errorf("this is not a usable key for the certificate (%s); give the two that belong together", cause)
	}
	return pair, nil
}
