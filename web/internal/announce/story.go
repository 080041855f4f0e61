package announce

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/public"
)

const (
	// An outage that comes back within returnsWithin continues its story. Its end is then held back, for twice as long
	// each time that an all-clear has proved wrong.
	returnsWithin          = time.Hour
	firstHold, longestHold = 30 * time.Minute, 4 * time.Hour
	// A total outage often shows as a partial one for its first runs, which is not worth a second mail so soon.
	worseAfter = 5 * time.Minute
	mostParts  = 100
)

// story is an incident or maintenance with its returns, and the notices about them. Its exported fields are stored.
type story struct {
	Series    string        `json:"series,omitempty"`
	Parts     []part        `json:"parts"` // oldest first
	Hold      time.Duration `json:"hold,omitempty"`
	ChangedAt time.Time     `json:"changed_at"`

	id      string
	notices []subscribers.Notice
	changed bool
}

// part is what has been seen of one item.
type part struct {
	ID string `json:"id"`
	// Seen has the ids of the updates that have been dealt with, and postmortemID once the post-mortem has.
	Seen       []string  `json:"seen,omitempty"`
	EditedAt   time.Time `json:"edited_at,omitzero"`
	Components []string  `json:"components,omitempty"`
	// GoneAt is set while the item is off the page.
	GoneAt    time.Time `json:"gone_at,omitzero"`
	Retracted bool      `json:"retracted,omitempty"`
}

const postmortemID = "post-mortem"

func (s *story) isRoutine() bool { return strings.HasPrefix(s.Series, routine) }

// takesUp reports whether an item continues the story, and if so prepares for it.
func (s *story) takesUp(i item, l look) bool {
	if s.Series == "" || s.Series != i.series() {
		return false
	}
	if s.isRoutine() {
		return true
	}
	before, isShown := s.current(l)
	said := s.lastClaim()
	switch {
	case !isShown || !before.isOver() || said == nil:
		return false
	case isOngoing(said.Claim):
		s.Hold = max(s.Hold, firstHold)
	case i.StartedAt().Sub(said.At) < max(returnsWithin, s.Hold) && i.StartedAt().Sub(before.Latest().At) < returnsWithin+s.Hold:
		s.Hold = min(max(2*s.Hold, firstHold), longestHold)
	default:
		return false
	}
	return true
}

func (s *story) add(i item, isNews func(time.Time) bool) {
	p := part{ID: i.ID, EditedAt: i.editedAt(), Components: i.Components}
	for _, u := range i.Updates {
		if !isNews(u.At) {
			p.Seen = append(p.Seen, u.ID)
		}
	}
	if i.Postmortem != nil && !isNews(i.Postmortem.At) {
		p.Seen = append(p.Seen, postmortemID)
	}
	s.Parts = append(s.Parts, p)
	if len(s.Parts) > mostParts {
		// A part that was mailed may yet be retracted, so the oldest of the others goes.
		at := max(0, slices.IndexFunc(s.Parts[:mostParts/2], func(p part) bool { return s.lastAbout(p.ID) == nil }))
		s.Parts = slices.Delete(s.Parts, at, at+1)
	}
	s.changed = true
}

// current is the item that the story is at: the latest that is ongoing, or else the latest. A false alarm does not count.
func (s *story) current(l look) (i item, isShown bool) {
	for _, p := range slices.Backward(s.Parts) {
		if i, isShown := l.items[p.ID]; isShown && !i.isOver() {
			return i, true
		}
	}
	if p := s.latestPart(); p != nil {
		i, isShown = l.items[p.ID]
	}
	return i, isShown
}

// latestPart is nil if every part was a false alarm.
func (s *story) latestPart() *part {
	for at, p := range slices.Backward(s.Parts) {
		if !p.Retracted {
			return &s.Parts[at]
		}
	}
	return nil
}

// counts reports whether a notice claims something that has not been taken back as a false alarm.
func (s *story) counts(n subscribers.Notice) bool {
	return n.Claim != "" && !slices.ContainsFunc(s.Parts, func(p part) bool { return p.ID == n.About && p.Retracted })
}

// lastClaim returns the notice that subscribers go by, or nil.
func (s *story) lastClaim() *subscribers.Notice {
	for at, n := range slices.Backward(s.notices) {
		if s.counts(n) {
			return &s.notices[at]
		}
	}
	return nil
}

func (s *story) claimsOngoing() bool {
	said := s.lastClaim()
	return said != nil && isOngoing(said.Claim)
}

func (s *story) lastAbout(id string) *subscribers.Notice {
	for at, n := range slices.Backward(s.notices) {
		if n.About == id {
			return &s.notices[at]
		}
	}
	return nil
}

func (s *story) hasQuoted(u public.Update) bool {
	return slices.ContainsFunc(s.notices, func(n subscribers.Notice) bool { return n.Update == u.ID })
}

