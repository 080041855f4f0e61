package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/fleet/agent"
	"github.com/probe/probe/internal/fleet/safety"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/humanize"
)

// holdPatience is how long unsafe steps may be held before anybody is told. A restart of the bus takes less.
const holdPatience = time.Minute

// sharedSafety is nil for a probe that works by itself.
func (f *fleet) sharedSafety() *safety.Share {
	if f == nil {
		return nil
	}
	return f.safety
}

func (f *fleet) startSafety() {
	if f != nil {
		f.team.Go(f.safety.Run)
	}
}

// giveBackTurns follows the last run. A turn that is kept stops its dry run at every location for minutes.
func (f *fleet) giveBackTurns(ctx context.Context) {
	if f == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = f.safety.Flush(ctx) // the database has the quarantines and the debts, for the next start to share
}

// heldSubject is that of the warning about dry runs and writes that are held.
const heldSubject = "held"

// doubts lists the journeys that stop short because probe cannot know that their unsafe steps are safe.
func (m *Monitor) doubts() []safety.Doubt {
	return m.fleet.safety.Doubts(func(journey string) bool {
		j := m.runner.Journey(journey)
		return j != nil && !m.runner.IsPaused(j) && !m.runner.IsQuarantined(j)
	})
}

// checkHolds reports the doubts that have lasted, and that no other warning tells of.
func (m *Monitor) checkHolds(found conditions, latest *evaluator.Snapshot) {
	if m.agent == nil {
		return
	}
	contact, isOpen := m.agent.Status(), latest.IsOpen(alerting.Monitor, heldSubject)
	doubts := slices.DeleteFunc(m.doubts(), func(d safety.Doubt) bool {
		isOver := d.IsCutOff && contact.Heard && d.Latest.Before(contact.Since) // although no run has shown that yet
		return isOver || !isOpen && !needsOwnWarning(d, contact)
	})
	if len(doubts) == 0 {
		return
	}
	names := journeysOf(doubts)
	found[heldSubject] = alerting.Condition{
		Severity:  alerting.Warning,
		Title:     "probe: dry runs and writes are not being checked",
		Detail:    unnoticed(names) + " The rest is held back because " + doubts[len(doubts)-1].Reason + ".",
		Unchecked: strings.Join(names, "\n"),
	}
}

// needsOwnWarning leaves a cut to the warning that the agent is alone.
func needsOwnWarning(d safety.Doubt, contact agent.Status) bool {
	switch {
	case d.Latest.Sub(d.Since) < holdPatience:
		return false
	case !d.IsCutOff:
		return true
	case contact.Heard:
		return d.Latest.Sub(contact.Since) >= holdPatience
	}
	// The warning that it is alone has been sent without this journey.
	return contact.Alone && d.Since.Sub(contact.Since) > wire.AloneAfter
}

// addHoldsToAlone has the warning of a lone agent say what the cut keeps it from checking.
func (m *Monitor) addHoldsToAlone(found conditions) {
	warning, isRaised := found[voters.AloneSubject]
	if !isRaised {
		return
	}
	names := journeysOf(slices.DeleteFunc(m.doubts(), func(d safety.Doubt) bool { return !d.IsCutOff }))
	if len(names) > 0 {
		warning.Detail += " Its dry runs and writes are not being checked until it reaches NATS. " + unnoticed(names)
		warning.Unchecked = strings.Join(names, "\n")
		found[voters.AloneSubject] = warning
	}
}

func journeysOf(doubts []safety.Doubt) (names []string) {
	for _, d := range doubts {
		names = append(names, d.Journey)
	}
	return names
}

func unnoticed(journeys []string) string {
	return "An outage of " + humanize.List(journeys, 8) + " would go unnoticed, unless it is in a step before the first dry run or write."
}
