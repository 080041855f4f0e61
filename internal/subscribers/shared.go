package subscribers

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/subscribers/journal"
)

// Peers connects a list to that of another hub. Its methods must not block.
type Peers interface {
	// Share passes changes on, and returns a channel that is closed when they are stored and, if that is quick, shared.
	// store is called after the changes have been taken.
	Share(entries []journal.Entry, store func() <-chan struct{}) <-chan struct{}
	// IsSender reports whether this hub is the one that mails.
	IsSender() bool
}

// progressKind is shared, and stored as a part of the subscriber. It is apart from their wishes, so that a hub which notes
// a mail can neither undo a choice nor bring back somebody who has left.
const progressKind = "progress"

// progressLife outlasts the topics that progress refers to.
const progressLife = 90 * 24 * time.Hour

type progress struct {
	Refusal string           `json:"refusal,omitempty"`
	Through int64            `json:"through"`
	Told    map[string]int64 `json:"told,omitempty"`
}

func (m *member) progress() progress {
	return progress{Refusal: m.Refusal, Through: m.Through, Told: m.Told}
}

func (p progress) after(older progress) progress {
	p.Told = maps.Clone(p.Told)
	for about, number := range older.Told {
		// What the newer one has dropped, though it has come that far, is of a topic that is forgotten.
		if p.Told[about] != 0 || number > p.Through {
			if p.Told == nil {
				p.Told = map[string]int64{}
			}
			p.Told[about] = max(p.Told[about], number)
		}
	}
	p.Through = max(p.Through, older.Through)
	return p
}

func (m *member) sharedProgress() journal.Entry {
	e := entry(progressKind, m.ID, m.progress())
	e.Expires = time.Now().UTC().Truncate(24 * time.Hour).Add(progressLife)
	return e
}

func (m *member) sharedWishes() journal.Entry {
	return entry(subscriberKind, m.ID, member{ID: m.ID, Address: m.Address, Components: m.Components, Since: m.Since, Through: m.Through})
}

// save is the one place where a change of this hub's is stored. The caller holds the lock.
func (l *List) save(entries ...journal.Entry) <-chan struct{} {
	if l.peers == nil {
		return l.store.SaveSubscriptions(entries...)
	}
	var shared []journal.Entry
	for _, e := range entries {
		m := l.members[e.ID]
		switch {
		case e.Kind != subscriberKind:
			shared = append(shared, e)
		case e.Document == nil:
			shared = append(shared, e, journal.Entry{Kind: progressKind, ID: e.ID})
		case e.Unsynced: // it notes a mail
			shared = append(shared, m.sharedProgress())
		default:
			shared = append(shared, m.sharedWishes(), m.sharedProgress())
		}
	}
	return l.peers.Share(shared, func() <-chan struct{} { return l.store.SaveSubscriptions(entries...) })
}

// IsSender reports whether this probe announces and mails. Of two hubs, only one does.
func (l *List) IsSender() bool { return l.peers == nil || l.peers.IsSender() }

// Shared returns the whole list in the form in which hubs share it.
func (l *List) Shared() []journal.Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	var all []journal.Entry
	for _, k := range l.key.all() {
		all = append(all, entry(keyKind, k.sum(forNaming, ""), k))
	}
	for _, t := range l.series.topics {
		all = append(all, entry(topicKind, t.ID, t))
	}
	for _, m := range l.members {
		all = append(all, m.sharedWishes(), m.sharedProgress())
	}
	for _, s := range l.signUps.byAge {
		all = append(all, s.entry())
	}
	return all
}

// Merge joins two hubs' versions of a shared entry's document.
func Merge(kind string, older, newer []byte) []byte {
	switch kind {
	case progressKind:
		var a, b progress
		if json.Unmarshal(older, &a) == nil && json.Unmarshal(newer, &b) == nil {
			return entry(kind, "", b.after(a)).Document
		}
	case signUpKind:
		var a, b signUp
		if json.Unmarshal(older, &a) == nil && json.Unmarshal(newer, &b) == nil {
			b.advanceTo(&a)
			return b.entry().Document
		}
	}
	return newer
}

