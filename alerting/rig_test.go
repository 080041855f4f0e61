package alerting

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

var allEvents = []Event{Escalated, Changed, Reminder, Acknowledged}

// rig drives an engine with a clock of its own.
type rig struct {
	*Engine
	t       *testing.T
	options Options
	now     time.Time
	sent    []Notification
	runs    []Run
	stored  map[string]Incident
	last    map[string]checks.Result

	retractions map[string]Retraction
}

// service has journeys that run every 10 s under the default rule.
func service(name string, journeys ...string) Service {
	s := Service{Name: name, HasReadiness: true, AtRiskAfter: 2 * time.Minute}
	for _, j := range journeys {
		rule := Rule{Tolerate: 0.01, Confirm: true}
		s.Journeys = append(s.Journeys, Journey{Name: j, Interval: 10 * time.Second, Timeout: 6 * time.Second, Rule: rule})
	}
	return s
}

func newRig(t *testing.T, options Options) *rig {
	if options.Services == nil {
		options.Services = []Service{service("checkout", "pay")}
	}
	if options.Destinations == nil {
		options.Destinations = []Destination{{Name: "slack", Events: allEvents}}
	}
	r := &rig{
		t:       t,
		options: options,
		now:     time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC),
		stored:  map[string]Incident{},
		last:    map[string]checks.Result{},

		retractions: map[string]Retraction{},
	}
	r.Engine = NewEngine(options, Memory{}, r.now)
	for _, s := range options.Services {
		r.pods(s.Name, Ready)
	}
	return r
}

func (r *rig) pods(service string, state ReadinessState) {
	readiness := map[ReadinessState]Readiness{Ready: {Ready, 3, 3, ""}, Unready: {Unready, 0, 3, ""}, Unknown: {State: Unknown}}
	r.SetReadiness(service, readiness[state], r.now)
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	changes := r.Evaluate(r.now)
	r.sent = append(r.sent, changes.Notifications...)
	for _, i := range changes.Incidents {
		r.stored[i.ID] = i
	}
	for _, retraction := range changes.Retractions {
		r.retractions[retraction.ID()] = retraction
		if retraction.Undone {
			delete(r.retractions, retraction.ID())
		}
	}
}

var outcomes = map[byte]checks.Outcome{'.': checks.Pass, 'S': checks.Slow, 'F': checks.Fail, 'U': checks.Fail}

// play runs journeys side by side, ten seconds a character: "pay=..FFS" passes twice, fails twice, and is slow.
// A space is no run, and U is a failure with an unconfirmed dry run. In R probe's credentials are refused, and in L it is rate-limited.
func (r *rig) play(scripts ...string) {
	for step := 0; ; step++ {
		played := false
		for _, script := range scripts {
			journey, runs, _ := strings.Cut(script, "=")
			played = played || step < len(runs)
			if step >= len(runs) || runs[step] == ' ' {
				continue
			}
			r.observe(journey, runs[step])
		}
		if !played {
			return
		}
		r.wait(0)
		r.now = r.now.Add(10 * time.Second)
	}
}

var refusals = map[byte]checks.Refusal{'R': checks.RefusedCredentials, 'L': checks.RefusedByRateLimit, 'G': checks.RefusedByGuard}

// observe gives the engine one run, written as for play, and does not evaluate.
func (r *rig) observe(journey string, kind byte) {
	result := checks.Result{Journey: journey, StartedAt: r.now, Trigger: checks.Scheduled, Duration: time.Second}
	result.Outcome = outcomes[kind]
	if refusals[kind] != "" {
		result.Outcome = checks.Fail
	}
	if result.Outcome == checks.Fail {
		result.Failure = &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "504"}
		result.Failure.Unconfirmed = kind == 'U'
		result.Failure.Refusal = refusals[kind]
	}
	r.last[journey] = result
	run, _ := r.Observe(result, false, r.now)
	r.runs = append(r.runs, run)
}

var recovery = strings.Repeat(".", 30)

// restart builds a new engine from what was stored, passed through JSON.
func (r *rig) restart() {
	memory := Memory{Silences: r.Silences(r.now)}
	for _, i := range r.stored {
		var again Incident
		encoded, _ := json.Marshal(i)
		if err := json.Unmarshal(encoded, &again); err != nil {
			r.t.Fatal(err)
		}
		if i.Resolved() {
			memory.Resolved = append(memory.Resolved, again)
		} else {
			memory.Open = append(memory.Open, again)
		}
	}
	for _, retraction := range r.retractions {
		if retraction.Until.IsZero() {
			memory.Retractions = append(memory.Retractions, retraction)
		}
	}
	for _, result := range r.last {
		memory.LastRuns = append(memory.LastRuns, result)
	}
	r.Engine = NewEngine(r.options, memory, r.now)
	r.wait(time.Second)
}

// expect checks the notifications since the last call, each as "destination event subject verdict".
func (r *rig) expect(want ...string) []Notification {
	r.t.Helper()
	sent := r.sent
	var got []string
	for _, n := range sent {
		got = append(got, strings.TrimSpace(fmt.Sprint(n.Destination, " ", n.Event, " ", n.Incident.Subject, " ", n.Incident.Verdict)))
	}
	r.sent = nil
	if !slices.Equal(got, want) {
		r.t.Fatalf("sent %q, want %q", got, want)
	}
	return sent
}

func (r *rig) expectVerdict(want Verdict) ServiceStatus {
	r.t.Helper()
	status, _ := r.Service("checkout", r.now)
	if status.Verdict != want {
		r.t.Fatalf("checkout is %s, want %s", status.Verdict, want)
	}
	return status
}
