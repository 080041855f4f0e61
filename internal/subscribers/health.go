package subscribers

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/mail"
)

// A relay that refuses so many subscribers in a row has a fault of its own, whatever it says of their addresses.
const tooManyInARow = 10

// relayHealth is what the attempts since the last accepted mail have shown.
type relayHealth struct {
	acceptedAt    time.Time
	failingSince  time.Time
	failure       *mail.Error
	refusedInARow int
	logged        bool
}

func (r relayHealth) hasWorkedSince(t time.Time) bool {
	return !r.acceptedAt.Before(t) && r.refusedInARow < tooManyInARow
}

var (
	// These enhanced status codes say that a mailbox or its domain is not there.
	addressStatuses = []string{"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1"}
	// Many relays wait for the recipient before they refuse the sender.
	aboutTheSender = lazyregexp.New(`(?i)relay|sender|auth|quota|limit|spam|block|denied`)
)

// blamesAddress reports whether the relay says that it will never take mail for the address.
func blamesAddress(failure *mail.Error) bool {
	if failure.Fault != mail.Recipient || !failure.Permanent {
		return false
	}
	if failure.Status != "" && !strings.HasSuffix(failure.Status, ".0.0") {
		return slices.Contains(addressStatuses, failure.Status)
	}
	return !aboutTheSender.MatchString(failure.Error())
}

func (l *List) noteOutcome(failure *mail.Error) {
	r := &l.relay
	now := time.Now()
	if failure != nil {
		l.counts.Errors++
		r.failure = failure
		if r.failingSince.IsZero() {
			r.failingSince = now
		}
		return
	}
	l.counts.Sent++
	wasStuck := r.logged
	*r = relayHealth{acceptedAt: now}
	if wasStuck {
		l.logger.Info("mail to subscribers is going out again")
		l.retryAll()
	}
}

// isStuck tells a relay that takes nothing from an address or two that it does not take.
func (l *List) isStuck() bool {
	r := l.relay
	confirmations := l.signUps.unsent
	switch {
	case r.failure == nil:
		return false
	case l.queue.waiting > 0 && !r.hasWorkedSince(l.queue.oldest):
		return true
	case len(confirmations) > 0 && r.acceptedAt.Before(confirmations[0].At):
		// A visitor's typo gets a refusal of the recipient too.
		return r.failure.Fault != mail.Recipient || r.failure.Permanent && !blamesAddress(r.failure)
	}
	return l.queue.waiting > 0 && r.failure.Fault == mail.Relay && l.queue.waiting >= tooManyInARow
}

func (l *List) logHealth() {
	if !l.relay.logged && l.isStuck() {
		l.relay.logged = true
		l.logger.Warn("mail to subscribers is stuck; will keep trying", "error", l.relay.failure.Error())
	}
}

// Counts are since probe started.
type Counts struct {
	// Sent counts the mails that the relay took, Errors the attempts that failed, and GivenUp the mails that it will never get.
	Sent, Errors, GivenUp int64
	// SignUpsRefused counts the uses of the form that a limit has stopped.
	SignUpsRefused int64
}

// Status says how many subscribe, and how their mail is doing. It has no address.
type Status struct {
	Counts
	Active, SetAside int
	// Unconfirmed counts the sign-ups whose link can still be used.
	Unconfirmed int
	Delivery
}

// Delivery says whether mail is going out.
type Delivery struct {
	// Waiting counts the subscribers with mail to come, and ConfirmationsWaiting the sign-ups.
	Waiting, ConfirmationsWaiting int
	// Problem and StuckSince are set while the relay takes no mail.
	Problem    string
	StuckSince time.Time
	// HasWorked says that the relay has taken a mail since probe started.
	HasWorked bool
}

// Delivery is the part of the status that takes no counting. It can be a second old.
func (l *List) Delivery() Delivery {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := Delivery{Waiting: l.queue.waiting, ConfirmationsWaiting: len(l.signUps.unsent), HasWorked: l.counts.Sent > 0}
	if l.isStuck() {
		d.Problem = l.relay.failure.Error()
		d.StuckSince = l.relay.failingSince
	}
	return d
}

// Status reports on the list.
func (l *List) Status() Status {
	status := Status{Delivery: l.Delivery()}
	l.mu.Lock()
	defer l.mu.Unlock()
	status.Counts = l.counts
	for _, m := range l.members {
		if m.isSetAside() {
			status.SetAside++
		} else {
			status.Active++
		}
	}
	for _, s := range l.signUps.byAge {
		if s.Address != "" {
			status.Unconfirmed++
		}
	}
	return status
}
