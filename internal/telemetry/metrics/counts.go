package metrics

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

var (
	outcomes = [...]checks.Outcome{checks.Pass, checks.Slow, checks.Fail}
	// bounds are the upper bounds of the duration histogram's buckets, in seconds.
	bounds = [...]float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
)

// journeyCounts is all that is counted for one journey.
type journeyCounts struct {
	runs    [len(outcomes)]uint64
	buckets [len(bounds)]uint64 // not cumulative
	seconds float64
	untimed uint64 // check-ins that gave no duration, or never came
	extra   uint64
	dropped map[string]uint64 // by reason
	// certificateEnd is in Unix seconds, or zero.
	certificateEnd int64
	// undo is nil until a run has taken a cleanup.
	undo *undoCounts
	// vitals is of the latest scheduled run. It is nil without a browser.
	vitals *vitals
}

// undoCounts counts requests, in runs of any kind.
type undoCounts struct{ writes, passed, failed uint64 }

func (c *journeyCounts) addUndo(more undoCounts) {
	if c.undo == nil {
		c.undo = &undoCounts{}
	}
	c.undo.writes += more.writes
	c.undo.passed += more.passed
	c.undo.failed += more.failed
}

func undoCountsOf(r *alerting.Run) undoCounts {
	counts := undoCounts{writes: uint64(len(r.Writes))}
	if r.StoppedAtCleanup {
		counts.failed++
	}
	for _, step := range r.Cleanup {
		if step.Failure == nil {
			counts.passed++
		} else {
			counts.failed++
		}
	}
	return counts
}

func (c *journeyCounts) count(r *alerting.Run) {
	if len(r.Writes)+len(r.Cleanup) > 0 || r.StoppedAtCleanup {
		c.addUndo(undoCountsOf(r))
	}
	if r.Excuse != "" && r.Excuse != alerting.InMaintenance && r.Excuse != alerting.Refused && r.Excuse != alerting.Retracted {
		c.drop(string(r.Excuse), 1) // it says nothing of the service
		return
	}
	if r.Trigger != checks.Scheduled || r.Target != "" {
		c.extra++
		return
	}
	c.runs[slices.Index(outcomes[:], r.Outcome)]++
	if !r.IsTimed() {
		c.untimed++
		return
	}
	c.vitals = vitalsOf(r)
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

func (c *journeyCounts) add(other *journeyCounts) {
	for i, runs := range other.runs {
		c.runs[i] += runs
	}
	for i, runs := range other.buckets {
		c.buckets[i] += runs
	}
	c.seconds += other.seconds
	c.untimed += other.untimed
	c.extra += other.extra
	c.vitals = worse(c.vitals, other.vitals)
	if other.undo != nil {
		c.addUndo(*other.undo)
	}
	for reason, runs := range other.dropped {
		c.drop(reason, runs)
	}
	if end := other.certificateEnd; end != 0 && (c.certificateEnd == 0 || end < c.certificateEnd) {
		c.certificateEnd = end
	}
}

func (c *journeyCounts) drop(reason string, runs uint64) {
	if c.dropped == nil {
		c.dropped = map[string]uint64{}
	}
	c.dropped[reason] += runs
}
