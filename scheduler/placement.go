package scheduler

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"time"
)

// moment is time since the scheduler was made, on the monotonic clock: setting the date does not move it.
type moment time.Duration

const never = moment(math.MaxInt64 / 2)

// startWindow is the time over which the first runs of n new jobs spread: a second each for a few, so that they
// report soon, and a tenth of a second each for many, so that they make no burst. Jobs that still wait for their first run
// count among the many, so that jobs which arrive in several batches make none either.
func startWindow(n, waiting int) time.Duration {
	return max(min(time.Duration(n)*time.Second, 10*time.Second), time.Duration(n+waiting)*100*time.Millisecond)
}

// phase places a name evenly within a span.
func phase(name string, span time.Duration) time.Duration {
	sum := sha256.Sum256([]byte(name))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(span))
}

func (s *Scheduler) placeFirst(e *entry, now moment, wall time.Time, window time.Duration) {
	s.stopWaiting(e)
	e.owed = false
	e.offGrid = false
	e.askAt = 0
	if e.job.Schedule.IsCron() {
		s.placeOnCalendar(e, s.now(), wall)
		return
	}
	// The grid is anchored to the wall clock once, so that a job keeps its phase across restarts.
	interval := e.job.Schedule.interval
	wait := (phase(s.place+e.job.Name, interval) - time.Duration(wall.UnixNano())%interval + interval) % interval
	e.slot = now + moment(wait)
	sinceLast := wall.Sub(e.job.LastRun)
	ranLately := sinceLast >= 0 && sinceLast < interval
	if ranLately {
		e.skipSlotsNear(now - moment(sinceLast))
	}
	e.dueAt = e.slot
	if interval > window && !ranLately {
		e.dueAt = now + moment(phase(s.place+e.job.Name, window))
		e.offGrid = true
	}
}

// skipSlotsNear leaves out a scheduled run that would come too soon after one off the grid.
func (e *entry) skipSlotsNear(run moment) {
	interval := moment(e.job.Schedule.interval)
	for e.slot < run+interval/2 {
		e.slot += interval
	}
}

// putOffEarlyRun gives the early run up if the job's place in the interval comes first.
func (e *entry) putOffEarlyRun(now, wait moment) {
	e.owed = false
	e.dueAt = now + wait
	if e.slot <= e.dueAt {
		e.dueAt = max(now+1, e.slot)
		e.offGrid = false
	}
}

// placeNext moves e on to its next scheduled run, and returns how many it passed over because their time is gone.
func (s *Scheduler) placeNext(e *entry, now moment) (missed int) {
	e.owed = false
	e.askAt = 0
	if e.job.Schedule.IsCron() {
		after := s.wall()
		if after.Before(e.slotWall) {
			after = e.slotWall
		}
		s.placeOnCalendar(e, now, after)
		return 0
	}
	interval := moment(e.job.Schedule.interval)
	if e.offGrid {
		e.skipSlotsNear(e.dueAt)
	} else {
		e.slot += interval
	}
	if behind := now - e.slot; behind > moment(e.job.Jitter) {
		missed = int((behind-moment(e.job.Jitter))/interval) + 1
		e.slot += moment(missed) * interval
	}
	e.dueAt = max(now+1, e.slot+moment(s.upTo(e.job.Jitter)))
	e.offGrid = false
	return missed
}

func (s *Scheduler) placeOnCalendar(e *entry, now moment, after time.Time) {
	e.slotWall = e.job.Schedule.Next(after)
	if e.slotWall.IsZero() {
		e.dueAt = never
		return
	}
	e.slot = now + moment(e.slotWall.Sub(s.wall()))
	e.dueAt = max(now+1, e.slot+moment(s.upTo(e.job.Jitter)))
}

// followWallClock places cron jobs anew when the date has been set or the machine has slept.
func (s *Scheduler) followWallClock(now moment) {
	wall := s.wall().Round(0)
	skew := wall.Sub(s.epoch.Round(0)) - time.Duration(now)
	jump := skew - s.skew
	if jump.Abs() < time.Second {
		return
	}
	s.skew = skew
	for _, e := range s.entries {
		if !e.job.Schedule.IsCron() || e.removed || e.owed {
			continue
		}
		// A small correction must neither repeat nor lose a run, so it only shifts the one that is planned.
		e.dueAt -= moment(jump)
		if jump < -time.Minute {
			s.placeOnCalendar(e, now, wall)
		}
		s.requeue(e)
	}
}
