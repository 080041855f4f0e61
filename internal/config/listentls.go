package config

import (
	"crypto/tls"
	"encoding/pem"
	"strings"
)

// listenerTLS is nil for a listener without TLS.
func (v value) listenerTLS() (identity *tls.Certificate) {
	v.object(v.key, func(o *object) {
		cert, key := o.need("cert", `"${file:tls.crt}"`), o.need("key", `"${file:tls.key}"`)
		certPEM := []byte(cert.text())
		if identity = (&tls.Certificate{Certificate: certificatesIn(certPEM)}); cert.present() && len(identity.Certificate) == 0 {
			cert.problemf("there is no PEM certificate in this; give one, or read it with ${file:tls.crt}")
		}
		if !key.present() {
			return
		}
		switch keyPEM := key.text(); {
		case !strings.Contains(keyPEM, "PRIVATE KEY-----"):
			key.problemf("there is no PEM private key in this; read one with ${file:tls.key}")
		case strings.Contains(keyPEM, "ENCRYPTED PRIVATE KEY") || strings.Contains(keyPEM, "4,ENCRYPTED"):
			key.problemf("the key has a passphrase; remove it with openssl pkey")
		case len(identity.Certificate) > 0:
			pair, err := tls.X509KeyPair(certPEM, []byte(keyPEM))
			if identity = &pair; err != nil {
				key.problemf("this is not a usable key for the certificate (%s); give the two that belong together", strings.TrimPrefix(err.Error(), "tls: "))
			}
		}
	})
	return identity
}

func certificatesIn(text []byte) (chain [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			chain = append(chain, block.Bytes)
		}
	}
	return chain
}
