package checks

import (
	"slices"
	"time"
)

const (
	// A stuck disk must not stop the runs.
	longestStoreWait = 500 * time.Millisecond
	// A dry run that was never proven is still tried this often, to notice a recovery.
	longestBackOff = 15 * time.Minute
)

// DryRunRecord is what a restart must know of a journey's dry runs, so that it adds none. Its JSON form is what the
// store keeps.
type DryRunRecord struct {
	Journey string `json:"journey"`
	// Digest changes when the journey's dry runs are edited.
	Digest    string    `json:"digest"`
	StartedAt time.Time `json:"started_at"`
	// SentAt is when the latest dry run was sent.
	SentAt time.Time `json:"sent_at,omitzero"`
	// InFlight has the Endpoints, as in a [Quarantine], of a run that has not ended.
	InFlight []string `json:"in_flight,omitempty"`
	// InARow counts the latest runs that failed.
	InARow int `json:"in_a_row,omitempty"`
	// Unconfirmed lists the recent dry runs with a verify that may have written.
	Unconfirmed []UnconfirmedDryRun `json:"unconfirmed,omitempty"`
	// UnconfirmedSince is the first unconfirmed dry run of a journey that was never proven.
	UnconfirmedSince time.Time `json:"unconfirmed_since,omitzero"`
	// NotBefore is the end of a back-off.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// UnconfirmedDryRun is a dry run that may have been a write.
type UnconfirmedDryRun struct {
	// Endpoints is as in a [Quarantine].
	Endpoints []string  `json:"endpoints"`
	SentAt    time.Time `json:"sent_at,omitzero"`
	EndedAt   time.Time `json:"ended_at"`
}

// restore takes on a record from before a restart. If the clock has been set back since, it waits no longer for that.
func (l *Ledger) restore(record DryRunRecord, now time.Time) {
	if record.StartedAt.After(now) {
		record.StartedAt, record.NotBefore = now, time.Time{}
	}
	for _, key := range record.InFlight {
		l.lane(key).cutOffAt = later(l.lane(key).cutOffAt, record.StartedAt)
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
	record := l.records[j.name]
	if record.Digest != j.dryRunDigest {
		record = DryRunRecord{
			Journey: j.name, Digest: j.dryRunDigest, StartedAt: record.StartedAt, SentAt: record.SentAt, Unconfirmed: record.Unconfirmed,
		}
	}
	record.Unconfirmed = slices.DeleteFunc(slices.Clone(record.Unconfirmed), func(u UnconfirmedDryRun) bool {
		return now.Sub(u.EndedAt) > landingTime
	})
	return record
}

func (l *Ledger) store(record DryRunRecord, awaited bool) <-chan struct{} {
	if l.options.OnDryRun == nil {
		return nil
	}
	return l.options.OnDryRun(record, awaited)
}

// recordAhead stores the worst that the run could come to, since a crash would leave no other word of it.
func (t *turn) recordAhead() {
	l, j := t.ledger, t.journey
	l.mu.Lock()
	record := l.recordOf(j, t.startedAt)
	t.verifyAlone = t.verifyAlone || t.startedAt.Sub(record.StartedAt) >= longGap
	if !t.atPod {
		record.StartedAt = t.startedAt
	}
	l.records[j.name] = record
	record.SentAt = t.startedAt
	record.Unconfirmed = slices.Clip(record.Unconfirmed)
	for _, s := range j.dryRuns {
		record.InFlight = append(record.InFlight, s.lanes...)
		if s.verify != nil {
			record.Unconfirmed = append(record.Unconfirmed, UnconfirmedDryRun{s.lanes, t.startedAt, t.startedAt.Add(j.timeout)})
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
func (t *turn) settle(now time.Time) DryRunRecord {
	l := t.ledger
	record := l.recordOf(t.journey, now)
	record.SentAt = later(record.SentAt, t.sentAt)
	if s := t.unproven; s != nil && s.verify != nil {
		record.Unconfirmed = append(record.Unconfirmed, UnconfirmedDryRun{s.lanes, t.sentAt, now})
		for _, key := range s.lanes {
			l.lane(key).noteUnconfirmed(sending{t.journey.name, t.sentAt, now})
		}
	}
	if !t.atPod {
		record.count(t, now)
	}
	l.records[t.journey.name] = record
	l.store(record, false)
	return record
}

func (r *DryRunRecord) count(t *turn, now time.Time) {
	if t.failed {
		r.InARow++
	} else if t.passed {
		r.InARow = 0
	}
	switch {
	case t.ledger.wasProven(t.journey):
		r.UnconfirmedSince, r.NotBefore = time.Time{}, time.Time{}
	case t.unproven == nil:
	case r.UnconfirmedSince.IsZero():
		r.UnconfirmedSince = t.startedAt
	case !r.NotBefore.IsZero():
		r.NotBefore = r.backOffEnd(now)
	}
}

// backOffEnd waits for as long again as the dry run has been unconfirmed, so each gap is twice the one before.
func (r *DryRunRecord) backOffEnd(now time.Time) time.Time {
	return now.Add(min(now.Sub(r.UnconfirmedSince), longestBackOff))
}

// LastDryRun is when a journey with a dry run last began a run, also before a restart. It is zero for any other.
func (l *Ledger) LastDryRun(j *Journey) time.Time {
	if len(j.dryRuns) == 0 {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if record, found := l.records[j.name]; found {
		return record.StartedAt
	}
	// A run that a crash cut off may have written. That counts for all of its kind, or a crash loop would try each in turn.
	last := l.ranBefore[j.name]
	for _, s := range j.dryRuns {
		for _, key := range s.lanes {
			last = later(last, l.lane(key).cutOffAt)
		}
	}
	return last
}

// BackOff is for a journey whose failures have paged. If its dry run is unconfirmed, was never proven and has no verify,
// each further run could be one more write that nobody sees, so [Ledger.Admit] spaces them out from now on.
//
// It returns the time by which the journey can expect to run again. That is zero if the ledger does not hold it back.
func (l *Ledger) BackOff(j *Journey) (until time.Time) {
	if len(j.dryRuns) == 0 {
		return time.Time{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	record := l.recordOf(j, now)
	blind := slices.ContainsFunc(j.dryRuns, func(s *step) bool { return s.verify == nil && !l.everProven[s.digest] })
	if blind && !record.UnconfirmedSince.IsZero() && record.NotBefore.IsZero() {
		record.NotBefore = record.backOffEnd(now)
		l.records[j.name] = record
		l.store(record, false)
	}
	until = record.NotBefore
	for _, lane := range l.lanesToTake(j) {
		// Each of the others may have a turn first.
		turns := max(lane.members, 1)
		if lane.members > 1 || len(lane.unconfirmed) > 0 {
			until = later(until, now.Add(min(time.Duration(turns)*(landingTime+j.timeout), longestBackOff)))
		}
	}
	return until
}
