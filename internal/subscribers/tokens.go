package subscribers

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync/atomic"
)

// key signs the tokens in links. No token is stored, and none stops working while the database lasts.
type key []byte

// The purposes keep what is signed for one use from serving for another.
const (
	forConfirming = "confirm"
	forManaging   = "manage"
	forSubscriber = "subscriber"
	forMailbox    = "mailbox"
	forMessage    = "message"
	forNaming     = "name"
)

// sumLength is that of ids and of signatures: 128 bits, in hexadecimal.
const sumLength = 32

func (k key) sum(purpose, text string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose + " " + text))
	return hex.EncodeToString(mac.Sum(nil))[:sumLength]
}

// subscriberID is the same each time that an address subscribes, so the links in old mails still unsubscribe it.
func (k key) subscriberID(address string) string {
	return k.sum(forSubscriber, strings.ToLower(address))
}

func (k key) token(purpose, id string) string { return id + k.sum(purpose, id) }

// open returns the id that a token was made for.
func (k key) open(purpose, token string) (id string, err error) {
	id = token[:min(len(token), sumLength)]
	if !hmac.Equal([]byte(token), []byte(k.token(purpose, id))) {
		return "", ErrBadLink
	}
	return id, nil
}

// keyring has this probe's key, and those of the hubs that it shares its list with. A link that any of them signed works.
// The lowest makes what is new, so that hubs which have met give the same ids.
type keyring struct{ keys atomic.Pointer[[]key] }

func (r *keyring) all() []key {
	if keys := r.keys.Load(); keys != nil {
		return *keys
	}
	return nil
}

// add reports whether the key is new. It needs the list's lock.
func (r *keyring) add(k key) bool {
	at, isKnown := slices.BinarySearchFunc(r.all(), k, func(a, b key) int { return bytes.Compare(a, b) })
	if !isKnown {
		r.keys.Store(new(slices.Insert(slices.Clone(r.all()), at, k)))
	}
	return !isKnown
}

func (r *keyring) sum(purpose, text string) string    { return r.all()[0].sum(purpose, text) }
func (r *keyring) token(purpose, id string) string    { return r.all()[0].token(purpose, id) }
func (r *keyring) subscriberID(address string) string { return r.all()[0].subscriberID(address) }

func (r *keyring) open(purpose, token string) (id string, err error) {
	for _, k := range r.all() {
		if id, err := k.open(purpose, token); err == nil {
			return id, nil
		}
	}
	return "", ErrBadLink
}

// idOf is the id under which an address subscribes, or else the one that it would get. It needs the lock.
func (l *List) idOf(address string) string {
	for _, k := range l.key.all() {
		if id := k.subscriberID(address); l.members[id] != nil {
			return id
		}
	}
	return l.key.subscriberID(address)
}
