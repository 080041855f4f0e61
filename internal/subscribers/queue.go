package subscribers

import (
	"slices"
	"time"
)

// mostRetrying keeps addresses that have failed before from taking every connection.
const mostRetrying = noticeCouriers - 1

// attempts is how the sending of someone's next mail is going. It is not stored.
type attempts struct {
	// taken is set while the mail is in a line or with a courier, so that nobody ever has two in flight.
	taken     bool
	failures  int
	refusals  int // the failures that were permanent
	notBefore time.Time
}

func (a *attempts) forgetFailures() { *a = attempts{taken: a.taken} }

// queue has the subscribers whose next mail can go now.
type queue struct {
	fresh, retries []*member
	retrying       int
	// waiting counts those with any mail to come, and oldest is when the first of that mail was announced.
	waiting int
	oldest  time.Time
	signals
}

// signals are closed, and replaced: changed when there may be new work, and mended when a courier need rest no longer.
type signals struct{ changed, mended chan struct{} }

func newQueue() queue {
	return queue{signals: signals{changed: make(chan struct{}), mended: make(chan struct{})}}
}

func (q *queue) wake() {
	close(q.changed)
	q.changed = make(chan struct{})
}

func (q *queue) add(m *member) {
	m.taken = true
	if m.failures == 0 {
		q.fresh = append(q.fresh, m)
	} else {
		q.retries = append(q.retries, m)
	}
}

// pop takes first attempts before retries.
func (q *queue) pop() (m *member, isRetry bool) {
	switch {
	case len(q.fresh) > 0:
		m, q.fresh = q.fresh[0], q.fresh[1:]
	case len(q.retries) > 0 && q.retrying < mostRetrying:
		m, q.retries = q.retries[0], q.retries[1:]
		isRetry = true
	}
	return m, isRetry
}

// schedule lines up everyone who has mail due. The longest-standing go first, so a flood of newcomers delays none of them.
func (l *List) schedule(now time.Time) {
	q := &l.queue
	q.waiting = 0
	q.oldest = time.Time{}
	l.isScheduled = l.IsSender()
	if !l.isScheduled {
		return // nobody's place may move, since the notices and places of the other hub come in any order
	}
	var due []*member
	for _, m := range l.members {
		n, found := l.nextFor(m, now)
		if !found {
			continue
		}
		q.waiting++
		if q.oldest.IsZero() || n.At.Before(q.oldest) {
			q.oldest = n.At
		}
		if !m.taken && m.isDue(n, now) {
			due = append(due, m)
		}
	}
	slices.SortFunc(due, func(a, b *member) int { return a.Since.Compare(b.Since) })
	for _, m := range due {
		q.add(m)
	}
	q.wake()
}

func (m *member) isDue(n placedNotice, now time.Time) bool {
	return !now.Before(m.notBefore) && !now.Before(n.GatheredAt)
}

// nextFor returns a subscriber's next notice, and passes over those before it.
func (l *List) nextFor(m *member, now time.Time) (placedNotice, bool) {
	if m.Through >= l.series.last || m.isSetAside() || l.members[m.ID] != m {
		return placedNotice{}, false
	}
	n, found := l.series.next(m, m.Through, now)
	switch {
	case m.taken: // a mail that is in flight can make a later notice theirs, such as its retraction
	case found:
		m.Through = n.Number - 1
	default:
		m.Through = l.series.last
		m.forgetFailures()
	}
	return n, found
}

// retryAll ends every wait that a failure has caused.
func (l *List) retryAll() {
	for _, m := range l.members {
		m.notBefore = time.Time{}
	}
	for _, s := range l.signUps.unsent {
		s.notBefore = time.Time{}
	}
	close(l.queue.mended)
	l.queue.mended = make(chan struct{})
	l.schedule(time.Now())
}

// tick lines up the retries that have come due. While nothing waits, it costs nothing for each subscriber.
func (l *List) tick(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.signUps.expire(now)
	for _, s := range l.signUps.unsent {
		if !s.Done && !s.taken && now.Sub(s.At) >= confirmationLife {
			l.giveUpConfirmation(s)
		}
	}
	l.signUps.unsent = slices.DeleteFunc(l.signUps.unsent, func(s *signUp) bool { return s.Done })
	if !l.isScheduled || !l.IsSender() || l.queue.waiting > 0 || len(l.signUps.unsent) > 0 {
		l.schedule(now)
	}
	l.logHealth()
}
