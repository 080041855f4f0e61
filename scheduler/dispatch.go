package scheduler

import (
	"slices"
	"time"
)

const extraBurst = 20

// entry is a job and its state.
type entry struct {
	job     Job
	removed bool
	index   int // in the queue, or -1
	wakeAt  moment

	slot     moment    // the next scheduled run before jitter; adding to this is what prevents drift
	slotWall time.Time // the same, for a cron job
	dueAt    moment
	owed     bool // dueAt has come, and the run waits for its group or for an extra run to end
	offGrid  bool // dueAt is a staggered first run, before slot

	requested Cause // Extra or Manual; Scheduled for none
	pause     time.Duration
	extraAt   moment
	budget    float64
	budgetAt  moment

	holds   *group // while running
	current Cause
	line    *group // while waiting
}

// group is a bulkhead.
type group struct {
	limit, running int
	waiting        []*entry
}

func (g *group) full() bool { return g.limit > 0 && g.running >= g.limit }

// patience is how late a scheduled run may start. Any later, and it would crowd the next one.
func (e *entry) patience() moment {
	const longest = time.Minute
	return moment(min(e.job.Schedule.interval*3/4, longest))
}

// advance starts, queues or drops whatever is due for e.
func (s *Scheduler) advance(e *entry, now moment) {
	switch {
	case now >= e.dueAt+e.patience():
		reason := Late
		if e.line != nil {
			reason = Bulkhead
		} else if e.holds != nil {
			reason = Overlap
		}
		s.leaveLine(e)
		s.onDrop(e.job.Name, reason, 1+s.placeNext(e, now))
	case now >= e.dueAt && e.holds != nil && e.current == Scheduled:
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
	if e.holds != nil || e.line != nil {
		return
	}
	if g := s.groups[e.job.Group]; g.full() {
		e.line, g.waiting = g, append(g.waiting, e)
		return
	}
	s.start(e, now)
}

func (s *Scheduler) leaveLine(e *entry) {
	if e.line != nil {
		e.line.waiting = slices.DeleteFunc(e.line.waiting, func(other *entry) bool { return other == e })
		e.line = nil
	}
}

func (s *Scheduler) start(e *entry, now moment) {
	start := Start{Cause: e.requested, Late: time.Duration(now - e.extraAt)}
	if e.owed {
		start = Start{Cause: Scheduled, Late: time.Duration(now - e.dueAt)}
		s.placeNext(e, now)
	}
	e.requested, e.extraAt = Scheduled, never
	if s.ctx == nil || s.ctx.Err() != nil || start.Cause == Extra && !e.spendBudget(now) {
		return
	}
	e.holds, e.current = s.groups[e.job.Group], start.Cause
	e.holds.running++
	ctx, run := s.ctx, e.job.Run
	s.running.Go(func() {
		defer s.finish(e)
		run(ctx, start)
	})
}

func (e *entry) spendBudget(now moment) bool {
	e.budget = min(extraBurst, e.budget+float64(now-e.budgetAt)/float64(e.job.Schedule.interval))
	e.budgetAt = now
	if e.budget < 1 {
		return false
	}
	e.budget--
	return true
}

func (s *Scheduler) finish(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, g := s.now(), e.holds
	g.running--
	e.holds = nil
	for len(g.waiting) > 0 && !g.full() {
		next := g.waiting[0]
		g.waiting, next.line = g.waiting[1:], nil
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

// queue orders entries by wakeAt.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].wakeAt < q[j].wakeAt }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	if e, ok := x.(*entry); ok {
		e.index = len(*q)
		*q = append(*q, e)
	}
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q, e.index = nil, (*q)[:last], -1
	return e
}
