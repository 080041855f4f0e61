package hub

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
)

// The lanes are bounded, and a server can lose them. So a hub asks agents for the runs that they have sent and it lacks.

const (
	resendEvery = 15 * time.Second
	mostAsked   = 100
)

// resends is what a hub knows of the runs that an agent has sent.
type resends struct {
	// sent is as of a beat that was read at sentAt. It is replaced only after it has been compared with the inbox.
	sent   []wire.Range
	sentAt time.Time
	// gone has, by journal, the runs that the agent will never send.
	gone       map[string]runlog.Numbers
	comparedAt time.Time
}

func (r *resends) noteSent(sent []wire.Range, now time.Time) {
	if r.sent == nil {
		r.sent, r.sentAt = sent, now
	}
}

func (r *resends) noteGone(gone []wire.Range) {
	for _, g := range gone {
		if r.gone == nil || len(r.gone) > mostRanges || len(r.gone[g.Journal]) > mostRanges {
			r.gone = map[string]runlog.Numbers{} // at worst they are asked for once more
		}
		numbers := r.gone[g.Journal]
		numbers.Add(runlog.Range{First: g.First, Last: g.Last})
		r.gone[g.Journal] = numbers
	}
}

// lacking lists the runs to ask an agent for. It waits until nothing that the agent has sent can still be on its way.
func (h *Hub) lacking(l *location, a *agent, now time.Time) (lacking []wire.Range) {
	if a.sent == nil || a.backlog > 0 || now.Sub(a.comparedAt) < resendEvery || !h.hasReadAll(a.sentAt) {
		return nil
	}
	for _, sent := range a.sent {
		settled := slices.Clone(a.gone[sent.Journal])
		settled.Add(runlog.Range{First: 1, Last: sent.First - 1})
		for _, had := range h.inbox.Had(l.name, sent.Journal) {
			settled.Add(had)
		}
		for _, gap := range settled.Missing(sent.Last) {
			lacking = append(lacking, wire.Range{Journal: sent.Journal, First: gap.First, Last: gap.Last})
		}
	}
	a.sent, a.comparedAt = nil, now
	return first(lacking, mostAsked)
}
