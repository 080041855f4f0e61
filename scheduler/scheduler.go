// Package scheduler decides when jobs run: spread out, never overlapping, never catching up, and with a bulkhead for
// each group of jobs.
package scheduler

import (
	"container/heap"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Job is something to run on a schedule.
type Job struct {
	// Name identifies the job and decides its phase within the interval.
	Name string
	// Group names the job's bulkhead; GroupLimit is how many of the group may run at once. Zero means no limit.
	Group      string
	GroupLimit int
	Schedule   Schedule
	// Jitter is the most by which each run is delayed, at random. It must be less than the schedule's interval.
	Jitter time.Duration
	// LastRun, if set, is when the job last began, perhaps before a restart. If that was less than an interval ago, the
	// job gets no early first run.
	LastRun time.Time
	// Admit, if set, is asked just before each run. A result above zero puts the run off for so long, when it is asked
	// again. It must be quick and must not call the scheduler.
	Admit func(start Start) (wait time.Duration)
	// Run gets the context given to [Scheduler.Run]. It must not panic.
	Run func(ctx context.Context, start Start)
}

// Start tells a job why it runs.
type Start struct {
	Cause Cause
	// Late is how long after its due time the run began.
	Late time.Duration
	// OffSchedule marks a run that is Scheduled, but not at its place in the interval: a new job's early first run, or one
	// that Admit has put off.
	OffSchedule bool
}

// Cause is why a job runs.
type Cause int

// The causes of a run.
const (
	Scheduled Cause = iota
	Extra           // asked for with RunExtra
	Manual          // asked for with RunNow
)

// Drop is why a scheduled run did not happen.
type Drop string

// The reasons for a dropped run.
const (
	Overlap  Drop = "overlap"  // the run before had not finished
	Bulkhead Drop = "bulkhead" // the group stayed at its limit for too long
	Late     Drop = "late"     // the process was stalled or suspended
	Held     Drop = "held"     // Admit put it off for too long
)

// Options adjust a Scheduler.
type Options struct {
	// OnDrop is told of dropped runs. It must be quick and must not call the scheduler.
	OnDrop func(job string, reason Drop, runs int)
	// Seed makes the jitter repeatable. Zero picks a random one.
	Seed uint64
	// Place gives the jobs other phases than a scheduler with the same jobs has at another place.
	Place string
}

const (
	// tick groups the starts that are close together: one wake-up for many runs costs much less than one for each.
	tick = 10 * time.Millisecond
	// longestSleep keeps the loop turning, and bounds how long a jump of the wall clock goes unnoticed.
	longestSleep = 5 * time.Second
)

// Scheduler runs jobs. Its methods are safe for concurrent use, also from inside a job.
type Scheduler struct {
	onDrop   func(string, Drop, int)
	place    string
	epoch    time.Time
	wall     func() time.Time
	wake     chan struct{}
	lastTurn atomic.Int64
	running  sync.WaitGroup

	mu      sync.Mutex
	ctx     context.Context // set while Run runs
	random  *rand.Rand
	entries map[string]*entry
	groups  map[string]*group
	queue   queue
	idle    []chan<- task // of goroutines that wait for a run
	wakeAt  moment
	skew    time.Duration // wall clock less elapsed time, as last seen
}

// New returns a scheduler without jobs.
func New(options Options) *Scheduler {
	if options.Seed == 0 {
		options.Seed = rand.Uint64()
	}
	if options.OnDrop == nil {
		options.OnDrop = func(string, Drop, int) {}
	}
	return &Scheduler{
		onDrop:  options.OnDrop,
		place:   options.Place,
		epoch:   time.Now(),
		wall:    time.Now,
		wake:    make(chan struct{}, 1),
		random:  rand.New(rand.NewPCG(options.Seed, 0)),
		entries: map[string]*entry{},
		groups:  map[string]*group{},
	}
}

// Set replaces the jobs. One that keeps its name and schedule keeps its place; new ones start staggered.
func (s *Scheduler) Set(jobs []Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, e := range s.entries {
		e.removed = true
	}
	var unplaced []*entry
	waiting := 0 // for an early first run
	for _, job := range jobs {
		e := s.entries[job.Name]
		if e == nil {
			e = &entry{index: -1, extraAt: never, budget: extraBurst, budgetAt: now}
			s.entries[job.Name] = e
		}
		if e.index < 0 || e.job.Schedule != job.Schedule && e.job.Schedule.String() != job.Schedule.String() {
			unplaced = append(unplaced, e)
		} else if e.offGrid {
			waiting++
		}
		if s.groups[job.Group] == nil {
			s.groups[job.Group] = &group{}
		}
		s.groups[job.Group].limit = job.GroupLimit
		e.job = job
		e.removed = false
	}
	now = s.now()
	wall := s.wall()
	for _, e := range unplaced {
		s.placeFirst(e, now, wall, startWindow(len(unplaced), waiting))
		s.requeue(e)
	}
	s.forgetRemoved()
}

func (s *Scheduler) forgetRemoved() {
	used := map[string]bool{}
	for name, e := range s.entries {
		if e.removed && e.index >= 0 {
			heap.Remove(&s.queue, e.index)
			s.stopWaiting(e)
		}
		// A removed job that still runs is remembered, so that it cannot overlap itself if it comes back.
		if e.removed && e.runsIn == nil {
			delete(s.entries, name)
			continue
		}
		used[e.job.Group] = true
	}
	for name := range s.groups {
		if !used[name] {
			delete(s.groups, name)
		}
	}
}

// Run starts jobs until ctx ends, then waits for those that are running.
func (s *Scheduler) Run(ctx context.Context) {
	s.mu.Lock()
	s.ctx = ctx
	s.mu.Unlock()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		timer.Reset(s.turn())
		select {
		case <-timer.C:
		case <-s.wake:
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	for _, tasks := range s.idle {
		close(tasks)
	}
	s.ctx = nil
	s.idle = nil
	s.mu.Unlock()
	s.running.Wait()
}

// Turning reports whether Run's loop has turned lately.
func (s *Scheduler) Turning() bool {
	return s.now()-moment(s.lastTurn.Load()) < moment(3*longestSleep)
}

// RunExtra asks for one more run of a job after a pause, counted from the end of its current run if it is running.
// It does not happen if a scheduled run comes first, or if the job has used up its budget: a burst of 20, then one
// extra run for each interval. So over time a job never runs more than twice as often as scheduled.
func (s *Scheduler) RunExtra(name string, pause time.Duration) { s.request(name, Extra, pause) }

// RunNow runs a job as soon as it and its group are free. It reports whether there is such a job.
func (s *Scheduler) RunNow(name string) bool { return s.request(name, Manual, 0) }

func (s *Scheduler) request(name string, cause Cause, pause time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries[name]
	if e == nil || e.removed {
		return false
	}
	if e.requested != Manual {
		// Pauses vary by a fifth, so that jobs which failed together do not come back together.
		e.requested = cause
		e.pause = pause - s.upTo(pause/5)
	}
	if e.runsIn == nil {
		e.extraAt = min(e.extraAt, s.now()+moment(e.pause))
		if cause == Manual {
			e.askAt = min(e.askAt, e.extraAt)
		}
		s.requeue(e)
	}
	return true
}

func (s *Scheduler) now() moment { return moment(time.Since(s.epoch)) }

func (s *Scheduler) upTo(limit time.Duration) time.Duration {
	if limit <= 0 {
		return 0
	}
	return time.Duration(s.random.Int64N(int64(limit)))
}

// turn does what is due and returns how long to sleep.
func (s *Scheduler) turn() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	s.lastTurn.Store(int64(now))
	s.wakeAt = 0
	s.followWallClock(now)
	for len(s.queue) > 0 && s.queue[0].wakeAt <= now {
		e := s.queue[0].entry
		s.advance(e, now)
		s.requeue(e)
	}
	s.wakeAt = now + moment(longestSleep)
	if len(s.queue) > 0 {
		s.wakeAt = min(s.wakeAt, (s.queue[0].wakeAt+moment(tick)-1)/moment(tick)*moment(tick))
	}
	return time.Duration(s.wakeAt - now)
}

// requeue files e under the next moment at which it needs attention.
func (s *Scheduler) requeue(e *entry) {
	wakeAt := e.dueAt
	if e.owed {
		wakeAt += e.mostLate()
		if e.askAt > 0 && e.runsIn == nil && e.waitsFor == nil {
			wakeAt = min(wakeAt, e.askAt)
		}
	} else if e.runsIn == nil && e.waitsFor == nil {
		wakeAt = min(e.dueAt, e.extraAt)
	}
	if e.index < 0 {
		heap.Push(&s.queue, e)
	}
	if place := &s.queue[e.index]; place.wakeAt != wakeAt {
		place.wakeAt = wakeAt
		heap.Fix(&s.queue, e.index)
	}
	if wakeAt+moment(tick) <= s.wakeAt {
		s.wakeAt = wakeAt
		wakeup.Send(s.wake)
	}
}
