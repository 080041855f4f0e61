package checkins

import (
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/pick"
)

const (
	// A job on a cron may check in this early, since its clock is not probe's.
	mostSkew = time.Minute
	// After probe was away, a job gets this long to try again.
	retryTime = time.Minute
	// If a job's next check-in is due this soon anyway, probe waits for that one instead.
	soon = 10 * time.Minute
	// The clocks change by at most this much.
	longestJump = 2 * time.Hour
)

// job has the rules of time for one journey. They do no I/O, and are given the time.
type job struct {
	settings *config.Journey
	state    database.CheckIn
	runs     ration
	isPaused bool // as of the latest sweep
}

// follow takes on the journey's settings. A journey that is new, or has a new schedule, begins a full period.
func (j *job) follow(settings *config.Journey, now time.Time) {
	s := &j.state
	j.settings = settings
	schedule := scheduleOf(settings)
	restarts := s.SettledAt.IsZero() || s.Schedule != schedule
	s.Journey = settings.Name()
	s.Service = settings.Service
	s.Schedule = schedule
	s.Grace = settings.CheckIn.Grace
	if restarts {
		j.settle(now)
	}
	j.setDeadline()
}

func scheduleOf(settings *config.Journey) string {
	if settings.CheckIn.NeverLate {
		return ""
	}
	return settings.Schedule.String()
}

// settle closes the account of every check-in that was due up to a time.
func (j *job) settle(through time.Time) {
	s := &j.state
	s.SettledAt = through
	s.Doubt, s.DoubtUntil, s.ExtendedTo = "", time.Time{}, time.Time{}
	j.setDeadline()
}

// followPause excuses every check-in that falls due in a pause, and forgets how the last one went.
// A job on an interval has a full period from the end of the pause.
func (j *job) followPause(isPaused bool, now time.Time) {
	wasPaused := j.isPaused
	j.isPaused = isPaused
	if isPaused {
		j.state.Latest = alerting.LastRun{}
	}
	isDue := !j.state.DueAt.IsZero() && !now.Before(j.state.DueAt)
	if isPaused && isDue || wasPaused && !isPaused && !j.settings.Schedule.IsCron() {
		j.settle(now)
	}
}

func (j *job) setDeadline() {
	s := &j.state
	s.DueAt = time.Time{}
	if !j.settings.CheckIn.NeverLate {
		s.DueAt = j.settings.Schedule.Next(s.SettledAt).UTC()
	}
	// A job that stays away has been late since the first deadline that it missed.
	if !j.staysAway() || s.DueAt.IsZero() || s.LateAt.IsZero() {
		s.LateAt = j.deadline()
	}
}

func (j *job) staysAway() bool {
	failure := j.state.Latest.Failure
	return failure != nil && failure.Class == checks.ClassLate
}

// deadline is when the check-in that is due will be missed. It is zero if none is due.
func (j *job) deadline() time.Time {
	s := &j.state
	if s.DueAt.IsZero() {
		return time.Time{}
	}
	return pick.Later(s.DueAt.Add(s.Grace), s.ExtendedTo)
}

func (j *job) isLate(now time.Time) bool {
	return !j.state.DueAt.IsZero() && now.After(j.deadline())
}

// isAhead reports a deadline that was set before the clock was put back.
func (j *job) isAhead(now time.Time) bool {
	if j.settings.Schedule.IsCron() {
		return j.state.SettledAt.Sub(now) > longestJump+mostSkew
	}
	return j.state.SettledAt.Sub(now) > mostSkew
}

// expectedFrom is the earliest time at which the job would send the check-in that is due.
func (j *job) expectedFrom() time.Time {
	schedule := j.settings.Schedule
	if !schedule.IsCron() {
		return j.state.DueAt.Add(-schedule.Interval() / 2)
	}
	due := schedule.Next(j.state.SettledAt) // in the schedule's zone
	// When the clocks jump over a job's time, cron runs it at the jump, and the schedule has it later by that jump.
	changedAt, _ := due.ZoneBounds()
	_, offsetBefore := changedAt.Add(-time.Second).Zone()
	_, offset := due.Zone()
	if jump := time.Duration(offset-offsetBefore) * time.Second; due.Sub(changedAt) < jump && schedule.Interval() > jump {
		due = changedAt
	}
	return due.Add(-min(mostSkew, schedule.Interval()/10))
}

// arrive takes in a check-in, whatever its outcome, and returns it as a result.
func (j *job) arrive(reported checks.Result, now time.Time) checks.Result {
	switch {
	case !j.settings.Schedule.IsCron():
		j.settle(now)
	case !now.Before(j.expectedFrom()): // an earlier one was made by hand, and the job is still to run at its time
		j.settle(pick.Later(now, j.state.DueAt))
	}
	j.state.LastAt = now
	j.state.Message = reported.Message

	r := reported
	r.StartedAt = now
	if slow := j.settings.Slow; r.Outcome == checks.Pass && slow > 0 && r.Duration >= slow {
		r.Outcome = checks.Slow
	}
	if r.Failure != nil {
		r.Failure = &checks.Failure{Class: checks.ClassReported, Message: describeFailure(r)}
	}
	return j.conclude(r)
}

func describeFailure(r checks.Result) string {
	text := r.Failure.Message
	if r.Duration > 0 {
		text += " after " + humanize.Duration(r.Duration)
	}
	if r.Message != "" {
		text += ": " + r.Message
	}
	return text
}

// miss gives up on the check-in that is due, and returns that as a result.
func (j *job) miss() checks.Result {
	failure := &checks.Failure{Class: checks.ClassLate, Message: j.describeMiss()}
	r := j.conclude(checks.Result{StartedAt: j.state.DueAt, Outcome: checks.Fail, Failure: failure})
	// Whatever else fell due while probe was away is not known to have been missed.
	j.settle(pick.Later(j.state.DueAt, j.state.DoubtUntil))
	return r
}

func (j *job) describeMiss() string {
	s := &j.state
	text := fmt.Sprintf("a check-in was due at %s, and had not come by %s.", notify.Clock(s.DueAt), notify.Clock(j.deadline()))
	if s.Doubt != "" {
		text += fmt.Sprintf(" It may have been lost: %s, up to %s.", s.Doubt, notify.Clock(s.DoubtUntil))
	}
	switch {
	case s.LastAt.IsZero():
		return text + " None has come yet."
	case s.Message == "":
		return fmt.Sprintf("%s The last one came at %s.", text, notify.Clock(s.LastAt))
	}
	return fmt.Sprintf("%s The last one came at %s, and said: %s", text, notify.Clock(s.LastAt), s.Message)
}

func (j *job) conclude(r checks.Result) checks.Result {
	r.Journey = j.state.Journey
	r.Trigger = checks.Scheduled
	j.state.Latest = alerting.LastRun{StartedAt: r.StartedAt, Duration: r.Duration, Outcome: r.Outcome, Failure: r.Failure}
	j.setDeadline()
	return r
}

// doubt notes that probe could take no check-in for a time that has lasted until now.
// It earns the job more time only once, so that a probe which keeps failing cannot put an alert off for ever.
func (j *job) doubt(why string, now time.Time) {
	s := &j.state
	if s.DueAt.IsZero() || now.Before(j.expectedFrom()) {
		return
	}
	if s.ExtendedTo.IsZero() && j.settings.Schedule.Next(now).Sub(now) <= soon {
		j.settle(now)
		s.ExtendedTo = now
		return
	}
	s.Doubt, s.DoubtUntil = why, now
	if s.ExtendedTo.IsZero() {
		s.ExtendedTo = now.Add(retryTime)
		j.setDeadline()
	}
}
