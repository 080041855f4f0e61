package host

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const usualMemory = 256 << 20

// memoryForAnswers leaves half of any limit to the garbage collector and the rest of probe.
func memoryForAnswers() int64 {
	const least = 16 << 20
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return max(limit/2, least)
	}
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // a container's limit; elsewhere there is no such file
	if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
		return min(max(limit/2, least), usualMemory)
	}
	return usualMemory
}

// Purpose is what memory is held for. A run that holds memory for Work must not ask for any for a Body. With that, and
// since no holder waits for more of the same, runs cannot wait for each other in a circle.
type Purpose int

// The purposes.
const (
	Body Purpose = iota // an answer's bytes
	Work                // what they are parsed into
)

// memory is the one budget for answers. It has lanes, so that a small need never waits behind a large one.
type memory struct {
	mu           sync.Mutex
	light, heavy [Work + 1]lane
	// slow takes over the bodies that are long in coming.
	slow lane
}

type lane struct {
	size, used int64
	waiting    []*request
}

type request struct {
	bytes   int64
	urgent  bool
	granted chan struct{}
}

// largestLight is the largest need that goes to a light lane, by purpose.
var largestLight = [...]int64{Body: 1 << 20, Work: 16 << 20}

func (m *memory) divide(total int64) {
	part := total / 32
	m.light[Body].size = 4 * part
	m.heavy[Body].size = 6 * part
	m.slow.size = 5 * part
	m.light[Work].size = 3 * part
	m.heavy[Work].size = 14 * part
}

// fits lets a need that is larger than the lane have it alone.
func (l *lane) fits(bytes int64) bool { return l.used == 0 || l.used+bytes <= l.size }

func (l *lane) serve() {
	for len(l.waiting) > 0 && l.fits(l.waiting[0].bytes) {
		l.used += l.waiting[0].bytes
		close(l.waiting[0].granted)
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
}

// Hold is one run's memory for one purpose.
type Hold struct {
	host    *Host
	purpose Purpose
	lane    *lane // nil while nothing is held
	bytes   int64
}

// Hold returns a hold of nothing yet. The caller must release it.
func (h *Host) Hold(purpose Purpose) Hold { return Hold{host: h, purpose: purpose} }

// Grow adds to the hold, and waits for that if it must. An urgent need goes first, and is met even if ctx ends or the
// budget stays used up.
func (o *Hold) Grow(ctx context.Context, more int64, urgent bool) error {
	if o.host == nil {
		return nil
	}
	wanted, line := o.ask(more, urgent)
	if wanted == nil {
		return nil
	}
	limit := longestWait
	ended := ctx.Done()
	if urgent {
		limit = longestWait / 3
		ended = nil
	}
	patience := time.NewTimer(limit)
	defer patience.Stop()
	select {
	case <-wanted.granted:
	case <-patience.C:
	case <-ended:
	}
	if o.settle(wanted, line) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.host.Lack(Memory, fmt.Errorf("an answer waited %s for %d MiB", limit, mebibytes(wanted.bytes)))
}

func mebibytes(bytes int64) int64 { return (bytes + 1<<20 - 1) >> 20 }

// TryGrow adds to the hold if that needs no wait.
func (o *Hold) TryGrow(more int64) bool {
	if o.host == nil {
		return true
	}
	o.host.memory.mu.Lock()
	defer o.host.memory.mu.Unlock()
	return o.take(more)
}

func (o *Hold) laneFor(bytes int64) *lane {
	if bytes > largestLight[o.purpose] {
		return &o.host.memory.heavy[o.purpose]
	}
	return &o.host.memory.light[o.purpose]
}

// take grows the hold if that needs no wait. A hold may overdraw the lane that it is in, since waiting there could
// be waiting for itself.
func (o *Hold) take(more int64) bool {
	bytes := o.bytes + more
	line := o.laneFor(bytes)
	switch {
	case o.lane == line || o.lane != nil && o.lane != o.laneFor(0):
		o.move(o.lane, bytes)
	case len(line.waiting) == 0 && line.fits(bytes):
		o.move(line, bytes)
	default:
		return false
	}
	return true
}

// ask returns nil if the need has been met.
func (o *Hold) ask(more int64, urgent bool) (*request, *lane) {
	o.host.memory.mu.Lock()
	defer o.host.memory.mu.Unlock()
	if o.take(more) {
		return nil, nil
	}
	bytes := o.bytes + more
	line := o.laneFor(bytes)
	o.move(nil, 0)
	wanted := &request{bytes, urgent, make(chan struct{})}
	place := slices.IndexFunc(line.waiting, func(other *request) bool { return urgent && !other.urgent })
	if place < 0 {
		place = len(line.waiting)
	}
	line.waiting = slices.Insert(line.waiting, place, wanted)
	line.serve()
	return wanted, line
}

// settle ends a wait, and reports whether the need is met.
func (o *Hold) settle(wanted *request, line *lane) bool {
	m := &o.host.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	place := slices.Index(line.waiting, wanted)
	if place < 0 {
		o.lane = line
		o.bytes = wanted.bytes
		return true
	}
	line.waiting = slices.Delete(line.waiting, place, place+1)
	if wanted.urgent {
		o.move(line, wanted.bytes)
	}
	line.serve()
	return wanted.urgent
}

// move needs the budget's lock.
func (o *Hold) move(to *lane, bytes int64) {
	from := o.lane
	if to != nil {
		to.used += bytes
	}
	if from != nil {
		from.used -= o.bytes
		from.serve()
	}
	o.lane = to
	o.bytes = bytes
}

// Fit makes the hold as large as what was really needed.
func (o *Hold) Fit(bytes int64) {
	if o.lane == nil {
		return
	}
	o.host.memory.mu.Lock()
	defer o.host.memory.mu.Unlock()
	o.move(o.lane, bytes)
}

// Release gives all of it back. The hold can grow again.
func (o *Hold) Release() {
	if o.lane == nil {
		return
	}
	o.host.memory.mu.Lock()
	defer o.host.memory.mu.Unlock()
	o.move(nil, 0)
}

// StepAside takes a body that is long in coming out of the way of others. If there is no other place for it and others
// are waiting, it releases the hold and returns false: the body must be thrown away. An urgent one always finds a place.
func (o *Hold) StepAside(urgent bool) bool {
	if o.lane == nil {
		return true
	}
	m := &o.host.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case o.lane == &m.slow:
	case urgent || m.slow.fits(o.bytes):
		o.move(&m.slow, o.bytes)
	case len(o.lane.waiting) > 0:
		o.move(nil, 0)
		return false
	}
	return true
}

// Runaway returns a function that reports whether the heap has grown by far more than the whole budget since this call.
// It is for a parser whose needs cannot be foreseen.
func (h *Host) Runaway() func() bool {
	const garbage = 128 << 20
	limit := uint64(usualMemory)
	if h != nil {
		limit = uint64(h.machine.Memory)
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	limit += heap[0].Value.Uint64() + garbage
	return func() bool {
		metrics.Read(heap)
		return heap[0].Value.Uint64() > limit
	}
}

// Bytes is how much is held.
func (o *Hold) Bytes() int64 { return o.bytes }
