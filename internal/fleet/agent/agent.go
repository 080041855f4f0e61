// Package agent tells the hubs of a fleet what one probe sees, and does what they ask.
//
// What it is given, it only notes in memory. Goroutines of its own do all that waits for the bus or the disk.
package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
)

// Runner starts the runs that a hub asks for. It ignores a journey that it does not have, or may not run.
type Runner interface {
	Look(journey string, pause time.Duration)
	RunNow(journey string)
}

// Options connects an Agent to the rest of probe.
type Options struct {
	Bus     bus.Bus
	Journal runlog.Journal
	// Shard is as in a [wire.Report].
	Location, Shard string
	// WasAlone says that the warning of [Agent.Warning] was open when probe last stopped.
	WasAlone bool
	// UnheardFor is what [Agent.UnheardFor] said when probe last stopped, if that was just now.
	UnheardFor time.Duration
	// Log is for faults that may come again and again.
	Log func(message string, attributes ...slog.Attr)
}

// Agent is safe for concurrent use.
type Agent struct {
	bus             bus.Bus
	journal         runlog.Journal
	location, shard string
	boot            string
	startedAt       time.Time
	log             func(string, ...slog.Attr)

	serial atomic.Uint64
	// urgent asks for a report at once, and waiting for one soon.
	urgent, waiting chan struct{}
	// doubts has the journeys that should run again, so that a hub need not wait for their schedule.
	doubts chan string

	mu      sync.Mutex
	contact contact
	queue   queue
	streaks streaks
	facts   facts
	asked   []runlog.Span
	// failure is why the latest fresh report did not go out, and steadySince is since when all have.
	failure     error
	steadySince time.Time
	// misheard is why the latest order could not be read.
	misheard error
}

// New returns an agent that takes notes, and sends nothing before [Agent.Tasks] run.
func New(options Options) *Agent {
	const mostDoubts = 1000
	return &Agent{
		bus:       options.Bus,
		journal:   options.Journal,
		location:  options.Location,
		shard:     options.Shard,
		boot:      rand.Text()[:16],
		startedAt: time.Now(),
		log:       options.Log,
		urgent:    make(chan struct{}, 1),
		waiting:   make(chan struct{}, 1),
		doubts:    make(chan string, mostDoubts),
		contact:   newContact(time.Now(), options.WasAlone, options.UnheardFor),
		streaks:   streaks{byJourney: map[string]*streak{}, badRuns: map[string]int{}},
	}
}

// Tasks returns the agent's work. Each task needs a goroutine, and returns when its context ends.
func (a *Agent) Tasks(runner Runner) []func(context.Context) {
	return []func(context.Context){
		a.sendFresh,
		a.sendLate,
		func(ctx context.Context) { a.listen(ctx, runner) },
		func(ctx context.Context) { a.settleDoubts(ctx, runner) },
	}
}

// Leave sends the last runs and says that the agent is leaving, unless ctx ends first. The tasks must have returned.
func (a *Agent) Leave(ctx context.Context) {
	_ = a.flush(ctx, leaving) // the next start sends the runs from the database
}

// Status is how an agent stands with its fleet.
type Status struct {
	// Heard says that a hub has answered lately, and Alone that the agent pages by itself. Just after a start, and early
	// in a cut, neither is so.
	Heard, Alone bool
	// Since is since when it has been heard, or else since when it has not.
	Since time.Time
	// Backlog is how many runs it has yet to send after a cut.
	Backlog int64
	// Problem says why the bus cannot be used, or is empty.
	Problem string
}

// Status reports on the agent's contact with its hubs.
func (a *Agent) Status() Status {
	backlog, problem := a.backlog(), a.problem()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.contact.advance(time.Now())
	return Status{Heard: a.contact.isHeard(), Alone: a.contact.isAlone(), Since: a.contact.since(), Backlog: backlog, Problem: problem}
}

// IsAlone reports whether the agent must page by itself. Ask about once a second, since only time that is watched counts.
func (a *Agent) IsAlone() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.contact.advance(time.Now())
	return a.contact.isAlone()
}

// UnheardFor is how far the agent is on its way to being alone. It is zero while a hub hears it.
func (a *Agent) UnheardFor() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.contact.isHeard() {
		return 0
	}
	return min(a.contact.unheardFor, wire.AloneAfter)
}

// Warning returns the condition of an agent that is alone, or keeps being so.
func (a *Agent) Warning() (warning alerting.Condition, isRaised bool) {
	a.mu.Lock()
	a.contact.advance(time.Now())
	c := a.contact
	a.mu.Unlock()
	switch {
	case c.isAlone() || c.isResuming:
		why := a.problem()
		if why == "" {
			why = "NATS takes its reports, but no hub answers: see whether a hub runs, and is no older than this agent"
		}
		return alerting.Condition{
			Severity: alerting.Warning,
			Since:    c.since(),
			Title:    "probe: " + a.location + " is alone, and pages by itself",
			Detail: "No hub hears this agent (" + why + "). If other agents say so too, the hub or NATS is probably down. " +
				"Its pages rest on this location only, and other agents may send them too.",
		}, true
	case c.isUnsteady():
		return alerting.Condition{
			Severity: alerting.Warning,
			Title:    "probe: " + a.location + " keeps losing its hub",
			Detail:   "A hub has heard this agent again. This warning ends when the contact has lasted for a quarter of an hour.",
		}, true
	}
	return alerting.Condition{}, false
}

func (a *Agent) problem() string {
	if err := a.bus.Problem(); err != nil {
		return err.Error()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.failure != nil:
		return "its reports are not being stored: " + a.failure.Error()
	case a.misheard != nil:
		return "it cannot read the hub's answers: " + a.misheard.Error()
	}
	return ""
}

// publish sends a report, and returns its size. Every try has a new id, since a hub knows a repeated run by its number.
func (a *Agent) publish(ctx context.Context, lane bus.Lane, r wire.Report) (size int, err error) {
	r.Shard, r.Boot, r.SentAt = a.shard, a.boot, time.Now()
	messages, err := wire.EncodeReport(r)
	if err != nil {
		a.log("a report to the hub is incomplete", slog.String("error", err.Error()))
	}
	for _, data := range messages {
		if err := a.bus.Publish(ctx, lane, fmt.Sprintf("%s-%d", a.boot, a.serial.Add(1)), data); err != nil {
			return size, err
		}
		size += len(data)
	}
	return size, nil
}
