package announce

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/internal/subscribers"
)

// hiddenFor is how long an incident has been hidden before those who heard of it are told that all is well.
const hiddenFor = 10 * time.Minute

// followEdits sends nothing. Mail that is still unsent gets the new words, or is stopped if its update is deleted.
func (s *story) followEdits(p *part, i item, l look) {
	if i.editedAt().Equal(p.EditedAt) {
		return
	}
	p.EditedAt = i.editedAt()
	p.Components = i.Components
	s.changed = true
	for at := range s.notices {
		n := &s.notices[at]
		if n.About != p.ID || n.Update == "" {
			continue
		}
		u, exists := i.update(n.Update)
		if n.Update == postmortemID && i.Postmortem != nil {
			u, exists = postmortemOf(i), true
		}
		if !exists {
			n.Withdrawn = true
			continue
		}
		note := n.Letter.Note
		n.Letter = letterOf(i, u, l)
		n.Letter.Note = note
		n.Components = i.Components
	}
	// Those who had not been sent the deleted update yet still need to hear how things stand.
	if last := s.lastClaim(); last != nil && last.About == p.ID && last.Withdrawn && isOngoing(last.Claim) == !i.isOver() {
		withdrawn := last.Number
		if !s.hasQuoted(i.Latest()) {
			s.tell(i, i.Latest(), l).Repeats = withdrawn
		}
	}
}

// followAbsence deals with an item that has been hidden or retracted, or whose components have left the page.
func (s *story) followAbsence(p *part, l look) {
	if p.GoneAt.IsZero() {
		p.GoneAt = l.now
		s.withdraw(p.ID)
	}
	isRetracted := slices.Contains(l.Retracted, p.ID)
	if isRetracted != p.Retracted {
		p.Retracted = isRetracted
		s.changed = true
		if last := s.lastAbout(p.ID); last != nil && isRetracted {
			p.Closed = true
			s.queue(subscribers.Notice{At: l.now, About: p.ID, ToTold: []string{p.ID}, Letter: retraction(s.firstAbout(p.ID), l)})
		}
	}

	// A hidden incident gets no more words of its own. But its last mail must not say for ever that something is down.
	_, storyGoesOn := s.current(l)
	said := s.lastClaim()
	if p.Closed || p.Retracted || storyGoesOn || said == nil || said.Claim == repeats || said.Update == "" {
		return
	}
	if l.now.Sub(p.GoneAt) >= hiddenFor && l.areOperational(p.Components) {
		n := subscribers.Notice{At: l.now, About: said.About, Claim: over, ToTold: s.toldOf(), Letter: allWell(p.Components, l)}
		if !isOngoing(said.Claim) {
			n.Repeats = said.Number
		}
		p.Closed = true
		s.queue(n)
	}
}

func (s *story) firstAbout(id string) subscribers.Notice {
	return s.notices[slices.IndexFunc(s.notices, func(n subscribers.Notice) bool { return n.About == id })]
}

func (s *story) withdraw(about string) {
	for at := range s.notices {
		if s.notices[at].About == about {
			s.notices[at].Withdrawn = true
		}
	}
	s.changed = true
}

// followReturn deals with an item that is shown again. Those who missed its last mail, or were told to disregard it, get it now.
func (s *story) followReturn(p *part, i item, l look) {
	*p = part{ID: p.ID, Seen: p.Seen, EditedAt: p.EditedAt, Components: i.Components}
	s.withdraw(p.ID)
	last := s.lastAbout(p.ID)
	latest := i.Latest()
	if last == nil || s.isRoutine() || !latest.Automatic && !slices.Contains(p.Seen, latest.ID) {
		return // nobody has heard of it, or a new update is about to be told
	}
	var repeated int64
	if last.Update == latest.ID || last.Update == postmortemID || last.Claim == over && i.isOver() {
		repeated = cmp.Or(last.Repeats, last.Number)
	}
	n := s.tell(i, latest, l)
	n.Repeats = repeated
	n.ToFollowers = !i.isOver()
	n.ToTold = []string{p.ID}
}
