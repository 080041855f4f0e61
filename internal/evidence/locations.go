package evidence

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Locations is a hub's investigator. It joins what agents have found to what the hub's own Investigator finds in their runs,
// its deploy markers and its earlier incidents. Its methods are safe for concurrent use.
type Locations struct {
	own     *Investigator
	arrived chan struct{}

	mu       sync.Mutex
	reported map[string]map[string]*reported // by service and location
	// badAt has, by journey, the locations whose latest run was bad.
	badAt    map[string][]string
	episodes map[string]*episode // by incident
}

// awaitedFor is how long evidence counts as incomplete for want of a location's. A later cause is not told before that ends.
const awaitedFor = 10 * time.Second

type reported struct {
	evidence *alerting.Evidence
	// outlived says that its journey has passed there since.
	outlived bool
}

// episode keeps what has been seen until the end, so that the last location to recover does not rewrite it.
type episode struct {
	diagnosis.Across
	recurrences int
	own         *alerting.Evidence
	// firstBadAt is by location.
	firstBadAt map[string]time.Time
}

// NewLocations returns a hub's investigator that knows nothing yet.
func NewLocations(own *Investigator) *Locations {
	return &Locations{
		own: own, arrived: make(chan struct{}, 1),
		reported: map[string]map[string]*reported{}, badAt: map[string][]string{}, episodes: map[string]*episode{},
	}
}

// NoteRun remembers a location's run. While a journey fails at one location, a pass at another is no recovery, and is left out.
func (l *Locations) NoteRun(service string, r checks.Result) {
	if r.Target == "" && l.followOutcome(service, r) {
		l.own.NoteRun(r)
	}
}

func (l *Locations) followOutcome(service string, r checks.Result) (matters bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	bad := l.badAt[r.Journey]
	at := slices.Index(bad, r.Location)
	if r.Outcome != checks.Pass {
		if at < 0 {
			l.badAt[r.Journey] = append(bad, r.Location)
		}
		return true
	}
	if found := l.reported[service][r.Location]; found != nil && found.evidence.Journey == r.Journey {
		found.outlived = true
	}
	switch {
	case at >= 0 && len(bad) == 1:
		delete(l.badAt, r.Journey)
	case at >= 0:
		l.badAt[r.Journey] = slices.Delete(bad, at, at+1)
	}
	return at >= 0 || len(bad) == 0
}

// NoteEvidence replaces what a location has found about a service. nil says that its outage there is over.
func (l *Locations) NoteEvidence(location, service string, found *alerting.Evidence) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if found == nil {
		delete(l.reported[service], location)
		return
	}
	if l.reported[service] == nil {
		l.reported[service] = map[string]*reported{}
	}
	l.reported[service][location] = &reported{evidence: found}
	wakeup.Send(l.arrived)
}

// Forget drops what is known of the services, journeys and locations for which the functions return false.
func (l *Locations) Forget(hasService, hasJourney, hasLocation func(string) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for service, all := range l.reported {
		maps.DeleteFunc(all, func(location string, _ *reported) bool { return !hasLocation(location) })
		if len(all) == 0 || !hasService(service) {
			delete(l.reported, service)
		}
	}
	for journey, bad := range l.badAt {
		l.badAt[journey] = slices.DeleteFunc(bad, func(location string) bool { return !hasLocation(location) })
		if len(l.badAt[journey]) == 0 || !hasJourney(journey) {
			delete(l.badAt, journey)
		}
	}
}

// Await waits until each incident that is about to page has an agent's evidence, or ctx ends. It forgets all other incidents.
// An agent explains an outage just after the run that shows it, so the evidence is a moment behind that run.
func (l *Locations) Await(ctx context.Context, open []alerting.Incident) {
	for l.awaitsEvidence(open) {
		select {
		case <-l.arrived:
		case <-ctx.Done():
			return
		}
	}
}

func (l *Locations) awaitsEvidence(open []alerting.Incident) (awaits bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	episodes := make(map[string]*episode, len(l.episodes))
	for _, i := range open {
		e := l.episodes[i.ID]
		if e != nil {
			episodes[i.ID] = e
		}
		isNew := e == nil && i.Evidence == nil || e != nil && e.recurrences != i.Recurrences
		isFound := func(at alerting.LocationVerdict) bool { return l.found(i, at) != nil }
		awaits = awaits || isNew && isLookedInto(i) && !i.Held() && !slices.ContainsFunc(i.Locations, isFound)
	}
	l.episodes = episodes
	return awaits
}

func isLookedInto(i alerting.Incident) bool {
	return i.Kind == alerting.Availability && !i.OnlyCheckIns()
}

// found returns a location's evidence, if it is about this episode.
func (l *Locations) found(i alerting.Incident, at alerting.LocationVerdict) *alerting.Evidence {
	r := l.reported[i.Service][at.Name]
	if r == nil || at.Verdict.Severity() == "" || r.outlived && r.evidence.At.Before(i.LatestEpisode().Since) {
		return nil
	}
	return r.evidence
}

// Explain is as [Investigator.Explain].
func (l *Locations) Explain(i alerting.Incident, now time.Time) *alerting.Evidence {
	own := l.own.Explain(i, now)
	if !isLookedInto(i) {
		return own
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.episodes[i.ID]
	if e == nil || e.recurrences != i.Recurrences {
		next := &episode{recurrences: i.Recurrences, firstBadAt: map[string]time.Time{}}
		next.Found = map[string]*alerting.Evidence{}
		if e == nil {
			next.own = i.Evidence // from before a restart, or from another hub
		}
		e, l.episodes[i.ID] = next, next
	}
	changed := l.follow(e, i, now)
	if own != nil {
		e.own = own
	} else if !changed || e.own == nil {
		return nil
	}
	joined := e.Join(e.own)
	joined.At = now.UTC()
	return joined
}

// follow reports whether the locations have anything new to say.
func (l *Locations) follow(e *episode, i alerting.Incident, now time.Time) (changed bool) {
	var well []string
	awaited := false
	for _, at := range i.Locations {
		place, wasTroubled := slices.BinarySearch(e.Troubled, at.Name)
		isInDoubt := slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return slices.Contains(l.badAt[t.Journey], at.Name) })
		switch {
		case wasTroubled:
		case at.Verdict.Severity() != "":
			e.Troubled, changed = slices.Insert(e.Troubled, place, at.Name), true
		case at.Verdict == alerting.Healthy && !isInDoubt:
			well = append(well, at.Name)
		}
		if found := l.found(i, at); found != nil && found != e.Found[at.Name] {
			e.Found[at.Name], changed = found, true
		}
		if e.Found[at.Name] == nil && (isInDoubt || at.Verdict.Severity() != "") {
			e.firstBadAt[at.Name] = cmp.Or(e.firstBadAt[at.Name], now)
			awaited = awaited || now.Sub(e.firstBadAt[at.Name]) < awaitedFor
		}
	}
	slices.Sort(well)
	changed = changed || !slices.Equal(well, e.Well) || awaited != e.Awaited
	e.Well, e.Awaited = well, awaited
	return changed
}
