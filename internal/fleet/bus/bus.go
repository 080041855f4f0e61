// Package bus is what a fleet needs of NATS JetStream: two streams of reports, a few buckets, and messages that are not kept.
//
// Package natsbus does the work. The interface is here so that tests can play a whole fleet in virtual time.
package bus

import (
	"context"
	"errors"
	"time"
)

// Bus is one probe's connection to its fleet. It connects and reconnects by itself, and is safe for concurrent use.
// Nothing is buffered: while there is no connection, a call fails, and the caller decides what to send later.
type Bus interface {
	// Publish stores a report from this probe's location, and returns when the stream has it.
	// The stream drops one with an id that it has seen in the last two minutes.
	Publish(ctx context.Context, lane Lane, id string, data []byte) error
	// Read gives a lane's reports to take, in order, from the first after the position. It lasts through any loss of the
	// connection, and returns when ctx ends. Only a hub may read.
	Read(ctx context.Context, lane Lane, after Position, take func(Delivery))
	// End is the position of the lane's latest report.
	End(ctx context.Context, lane Lane) (Position, error)

	// Tell sends a message to the agents of a location that are listening now. Only a hub may.
	Tell(location string, data []byte) error
	// Listen gives hear what is told to this probe's location, until ctx ends.
	Listen(ctx context.Context, hear func(data []byte))

	Bucket(name BucketName) Bucket

	// Problem says why the bus cannot be used just now, and what to do about it. It is nil if nothing is known to be wrong.
	Problem() error
	Close()
}

// Lane is a stream of reports. There are two, so that what was missed during a cut can neither delay nor push out what is fresh.
type Lane string

// The lanes.
const (
	Fresh Lane = "fresh"
	Late  Lane = "late"
)

// LargestMessage bounds a report, a message and a value. It leaves room for headers within the default limit of a NATS server.
const LargestMessage = 1000 << 10

// Position is a place in a lane. The zero value is before its first report.
type Position struct {
	// Stream tells a stream from one that was made after it was lost. A position in another stream is before the first report.
	Stream   string
	Sequence uint64
}

// Delivery is a report as a hub gets it.
type Delivery struct {
	Position Position
	// Location comes from the subject, which credentials can restrict. What the data says of it does not count.
	Location string
	// StoredAt is by the clock of the stream's server.
	StoredAt time.Time
	Data     []byte
}

// BucketName names a key-value bucket. There is one for each set of probes that may read and write.
type BucketName string

// The buckets.
const (
	Safety BucketName = "safety" // every probe reads and writes: quarantines, debts and turns
	Plans  BucketName = "plans"  // hubs write, and agents read too: pauses, silences and the like
	Hubs   BucketName = "hubs"   // hubs alone: the lease, incidents and what operators have done
)

// The errors of a bucket that are answers rather than faults. After any other, a write may or may not have been made.
var (
	ErrNoKey    = errors.New("the bucket has no such key")
	ErrConflict = errors.New("another probe has changed the key")
)

// Bucket is a bounded map that keeps the latest value of each key. A key is made of letters, digits, - and _, in parts joined by dots.
type Bucket interface {
	// Get may be answered by a server that has just been cut off. Only Swap proves that a value is the latest.
	Get(ctx context.Context, key string) (Entry, error)
	Put(ctx context.Context, key string, value []byte) (revision uint64, err error)
	// Swap writes only if the key is still at that revision. Zero means that the key must not exist.
	Swap(ctx context.Context, key string, value []byte, revision uint64) (uint64, error)
	// Delete removes the key if it is still at that revision. Zero means at any.
	Delete(ctx context.Context, key string, revision uint64) error
	// Watch follows the keys that start with a prefix, which is empty or ends with a dot. It returns when ctx ends.
	Watch(ctx context.Context, prefix string, w Watcher)
}

// Entry is a key's value.
type Entry struct {
	Key      string
	Value    []byte
	Revision uint64
	// StoredAt is by the clock of the bucket's server.
	StoredAt time.Time
	Deleted  bool
}

// Watcher is called from one goroutine.
type Watcher struct {
	// All gets every key that exists: at first, and again whenever changes may have been missed, as after a cut.
	// bucket tells this bucket from one that was made after it was lost. Revisions start again in a new one.
	All func(bucket string, entries []Entry)
	// Changed gets each change since All, the watcher's own too. One that is overwritten at once may be left out.
	Changed func(Entry)
}
