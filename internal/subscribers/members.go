package subscribers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/subscribers/journal"
)

// ErrNotSubscribed means that an address is not on the list.
var ErrNotSubscribed = errors.New("that address does not subscribe")

// member is a subscriber, and their place in the series of notices.
type member struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	// Components is empty for all of them.
	Components []string  `json:"components,omitempty"`
	Since      time.Time `json:"since"`
	// Refusal is the relay's answer for an address that has been set aside.
	Refusal string `json:"refusal,omitempty"`
	// Through is the last notice that has been dealt with, by sending it or by passing over it.
	Through int64 `json:"through"`
	// Told has the last notice that was sent of each thing, by [Notice.About].
	Told map[string]int64 `json:"told,omitempty"`

	attempts
}

func (m *member) isSetAside() bool { return m.Refusal != "" }

// follows counts a notice without components as one for everybody.
func (m *member) follows(components []string) bool {
	chosen := func(id string) bool { return slices.Contains(m.Components, id) }
	return len(m.Components) == 0 || len(components) == 0 || slices.ContainsFunc(components, chosen)
}

func (m *member) wasTold(about string) bool { return m.Told[about] != 0 }

func (l *List) entryOf(m *member) journal.Entry {
	maps.DeleteFunc(m.Told, func(about string, _ int64) bool { return !l.series.abouts[about] })
	return entry(subscriberKind, m.ID, m)
}

// reinstate starts a subscriber who was set aside afresh, with none of the mail that they have missed.
func (l *List) reinstate(m *member) {
	if m.isSetAside() {
		m.Refusal = ""
		m.Through = l.series.last
		m.forgetFailures()
	}
}

func (l *List) subscriptionOf(m *member) Subscription {
	return Subscription{Address: m.Address, Components: m.Components, Token: l.key.token(forManaging, m.ID), SetAside: m.isSetAside()}
}

// Subscription returns the subscription that a token manages.
func (l *List) Subscription(token string) (Subscription, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := l.findMember(token)
	if err != nil {
		return Subscription{}, err
	}
	return l.subscriptionOf(m), nil
}

func (l *List) findMember(token string) (*member, error) {
	id, err := l.key.open(forManaging, token)
	if err != nil {
		return nil, err
	}
	if l.members[id] == nil {
		return nil, ErrNotSubscribed
	}
	return l.members[id], nil
}

// Choose changes the components of the subscription that a token manages. No components means all.
func (l *List) Choose(ctx context.Context, token string, components []string) error {
	l.mu.Lock()
	m, err := l.findMember(token)
	if err != nil {
		l.mu.Unlock()
		return err
	}
	m.Components = components
	l.reinstate(m)
	stored := l.save(l.entryOf(m))
	l.mu.Unlock()
	return await(ctx, stored)
}

// Unsubscribe ends the subscription that a token manages. It can be repeated.
func (l *List) Unsubscribe(ctx context.Context, token string) error {
	id, err := l.key.open(forManaging, token)
	if err != nil {
		return err
	}
	_, stored := l.remove(id)
	return await(ctx, stored)
}

// Remove takes a subscriber, given by id or by address, off the list. It returns their id, also with [ErrUnsaved].
func (l *List) Remove(ctx context.Context, idOrAddress string) (id string, err error) {
	id = idOrAddress
	if address, err := parseAddress(idOrAddress); err == nil {
		l.mu.Lock()
		id = l.idOf(address)
		l.mu.Unlock()
	}
	found, stored := l.remove(id)
	if !found {
		return "", ErrNotSubscribed
	}
	return id, await(ctx, stored)
}

// remove erases an address everywhere, so that no link that was sent before can subscribe it again.
func (l *List) remove(id string) (found bool, stored <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var entries []journal.Entry
	for _, s := range l.signUps.byAge {
		if s.Address != "" && (s.Subscriber == id || l.idOf(s.Address) == id) {
			s.erase()
			entries = append(entries, s.entry())
		}
	}
	if l.members[id] != nil {
		delete(l.members, id)
		entries = append(entries, journal.Entry{Kind: subscriberKind, ID: id})
		found = true
	}
	return found, l.save(entries...)
}

// Subscriber is what operators see of one.
type Subscriber struct {
	ID, Address string
	// Components has the ids of those chosen, and is empty for all.
	Components []string
	Since      time.Time
	// Refusal is the relay's answer, if the address has been set aside.
	Refusal string
}

// Find lists the subscribers whose address has the text, or whose id it is, newest first.
func (l *List) Find(text string) []Subscriber {
	text = strings.ToLower(strings.TrimSpace(text))
	var found []Subscriber
	l.mu.Lock()
	for _, m := range l.members {
		if m.ID == text || strings.Contains(strings.ToLower(m.Address), text) {
			found = append(found, Subscriber{ID: m.ID, Address: m.Address, Components: m.Components, Since: m.Since, Refusal: m.Refusal})
		}
	}
	l.mu.Unlock()
	slices.SortFunc(found, func(a, b Subscriber) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.ID, b.ID)) })
	return found
}
