package subscribers

import (
	"cmp"
	"fmt"
	"time"

	"github.com/probe/probe/internal/mail"
)

const (
	// confirmationLife is how long a confirmation is tried. Its link then still has two days left.
	confirmationLife = 24 * time.Hour
	// A greylist wants the first retry after a minute or more.
	firstRetry, longestRetry = time.Minute, 15 * time.Minute
	// A mail whose content is refused this often no longer holds up the subscriber's later ones.
	mostContentRefusals = 3
)

// job is one mail for a courier to send.
type job struct {
	envelope
	// stored is closed when the mail may go. It is nil if it may go at once.
	stored <-chan struct{}
	// settle is called under the lock. It returns a channel that is closed when the outcome is on disk, or nil.
	settle func(outcome) <-chan struct{}
}

// outcome is how an attempt went.
type outcome struct {
	// failure is nil if the relay took the mail.
	failure *mail.Error
	// untried means that there was no connection, so the failure says nothing of this mail.
	untried bool
}

// note puts the next attempt off.
func (a *attempts) note(o outcome, now time.Time) {
	if o.untried {
		return
	}
	a.failures++
	if o.failure.Permanent && o.failure.Fault != mail.Relay {
		a.refusals++
	}
	a.notBefore = now.Add(backOff(firstRetry, longestRetry, a.failures))
}

func backOff(first, longest time.Duration, failures int) time.Duration {
	const mostDoublings = 16
	return min(first<<min(failures-1, mostDoublings), longest)
}

// takeNotice returns the next mail for a subscriber, or nil.
func (l *List) takeNotice(now time.Time) *job {
	for {
		m, isRetry := l.queue.pop()
		if m == nil {
			return nil
		}
		m.taken = false
		n, found := l.nextFor(m, now) // it may have been withdrawn while it stood in line
		if !found || !m.isDue(n, now) {
			continue
		}
		gathered := l.series.gatheredWith(m, n, now)
		m.taken = true
		if isRetry {
			l.queue.retrying++
		}
		return &job{
			envelope: envelope{
				to: m.Address, at: gathered[len(gathered)-1].At, letter: digest(gathered), token: l.key.token(forManaging, m.ID),
				id:     l.key.sum(forMessage, fmt.Sprint(m.ID, " ", n.Number, len(gathered), n.At.UnixMilli())),
				thread: l.key.sum(forMessage, m.ID+n.topic),
			},
			settle: func(o outcome) <-chan struct{} {
				if isRetry {
					l.queue.retrying--
				}
				return l.settleNotices(m, gathered, o)
			},
		}
	}
}

func (l *List) settleNotices(m *member, gathered []placedNotice, o outcome) (stored <-chan struct{}) {
	last := gathered[len(gathered)-1]
	now := time.Now()
	m.taken = false
	changed := true
	if o.failure == nil {
		m.Through = max(m.Through, last.Number)
		if m.Told == nil {
			m.Told = map[string]int64{}
		}
		for _, n := range gathered {
			m.Told[n.About] = n.Number
		}
		m.forgetFailures()
	} else {
		changed = l.noteRefusal(m, last, o, now)
	}
	if changed && l.members[m.ID] == m {
		e := l.entryOf(m)
		e.Unsynced = true
		stored = l.save(e)
	}
	if n, more := l.nextFor(m, now); more && m.isDue(n, now) {
		l.queue.add(m)
	}
	return stored
}

// noteRefusal reports whether it has changed what is stored of the subscriber.
func (l *List) noteRefusal(m *member, n placedNotice, o outcome, now time.Time) (changed bool) {
	m.note(o, now)
	if m.failures == 1 && !o.untried {
		l.relay.refusedInARow++
	}
	_, laterMail := l.series.next(m, n.Number, now)
	switch {
	case blamesAddress(o.failure) && m.refusals > 1 && l.relay.hasWorkedSince(n.At):
		m.Refusal = cmp.Or(o.failure.Error(), o.failure.Status)
		l.logger.Info("a subscriber has been set aside", "id", m.ID, "status", o.failure.Status)
	case o.failure.Fault == mail.Content && m.refusals >= mostContentRefusals && laterMail:
		m.Through = max(m.Through, n.Number)
	default:
		return false
	}
	m.forgetFailures()
	l.counts.GivenUp++
	return true
}

// takeConfirmation returns the next mail for someone who has used the form, or nil.
func (l *List) takeConfirmation(now time.Time) *job {
	var next *signUp
	for _, s := range l.signUps.unsent {
		if s.Done || s.taken || now.Before(s.notBefore) {
			continue
		}
		if next == nil || s.failures < next.failures {
			next = s
		}
		if next.failures == 0 {
			break
		}
	}
	if next == nil {
		return nil
	}
	next.taken = true
	return &job{
		envelope: envelope{
			to: next.Address, at: next.At, id: l.key.sum(forMessage, next.ID),
			letter: confirmation(l.settings.Title, l.key.token(forConfirming, next.ID)),
		},
		// If the mail went first, a crash could leave a link that is dead, and a mail that no limit has counted.
		stored: l.store.SaveSubscriptions(),
		settle: func(o outcome) <-chan struct{} { return l.settleConfirmation(next, o) },
	}
}

func (l *List) settleConfirmation(s *signUp, o outcome) <-chan struct{} {
	s.taken = false
	switch {
	case o.failure == nil:
		s.Done = true
		e := s.entry()
		e.Unsynced = true
		return l.save(e)
	case blamesAddress(o.failure):
		l.giveUpConfirmation(s)
	default:
		s.note(o, time.Now())
	}
	return nil
}

func (l *List) giveUpConfirmation(s *signUp) {
	s.erase()
	l.counts.GivenUp++
	l.save(s.entry())
}
