package hub

import (
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/wire"
)

// A late run pages nobody. So that an outage which goes on is not missed, a hub that has been away asks each agent how things
// stand. The agent then sends its latest runs again, as Current ones, of which the hub may have weighed some already.

// track names the latest run of one journey at one location that has been weighed.
type track struct {
	journal   string
	number    int64
	startedAt time.Time
}

// isBefore reports whether a run is later. Numbers tell that better than times.
func (t track) isBefore(r *wire.Run, isStored bool) bool {
	if r.Journal == t.journal {
		return r.Number > t.number
	}
	if !r.Current && !isStored {
		return true // it has just been made, even if the hub's clock has been set back since the last
	}
	return r.Run.StartedAt.Truncate(time.Millisecond).After(t.startedAt) // the store keeps no more of a time
}

// askForAll has the agent repeat its outline, readiness, evidence and latest runs.
func (a *agent) askForAll() { a.mustSendAll, a.askedAt = true, time.Time{} }

func (l *location) askForAll() {
	for _, a := range l.agents {
		a.askForAll()
	}
}

// looksToConfirm allows for an agent that leaves out every other look, since it takes only one in two seconds.
const looksToConfirm = 6

// noteOutage is for an agent that says, when asked, that it sees an outage. It may have too few runs left to prove that,
// if it has restarted too. So it is asked to look until the hub is convinced.
func (l *location) noteOutage(a *agent, journey string, now time.Time) {
	if _, isOwed := l.owedLooks[journey]; !isOwed && now.Sub(a.askedAt) < askAgainAfter {
		l.owedLooks[journey] = looksToConfirm
	}
}

func (l *location) noteWeighed(r *wire.Run) {
	l.tracks[r.Run.Journey] = track{r.Journal, r.Number, r.Run.StartedAt}
	if r.Run.Outcome == checks.Pass {
		delete(l.owedLooks, r.Run.Journey)
	}
}

// takeOwedLooks is called once a beat.
func (h *Hub) takeOwedLooks(l *location) {
	for journey, owed := range l.owedLooks {
		if owed == 0 || h.options.Judge.IsFailing(journey) {
			delete(l.owedLooks, journey)
			continue
		}
		l.looks[journey], l.owedLooks[journey] = true, owed-1
	}
}
