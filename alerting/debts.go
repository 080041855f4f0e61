package alerting

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// SetDebts replaces the debts that stand, oldest first.
func (e *Engine) SetDebts(debts []checks.Debt) { e.debts = debts }

func (e *Engine) debtsOf(journey string) (oldest *checks.Debt, count int) {
	for i, d := range slices.Backward(e.debts) {
		if d.Journey == journey {
			oldest = &e.debts[i]
			count++
		}
	}
	return oldest, count
}

// debtDetail tells whoever handles an outage that it has left a write behind. It is empty if it has not.
func (e *Engine) debtDetail(s *serviceState) string {
	for _, d := range e.debts {
		if j := e.journeys[d.Journey]; j != nil && j.service == s {
			return d.Journey + " has a write that is not undone yet. Each run that gets that far tries the cleanup again."
		}
	}
	return ""
}

// wasBlocked reports a run that a cleanup's own failure has kept from doing what customers do.
func wasBlocked(r checks.Result) bool {
	return r.Failure != nil && r.Failure.Class == checks.ClassCleanup
}

// noteBlocked takes the journey's verdict away until it runs in full. It adds nothing to the evidence.
func (j *journeyState) noteBlocked(r checks.Result) {
	j.blocked = true
	j.last = LastRun{r.StartedAt, r.Duration, r.Outcome, r.Failure}
	j.setFreshUntil(j.expiry(r.StartedAt))
}

// evaluateDebts opens an incident for each debt that is overdue, and keeps it open for as long as the debt stands.
func (e *Engine) evaluateDebts(now time.Time) {
	for _, d := range e.debts {
		t := e.open[incidentKey{Safety, d.ID}]
		if t == nil && !d.IsOverdue() {
			continue
		}
		if t == nil {
			t = e.openIncident(Incident{Kind: Safety, Subject: d.Journey, DebtID: d.ID, Since: d.Since}, now)
		}
		if j := e.journeys[d.Journey]; j != nil {
			t.belongTo(j.service)
		}
		t.Subject = d.Journey
		t.describe(Critical, d.Journey+" may have left something in production: its write is not undone", describeDebt(d), now)
	}
	for _, t := range e.open {
		stands := func(d checks.Debt) bool { return d.ID == t.DebtID }
		if t.DebtID != "" && !slices.ContainsFunc(e.debts, stands) {
			t.Detail, _, _ = strings.Cut(t.Detail, "\n")
			e.resolve(t, t.Subject+" no longer has a write to undo", now)
		}
	}
}

// describeDebt says in its first line what was left and where, which stays true, and in its second what happens next.
func describeDebt(d checks.Debt) string {
	outlook := "The cleanup is not proven: " + d.Reason + ". Until it is, the journey stops before its first write."
	if d.Orphaned {
		outlook = "No journey in this probe's config can take its cleanup."
	}
	return fmt.Sprintf("The write: %s.\n%s If you undo the write yourself, run: probe release %s",
		d.Describe(), outlook, humanize.ShellWord(d.Journey))
}
