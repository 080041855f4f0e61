package alerting

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// upset does something at random to a service with two journeys.
func (r *rig) upset(random *rand.Rand) {
	script := func() string { return strings.Repeat(string("..FFS U"[random.IntN(7)]), 1+random.IntN(40)) }
	some := time.Duration(1+random.IntN(10)) * time.Minute
	switch random.IntN(14) {
	case 0:
		r.restart()
		r.pods("checkout", Ready)
	case 1:
		r.pods("checkout", []ReadinessState{Ready, Ready, Unready, Unknown}[random.IntN(4)])
	case 2:
		r.Silence(Silence{Service: "checkout", Until: r.now.Add(some)}, r.now)
	case 3:
		r.options.Maintenance = []Maintenance{{Name: "upgrade", Start: r.now, Duration: some}}
		r.Configure(r.options, r.now)
	case 4:
		for _, i := range r.Open() {
			r.Acknowledge(i.ID, "sam", r.now)
		}
	case 5:
		journeys := [][]string{{"pay"}, {"browse"}, {"pay", "browse"}, {"pay", "browse"}}[random.IntN(4)]
		r.options.Services = []Service{merging("checkout", journeys...)}
		r.Configure(r.options, r.now)
	case 6, 7, 8:
		r.play("pay="+recovery, "browse="+recovery)
	default:
		r.play("pay="+script(), "browse="+script())
	}
	r.wait(time.Second)
}

func TestRecurringIncidentsKeepTheirPromisesWhateverHappens(t *testing.T) {
	recurrences := 0
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := newRig(t, Options{Services: []Service{merging("checkout", "pay", "browse")}})
		ended := map[string]map[int]Episode{} // by incident and number
		for range 40 {
			r.upset(random)
			status, _ := r.Service("checkout", r.now)
			if i := r.stored[status.IncidentID]; status.Verdict.Severity() == Critical && (i.ID == "" || i.Held()) {
				t.Fatalf("seed %d: checkout is %s, with the incident %+v", seed, status.Verdict, i)
			}
			for id, i := range r.stored {
				if ended[id] == nil {
					ended[id] = map[int]Episode{}
				}
				for _, e := range i.AllEpisodes() {
					if before, known := ended[id][e.Number]; known && before != e {
						t.Fatalf("seed %d: %+v was rewritten as %+v", seed, before, e)
					}
					if !e.EndedAt.IsZero() {
						ended[id][e.Number] = e
					}
				}
			}
		}
		r.pods("checkout", Ready)
		r.play("pay="+passes(70*time.Minute), "browse="+passes(70*time.Minute))

		var told []string
		for _, n := range r.sent {
			recurrences += n.Incident.Recurrences
			if slices.Contains(told, n.Incident.ID) == (n.Event == Opened) || n.Incident.Held() && n.Event != Acknowledged {
				t.Fatalf("seed %d: %s is out of turn for %+v", seed, n.Event, n.Incident)
			}
			told = slices.DeleteFunc(told, func(id string) bool { return id == n.Incident.ID })
			if n.Event != Resolved {
				told = append(told, n.Incident.ID)
			}
		}
		if len(told) > 0 || len(r.Open()) > 0 {
			t.Fatalf("seed %d: never resolved: %v, %+v", seed, told, r.Open())
		}
	}
	if recurrences == 0 {
		t.Error("no outage recurred")
	}
}
