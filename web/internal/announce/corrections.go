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
		if n.Letter.Label == correctionLabel {
			n.Letter = reinstatement(i, u, l)
		} else {
			n.Letter = letterOf(i, u, l)
		}
		n.Letter.Note = note
		n.Components = i.Components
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
			s.queue(subscribers.Notice{At: l.now, About: p.ID, ToTold: []string{p.ID}, Letter: retraction(s.firstAbout(p.ID), l)})
		}
	}
}

// closeHidden is for a story whose latest part is hidden. That gets no more words of its own, but its last mail must not
// say for ever that something is down.
func (s *story) closeHidden(l look) {
	p := s.latestPart()
	said := s.lastClaim()
	if p == nil || said == nil || l.now.Sub(p.GoneAt) < hiddenFor || !l.areOperational(p.Components) || !s.mayMislead(false) {
		return
	}
	n := subscribers.Notice{At: l.now, About: said.About, Claim: over, ToTold: s.toldOf(), Letter: allWell(p.Components, l)}
	if !isOngoing(said.Claim) {
		n.Repeats = cmp.Or(said.Repeats, said.Number)
	}
	s.queue(n)
}

// mayMislead reports whether anyone's last mail may be wrong about whether the story goes on. Some subscribers have
// been sent a withdrawn notice and others have not, so each counts, back to the last that stands.
func (s *story) mayMislead(ongoing bool) bool {
	for _, n := range slices.Backward(s.notices) {
		switch {
		case !s.counts(n):
		case isOngoing(n.Claim) != ongoing:
			return true
		case !n.Withdrawn:
			return false
		}
	}
	return ongoing // they may have heard nothing
}

// repair tells how things stand to those whom a withdrawn notice would have told.
func (s *story) repair(i item, l look) {
	said := s.lastClaim()
	if said == nil || !said.Withdrawn || s.isRoutine() || !s.mayMislead(!i.isOver()) {
		return
	}
	var repeated int64
	if said.About == i.ID {
		repeated = cmp.Or(said.Repeats, said.Number)
	}
	n := s.tell(i, i.Latest(), l)
	n.Repeats = repeated
	n.ToFollowers = !i.isOver()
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
	wasRetracted := p.Retracted
	*p = part{ID: p.ID, Seen: p.Seen, EditedAt: p.EditedAt, Components: i.Components}
	s.withdraw(p.ID)
	last := s.lastAbout(p.ID)
	latest := i.Latest()
	owesCorrection := last != nil && last.Claim == "" // only a retraction claims nothing
	isUnseen := !latest.Automatic && !slices.Contains(p.Seen, latest.ID)
	if last == nil || s.isRoutine() || isUnseen && !owesCorrection {
		return // nobody has heard of it, or a new update is about to be told
	}
	if current, _ := s.current(l); i.isOver() && current.ID != i.ID && !wasRetracted && !owesCorrection {
		return // the story has moved on
	}
	var repeated int64
	saidTheSame := last.Update == latest.ID || last.Claim == over && i.isOver()
	if last == s.lastClaim() && saidTheSame {
		repeated = cmp.Or(last.Repeats, last.Number)
	}
	n := s.tell(i, latest, l)
	n.Repeats = repeated
	n.ToFollowers = !i.isOver()
	n.ToTold = s.toldOf()
	if owesCorrection {
		n.Letter = reinstatement(i, latest, l)
	}
	if isUnseen {
		p.Seen = append(p.Seen, latest.ID)
	}
}
