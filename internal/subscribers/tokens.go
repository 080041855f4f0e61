package subscribers

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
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
