package scheduler

import (
	"context"
	"slices"
	"time"
)

// extraBurst is how many extra runs a job can save up.
const extraBurst = 20

// entry is a job and its state.
type entry struct {
	job     Job
	removed bool
	index   int // in the queue, or -1

	slot     moment    // the next scheduled run before jitter; adding to this is what prevents drift
	slotWall time.Time // the same, for a cron job
	dueAt    moment
	owed     bool   // dueAt has come, and the run waits for its group or for an extra run to end
	offGrid  bool   // dueAt is a staggered first run, before slot
	askAt    moment // if not zero, Admit has put the owed run off until then

	requested Cause // Extra or Manual; Scheduled for none
	pause     time.Duration
	extraAt   moment
	budget    float64
	budgetAt  moment

	runsIn   *group // while running
	current  Cause
	waitsFor *group // while waiting for a place in its group
}

// group is a bulkhead: it limits how many of its jobs run at once.
type group struct {
	limit, running int
	waiting        []*entry
}

func (g *group) full() bool { return g.limit > 0 && g.running >= g.limit }

// mostLate is how late a scheduled run may start. Any later, and it would crowd the next one.
func (e *entry) mostLate() moment {
	const longest = time.Minute
	return moment(min(e.job.Schedule.interval*3/4, longest))
}

// advance starts, queues or drops whatever is due for e.
func (s *Scheduler) advance(e *entry, now moment) {
	switch {
	case now >= e.dueAt+e.mostLate():
		reason := Late
		switch {
		case e.waitsFor != nil:
			reason = Bulkhead
		case e.runsIn != nil:
			reason = Overlap
		case e.askAt > 0:
			reason = Held
		}
		s.stopWaiting(e)
		s.onDrop(e.job.Name, reason, 1+s.placeNext(e, now))
	case now >= e.dueAt && e.runsIn != nil && e.current == Scheduled:
		s.onDrop(e.job.Name, Overlap, 1+s.placeNext(e, now))
	case now >= e.dueAt:
		// Behind an extra run it waits instead: only scheduled runs count towards uptime, so none should be lost.
		e.owed = true
		s.startOrWait(e, now)
	case now >= e.extraAt:
		s.startOrWait(e, now)
	}
}

func (s *Scheduler) startOrWait(e *entry, now moment) {
	if e.runsIn != nil || e.waitsFor != nil {
		return
	}
	if g := s.groups[e.job.Group]; g.full() {
		e.waitsFor = g
		g.waiting = append(g.waiting, e)
		return
	}
	s.start(e, now)
}

func (s *Scheduler) stopWaiting(e *entry) {
	if e.waitsFor != nil {
		e.waitsFor.waiting = slices.DeleteFunc(e.waitsFor.waiting, func(other *entry) bool { return other == e })
		e.waitsFor = nil
	}
}

func (s *Scheduler) start(e *entry, now moment) {
	start := Start{Cause: e.requested, Late: time.Duration(now - e.extraAt)}
	if e.owed {
		start = Start{Cause: Scheduled, Late: time.Duration(now - max(e.dueAt, e.askAt)), OffSchedule: e.offGrid || e.askAt > 0}
		if e.requested == Manual && e.askAt > 0 {
			start = Start{Cause: Manual} // an operator does not wait behind a run that is held
		}
	}
	stopped := s.ctx == nil || s.ctx.Err() != nil
	affordable := start.Cause != Extra || e.refillBudget(now) >= 1
	if !stopped && affordable && e.job.Admit != nil {
		if wait := e.job.Admit(start); wait > 0 {
			s.putOff(e, start, now, moment(wait))
			return
		}
	}
	if e.owed {
		s.placeNext(e, now)
	}
	e.requested = Scheduled
	e.extraAt = never
	if stopped || !affordable {
		return
	}
	if start.Cause == Extra {
		e.budget--
	}
	e.runsIn = s.groups[e.job.Group]
	e.current = start.Cause
	e.runsIn.running++
	next := task{e, e.job.Run, start}
	if last := len(s.idle) - 1; last >= 0 {
		s.idle[last] <- next
		s.idle = s.idle[:last]
		return
	}
	ctx := s.ctx
	s.running.Go(func() { s.work(ctx, next) })
}

// task is one run.
type task struct {
	entry *entry
	run   func(context.Context, Start)
	start Start
}

// mostIdle goroutines are kept for later runs: growing a new one's stack is a good part of what a short run costs.
// That of a long run is not kept. Its stack may have grown large at the end, and thousands that hang would each start with one.
const (
	mostIdle = 64
	shortRun = time.Second
)

func (s *Scheduler) work(ctx context.Context, next task) {
	tasks := make(chan task, 1)
	for more := true; more; next, more = <-tasks {
		began := time.Now()
		next.run(ctx, next.start)
		s.finish(next.entry, tasks, time.Since(began) < shortRun)
	}
}

// putOff arranges for Admit to be asked about the run again after a wait.
func (s *Scheduler) putOff(e *entry, start Start, now, wait moment) {
	switch {
	case start.OffSchedule && e.offGrid:
		e.putOffEarlyRun(now, wait)
	case e.owed:
		e.askAt = now + wait
	default:
		e.extraAt = now + wait
	}
}

// refillBudget returns how many extra runs the job has left.
func (e *entry) refillBudget(now moment) float64 {
	e.budget = min(extraBurst, e.budget+float64(now-e.budgetAt)/float64(e.job.Schedule.interval))
	e.budgetAt = now
	return e.budget
}

// finish ends a run. It keeps the goroutine that reads tasks for another run, or closes tasks to end that goroutine.
func (s *Scheduler) finish(e *entry, tasks chan<- task, wasShort bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wasShort && s.ctx != nil && len(s.idle) < mostIdle {
		s.idle = append(s.idle, tasks)
	} else {
		close(tasks)
	}
	now := s.now()
	g := e.runsIn
	g.running--
	e.runsIn = nil
	for len(g.waiting) > 0 && !g.full() {
		next := g.waiting[0]
		g.waiting = g.waiting[1:]
		next.waitsFor = nil
		s.advance(next, now)
		s.requeue(next)
	}
	if e.removed {
		delete(s.entries, e.job.Name)
		return
	}
	if e.requested != Scheduled {
		e.extraAt = now + moment(e.pause)
	}
	if e.owed {
		s.advance(e, now)
	}
	s.requeue(e)
}

// queue orders entries by when they need attention. That is kept beside each, so that sorting need not fetch them.
type queue []queued

type queued struct {
	wakeAt moment
	*entry
}

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].wakeAt < q[j].wakeAt }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	if e, ok := x.(*entry); ok {
		e.index = len(*q)
		*q = append(*q, queued{never, e})
	}
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last].entry
	(*q)[last] = queued{}
	*q = (*q)[:last]
	e.index = -1
	return e
}
