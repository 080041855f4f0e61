// Package announce decides what subscribers are told. It sees only the status page's view, so nothing private can reach a mail.
//
// It compares the view with what it has said before, and does not wait for events. So whatever happens to the page, or
// to probe, the last mail about something is corrected once it is no longer true.
package announce

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/public"
)

const (
	// An update that is older than recent when it is first seen is history.
	recent = 15 * time.Minute
	// Outages that follow one another so closely share a mail.
	gatherFor = 30 * time.Second
	// keptFor is how long after its last change a story can still be corrected.
	keptFor = 30 * 24 * time.Hour
)

// Queue takes what is to be sent.
type Queue interface {
	Topics() []subscribers.Topic
	Announce(topics ...subscribers.Topic) []subscribers.Topic
	Forget(topic string)
	// IsSender is false while another hub announces, and so changes the topics.
	IsSender() bool
}

// Run follows the view until ctx ends.
func Run(ctx context.Context, view func() public.View, queue Queue) {
	startedAt := time.Now()
	var a *announcer
	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !queue.IsSender() {
			a = nil
			continue
		}
		if a == nil {
			a = newAnnouncer(queue, startedAt) // what came during a takeover is still news
		}
		a.follow(view(), time.Now())
	}
}

type announcer struct {
	queue     Queue
	startedAt time.Time
	stories   []*story // oldest first
	gathering gathering
}

func newAnnouncer(queue Queue, now time.Time) *announcer {
	a := &announcer{queue: queue, startedAt: now}
	for _, t := range queue.Topics() {
		s := &story{id: t.ID, notices: slices.Clone(t.Notices)}
		_ = json.Unmarshal(t.State, s) // this package wrote it
		a.stories = append(a.stories, s)
	}
	slices.SortFunc(a.stories, func(a, b *story) int { return a.ChangedAt.Compare(b.ChangedAt) })
	return a
}

func (a *announcer) follow(view public.View, now time.Time) {
	l := look{View: view, now: now.UTC(), items: map[string]item{}}
	known := map[string]bool{}
	for _, s := range a.stories {
		for _, p := range s.Parts {
			known[p.ID] = true
		}
	}
	for i := range itemsOf(view) {
		if known[i.ID] || !i.isOver() || a.isNews(i.changedAt(), now) {
			l.items[i.ID] = i
		}
	}
	for _, i := range slices.SortedFunc(maps.Values(l.items), byStart) {
		if !known[i.ID] {
			a.storyFor(i, l).add(i, func(at time.Time) bool { return a.isNews(at, now) })
		}
	}
	for _, s := range a.stories {
		s.follow(l)
	}
	a.save(l)
}

// isNews keeps a start, an upgrade, or a component that becomes public from mailing what is past.
func (a *announcer) isNews(at, now time.Time) bool {
	return !at.Before(a.startedAt.Truncate(time.Second)) && now.Sub(at) < recent
}

// storyFor returns the story that an item continues, or a new one.
func (a *announcer) storyFor(i item, l look) *story {
	for _, s := range slices.Backward(a.stories) {
		if s.takesUp(i, l) {
			return s
		}
	}
	s := &story{id: i.ID, Series: i.series()}
	a.stories = append(a.stories, s)
	return s
}

// save hands all changes over at once, so that outages that begin together share a mail.
func (a *announcer) save(l look) {
	var changed []*story
	var topics []subscribers.Topic
	for _, s := range a.stories {
		if s.changed {
			s.ChangedAt = l.now
			a.gathering.place(s, l.now)
			state, _ := json.Marshal(s) // it is plain data
			changed = append(changed, s)
			topics = append(topics, subscribers.Topic{ID: s.id, State: state, Notices: s.notices})
		}
	}
	if len(topics) > 0 {
		for at, numbered := range a.queue.Announce(topics...) {
			changed[at].notices = numbered.Notices
			changed[at].changed = false
		}
	}
	a.stories = slices.DeleteFunc(a.stories, func(s *story) bool {
		current, isShown := s.current(l)
		isDone := l.now.Sub(s.ChangedAt) > keptFor && (!isShown || current.isOver())
		if isDone {
			a.queue.Forget(s.id)
		}
		return isDone
	})
}

// gathering spaces out probe's own mails about different outages. One fault can take twenty components down in a minute.
type gathering struct {
	at time.Time
	// only is the one story that the latest gathering has, or nil if it has several.
	only *story
}

// place gives a time to a story's new notices that may be gathered.
func (g *gathering) place(s *story, now time.Time) {
	for i := range s.notices {
		n := &s.notices[i]
		if n.Number != 0 || n.GatheredAt.IsZero() {
			continue
		}
		switch {
		case g.only == s && !g.at.After(now), now.Sub(g.at) >= gatherFor:
			*g = gathering{at: now, only: s}
		case g.at.Before(now):
			*g = gathering{at: g.at.Add(gatherFor), only: s}
		case g.only != s:
			g.only = nil
		}
		n.GatheredAt = g.at
	}
}
