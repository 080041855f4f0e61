// Package membus is a fleet's bus in memory, for tests in virtual time. It keeps the rules of package natsbus, and can be made to fail.
//
// The server is always apart from the probes: Options.Listen and all credentials are ignored. To play the death of a hub
// that has the server inside it, call [Fleet.Down] too.
package membus

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

// Fleet is the server. In a synctest bubble, make it inside the bubble.
type Fleet struct {
	mu sync.Mutex
	// changed is closed and replaced whenever there may be something new for those who wait.
	changed chan struct{}

	faults map[string]fault
	conns  map[*conn]bool
	isDown bool
	skew   time.Duration

	// lanes and buckets are nil from a wipe until a hub has made them again.
	lanes   map[bus.Lane]*lane
	buckets map[bus.BucketName]*store
	made    int

	bucketBytes map[bus.BucketName]int64
	laneBytes   map[bus.Lane]int64
	crossed     bytes.Buffer
}

type fault int

const (
	sound fault = iota
	cut
	hanging
	losingAnswers
)

// New returns a fleet whose streams and buckets exist, as if a hub had been there before.
func New() *Fleet {
	f := &Fleet{
		changed:     make(chan struct{}),
		faults:      map[string]fault{},
		conns:       map[*conn]bool{},
		bucketBytes: map[bus.BucketName]int64{},
		laneBytes:   map[bus.Lane]int64{},
	}
	f.makeStreams()
	return f
}

// Opener connects the probe of that name. Faults belong to the name, so they last over a restart, and may be set before the start.
func (f *Fleet) Opener(probe string) bus.Opener {
	return func(_ context.Context, options bus.Options) (bus.Bus, error) { return f.open(probe, options), nil }
}

// Hub connects a hub of that name.
func (f *Fleet) Hub(probe string) bus.Bus { return f.open(probe, bus.Options{IsHub: true}) }

// Agent connects an agent of that name in a location.
func (f *Fleet) Agent(probe, location string) bus.Bus {
	return f.open(probe, bus.Options{Location: location})
}

func (f *Fleet) open(probe string, options bus.Options) *conn {
	c := &conn{fleet: f, probe: probe, options: options, listeners: map[*listener]bool{}}
	f.change(func() { f.conns[c] = true })
	return c
}

// Cut takes a probe's connection away. Its calls fail at once, and it hears nothing.
func (f *Fleet) Cut(probe string) { f.change(func() { f.faults[probe] = cut }) }

// Hang is a cut that the probe has not noticed: its calls wait until their deadline and do nothing, and Problem is nil.
func (f *Fleet) Hang(probe string) { f.change(func() { f.faults[probe] = hanging }) }

// LoseAnswers lets a probe's calls take effect, and then wait until their deadline and fail. Read, Watch and Listen go on.
func (f *Fleet) LoseAnswers(probe string) { f.change(func() { f.faults[probe] = losingAnswers }) }

// Mend ends a probe's fault.
func (f *Fleet) Mend(probe string) { f.change(func() { delete(f.faults, probe) }) }

// Down stops the server, which keeps its data.
func (f *Fleet) Down() { f.change(func() { f.isDown = true }) }

// Up starts the server again.
func (f *Fleet) Up() { f.change(func() { f.isDown = false }) }

// Wipe loses all streams and buckets. They are made again, with new ids, as soon as a hub is connected.
func (f *Fleet) Wipe() { f.change(func() { f.lanes, f.buckets = nil, nil }) }

// SkewClock sets how far the server's clock is ahead of the true one.
func (f *Fleet) SkewClock(ahead time.Duration) { f.change(func() { f.skew = ahead }) }

// LimitBucket sets the bytes of keys and values beyond which a bucket refuses writes.
func (f *Fleet) LimitBucket(name bus.BucketName, size int64) {
	f.change(func() { f.bucketBytes[name] = size })
}

// LimitLane sets the bytes beyond which a lane drops its oldest reports.
func (f *Fleet) LimitLane(name bus.Lane, size int64) { f.change(func() { f.laneBytes[name] = size }) }

// Crossed returns every id, key, report, message and value that has reached the server, one after another.
func (f *Fleet) Crossed() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return bytes.Clone(f.crossed.Bytes())
}

// change applies something that may connect or disconnect probes.
func (f *Fleet) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	apply()
	for c := range f.conns {
		switch {
		case !c.isConnected():
			c.breaks++
		case c.options.IsHub && f.lanes == nil:
			f.makeStreams()
		}
	}
	f.wake()
}

func (f *Fleet) makeStreams() {
	f.made++
	f.lanes = map[bus.Lane]*lane{}
	for _, name := range []bus.Lane{bus.Fresh, bus.Late} {
		f.lanes[name] = &lane{id: fmt.Sprintf("%s-%d", name, f.made), seen: map[reportID]time.Time{}}
	}
	f.buckets = map[bus.BucketName]*store{}
	for _, name := range []bus.BucketName{bus.Safety, bus.Plans, bus.Hubs} {
		f.buckets[name] = &store{id: fmt.Sprintf("%s-%d", name, f.made), entries: map[string]bus.Entry{}, watches: map[*watch]bool{}}
	}
}

func (f *Fleet) wake() {
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *Fleet) now() time.Time { return time.Now().Add(f.skew).UTC() }

func (f *Fleet) record(name string, data []byte) {
	f.crossed.WriteString(name + "\n")
	f.crossed.Write(data)
	f.crossed.WriteByte('\n')
}

// follow asks next, under the lock, for something to do, and does it outside the lock. It returns when ctx ends.
func (f *Fleet) follow(ctx context.Context, next func() (do func())) {
	for ctx.Err() == nil {
		f.mu.Lock()
		do, changed := next(), f.changed
		f.mu.Unlock()
		if do != nil {
			do()
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
