package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

const day = 24 * time.Hour

// tally is a rollup in a form that can be added to.
type tally struct {
	alerting.Counts
	Slow, Maintenance int64
	readiness         alerting.Readiness
	latencies         []latencyBin // sorted
}

// Bin b holds durations near 2^(b/binsPerDoubling) µs, so a percentile is within 5% of the truth.
const binsPerDoubling = 8

type latencyBin struct {
	bin   int32
	count uint32
}

func (r *tally) addLatency(bin int32, count uint32) {
	i, found := slices.BinarySearchFunc(r.latencies, bin, func(b latencyBin, bin int32) int { return cmp.Compare(b.bin, bin) })
	if !found {
		r.latencies = slices.Insert(r.latencies, i, latencyBin{bin: bin})
	}
	r.latencies[i].count += count
}

func (r *tally) add(other tally) {
	r.Add(other.Counts)
	r.readiness = r.readiness.Lower(other.readiness)
	r.Slow += other.Slow
	r.Maintenance += other.Maintenance
	for _, b := range other.latencies {
		r.addLatency(b.bin, b.count)
	}
}

func (r *tally) percentile(share float64) time.Duration {
	var timed int64 // fewer than Runs, since a run that was held back has no duration
	for _, b := range r.latencies {
		timed += int64(b.count)
	}
	rank := int64(math.Ceil(share * float64(timed)))
	for _, b := range r.latencies {
		rank -= int64(b.count)
		if rank <= 0 {
			return time.Duration(math.Exp2(float64(b.bin)/binsPerDoubling) * float64(time.Microsecond))
		}
	}
	return 0
}

type hourTally struct {
	hour int64
	tally
}

func (s *subject) count(r *alerting.Run) {
	inMaintenance := r.Excuse == alerting.InMaintenance && r.Trigger == checks.Scheduled && r.Target == ""
	if !r.Counts() && !inMaintenance {
		return
	}
	hour := r.StartedAt.Unix() / 3600
	i := slices.IndexFunc(s.hours, func(t hourTally) bool { return t.hour == hour })
	if i < 0 {
		i = len(s.hours)
		s.hours = append(s.hours, hourTally{hour: hour})
	}
	t := &s.hours[i]
	if inMaintenance {
		t.Maintenance++
		return
	}
	t.Add(r.Tally())
	if r.Outcome == checks.Slow {
		t.Slow++
	}
	t.readiness = t.readiness.Lower(r.Readiness)
	if r.IsTimed() {
		t.addLatency(binOf(r.Duration), 1)
	}
}

func binOf(d time.Duration) int32 {
	micros := float64(max(d.Microseconds(), 1))
	return int32(math.Round(binsPerDoubling * math.Log2(micros)))
}

const (
	tallyColumns  = `runs, slow, failed, leaked, maintenance, readiness, pods_ready, pods_total, latencies`
	rollupColumns = `slot, ` + tallyColumns
)

// scanRollup reads a key, and then tallyColumns.
func scanRollup(scan func(...any) error) (key int64, r tally, err error) {
	var blob []byte
	var state int
	err = scan(&key, &r.Runs, &r.Slow, &r.Failed, &r.Leaked, &r.Maintenance, &state, &r.readiness.Ready, &r.readiness.Total, &blob)
	r.readiness.State = decode(states, state)
	for packed := varints(blob); len(packed) > 0; {
		r.latencies = append(r.latencies, latencyBin{int32(packed.next()), uint32(packed.next())})
	}
	return key, r, err
}

// Rollups returns one rollup for each hour or day of the range, oldest first. Those without runs are empty.
func (s *Store) Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error) {
	const longest = 10_000
	key := subjectKey{journeySubject, q.Journey}
	if q.Journey == "" {
		key = subjectKey{serviceSubject, q.Service}
	}
	span := int64(1) // hours
	if q.Daily {
		span = int64(day / time.Hour)
	}
	first, last := q.From.Unix()/3600/span, q.To.Unix()/3600/span
	if last < first || last-first >= longest {
		return nil, fmt.Errorf("a range of rollups must run forwards and hold at most %d", longest)
	}
	tallies, err := s.tallies(ctx, key, span, first, last)
	rollups := make([]alerting.Rollup, len(tallies))
	for i, t := range tallies {
		rollups[i] = alerting.Rollup{
			Start:       time.Unix((first+int64(i))*span*3600, 0).UTC(),
			Counts:      t.Counts,
			Slow:        t.Slow,
			Maintenance: t.Maintenance,
			Readiness:   t.readiness,
			P50:         t.percentile(0.50),
			P95:         t.percentile(0.95),
			P99:         t.percentile(0.99),
		}
	}
	return rollups, err
}

func (s *Store) tallies(ctx context.Context, key subjectKey, span, first, last int64) ([]tally, error) {
	tallies := make([]tally, last-first+1)
	s.history.moving.RLock()
	defer s.history.moving.RUnlock()
	subject, ok := s.history.lookUp(key)
	if !ok {
		return tallies, nil
	}
	for _, t := range subject.hours {
		if slot := t.hour / span; first <= slot && slot <= last {
			tallies[slot-first].add(t.tally)
		}
	}
	// One look-up for each slot: a range scan would walk over every other subject's rows.
	return tallies, eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		slot, r, err := scanRollup(rows.Scan)
		if err == nil {
			tallies[slot-first].add(r)
		}
		return err
	}, `WITH RECURSIVE slots(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM slots WHERE n < ?2)
		SELECT `+rollupColumns+` FROM slots CROSS JOIN rollups ON span = ?3 AND slot = n AND subject = ?4`, first, last, span, subject.id)
}
