package database

import (
	"time"

	"github.com/probe/probe/alerting"
)

// CheckIn is all that probe keeps of a journey that awaits check-ins. Its JSON form is what the store keeps.
type CheckIn struct {
	Journey string `json:"journey"`
	// Service, Schedule and Grace are its settings, by which it is known again after a rename. Schedule is in words, and
	// is empty for a journey that is never late.
	Service  string        `json:"service"`
	Schedule string        `json:"schedule,omitempty"`
	Grace    time.Duration `json:"grace_ns,omitempty"`

	// The next check-in is due at the schedule's first time after SettledAt. That is DueAt, and it is missed at LateAt.
	// Once one has been missed, LateAt stays as it was until a check-in comes.
	SettledAt time.Time `json:"settled_at"`
	DueAt     time.Time `json:"due_at,omitzero"`
	LateAt    time.Time `json:"late_at,omitzero"`
	// Doubt says why that check-in may have been lost through no fault of the job, and DoubtUntil when the reason ended.
	Doubt      string    `json:"doubt,omitempty"`
	DoubtUntil time.Time `json:"doubt_until,omitzero"`
	// ExtendedTo is set once a doubt has earned the job more time. That happens once for each check-in.
	ExtendedTo time.Time `json:"extended_to,omitzero"`

	// LastAt and Message are those of the last check-in that came.
	LastAt  time.Time `json:"last_at,omitzero"`
	Message string    `json:"message,omitempty"`
	// Latest is how the latest check-in went, whether it came or was missed.
	Latest alerting.LastRun `json:"latest,omitzero"`
}

// Status is the part that the engine needs, and shows.
func (c CheckIn) Status() alerting.CheckIn {
	return alerting.CheckIn{Journey: c.Journey, DueAt: c.DueAt, LateAt: c.LateAt, LastAt: c.LastAt, Message: c.Message, Latest: c.Latest}
}
