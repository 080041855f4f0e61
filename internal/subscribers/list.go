// Package subscribers keeps the people who follow the status page by email, and sends them their mail.
//
// The queue is one numbered series of notices, and each subscriber has a place in it. So announcing something is one
// write however many people subscribe, and each of them gets the notices in order. Memory is authoritative, and the
// store is its journal. What to announce is decided elsewhere, from public data alone.
package subscribers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/probe/probe/internal/mail"
	"github.com/probe/probe/internal/subscribers/journal"
)

// Settings is what the config says of subscriptions.
type Settings struct {
	Server mail.Server
	DKIM   DKIM
	// ClientHeader, if set, is the header in which a proxy gives the visitor's IP address.
	ClientHeader string
	// Title, URL and Accent are the status page's.
	Title, URL, Accent string
}

// Store is where the list is kept.
type Store interface {
	Subscriptions(ctx context.Context) ([]journal.Entry, error)
	SaveSubscriptions(entries ...journal.Entry) <-chan struct{}
}

// The kinds of entry.
const (
	keyKind        = "key"
	subscriberKind = "subscriber"
	signUpKind     = "sign-up"
	topicKind      = "topic"
)

// List is the subscribers, those who have asked to become one, and their mail. Its methods are safe for concurrent use.
type List struct {
	store   Store
	logger  *slog.Logger
	key     keyring
	peers   Peers // nil unless the list is shared with another hub
	connect func(context.Context, Settings) (session, error)

	mu       sync.Mutex
	settings Settings
	members  map[string]*member // by id
	signUps  signUps
	series   series
	queue    queue
	relay    relayHealth
	counts   Counts
	// isScheduled is false while the queue may lack mail that is due, since another hub has been the one to send it.
	isScheduled bool
	// earlyProgress has, by subscriber, what another hub has shared before the subscriber themselves.
	earlyProgress map[string]progress
}

// Load carries on from what the store has. [List.Run] sends the mail.
func Load(ctx context.Context, store Store, settings Settings, logger *slog.Logger) (*List, error) {
	return LoadShared(ctx, store, settings, logger, nil)
}

// LoadShared is [Load] for a list that hubs share. peers may be nil.
func LoadShared(ctx context.Context, store Store, settings Settings, logger *slog.Logger, peers Peers) (*List, error) {
	entries, err := store.Subscriptions(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the subscribers: %w", err)
	}
	l := &List{
		store: store, logger: logger, connect: connect, settings: settings, peers: peers, earlyProgress: map[string]progress{},
		members: map[string]*member{}, signUps: newSignUps(), series: series{topics: map[string]Topic{}}, queue: newQueue(),
	}
	for _, e := range entries {
		if err := l.restore(e); err != nil {
			return nil, fmt.Errorf("read the subscribers: %s %s: %w", e.Kind, e.ID, err)
		}
	}
	if len(l.key.all()) == 0 {
		// Writes keep their order, so the key is on disk before anything that a link could be made for.
		own := key(rand.Text())
		l.key.add(own)
		store.SaveSubscriptions(entry(keyKind, "links", own))
	}
	l.signUps.resume(time.Now())
	l.series.index()
	l.schedule(time.Now())
	return l, nil
}

func (l *List) restore(e journal.Entry) error {
	switch e.Kind {
	case keyKind:
		var k key
		err := json.Unmarshal(e.Document, &k)
		l.key.add(k)
		return err
	case subscriberKind:
		m := &member{}
		err := json.Unmarshal(e.Document, m)
		l.members[e.ID] = m
		l.series.last = max(l.series.last, m.Through)
		return err
	case signUpKind:
		s := &signUp{}
		l.signUps.byAge = append(l.signUps.byAge, s)
		return json.Unmarshal(e.Document, s)
	case topicKind:
		var t Topic
		err := json.Unmarshal(e.Document, &t)
		l.series.topics[e.ID] = t
		return err
	}
	return nil
}

// Configure puts new settings in force. They may have mended the relay, so what has failed is tried again at once.
func (l *List) Configure(settings Settings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.settings != settings {
		l.settings = settings
		l.retryAll()
	}
}

// Settings returns the settings in force.
func (l *List) Settings() Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settings
}

// entry encodes one of this package's plain structs, which cannot fail.
func entry[T any](kind, id string, value T) journal.Entry {
	document, _ := json.Marshal(value)
	return journal.Entry{Kind: kind, ID: id, Document: document}
}

// ErrUnsaved means that a change is in force, but that a restart would lose it.
var ErrUnsaved = errors.New("the change cannot be stored at the moment, so a restart would undo it; try again")

// await lets a change reach the disk before it is confirmed.
func await(ctx context.Context, stored <-chan struct{}) error {
	const patience = 5 * time.Second
	select {
	case <-stored:
		return nil
	case <-ctx.Done():
		return ErrUnsaved
	case <-time.After(patience):
		return ErrUnsaved
	}
}
