package ledger

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/pick"
)

const (
	// A stuck disk must not stop the runs.
	longestStoreWait = 500 * time.Millisecond
	// LongestBackOff is how often a dry run that was never proven is still tried, to notice a recovery.
	LongestBackOff = turns.LongestBackOff
)

// DryRunRecord is what a restart must know of a journey's dry runs, so that it adds none.
type DryRunRecord struct {
	Journey          string
	Digest           string
	StartedAt        time.Time
	SentAt           time.Time
	InFlight         []string
	InARow           int
	Unconfirmed      []UnconfirmedDryRun
	UnconfirmedSince time.Time
	NotBefore        time.Time
}

// UnconfirmedDryRun is a dry run that may have been a write.
type UnconfirmedDryRun struct {
	Endpoints []string
	SentAt    time.Time
	EndedAt   time.Time
}

// restore takes on a record from before a restart. Times in the future mean that the clock was set back, and are cut to now.
func (l *Ledger) restore(record DryRunRecord, now time.Time) {
	if record.StartedAt.After(now) {
		record.StartedAt = now
		record.NotBefore = time.Time{}
	}
	for _, key := range record.InFlight {
		l.lane(key).cutOffAt = pick.Later(l.lane(key).cutOffAt, record.StartedAt)
	}
	record.InFlight = nil
	record.Unconfirmed = slices.Clone(record.Unconfirmed)
	for i := range record.Unconfirmed {
		u := &record.Unconfirmed[i]
		if u.EndedAt.After(now) {
			u.EndedAt = now // it was in flight when probe died
		}
		for _, key := range u.Endpoints {
			l.lane(key).noteUnconfirmed(sending{record.Journey, u.SentAt, u.EndedAt})
		}
	}
	l.records[record.Journey] = record
}

// recordOf starts afresh for a journey whose dry runs have been edited, but keeps what may still land.
func (l *Ledger) recordOf(j *Journey, now time.Time) DryRunRecord {
	record := l.records[j.Name]
	if record.Digest != j.DryRunDigest {
		record = DryRunRecord{
			Journey: j.Name, Digest: j.DryRunDigest, StartedAt: record.StartedAt, SentAt: record.SentAt, Unconfirmed: record.Unconfirmed,
		}
	}
	record.Unconfirmed = slices.DeleteFunc(slices.Clone(record.Unconfirmed), func(u UnconfirmedDryRun) bool {
		return now.Sub(u.EndedAt) > LandingTime
	})
	return record
}

func (l *Ledger) store(record DryRunRecord, awaited bool) <-chan struct{} {
	if l.options.OnDryRun == nil {
		return nil
	}
	return l.options.OnDryRun(record, awaited)
}

// recordAhead stores the worst that the run could come to, since a crash would leave no other record of it.
func (t *Turn) recordAhead() {
	l := t.ledger
	j := t.journey
	l.mu.Lock()
	record := l.recordOf(j, t.startedAt)
	t.verifyAlone = t.verifyAlone || t.startedAt.Sub(record.StartedAt) >= longGap
	if !t.atPod {
		record.StartedAt = t.startedAt
	}
	l.records[j.Name] = record
	record.SentAt = t.startedAt
	record.Unconfirmed = slices.Clip(record.Unconfirmed)
	for _, d := range j.DryRuns {
		record.InFlight = append(record.InFlight, d.Lanes...)
		if d.HasVerify {
			record.Unconfirmed = append(record.Unconfirmed, UnconfirmedDryRun{d.Lanes, t.startedAt, t.startedAt.Add(j.Timeout)})
		}
	}
	if !record.NotBefore.IsZero() {
		record.NotBefore = record.backOffEnd(t.startedAt)
	}
	stored := l.store(record, true)
	l.mu.Unlock()

	if stored != nil {
		select {
		case <-stored:
		case <-time.After(longestStoreWait):
		}
	}
}

// settle records what the run did come to.
func (t *Turn) settle(now time.Time) DryRunRecord {
	l := t.ledger
	record := l.recordOf(t.journey, now)
	record.SentAt = pick.Later(record.SentAt, t.sentAt)
	if d := t.Unproven; d != nil && d.HasVerify {
		record.Unconfirmed = append(record.Unconfirmed, UnconfirmedDryRun{d.Lanes, t.sentAt, now})
		for _, key := range d.Lanes {
			l.lane(key).noteUnconfirmed(sending{t.journey.Name, t.sentAt, now})
		}
	}
	if !t.atPod {
		record.count(t, now)
	}
	l.records[t.journey.Name] = record
	l.store(record, false)
	return record
}

func (r *DryRunRecord) count(t *Turn, now time.Time) {
	if t.Failed {
		r.InARow++
	} else if t.Passed {
		r.InARow = 0
	}
	switch {
	case t.ledger.wasProven(t.journey):
		r.UnconfirmedSince, r.NotBefore = time.Time{}, time.Time{}
	case t.Unproven == nil:
	case r.UnconfirmedSince.IsZero():
		r.UnconfirmedSince = t.startedAt
	case !r.NotBefore.IsZero():
		r.NotBefore = r.backOffEnd(now)
	}
}

// backOffEnd waits for as long again as the dry run has been unconfirmed, so each gap is twice the one before.
func (r *DryRunRecord) backOffEnd(now time.Time) time.Time {
	return now.Add(min(now.Sub(r.UnconfirmedSince), LongestBackOff))
}

// LastDryRun is when a journey with a dry run last began a run, also before a restart. It is zero for any other.
func (l *Ledger) LastDryRun(j *Journey) time.Time {
	if len(j.DryRuns) == 0 {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if record, found := l.records[j.Name]; found {
		return record.StartedAt
	}
	// A run that a crash cut off may have written. It counts for its whole lane, or a crash loop would try each journey.
	last := l.ranBefore[j.Name]
	for _, d := range j.DryRuns {
		for _, key := range d.Lanes {
			last = pick.Later(last, l.lane(key).cutOffAt)
		}
	}
	return last
}

// BackOff is for a journey whose failures have paged. If its dry run is unconfirmed, was never proven and has no verify,
// each further run could be one more write that nobody sees, so [Ledger.Admit] spaces them out from now on.
//
// It returns the time by which the journey can expect to run again. That is zero if the ledger does not hold it back.
func (l *Ledger) BackOff(j *Journey) (until time.Time) {
	if len(j.DryRuns) == 0 {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	record := l.recordOf(j, now)
	isUnwatched := slices.ContainsFunc(j.DryRuns, func(d *DryRun) bool { return !d.HasVerify && !l.everProven[d.Digest] })
	if isUnwatched && !record.UnconfirmedSince.IsZero() && record.NotBefore.IsZero() {
		record.NotBefore = record.backOffEnd(now)
		l.records[j.Name] = record
		l.store(record, false)
	}
	until = record.NotBefore
	for _, lane := range l.lanesToTake(j) {
		// Each of the others may have a turn first.
		turns := max(lane.members, 1)
		if lane.members > 1 || len(lane.unconfirmed) > 0 {
			until = pick.Later(until, now.Add(min(time.Duration(turns)*(LandingTime+j.Timeout), LongestBackOff)))
		}
	}
	return until
}
