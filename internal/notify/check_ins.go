package notify

import (
	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// slowCheckIn is the symptom of a job that succeeded, but took too long.
func slowCheckIn(t alerting.Trouble) string {
	symptom := "the job succeeded, but took " + humanize.Duration(t.Duration)
	if t.Message != "" {
		symptom += ": " + t.Message
	}
	return symptom
}

// checkInTally gives "3 missed or failed check-ins". It has no total, since one good check-in ends the count.
func checkInTally(t alerting.Trouble) string {
	switch {
	case t.Failure == nil:
		return humanize.Count(t.Bad, "slow check-in")
	case t.Bad > 1:
		return humanize.Count(t.Bad, "missed or failed check-in")
	case t.Failure.Class == checks.ClassLate:
		return "1 missed check-in"
	}
	return "1 failed check-in"
}
