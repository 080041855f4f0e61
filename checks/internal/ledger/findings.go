package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/pick"
)

// The methods in this file are what a run tells the ledger, and asks it, while the run has its turn.

// IsQuarantined reports whether a quarantine stops the turn's journey now.
func (t *Turn) IsQuarantined() bool {
	_, held := t.ledger.Holding(t.journey)
	return held
}

// MustVerifyAfter reports whether the run must look for its own writes, because no later verify is sure to see them.
func (t *Turn) MustVerifyAfter() bool { return t.verifyAfter || t.verifyAlone }

// NoteSent is for a dry run that has left, or may have.
func (t *Turn) NoteSent(d *DryRun, at time.Time) {
	t.sentAt = at
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range d.Lanes {
		l.lane(key).noteSent(t.journey.Name, at)
	}
}

// Prove is for a dry run whose proof held.
func (t *Turn) Prove(d *DryRun) {
	l := t.ledger
	l.mu.Lock()
	first := !l.everProven[d.Digest]
	l.everProven[d.Digest] = true
	l.trusted[d.Digest] = true
	l.mu.Unlock()
	if first && l.options.OnProven != nil {
		l.options.OnProven(d.Digest)
	}
}

// Quarantine is for a dry run that may have been a real write.
func (t *Turn) Quarantine(d *DryRun, reason string) { t.ledger.quarantine(t.journey, d, reason) }

// NoteClean is for a verify that found nothing. That clears the dry runs whose landing time was over at runStart.
func (t *Turn) NoteClean(d *DryRun, runStart time.Time) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range d.Lanes {
		lane := l.lane(key)
		lane.unconfirmed = slices.DeleteFunc(lane.unconfirmed, func(s sending) bool { return runStart.Sub(s.endedAt) > LandingTime })
	}
}

// Suspects says, as a clause, which dry runs of d's kind may have written. Some may not have landed yet. ownIsUnproven
// adds that of this run, which the ledger hears of only when the run ends. wasSent is false if none is known to have
// been sent at any time.
func (t *Turn) Suspects(d *DryRun, ownIsUnproven bool) (clause string, wasSent bool) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	widest := l.lane(cmp.Or(d.Group, d.Endpoint))
	var unconfirmed []string
	for _, s := range widest.unconfirmed {
		unconfirmed = append(unconfirmed, s.String())
	}
	if ownIsUnproven {
		unconfirmed = append(unconfirmed, sending{journey: t.journey.Name, sentAt: t.sentAt}.String())
	}
	if len(unconfirmed) > 0 {
		clause = "; each dry run that ended unconfirmed may have written, or may still: " + strings.Join(unconfirmed, ", ")
	}
	latest := widest.latest.String()
	if !widest.latest.sentAt.IsZero() && !slices.Contains(unconfirmed, latest) {
		clause += "; the latest dry run was sent by " + latest
	}
	return clause, clause != "" || l.everProven[d.Digest]
}

// NoteOutcome is for a run that says something about the service. bad is set unless it passed.
func (t *Turn) NoteOutcome(bad bool) {
	if !t.atPod {
		t.ledger.noteOutcome(t.journey, bad)
	}
}

// NoteShedding is for a server that said it has too much to do. The zero origin stands for any of the journey's servers.
func (t *Turn) NoteShedding(at guard.Origin) {
	origins := []guard.Origin{at}
	if at.IsZero() {
		origins = t.journey.Servers
	}
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for _, o := range origins {
		l.loadOf(t.journey, o, now).shedUntil = now.Add(sheddingMemory)
	}
}

// NoteRetryAfter is for a server that has asked to be left alone until then.
func (t *Turn) NoteRetryAfter(at guard.Origin, until time.Time) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.loadOf(t.journey, at, time.Now())
	b.retryAt = pick.Later(b.retryAt, until)
}
