package hub

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// mostExtra bounds the journeys that a hub judges although its config lacks them. An outline may have so many more than the config.
const mostExtra = 100_000

var errLargeOutline = errors.New("its agents have too many journeys that this hub's config lacks; put them in the config of both")

// Extra is a journey that only agents have, such as one of a Kubernetes resource.
type Extra = wire.Journey

// outline is what an agent runs. Once complete it never changes.
type outline struct {
	digest   string
	journeys map[string]wire.Journey
	// parts counts those that have come.
	parts int
}

func (h *Hub) takeOutline(l *location, a *agent, part *wire.Outline, now time.Time) {
	if part.Part == 0 {
		a.parts = &outline{digest: part.Digest, journeys: map[string]wire.Journey{}}
	}
	o := a.parts
	if o == nil || o.digest != part.Digest || o.parts != part.Part {
		return // it is a repeat, or one before it was missed. The hub asks again
	}
	// During a rollout, a location has the outlines of old agents and new.
	if l.outlined()+len(part.Journeys) > 3*(len(h.own)+mostExtra) {
		a.parts = nil
		h.noteUnreadable(l, errLargeOutline, now)
		return
	}
	for _, j := range part.Journeys {
		o.journeys[j.Name] = j
	}
	if o.parts++; o.parts < part.Parts {
		return
	}
	a.parts, a.digest = nil, o.digest
	a.mustSendAll = a.mustSendAll && a.askedAt.IsZero() // an outline that comes unasked comes without the rest
	if a.outline == nil || a.outline.digest != o.digest {
		a.outline = h.sharedOutline(o)
		h.adoptOutline(l, a)
		h.giveStandings(l, now)
	}
}

// sharedOutline returns an equal outline of another agent, or else o. Most locations run the same journeys.
func (h *Hub) sharedOutline(o *outline) *outline {
	for _, l := range h.locations {
		for _, a := range l.agents {
			if a.outline == nil || a.outline.digest != o.digest {
				continue
			}
			// A digest is only the agent's word, and one location must not speak for another.
			if reflect.DeepEqual(a.outline.journeys, o.journeys) {
				return a.outline
			}
			return o
		}
	}
	return o
}

func (l *location) outlined() (journeys int) {
	for _, a := range l.agents {
		for _, o := range []*outline{a.outline, a.parts} {
			if o != nil {
				journeys += len(o.journeys)
			}
		}
	}
	return journeys
}

// adoptOutline leaves a seat its former outline until its new holder has sent one.
func (h *Hub) adoptOutline(l *location, a *agent) {
	if a.outline != nil && l.holds(a) {
		l.seats[a.shard].outline = a.outline
		h.mustCompare, l.mustStand = true, true
	}
}

// outlines reports whether an agent of the location says that it runs a journey.
func (l *location) outlines(journey string) bool {
	for _, s := range l.seats {
		if s.outline != nil && s.outline.journeys[journey].Name != "" {
			return true
		}
	}
	return false
}

// compare sets all outlines beside the config.
func (h *Hub) compare(now time.Time) {
	for _, l := range h.locations {
		l.mustStand = true
		hasDrifted := false
		for _, s := range l.seats {
			h.compareSeat(l, s)
			hasDrifted = hasDrifted || len(s.different)+len(s.unexpected) > 0
		}
		if l.missing = h.findMissing(l); hasDrifted || len(l.missing) > 0 {
			l.driftSince = cmp.Or(l.driftSince, now)
		} else {
			l.driftSince = time.Time{}
		}
	}
	if extra := h.gatherExtra(); !reflect.DeepEqual(extra, h.extra) {
		h.extra = extra
		wakeup.Send(h.extraChanged)
	}
}

func (h *Hub) compareSeat(l *location, s *seat) {
	if s.outline == nil {
		return
	}
	var extra []Extra
	s.different, s.unexpected = nil, nil
	for name, j := range s.outline.journeys {
		own := h.own[name]
		if own == nil {
			extra = append(extra, j)
		}
		isResource := j.Digest == ""
		switch {
		case own == nil && (isResource || h.settings.ExpectsExtra):
		case own == nil || !own.runsAt(l.name):
			s.unexpected = append(s.unexpected, name)
		case own.Digest != j.Digest || own.Service != j.Service:
			s.different = append(s.different, name)
		}
	}
	slices.Sort(s.different)
	slices.Sort(s.unexpected)
	slices.SortFunc(extra, byName)
	if !reflect.DeepEqual(extra, s.extra) {
		s.extra, l.mustSave = extra, true
	}
}

func byName(a, b Extra) int { return cmp.Compare(a.Name, b.Name) }

// findMissing needs the outlines of all the location's shards.
func (h *Hub) findMissing(l *location) (missing []string) {
	for _, s := range l.seats {
		if s.outline == nil {
			return nil
		}
	}
	for _, j := range h.settings.Journeys {
		if j.runsAt(l.name) && !l.outlines(j.Name) {
			missing = append(missing, j.Name)
		}
	}
	slices.Sort(missing)
	return missing
}

// gatherExtra takes each journey as the first location describes it, so that every hub judges it alike.
func (h *Hub) gatherExtra() []Extra {
	all := map[string]Extra{}
	for _, l := range inOrder(h.locations) {
		for _, s := range inOrder(l.seats) {
			for _, j := range s.extra {
				if _, isKnown := all[j.Name]; !isKnown && !l.isUnlisted && h.own[j.Name] == nil && len(all) < mostExtra {
					all[j.Name] = j
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(all), byName)
}

func inOrder[T any](all map[string]T) []T {
	values := make([]T, 0, len(all))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		values = append(values, all[key])
	}
	return values
}

// Extra lists the journeys that agents run, and the config does not have, in the order of their names. has says which the config has.
func (h *Hub) Extra(has func(journey string) bool) []Extra {
	h.mu.Lock()
	defer h.mu.Unlock()
	extra := slices.Clone(h.extra)
	// A journey that a reload takes from the hub before its agents must stay in force, or its incident would end.
	for name := range h.own {
		if has(name) {
			continue
		}
		if j, isRun := h.describe(name); isRun {
			extra = append(extra, j)
		}
	}
	slices.SortFunc(extra, byName)
	return slices.DeleteFunc(extra, func(j Extra) bool { return has(j.Name) })
}

func (h *Hub) describe(journey string) (Extra, bool) {
	for _, l := range inOrder(h.locations) {
		for _, s := range inOrder(l.seats) {
			if s.outline != nil && !l.isUnlisted && s.outline.journeys[journey].Name != "" {
				return s.outline.journeys[journey], true
			}
		}
	}
	return Extra{}, false
}

// ExtraChanged receives a value when [Hub.Extra] may have changed. It is for one reader.
func (h *Hub) ExtraChanged() <-chan struct{} { return h.extraChanged }
