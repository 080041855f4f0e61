package store

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// The positions in counts. They are stored, so append to them.
const (
	countRuns = iota
	countSlow
	countFailed
	countLeaked
	countMaintenance // the first of the excuses. The others follow, in their order
	countKinds       = countMaintenance + 8
)

// counts says how many scheduled runs there were of each kind.
type counts [countKinds]int32

func (c *counts) add(other counts) {
	for kind, n := range other {
		c[kind] += n
	}
}

func (c *counts) counted() alerting.Counts {
	return alerting.Counts{Runs: int64(c[countRuns]), Failed: int64(c[countFailed]), Leaked: int64(c[countLeaked])}
}

// scheduled counts the runs, with those that were left out.
func (c *counts) scheduled() int {
	all := int(c[countRuns])
	for _, n := range c[countMaintenance:] {
		all += int(n)
	}
	return all
}

func countLeftOut(reason alerting.Excuse) int { return countMaintenance + code(excuses, reason) - 1 }

// tally is a rollup in a form that can be added to.
type tally struct {
	counts    counts
	readiness alerting.Readiness
	latencies []latencyBin // sorted
}

// isTallied reports whether a run belongs in totals, if only as one that was left out.
func isTallied(r *alerting.Run) bool { return r.Trigger == checks.Scheduled && r.Target == "" }

// count adds a run that [isTallied].
func (t *tally) count(r *alerting.Run) {
	one := r.Tally()
	if code(excuses, r.Excuse) != 0 {
		t.counts[countLeftOut(r.Excuse)] += int32(one.Runs)
		return
	}
	t.counts[countRuns] += int32(one.Runs)
	t.counts[countFailed] += int32(one.Failed)
	t.counts[countLeaked] += int32(one.Leaked)
	if r.Outcome == checks.Slow {
		t.counts[countSlow] += int32(one.Runs)
	}
	t.readiness = t.readiness.Lower(r.Readiness)
	if r.IsTimed() {
		t.addLatency(binOf(r.Duration), 1)
	}
}

func (t *tally) add(other tally) {
	t.counts.add(other.counts)
	t.readiness = t.readiness.Lower(other.readiness)
	for _, b := range other.latencies {
		t.addLatency(b.bin, b.count)
	}
}

// Bin b holds durations near 2^(b/binsPerDoubling) µs, so a percentile is within 5% of the truth.
const binsPerDoubling = 8

type latencyBin struct{ bin, count int32 }

func binOf(d time.Duration) int32 {
	micros := float64(max(d.Microseconds(), 1))
	return int32(math.Round(binsPerDoubling * math.Log2(micros)))
}

func (t *tally) addLatency(bin, count int32) {
	i, found := slices.BinarySearchFunc(t.latencies, bin, func(b latencyBin, bin int32) int { return cmp.Compare(b.bin, bin) })
	if !found {
		t.latencies = slices.Insert(t.latencies, i, latencyBin{bin: bin})
	}
	t.latencies[i].count += count
}

func (t *tally) percentile(share float64) time.Duration {
	var timed int64 // fewer than the runs, since a run that was held back has no duration
	for _, b := range t.latencies {
		timed += int64(b.count)
	}
	rank := int64(math.Ceil(share * float64(timed)))
	for _, b := range t.latencies {
		rank -= int64(b.count)
		if rank <= 0 && b.count > 0 {
			return time.Duration(math.Exp2(float64(b.bin)/binsPerDoubling) * float64(time.Microsecond))
		}
	}
	return 0
}

func (t *tally) packedLatencies() []byte {
	packed := make([]byte, 0, 2*len(t.latencies))
	for _, b := range t.latencies {
		if b.count > 0 {
			packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(b.bin)), uint64(b.count))
		}
	}
	return packed
}

// appendLatencies unpacks pairs of a bin and its count.
func appendLatencies(bins []latencyBin, packed varints) []latencyBin {
	bins = slices.Grow(bins, len(packed)/2)
	for len(packed) > 0 {
		bins = append(bins, latencyBin{int32(packed.next()), int32(packed.next())})
	}
	return bins
}

// Every zone's offset is a multiple of a quarter of an hour, so quarters add up to a day in any zone.
const (
	quarter          = 15 * time.Minute
	quartersInAnHour = 4
	quartersInADay   = 96
)

// quarterOf numbers the quarters of an hour since 1970.
func quarterOf(t time.Time) int64 { return t.Unix() / int64(quarter/time.Second) }

type quarterTally struct {
	quarter int64
	tally
}

// quarters has the counts of each quarter of an hour in a UTC day.
type quarters [quartersInADay]counts

// pack writes the numbers of one kind after another, which takes about a byte a quarter while nothing goes wrong.
func (q *quarters) pack() []byte {
	var numbers [countKinds * quartersInADay]int32
	for i := range q {
		for kind, n := range q[i] {
			numbers[kind*quartersInADay+i] = n
		}
	}
	return packSparse(numbers[:])
}

func (q *quarters) unpack(packed []byte) {
	*q = quarters{}
	unpackSparse(packed, countKinds*quartersInADay, func(i int, n int32) { q[i%quartersInADay][i/quartersInADay] = n })
}

// packSparse writes numbers as varints. A row of zeros becomes a 0 and its length, and is left off at the end.
func packSparse(numbers []int32) []byte {
	packed := []byte{}
	var zeros uint64
	for _, n := range numbers {
		if n <= 0 {
			zeros++
			continue
		}
		if zeros > 0 {
			packed = binary.AppendUvarint(append(packed, 0), zeros)
			zeros = 0
		}
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return packed
}

// unpackSparse calls set for each number that is not 0, among the first length.
func unpackSparse(packed varints, length int, set func(i int, n int32)) {
	for i := 0; len(packed) > 0 && i >= 0 && i < length; {
		n := packed.next()
		if n == 0 {
			i += int(packed.next())
			continue
		}
		set(i, int32(n))
		i++
	}
}
