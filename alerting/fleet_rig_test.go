package alerting

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/insider"
)

var threeLocations = []string{"ap", "eu", "us"}

// fleetRig is a rig whose engine judges locations. Its service is checkout, with the journey pay, unless options differ.
type fleetRig struct {
	*rig
	locations []string
	readiness map[string]Readiness
}

func newFleetRig(t *testing.T, options Options, locations ...string) *fleetRig {
	options.ByLocation = true
	r := &fleetRig{rig: newRig(t, options), locations: locations, readiness: map[string]Readiness{}}
	r.stand(voters.Voting, locations...)
	for _, location := range locations {
		r.podsAt(location, Readiness{Ready, 3, 3, ""})
	}
	return r
}

func withQuorum(q Quorum) Options {
	s := service("checkout", "pay")
	s.Quorum = q
	return Options{Services: []Service{s}}
}

func (r *fleetRig) stand(standing voters.Standing, locations ...string) {
	for _, s := range r.options.Services {
		for _, j := range s.Journeys {
			for _, location := range locations {
				r.Internal(insider.Key{}).SetStanding(location, []string{j.Name}, standing, r.now)
			}
		}
	}
}

func (r *fleetRig) podsAt(location string, readiness Readiness) {
	r.readiness[location] = readiness
	for _, s := range r.options.Services {
		r.Internal(insider.Key{}).SetReadinessAt(location, s.Name, readiness, r.now)
	}
}

// play is [rig.play] with locations, as in "eu=..FF" for pay, or "eu/browse=..FF". N is a failure of the location's own network,
// and H a run that was held back.
func (r *fleetRig) play(scripts ...string) {
	for step, played := 0, true; played; step++ {
		played = false
		for _, script := range scripts {
			who, runs, _ := strings.Cut(script, "=")
			location, journey, isNamed := strings.Cut(who, "/")
			if !isNamed {
				journey = "pay"
			}
			played = played || step < len(runs)
			if step < len(runs) && runs[step] != ' ' {
				run := r.runAt(location, journey, runs[step], r.now)
				r.last[location+"/"+journey] = run.Result
				run, _ = r.Internal(insider.Key{}).ObserveFrom(run, r.now)
				r.runs = append(r.runs, run)
				r.wait(0) // a hub may evaluate between any two runs
			}
		}
		if played {
			r.wait(5 * time.Second)
			r.wait(5 * time.Second)
		}
	}
}

// repeat plays one kind of run at each of the rig's locations, so many times.
func (r *fleetRig) repeat(times int, kinds string) {
	var scripts []string
	for i, location := range r.locations {
		scripts = append(scripts, location+"="+strings.Repeat(kinds[i:i+1], times))
	}
	r.play(scripts...)
}

func (r *fleetRig) runAt(location, journey string, kind byte, at time.Time) Run {
	run := Run{Readiness: r.readiness[location]}
	run.Result = checks.Result{Journey: journey, Location: location, StartedAt: at, Trigger: checks.Scheduled, Duration: time.Second}
	run.Outcome = outcomes[kind]
	if kind == 'N' {
		run.Excuse = OwnNetwork
	}
	if run.Outcome == "" || run.Outcome == checks.Fail {
		run.Outcome = checks.Fail
		run.Failure = &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "504"}
		run.Failure.Unconfirmed, run.Failure.Refusal = kind == 'U', refusals[kind]
	}
	if kind == 'H' {
		run.Failure.Class = checks.ClassHeld
	}
	return run
}

// restart leaves every location awaited, as a hub does.
func (r *fleetRig) restart() {
	r.rig.restart()
	r.stand(voters.Awaited, r.locations...)
}

func (r *fleetRig) uptime() float64 {
	var counts Counts
	for _, run := range r.runs {
		if run.Counts() {
			counts.Add(run.Tally())
		}
	}
	share, _ := counts.Uptime()
	return share
}

func (r *fleetRig) expectText(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("got %q, want %q", got, want)
	}
}

func asJSON(t *testing.T, n Notification) string {
	encoded, err := json.Marshal(n)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}
