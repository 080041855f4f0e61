package report

import "time"

// PageEvent mirrors checks.PageEvent, which documents it.
type PageEvent struct {
	Kind         string
	At, Duration time.Duration
	Method, URL  string
	Status       int
	Text         string
	Key, Allow   string
	IsImage      bool
	IsStep       bool
	Compared     string
}

// The kinds of event.
const (
	Threw    = "threw"
	Answered = "answered"
	Failed   = "failed"
	Waiting  = "waiting"
	Blocked  = "blocked"
	Stopped  = "stopped"
	GivenUp  = "given_up"
)

// IsTrouble is as checks.PageEvent has it.
func (e PageEvent) IsTrouble() bool {
	return e.Kind == Threw || e.Kind == Failed || e.Kind == Waiting || e.Kind == Blocked
}
