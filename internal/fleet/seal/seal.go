// Package seal hides a document from all who can read a bucket but lack a secret of the hubs.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"slices"
)

// Whoever has a sealed document can try guesses at its secret, with nobody to limit them. So a short secret, which a
// person may have made up, is never used, and each guess is made slow.
const shortestSecret, rounds = 24, 100_000

// ErrNoSecret says that every secret is too short to seal with.
var ErrNoSecret = errors.New("no secret is long enough")

// Key seals and opens documents. It is safe for concurrent use.
type Key struct {
	cipher   cipher.AEAD
	nonceKey []byte
}

// NewKey derives a key from the first secret that is long enough. The same secret gives the same key on every hub.
func NewKey(secrets ...string) (Key, error) {
	const size = 32
	at := slices.IndexFunc(secrets, func(secret string) bool { return len(secret) >= shortestSecret })
	if at < 0 {
		return Key{}, ErrNoSecret
	}
	derived, err := pbkdf2.Key(sha256.New, secrets[at], []byte("probe: documents that hubs share"), rounds, size)
	if err != nil {
		return Key{}, err
	}
	block, err := aes.NewCipher(sum(derived, []byte("cipher")))
	if err != nil {
		return Key{}, err
	}
	aead, err := cipher.NewGCM(block)
	return Key{cipher: aead, nonceKey: sum(derived, []byte("nonce"))}, err
}

// Seal gives the same box for the same document, so that hubs can tell when they agree.
func (k Key) Seal(document []byte) []byte {
	nonce := sum(k.nonceKey, document)[:k.cipher.NonceSize()]
	return k.cipher.Seal(slices.Clone(nonce), nonce, document, nil)
}

// Open fails for a box that was sealed with another key, or has been changed.
func (k Key) Open(box []byte) ([]byte, error) {
	size := k.cipher.NonceSize()
	if len(box) < size {
		return nil, errors.New("the sealed document is too short")
	}
	return k.cipher.Open(nil, box[:size], box[size:], nil)
}

func sum(key, text []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(text)
	return mac.Sum(nil)
}
