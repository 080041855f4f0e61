package shelf

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

// Kind describes the documents of one shelf. T is stored as JSON.
type Kind[T any] struct {
	// Name is made of letters, digits, - and _. No two kinds in a bucket have the same.
	Name string
	// Version is raised only by a change that an older probe would misread or, by merging, damage.
	// A document of a higher version is neither followed nor overwritten.
	Version int
	// Merge joins two versions of a document. Without it, the newer one wins.
	// It sees every pair, also when one was made from the other, and merging its result with either must change nothing more.
	// It is called with the shelf locked, and may change its arguments.
	Merge func(older, newer T) T
	// Expires says when a document is of no more use. The zero time, or no function, means never.
	// It leaves the bucket about an hour later, and followers are not told.
	Expires func(T) time.Time
	// RememberDeletions is how long a deletion stays in the bucket. The default is a week.
	RememberDeletions time.Duration
	// Limit bounds the documents and the remembered deletions together. The default is 10,000.
	Limit int
}

// document is a value in the bucket. Every version of probe can read its fields but Body.
type document struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Stamp orders the versions of a document. It is the writer's clock in microseconds, but always above the stamp that the
	// writer had seen. So a clock decides only between two changes that were made without knowledge of each other.
	Stamp   int64           `json:"stamp"`
	Expires time.Time       `json:"expires,omitzero"`
	Body    json.RawMessage `json:"body,omitempty"` // a deletion has none
}

// largestDocument leaves room for the fields around the id and the body.
const largestDocument = bus.LargestMessage - 1<<10

// clockAllowance keeps a probe whose clock is ahead from removing what is still in use.
const clockAllowance = time.Hour

func (d *document) isDeletion() bool { return len(d.Body) == 0 }

func (d *document) isExpired(now time.Time) bool {
	if d.isDeletion() {
		return now.After(d.Expires)
	}
	return !d.Expires.IsZero() && now.After(d.Expires.Add(clockAllowance))
}

func (d *document) equals(other *document) bool {
	return d != nil && other != nil && d.Stamp == other.Stamp && bytes.Equal(d.Body, other.Body)
}

func (d *document) saysTheSameAs(other *document) bool {
	return d != nil && other != nil && bytes.Equal(d.Body, other.Body)
}

// key is a digest, since an id may be any text of any length.
func (k Kind[T]) key(id string) string {
	digest := sha256.Sum256([]byte(id))
	return k.Name + "." + base64.RawURLEncoding.EncodeToString(digest[:18])
}

func (k Kind[T]) encode(id string, value T, stamp int64) (*document, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if size := len(body) + len(id); size > largestDocument {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", size, largestDocument)
	}
	d := &document{Version: k.Version, ID: id, Stamp: stamp, Body: body}
	if k.Expires != nil {
		d.Expires = k.Expires(value)
	}
	return d, nil
}

func (k Kind[T]) decode(d *document) (value T, err error) {
	if !d.isDeletion() {
		err = json.Unmarshal(d.Body, &value)
	}
	return value, err
}

// join returns what two versions of a document come to, whatever their order. The first may be nil.
func (k Kind[T]) join(a, b *document) *document {
	if a == nil {
		return b
	}
	older, newer := a, b
	if cmp.Or(cmp.Compare(a.Stamp, b.Stamp), bytes.Compare(b.Body, a.Body)) > 0 {
		older, newer = b, a
	}
	if k.Merge == nil || older.isDeletion() || newer.isDeletion() || older.saysTheSameAs(newer) {
		return newer
	}
	// Both were decoded or encoded when they came.
	olderValue, _ := k.decode(older)
	newerValue, _ := k.decode(newer)
	merged, err := k.encode(newer.ID, k.Merge(olderValue, newerValue), newer.Stamp+1)
	if err != nil {
		return newer
	}
	// A field that a later release has added is lost in decoding. That is no reason to write the document again.
	newerValue, _ = k.decode(newer)
	asRead, _ := k.encode(newer.ID, newerValue, newer.Stamp)
	if merged.saysTheSameAs(asRead) {
		return newer
	}
	return merged
}
