package report

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
)

// TraceID is the W3C trace id that all of a run's requests carry.
type TraceID [16]byte

// NewTraceID returns a random id that is not zero.
func NewTraceID() (id TraceID) {
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

// SpanID returns the parent id that a step's requests carry. Step 0 is the first; -1 is the run as a whole.
func (id TraceID) SpanID(step int) (span [8]byte) {
	const topBit = 1 << 63 // keeps it from ever being zero, which is invalid
	binary.BigEndian.PutUint64(span[:], (binary.BigEndian.Uint64(id[:8])+uint64(step+1))|topBit)
	return span
}

// Traceparent is the header for a step's requests. It is always sampled, since the run that fails is the one whose
// trace is needed.
func (id TraceID) Traceparent(step int) string {
	span := id.SpanID(step)
	text := make([]byte, 0, 55)
	text = append(hex.AppendEncode(append(text, "00-"...), id[:]), '-')
	return string(append(hex.AppendEncode(text, span[:]), "-01"...))
}
