package ledger

import (
	"slices"
	"time"
)

// mostExtraWrites is how many extra runs in a row a journey that writes may get. With the run before them, that is
// enough to page.
const mostExtraWrites = 2

// isScratchBusy reports whether another run could be using what this journey writes to. Each would find the other's
// items in its cart, or its own gone.
func (l *Ledger) isScratchBusy(j *Journey) bool {
	return j.Undo != nil && slices.ContainsFunc(l.debts.writing, func(t *Turn) bool {
		other := t.journey
		return other.Name == j.Name || other.Undo.Scratch == j.Undo.Scratch
	})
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
