package subscribers

import (
	"context"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/probe/probe/internal/subscribers/journal"
)

const (
	// signUpLife is how long a confirmation's link works, and how long it counts against its mailbox.
	signUpLife = 3 * 24 * time.Hour
	// mostSubscribers bounds memory, and keeps the list's writes from ever filling the store's queue.
	mostSubscribers = 50_000
)

// Why a visitor is refused.
var (
	ErrBusy    = errors.New("there have been too many sign-ups in the last hour")
	ErrBadLink = errors.New("the link is incomplete, or no longer works")
	ErrFull    = errors.New("the list has no room for another subscriber")
)

// signUp is one use of the form.
type signUp struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Address is erased as soon as the link has no more use for it.
	Address    string   `json:"address,omitempty"`
	Components []string `json:"components,omitempty"`
	// Subscriber is the id that the address has on the list, and Mailbox a hash of all its spellings.
	Subscriber string `json:"subscriber"`
	Mailbox    string `json:"mailbox"`
	// Done means that no mail is due any more.
	Done      bool `json:"done,omitempty"`
	Confirmed bool `json:"confirmed,omitempty"`

	attempts
}

func (s *signUp) entry() journal.Entry {
	e := entry(signUpKind, s.ID, s)
	e.Expires = s.At.Add(signUpLife)
	return e
}

// signUps has those that have not expired.
type signUps struct {
	byAge     []*signUp // oldest first
	unsent    []*signUp // oldest first
	byID      map[string]*signUp
	byMailbox map[string][]*signUp
	visits    visits
}

func newSignUps() signUps {
	return signUps{byID: map[string]*signUp{}, byMailbox: map[string][]*signUp{}}
}

func (all *signUps) add(s *signUp) {
	all.byAge = append(all.byAge, s)
	all.byID[s.ID] = s
	all.byMailbox[s.Mailbox] = append(all.byMailbox[s.Mailbox], s)
	if !s.Done {
		all.unsent = append(all.unsent, s)
	}
}

// resume indexes what was read from the store. A restart forgets who the clients were, but not how many came.
func (all *signUps) resume(now time.Time) {
	stored := all.byAge
	all.byAge = nil
	slices.SortFunc(stored, func(a, b *signUp) int { return a.At.Compare(b.At) })
	for _, s := range stored {
		all.add(s)
		if now.Sub(s.At) < time.Hour {
			all.visits = append(all.visits, visit{at: s.At})
		}
	}
}

// expire forgets old sign-ups. The store prunes its copies by itself.
func (all *signUps) expire(now time.Time) {
	for len(all.byAge) > 0 && now.Sub(all.byAge[0].At) >= signUpLife {
		s := all.byAge[0]
		all.byAge = all.byAge[1:]
		s.Done = true
		delete(all.byID, s.ID)
		all.byMailbox[s.Mailbox] = all.byMailbox[s.Mailbox][1:]
		if len(all.byMailbox[s.Mailbox]) == 0 {
			delete(all.byMailbox, s.Mailbox)
		}
	}
}

// SignUp has a confirmation sent to an address, unless its mailbox has had enough of them. No components means all.
//
// It never looks at who subscribes, and waits for neither the disk nor the relay. So neither its result nor its speed
// says anything of the address.
func (l *List) SignUp(address string, components []string, client netip.Addr) error {
	address, err := parseAddress(address)
	if err != nil {
		return err
	}
	s := &signUp{
		ID: l.key.sum(forConfirming, rand.Text()), Address: address, Components: components,
		Subscriber: l.key.subscriberID(address), Mailbox: l.key.sum(forMailbox, mailboxOf(address)),
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.At = time.Now().UTC()
	if !l.signUps.visits.admit(client, s.At) {
		l.counts.SignUpsRefused++
		return ErrBusy
	}
	l.signUps.expire(s.At)
	if !mayAsk(l.signUps.byMailbox[s.Mailbox], s.At) {
		l.counts.SignUpsRefused++
		return nil
	}
	l.signUps.add(s)
	l.save(s.entry())
	l.queue.wake()
	return nil
}

// Subscription is what the holder of a link may see.
type Subscription struct {
	Address    string
	Components []string
	// Token manages the subscription. It is "" until the subscription is confirmed.
	Token    string
	SetAside bool
}

// Pending returns what a confirmation's token asks for or, once it has been used, the subscription as it stands.
func (l *List) Pending(token string) (Subscription, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.findSignUp(token)
	if err != nil {
		return Subscription{}, err
	}
	if s.Confirmed {
		return l.subscriptionOf(l.members[s.Subscriber]), nil
	}
	return Subscription{Address: s.Address, Components: s.Components}, nil
}

// Confirm subscribes the address that a confirmation's token was sent to. If it subscribes already, it gets the new choice.
func (l *List) Confirm(ctx context.Context, token string) (Subscription, error) {
	subscription, stored, err := l.confirm(token)
	if err != nil {
		return subscription, err
	}
	return subscription, await(ctx, stored)
}

func (l *List) confirm(token string) (Subscription, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.findSignUp(token)
	if err != nil {
		return Subscription{}, nil, err
	}
	if !s.Confirmed {
		s.Subscriber = l.idOf(s.Address) // it may subscribe under the key of another hub
	}
	m := l.members[s.Subscriber]
	if m == nil {
		if len(l.members) >= mostSubscribers {
			return Subscription{}, nil, ErrFull
		}
		m = &member{ID: s.Subscriber, Since: time.Now().UTC(), Through: l.series.last}
		l.members[m.ID] = m
	}
	if !s.Confirmed {
		m.Address = s.Address
		m.Components = s.Components
		l.reinstate(m)
		s.Confirmed = true
		s.erase()
	}
	return l.subscriptionOf(m), l.save(l.entryOf(m), s.entry()), nil
}

func (s *signUp) erase() {
	s.Address = ""
	s.Components = nil
	s.Done = true
}

// findSignUp returns a sign-up that can still be confirmed, or that was confirmed by someone who still subscribes.
func (l *List) findSignUp(token string) (*signUp, error) {
	id, err := l.key.open(forConfirming, token)
	if err != nil {
		return nil, err
	}
	l.signUps.expire(time.Now())
	s := l.signUps.byID[id]
	switch {
	case s == nil:
	case s.Confirmed && l.members[s.Subscriber] != nil, s.Address != "":
		return s, nil
	}
	return nil, ErrBadLink
}
