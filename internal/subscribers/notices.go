package subscribers

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/subscribers/journal"
)

const (
	// A notice that has waited for staleAfter gives way to a later one of its topic.
	staleAfter = 15 * time.Minute
	// After noticeLife, a notice still goes only to those whose last mail it corrects.
	noticeLife        = 3 * 24 * time.Hour
	mostTopicsNotices = 50
)

// Topic is the notices about one thing, such as an outage and its returns.
type Topic struct {
	ID string `json:"id"`
	// State belongs to whoever announces. It is stored with the notices, so that a restart neither repeats nor loses one.
	State   json.RawMessage `json:"state"`
	Notices []Notice        `json:"notices,omitempty"` // oldest first
}

// Notice is a mail, and whom it is for.
type Notice struct {
	// Number is the notice's place in the series. It is 0 for a new one.
	Number int64     `json:"number"`
	At     time.Time `json:"at"`
	// About is the id of an incident or of maintenance, and Update that of the update that the letter quotes, if any.
	About  string `json:"about"`
	Update string `json:"update,omitempty"`
	// Claim belongs to whoever announces.
	Claim string `json:"claim,omitempty"`
	// GatheredAt, unless zero, is when the notice may go. Those in a row that have the same time go as one mail.
	GatheredAt time.Time `json:"gathered_at,omitzero"`
	// ToFollowers sends it to those who follow one of Components, or to all if it has none.
	ToFollowers bool     `json:"to_followers,omitempty"`
	Components  []string `json:"components,omitempty"`
	// ToTold also sends it to those who were sent a notice about one of these.
	ToTold []string `json:"to_told,omitempty"`
	// Repeats, unless 0, is an earlier notice that said the same. Those who got that one are left out.
	Repeats int64 `json:"repeats,omitempty"`
	// Withdrawn stops it for those who have not been sent it yet.
	Withdrawn bool   `json:"withdrawn,omitempty"`
	Letter    Letter `json:"letter"`
}

func (n *Notice) isFor(m *member, now time.Time) bool {
	if n.Withdrawn || n.Repeats != 0 && m.Told[n.About] >= n.Repeats {
		return false
	}
	if slices.ContainsFunc(n.ToTold, m.wasTold) {
		return true
	}
	return n.ToFollowers && m.follows(n.Components) && now.Sub(n.At) < noticeLife
}

// series is the notices of all topics. A topic is never changed in place, so a notice can be read without the lock.
type series struct {
	topics  map[string]Topic
	notices []placedNotice // by number
	abouts  map[string]bool
	// last is the highest number given so far.
	last int64
}

type placedNotice struct {
	*Notice
	topic string
	// later is those of the same topic that follow.
	later []Notice
}

func (s *series) index() {
	s.notices = nil
	s.abouts = map[string]bool{}
	for _, t := range s.topics {
		for i := range t.Notices {
			n := &t.Notices[i]
			s.notices = append(s.notices, placedNotice{Notice: n, topic: t.ID, later: t.Notices[i+1:]})
			s.abouts[n.About] = true
			s.last = max(s.last, n.Number)
		}
	}
	slices.SortFunc(s.notices, func(a, b placedNotice) int { return cmp.Compare(a.Number, b.Number) })
}

// next returns the first notice after a number that a subscriber is to get.
func (s *series) next(m *member, after int64, now time.Time) (placedNotice, bool) {
	start, _ := slices.BinarySearchFunc(s.notices, after+1, func(n placedNotice, number int64) int { return cmp.Compare(n.Number, number) })
	for _, n := range s.notices[start:] {
		if n.isFor(m, now) && !n.hasGivenWay(m, now) {
			return n, true
		}
	}
	return placedNotice{}, false
}

// gatheredWith returns a subscriber's notices that go in one mail with their next, which is the first of them.
func (s *series) gatheredWith(m *member, first placedNotice, now time.Time) []placedNotice {
	gathered := []placedNotice{first}
	for !first.GatheredAt.IsZero() {
		n, found := s.next(m, gathered[len(gathered)-1].Number, now)
		if !found || !n.GatheredAt.Equal(first.GatheredAt) {
			break
		}
		gathered = append(gathered, n)
	}
	return gathered
}

// hasGivenWay keeps a backlog from reporting an outage that has long been over.
func (n placedNotice) hasGivenWay(m *member, now time.Time) bool {
	return now.Sub(n.At) >= staleAfter && slices.ContainsFunc(n.later, func(later Notice) bool { return later.isFor(m, now) })
}

// Topics returns what has been announced and not forgotten. The caller must not change it.
func (l *List) Topics() []Topic {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.series.topics))
}

// Announce adds or replaces topics, and queues their new notices. It returns them with their numbers, and does not wait.
func (l *List) Announce(topics ...Topic) []Topic {
	l.mu.Lock()
	defer l.mu.Unlock()
	var numbered []Topic
	var entries []journal.Entry
	for _, t := range topics {
		t.Notices = slices.Clone(t.Notices[max(0, len(t.Notices)-mostTopicsNotices):])
		for i := range t.Notices {
			if t.Notices[i].Number == 0 {
				l.series.last++
				t.Notices[i].Number = l.series.last
			}
		}
		l.series.topics[t.ID] = t
		entries = append(entries, entry(topicKind, t.ID, t))
		numbered = append(numbered, Topic{ID: t.ID, State: t.State, Notices: slices.Clone(t.Notices)})
	}
	l.series.index()
	l.save(entries...)
	l.schedule(time.Now())
	return numbered
}

// Forget drops a topic, with any of its notices that are still unsent.
func (l *List) Forget(topic string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.series.topics, topic)
	l.series.index()
	l.save(journal.Entry{Kind: topicKind, ID: topic})
}