// toldOf lists the parts that anyone may have been told of.
func (s *story) toldOf() (ids []string) {
	for _, n := range s.notices {
		if !slices.Contains(ids, n.About) {
			ids = append(ids, n.About)
		}
	}
	return ids
}

func (s *story) follow(l look) {
	for at := range s.Parts {
		p := &s.Parts[at]
		i, isShown := l.items[p.ID]
		if !isShown {
			s.followAbsence(p, l)
			continue
		}
		if !p.GoneAt.IsZero() {
			s.followReturn(p, i, l)
		}
		s.followEdits(p, i, l)
		s.followUpdates(p, i, l)
	}
	switch i, isShown := s.current(l); {
	case !isShown:
		s.closeHidden(l)
	case s.isOutOfDate(i, l.now):
		s.tell(i, i.Latest(), l)
	case isOngoing(i.claim()) == s.claimsOngoing():
		s.repair(i, l)
	}
}

// followUpdates mails what is new, but for probe's own updates of an outage: isOutOfDate decides on those.
func (s *story) followUpdates(p *part, i item, l look) {
	for at, u := range slices.Backward(i.Updates) {
		if slices.Contains(p.Seen, u.ID) {
			continue
		}
		// An update that is dated before one that has been seen does not say how things stand.
		isBackdated := slices.ContainsFunc(i.Updates[:at], func(later public.Update) bool { return slices.Contains(p.Seen, later.ID) })
		isNews := l.now.Sub(u.At) < recent || at == 0 && (!i.isOver() || s.isRoutine() && s.claimsOngoing())
		if isNews && !isBackdated && s.isWorthMail(i, at) {
			s.tell(i, u, l)
		}
		p.Seen = append(p.Seen, u.ID)
		s.changed = true
	}
	if i.Postmortem != nil && !slices.Contains(p.Seen, postmortemID) {
		if l.now.Sub(i.Postmortem.At) < recent {
			s.tell(i, postmortemOf(i), l)
		}
		p.Seen = append(p.Seen, postmortemID)
		s.changed = true
	}
}

// isWorthMail decides on the update at a position.
func (s *story) isWorthMail(i item, at int) bool {
	u := i.Updates[at]
	switch {
	case !u.Automatic:
		return true
	case i.window == nil:
		return false
	case !s.isRoutine():
		return true
	case u.Stage == public.Completed:
		said := s.lastAbout(i.ID)
		return said != nil && isOngoing(said.Claim)
	}
	isChange := at+1 < len(i.Updates) && i.Updates[at+1].Stage == u.Stage
	return isChange || u.Stage == public.Cancelled
}

// isOutOfDate reports whether the last mail has to be followed by one about the item as it stands.
func (s *story) isOutOfDate(i item, now time.Time) bool {
	said := s.lastClaim()
	latest := i.Latest()
	switch {
	case s.isRoutine():
		return !i.isOver() && (said == nil || said.Claim == cancelled)
	case said == nil:
		return !i.isOver() || now.Sub(latest.At) < recent && !s.hasQuoted(latest)
	case isOngoing(said.Claim) && i.isOver():
		return !latest.Automatic || now.Sub(latest.At) >= s.Hold
	case !isOngoing(said.Claim):
		return !i.isOver()
	case i.window != nil:
		return said.Claim != i.claim()
	case said.Claim == i.claim(), s.hasQuoted(latest), i.EditedAt.After(said.At) && i.EditedAt.After(latest.At):
		return false // an operator's correction of the impact is an edit
	}
	if isWorse := public.Worst(public.State(said.Claim), i.State) == i.State; isWorse {
		return now.Sub(said.At) >= worseAfter
	}
	return now.Sub(latest.At) >= firstHold
}

// tell queues a notice that quotes an update, and returns it.
func (s *story) tell(i item, u public.Update, l look) *subscribers.Notice {
	n := subscribers.Notice{
		At: l.now, About: i.ID, Update: u.ID, Claim: i.claim(), ToFollowers: true, Components: i.Components, Letter: letterOf(i, u, l),
	}
	said := s.lastClaim()
	switch {
	case i.isOver():
		n.ToTold = s.toldOf() // even if they follow other components by now
	case s.isRoutine() && (said == nil || said.Claim == cancelled):
		n.Claim = repeats
		n.Letter.Note = routineNote(i, l)
	case s.Hold > 0:
		n.Letter.Note = returningNote(s.Hold)
	}
	if u.Automatic && i.window == nil {
		n.GatheredAt = l.now
	}
	return s.queue(n)
}

func (s *story) queue(n subscribers.Notice) *subscribers.Notice {
	s.notices = append(s.notices, n)
	s.changed = true
	return &s.notices[len(s.notices)-1]
}
