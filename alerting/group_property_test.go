package alerting

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

// openPages is what a destination shows: the latest notification of each page that is not resolved, by incident.
type openPages map[string]Notification

// take fails on an event that makes no sense to the destination.
func (pages openPages) take(t *testing.T, seed uint64, n Notification) {
	t.Helper()
	if n.Event == Updated && n.Incident.Resolved() {
		return
	}
	if _, isOpen := pages[n.Incident.ID]; isOpen == (n.Event == Opened) {
		t.Fatalf("seed %d: %s for %s at %s, whose page is open: %v", seed, n.Event, n.Incident.Service, n.At, isOpen)
	}
	pages[n.Incident.ID] = n
	if n.Event == Resolved {
		delete(pages, n.Incident.ID)
	}
}

// covers reports whether a page stands for a service. If isReal, that page must not say that it may be only probe.
func (pages openPages) covers(service string, isReal bool) bool {
	isMember := func(m Member) bool { return m.Service == service && !m.Left }
	for _, n := range pages {
		stands := n.Incident.Service == service || slices.ContainsFunc(n.Members, isMember)
		if stands && (!isReal || n.Incident.Refusal == "" || n.Incident.Held()) {
			return true
		}
	}
	return false
}

// meddle now and then does something that an operator or a cluster might do during an outage.
func (r groupRig) meddle(random *rand.Rand, service string) {
	switch random.IntN(60) {
	case 0:
		r.Silence(Silence{Service: service, Until: r.now.Add(time.Duration(1+random.IntN(180)) * time.Second)}, r.now)
	case 1:
		if t := r.byName[service].incident; t != nil {
			r.Acknowledge(t.ID, "kim", r.now)
		}
	case 2:
		r.pods(service, []ReadinessState{Ready, Ready, Unready}[random.IntN(3)])
	case 3:
		r.Configure(r.options, r.now)
	case 4:
		r.restart()
		for _, s := range r.options.Services {
			r.pods(s.Name, Ready)
		}
	}
}

func TestEveryLastingOutageIsOnAnOpenPageAndEveryPageEnds(t *testing.T) {
	const patience = 10 // rounds: a member may be in doubt for 30 s, and then wait for its new page
	limited := statusAt(429, "shop")
	limited.refusal = checks.RefusedByRateLimit
	kinds := []fault{noFault, noFault, badGateway, badGateway, notFound, limited}
	names := []string{"a", "b", "c", "d"}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		pager := Destination{Name: "pager", Events: append([]Event{Updated}, groupingEvents...)}
		r := newGroupRig(t, Options{Destinations: []Destination{pager}}, names...)
		pages, faults, uncovered := openPages{}, all(noFault, names...), map[string]int{}
		play := func(rounds int) {
			r.rounds(rounds, faults)
			for _, n := range r.sent {
				pages.take(t, seed, n)
			}
			r.sent = nil
		}
		for range 300 {
			if random.IntN(12) == 0 {
				kind := kinds[random.IntN(len(kinds))]
				for _, name := range names {
					if random.IntN(3) > 0 {
						faults[name] = kind
					}
				}
			}
			r.meddle(random, names[random.IntN(len(names))])
			play(1)
			for _, name := range names {
				i := r.byName[name].incident
				isDue := i != nil && i.Verdict.Severity() == Critical && i.SuppressedBy == "" && faults[name].class != ""
				uncovered[name]++
				if !isDue || pages.covers(name, i.Refusal == "") {
					uncovered[name] = 0
				}
				if uncovered[name] > patience {
					t.Fatalf("seed %d: no page stands for %s at %s: %+v\n%+v", seed, name, r.now, i.Told, i.Timeline)
				}
			}
		}
		faults = all(noFault, names...)
		for _, name := range names {
			r.pods(name, Ready)
		}
		play(600)
		if len(pages) > 0 || len(r.closing) > 0 {
			t.Fatalf("seed %d: pages are left open: %+v", seed, pages)
		}
	}
}
