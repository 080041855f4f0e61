package metrics

import (
	"math"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

var (
	outcomes = [...]checks.Outcome{checks.Pass, checks.Slow, checks.Fail}
	// bounds are the upper bounds of the duration histogram's buckets, in seconds.
	bounds = [...]float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
)

// journeyCounts is all that is counted for one journey. It takes 80 bytes.
type journeyCounts struct {
	runs    [len(outcomes)]uint32
	buckets [len(bounds)]uint32 // not cumulative
	extra   uint32
	seconds float64
	// certificateEnd is in Unix seconds, or zero.
	certificateEnd int64
	// rare is nil until it is needed.
	rare *rareCounts
}

// rareCounts is what most journeys never have.
type rareCounts struct {
	untimed uint64 // check-ins that gave no duration, or never came
	dropped []droppedRuns
	undo    undoCounts
	// vitals is of the latest scheduled run. It is nil without a browser.
	vitals *vitals
}

type droppedRuns struct {
	reason string
	runs   uint64
}

// undoCounts counts requests, in runs of any kind.
type undoCounts struct{ writes, passed, failed uint64 }

func (c *journeyCounts) needRare() *rareCounts {
	if c.rare == nil {
		c.rare = &rareCounts{}
	}
	return c.rare
}

func (c *journeyCounts) count(r *alerting.Run) {
	if len(r.Writes)+len(r.Cleanup) > 0 || r.StoppedAtCleanup {
		c.needRare().undo.count(r)
	}
	if r.Excuse != "" && r.Excuse != alerting.InMaintenance && r.Excuse != alerting.Refused && r.Excuse != alerting.Retracted {
		c.needRare().drop(string(r.Excuse), 1) // it says nothing of the service
		return
	}
	if r.Trigger != checks.Scheduled || r.Target != "" {
		c.extra++
		return
	}
	c.resetIfFull()
	c.runs[slices.Index(outcomes[:], r.Outcome)]++
	if !r.IsTimed() {
		c.needRare().untimed++
		return
	}
	if measured := vitalsOf(r); measured != nil || c.rare != nil {
		c.needRare().vitals = measured
	}
	c.seconds += r.Duration.Seconds()
	if i, _ := slices.BinarySearch(bounds[:], r.Duration.Seconds()); i < len(bounds) {
		c.buckets[i]++
	}
	if len(r.Certificates) > 0 {
		soonest := slices.MinFunc(r.Certificates, func(a, b checks.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		c.certificateEnd = soonest.NotAfter.Unix()
	} else if r.Outcome != checks.Fail { // a failed run may have ended before its handshake
		c.certificateEnd = 0
	}
}

// resetIfFull starts the counts again, all together, before one can overflow. Prometheus takes that as it takes a restart.
// At a run a second, it comes after 136 years.
func (c *journeyCounts) resetIfFull() {
	var all uint32
	for _, runs := range c.runs {
		all += runs
	}
	if all == math.MaxUint32 {
		*c = journeyCounts{certificateEnd: c.certificateEnd}
	}
}

func (u *undoCounts) count(r *alerting.Run) {
	u.writes += uint64(len(r.Writes))
	if r.StoppedAtCleanup {
		u.failed++
	}
	for _, step := range r.Cleanup {
		if step.Failure == nil {
			u.passed++
		} else {
			u.failed++
		}
	}
}

// drop keeps the reasons sorted.
func (c *rareCounts) drop(reason string, runs uint64) {
	byReason := func(d droppedRuns, reason string) int { return strings.Compare(d.reason, reason) }
	at, found := slices.BinarySearchFunc(c.dropped, reason, byReason)
	if !found {
		c.dropped = slices.Insert(c.dropped, at, droppedRuns{reason: reason})
	}
	c.dropped[at].runs += runs
}

// totals is a scrape's own copy of the counts of one journey, or the sum of several.
type totals struct {
	runs           [len(outcomes)]uint64
	buckets        [len(bounds)]uint64
	extra          uint64
	seconds        float64
	certificateEnd int64
	rareCounts
}

func (t *totals) add(c *journeyCounts) {
	for i, runs := range c.runs {
		t.runs[i] += uint64(runs)
	}
	for i, runs := range c.buckets {
		t.buckets[i] += uint64(runs)
	}
	t.extra += uint64(c.extra)
	t.seconds += c.seconds
	if end := c.certificateEnd; end != 0 && (t.certificateEnd == 0 || end < t.certificateEnd) {
		t.certificateEnd = end
	}
	if c.rare == nil {
		return
	}
	t.untimed += c.rare.untimed
	for _, d := range c.rare.dropped {
		t.drop(d.reason, d.runs)
	}
	t.undo.writes += c.rare.undo.writes
	t.undo.passed += c.rare.undo.passed
	t.undo.failed += c.rare.undo.failed
	t.vitals = worse(t.vitals, c.rare.vitals)
}

// clear keeps the room for the next journey's dropped runs.
func (t *totals) clear() { *t = totals{rareCounts: rareCounts{dropped: t.dropped[:0]}} }

func (t *totals) hasUndo() bool { return t.undo != undoCounts{} }
