package store

import (
	"encoding/binary"

	"github.com/probe/probe/alerting"
)

// heldQuarter is the tally of a quarter of an hour while it waits for a checkpoint. Every journey has one or two, so it is packed.
type heldQuarter struct {
	quarter int64
	packed  []byte
}

// count adds a run that [isTallied]. It overwrites scratch.
func (h *heldQuarter) count(r *alerting.Run, scratch *tally) {
	*scratch = h.unpack(scratch.latencies[:0]).tally
	scratch.count(r)
	h.pack(scratch)
}

func (h *heldQuarter) pack(t *tally) {
	packed := make([]byte, 0, 256)
	put := func(n int) { packed = binary.AppendUvarint(packed, uint64(n)) }
	for _, n := range t.counts {
		put(int(n))
	}
	put(code(states, t.readiness.State))
	put(t.readiness.Ready)
	put(t.readiness.Total)
	for _, b := range t.latencies {
		put(int(b.bin))
		put(int(b.count))
	}
	h.packed = append(h.packed[:0], packed...)
}

// unpack appends the latencies to room, which may be nil.
func (h *heldQuarter) unpack(room []latencyBin) quarterTally {
	t := quarterTally{quarter: h.quarter}
	packed := varints(h.packed)
	for kind := range t.counts {
		t.counts[kind] = int32(packed.next())
	}
	readiness := alerting.Readiness{State: decode(states, int(packed.next())), Ready: int(packed.next()), Total: int(packed.next())}
	t.readiness = t.readiness.Lower(readiness) // an unknown one is the zero value
	t.latencies = appendLatencies(room, packed)
	return t
}
