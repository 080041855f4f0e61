package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/goroutines/sleep"
)

// mostExtraWrites is how many extra runs in a row a journey that writes may get. With the run before them, that is
// enough to page.
const mostExtraWrites = 2

// isScratchBusy reports whether another run could be using what this journey writes to. Each would find the other's
// items in its cart, or its own gone.
func (l *Ledger) isScratchBusy(j *Journey) bool {
	return j.Undo != nil && slices.ContainsFunc(l.debts.writing, j.sharesScratch)
}

// hasQueue reports whether a run is already waiting for what this journey writes to.
func (l *Ledger) hasQueue(j *Journey) bool {
	return l.isScratchBusy(j) && slices.ContainsFunc(l.waiting, j.sharesScratch)
}

func (j *Journey) sharesScratch(t *Turn) bool {
	other := t.journey
	return other.Undo != nil && (other.Name == j.Name || other.Undo.Scratch == j.Undo.Scratch)
}

// awaitOtherProcesses is isScratchBusy for the runs of other processes, such as probe check beside probe run.
func (t *Turn) awaitOtherProcesses(ctx context.Context) error {
	const pause = 50 * time.Millisecond
	store := t.ledger.options.Debts
	if t.journey.Undo == nil || store == nil {
		return nil
	}
	deadline := time.Now().Add(longestTurnWait)
	for {
		giveBack, err := store.TakeTurn(t.journey.Undo.Scratch)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", ErrDebtNotStored, err)
		case giveBack != nil:
			t.giveBack = giveBack
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%w: another probe has been using its account for %s", ErrHeld, longestTurnWait)
		case !sleep.Jittered(ctx, pause):
			return context.Cause(ctx)
		}
	}
}

// goesFirst reports a writer's extra run. Behind a whole matrix of runs that hang, it would make the page late.
func (t *Turn) goesFirst() bool { return t.journey.Undo != nil && t.extra }

func (t *Turn) countExtraRun() {
	l := t.ledger
	if l.debts.extraRuns == nil {
		l.debts.extraRuns = map[string]int{}
	}
	if t.extra {
		l.debts.extraRuns[t.journey.Name]++
	} else if !t.manual {
		delete(l.debts.extraRuns, t.journey.Name)
	}
}

func (l *Ledger) hasExtraRunLeft(j *Journey) bool {
	return j.Undo == nil || l.debts.extraRuns[j.Name] < mostExtraWrites
}

// endWriting lets what is left of the run's debt stand.
func (t *Turn) endWriting() {
	l := t.ledger
	if t.giveBack != nil {
		defer t.giveBack()
	}
	l.debts.writing = slices.DeleteFunc(l.debts.writing, func(other *Turn) bool { return other == t })
	at := l.debtIndex(t.debt)
	if at < 0 {
		return
	}
	d := l.debts.all[at]
	d.RunsUntil = time.Time{}
	l.replaceDebt(d)
	l.assignDebts()
}
