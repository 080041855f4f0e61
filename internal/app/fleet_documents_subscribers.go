package app

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/seal"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/subscribers/journal"
)

var (
	errNoSealingSecret = errors.New("subscribers are not shared, so each hub mails its own, " +
		"and a link works only on the hub that sent it. " +
		"Give both hubs the same DKIM key, or a relay password or admin token of at least 24 characters, and restart them")
	errOtherSealingSecret = errors.New("another hub's subscribers cannot be read. " +
		"Give both hubs the same DKIM key, relay password and admin token, and restart them")
)

// sealedEntry is a part of the list of subscribers. Only a hub can open it, since it may hold an address or the key of the links.
type sealedEntry struct {
	Kind    string    `json:"kind"`
	Expires time.Time `json:"expires,omitzero"`
	Box     []byte    `json:"box"`
}

// subscriberPeers shares the list of subscribers with other hubs.
type subscriberPeers struct {
	documents *documents
	key       seal.Key
	shelf     *shelf.Shelf[sealedEntry] // nil without a secret

	mu sync.Mutex
	// unreadable has the ids of what was sealed with another secret.
	unreadable map[string]bool
}

// loadSubscribers returns a list that is shared, if there may be other hubs.
func (m *Monitor) loadSubscribers(ctx context.Context, c *config.Config) (*subscribers.List, error) {
	settings := *c.Subscriptions
	if !m.documents.hasPeers() {
		return subscribers.Load(ctx, m.store.Internal(insider.Key{}), settings, m.logger)
	}
	p := &subscriberPeers{documents: m.documents, unreadable: map[string]bool{}}
	// Each is a secret that both hubs have already, and that an agent has no use for.
	var err error
	p.key, err = seal.NewKey(strings.TrimSpace(settings.DKIM.Key), settings.Server.Password, c.Access().AdminToken)
	if errors.Is(err, seal.ErrNoSecret) {
		m.subscriberPeers.Store(p)
		return subscribers.Load(ctx, m.store.Internal(insider.Key{}), settings, m.logger)
	}
	if err != nil {
		return nil, err
	}
	p.shelf, err = loadShelf(ctx, m.documents, bus.Hubs, shelf.Kind[sealedEntry]{
		Name: "subscribers", Merge: p.merge, Limit: 200_000, RememberDeletions: sharedFor,
		Expires: func(e sealedEntry) time.Time { return e.Expires },
	})
	if err != nil {
		return nil, err
	}
	list, err := subscribers.LoadShared(ctx, m.store.Internal(insider.Key{}), settings, m.logger, p)
	if err != nil {
		return nil, err
	}
	p.offer(list.Shared())
	m.subscriberPeers.Store(p)
	m.fleet.team.Go(func(ctx context.Context) {
		p.shelf.Run(ctx, func(change shelf.Change[sealedEntry]) { p.adopt(list, change) })
	})
	return list, nil
}

func shelfID(e journal.Entry) string { return e.Kind + " " + e.ID }

func (p *subscriberPeers) seal(e journal.Entry) sealedEntry {
	return sealedEntry{Kind: e.Kind, Expires: e.Expires, Box: p.key.Seal(e.Document)}
}

// offer shares what the shelf lacks, and seals again what it has under a former secret.
func (p *subscriberPeers) offer(all []journal.Entry) {
	for _, e := range all {
		kept, found := p.shelf.Get(shelfID(e))
		if !found {
			p.shelf.Offer(shelfID(e), p.seal(e), time.Time{})
		} else if _, err := p.key.Open(kept.Box); err != nil {
			p.shelf.Put(shelfID(e), p.seal(e))
		}
	}
}

func (p *subscriberPeers) merge(older, newer sealedEntry) sealedEntry {
	olderDocument, olderErr := p.key.Open(older.Box)
	newerDocument, newerErr := p.key.Open(newer.Box)
	if olderErr == nil && newerErr == nil {
		newer.Box = p.key.Seal(subscribers.Merge(newer.Kind, olderDocument, newerDocument))
	}
	return newer
}

func (p *subscriberPeers) adopt(list *subscribers.List, change shelf.Change[sealedEntry]) {
	e := journal.Entry{Expires: change.Value.Expires}
	e.Kind, e.ID, _ = strings.Cut(change.ID, " ")
	var err error
	if !change.Deleted {
		e.Document, err = p.key.Open(change.Value.Box)
	}
	if err == nil {
		err = list.Adopt(e)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.unreadable, change.ID)
	if err != nil {
		p.unreadable[change.ID] = true
	}
}

// Share is as in [subscribers.Peers].
func (p *subscriberPeers) Share(changes []journal.Entry, store func() <-chan struct{}) <-chan struct{} {
	var shared <-chan struct{}
	for _, e := range changes {
		if e.Document == nil {
			shared = p.shelf.Delete(shelfID(e))
		} else {
			shared = p.shelf.Put(shelfID(e), p.seal(e))
		}
	}
	return p.documents.afterBriefWait(store(), shared)
}

// IsSender is as in [subscribers.Peers].
func (p *subscriberPeers) IsSender() bool {
	return isClosed(p.shelf.CaughtUp()) && p.documents.tellsCustomers()
}

func (p *subscriberPeers) problem() error {
	if p.shelf == nil {
		return errNoSealingSecret
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.unreadable {
		if _, lasts := p.shelf.Get(id); lasts {
			return errOtherSealingSecret
		}
		delete(p.unreadable, id)
	}
	return p.shelf.Problem()
}
