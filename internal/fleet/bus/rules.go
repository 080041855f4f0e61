package bus

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
)

const (
	// CallTimeout is the longest that a call waits, whatever its context allows.
	CallTimeout = 5 * time.Second
	// RepeatWindow is how long a stream remembers the id of a report.
	RepeatWindow = 2 * time.Minute
	// LaneAge is how long a lane keeps a report, unless it fills up first.
	LaneAge = 24 * time.Hour
	// LongestKey bounds a key, in bytes.
	LongestKey = 512
)

// Bytes is how much a lane holds before it drops its oldest reports.
func (l Lane) Bytes() int64 {
	if l == Fresh {
		return 512 << 20
	}
	return 256 << 20
}

// Bytes is how much a bucket holds before it refuses writes.
func (n BucketName) Bytes() int64 {
	if n == Hubs {
		return 192 << 20
	}
	return 32 << 20
}

// The errors after which nothing has been written, and trying again at once is of no use.
var (
	ErrTooLarge   = errors.New("the message is too large for the fleet")
	ErrBadKey     = errors.New("a key is made of letters, digits, - and _, in parts joined by dots")
	ErrNotAllowed = errors.New("a probe in this role may not do that")
	ErrFull       = errors.New("the bucket is full")
)

var keySyntax = lazyregexp.New(`^[\w-]+(\.[\w-]+)*$`)

// CheckKey returns [ErrBadKey] for a key that no bucket takes.
func CheckKey(key string) error {
	if len(key) > LongestKey || !keySyntax.MatchString(key) {
		return fmt.Errorf("key %.60q: %w, and has at most %d bytes", key, ErrBadKey, LongestKey)
	}
	return nil
}

// CheckPrefix returns [ErrBadKey] for a prefix that cannot be watched.
func CheckPrefix(prefix string) error {
	if prefix == "" {
		return nil
	}
	key, endsWithDot := strings.CutSuffix(prefix, ".")
	if !endsWithDot {
		return fmt.Errorf("prefix %.60q does not end with a dot: %w", prefix, ErrBadKey)
	}
	return CheckKey(key)
}

// CheckSize returns [ErrTooLarge] for data beyond [LargestMessage].
func CheckSize(data []byte) error {
	if len(data) > LargestMessage {
		return fmt.Errorf("%w: it has %d bytes, and %d are allowed", ErrTooLarge, len(data), LargestMessage)
	}
	return nil
}

// MayRead reports whether a probe with these options may read a bucket.
func (o Options) MayRead(name BucketName) bool { return o.IsHub || name != Hubs }

// MayWrite reports whether a probe with these options may write to a bucket.
func (o Options) MayWrite(name BucketName) bool { return o.IsHub || name == Safety }