// advanceTo takes on the steps that another hub's copy has made. None is ever taken back.
func (s *signUp) advanceTo(other *signUp) {
	s.Done = s.Done || other.Done
	if other.Confirmed && !s.Confirmed {
		s.Confirmed, s.Subscriber = true, other.Subscriber
	}
	if other.Address == "" {
		s.erase()
	}
}

// Adopt puts an entry that another hub has shared in force, and stores it. It does not mind a repeat.
func (l *List) Adopt(e journal.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e.Kind {
	case keyKind:
		return l.adoptKey(e)
	case topicKind:
		return l.adoptTopic(e)
	case signUpKind:
		return l.adoptSignUp(e)
	case subscriberKind:
		return l.adoptWishes(e)
	case progressKind:
		return l.adoptProgress(e)
	}
	return nil
}

func (l *List) adoptKey(e journal.Entry) error {
	var k key
	if err := json.Unmarshal(e.Document, &k); err != nil {
		return err
	}
	if l.key.add(k) {
		l.store.SaveSubscriptions(e)
	}
	return nil
}

func (l *List) adoptTopic(e journal.Entry) error {
	var t Topic
	if e.Document == nil {
		delete(l.series.topics, e.ID)
	} else if err := json.Unmarshal(e.Document, &t); err != nil {
		return err
	} else {
		l.series.topics[e.ID] = t
	}
	l.series.index()
	l.store.SaveSubscriptions(e)
	l.isScheduled = false
	return nil
}

func (l *List) adoptSignUp(e journal.Entry) error {
	theirs := &signUp{}
	if err := json.Unmarshal(e.Document, theirs); err != nil || time.Since(theirs.At) >= signUpLife {
		return err
	}
	if l.signUps.byID[e.ID] == nil {
		l.signUps.add(theirs)
		byAge := func(a, b *signUp) int { return a.At.Compare(b.At) }
		slices.SortStableFunc(l.signUps.byMailbox[theirs.Mailbox], byAge)
		at, _ := slices.BinarySearchFunc(l.signUps.byAge[:len(l.signUps.byAge)-1], theirs, byAge)
		l.signUps.byAge = slices.Insert(l.signUps.byAge[:len(l.signUps.byAge)-1], at, theirs)
	}
	ours := l.signUps.byID[e.ID]
	ours.advanceTo(theirs)
	l.store.SaveSubscriptions(ours.entry())
	l.queue.wake()
	return nil
}

func (l *List) adoptWishes(e journal.Entry) error {
	m := l.members[e.ID]
	if e.Document == nil {
		if m != nil {
			delete(l.members, e.ID)
			l.store.SaveSubscriptions(e)
		}
		return nil
	}
	theirs := &member{}
	if err := json.Unmarshal(e.Document, theirs); err != nil {
		return err
	}
	var before []byte
	if m == nil {
		m = theirs
		l.members[e.ID] = m
	} else {
		before = entry(subscriberKind, m.ID, m).Document
	}
	m.Address, m.Components, m.Since = theirs.Address, theirs.Components, theirs.Since
	m.Through = max(m.Through, theirs.Through)
	if early, found := l.earlyProgress[e.ID]; found {
		delete(l.earlyProgress, e.ID)
		m.advanceTo(early)
	}
	l.storeAdopted(m, before)
	return nil
}

func (l *List) adoptProgress(e journal.Entry) error {
	if e.Document == nil {
		delete(l.earlyProgress, e.ID)
		return nil
	}
	var theirs progress
	if err := json.Unmarshal(e.Document, &theirs); err != nil {
		return err
	}
	m := l.members[e.ID]
	if m == nil {
		l.earlyProgress[e.ID] = theirs
		return nil
	}
	before := entry(subscriberKind, m.ID, m).Document
	m.advanceTo(theirs)
	l.storeAdopted(m, before)
	return nil
}

func (m *member) advanceTo(theirs progress) {
	p := theirs.after(m.progress())
	m.Refusal, m.Through, m.Told = p.Refusal, p.Through, p.Told
}

// storeAdopted keeps all of Told, since the topics that it names may be yet to come.
func (l *List) storeAdopted(m *member, before []byte) {
	l.series.last = max(l.series.last, m.Through)
	e := entry(subscriberKind, m.ID, m)
	e.Unsynced = true // the other hub has it too
	if !bytes.Equal(before, e.Document) {
		l.store.SaveSubscriptions(e)
		l.isScheduled = false
	}
}
