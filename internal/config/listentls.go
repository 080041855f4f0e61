package config

import (
	"crypto/tls"

	"github.com/probe/probe/internal/formats/certpem"
)

// listenerTLS is nil for a listener without TLS.
func (v value) listenerTLS() (identity *tls.Certificate) {
	v.object(v.key, func(o *object) {
		cert := o.need("cert", scalar, "A PEM certificate chain.", `"${file:tls.crt}"`)
		key := o.need("key", scalar, "Its PEM key.", `"${file:tls.key}"`)
		identity = readIdentity(cert, key)
	})
	return identity
}

// readIdentity keeps the certificates even if the key is unusable, because a client of the listener needs only those.
func readIdentity(cert, key value) *tls.Certificate {
	chain, err := certpem.Chain(cert.text(), "tls.crt")
	if err != nil && cert.present() {
		cert.problemf("%v", err)
	}
	identity := tls.Certificate{Certificate: chain}
	if !key.present() {
		return &identity
	}
	err = certpem.CheckKey(key.text(), "tls.key")
	if err == nil && len(chain) > 0 {
		identity, err = certpem.Pair(cert.text(), key.text())
	}
	if err != nil {
		key.problemf("%v", err)
	}
	return &identity
}
