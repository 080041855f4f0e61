package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/agent"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/natsbus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
)

const (
	// One journey in so many is down everywhere, and one run in so many of the others fails by chance: 1% in all.
	failOneIn = 200
	// failuresToConfirm is how many runs in a row a probe makes of a journey that begins to fail.
	failuresToConfirm = 3
	// A run takes baseDuration and a microsecond for each of its number, so that a stored run says which one it is.
	baseDuration = 20 * time.Millisecond
)

// feeder is an agent whose runs are made up, since real ones would take many cores. All that it sends is the work of
// package agent. It stands in for that agent's runner and database.
type feeder struct {
	load
	site     site
	location string
	numbers  map[string]int // of the journeys, by name
	agent    *agent.Agent

	mu sync.Mutex
	// madeAt has when each run ended. That of number 1 is first.
	madeAt         []time.Time
	failuresInARow []int
	failed         int
	isStopped      bool
}

// outlineOf lists the journeys as an agent with that config would.
func outlineOf(text string) ([]wire.Journey, error) {
	c, err := config.Parse("agent.yaml", []byte(text), func(string) (string, bool) { return "", false })
	if err != nil {
		return nil, err
	}
	digests := map[string]string{}
	for _, j := range c.Journeys {
		digests[j.Name()] = j.Digest
	}
	var outline []wire.Journey
	for _, s := range c.Services {
		for _, j := range s.Journeys {
			outline = append(outline, wire.Journey{
				Name: j.Name, Service: s.Name, Digest: digests[j.Name], Interval: j.Interval, Timeout: j.Timeout, Rule: j.Rule,
			})
		}
	}
	return outline, nil
}

// startFeeder connects to a hub, and reports to it until the trial ends.
func (t *trial) startFeeder(hub, location string, outline []wire.Journey) (*feeder, error) {
	nats, err := natsbus.Open(t.ctx, bus.Options{Location: location, URLs: []string{"nats://" + hub}, Token: token})
	if err != nil {
		return nil, err
	}
	f := &feeder{load: t.load, site: t.site, location: location, numbers: map[string]int{}, failuresInARow: make([]int, t.Journeys)}
	for journey := range t.Journeys {
		f.numbers[journeyName(journey)] = journey
	}
	f.agent = agent.New(agent.Options{
		Bus: nats, Journal: &forgetfulJournal{name: rand.Text()[:16]}, Location: location, Log: func(string, ...slog.Attr) {},
	})
	f.agent.SetJourneys(slices.Clone(outline))
	for _, task := range f.agent.Tasks(f) {
		t.background.Go(func() { task(t.ctx) })
	}
	t.background.Go(func() {
		<-t.ctx.Done()
		nats.Close()
	})
	return f, nil
}

// feed makes the scheduled runs until ctx ends. A shift gives the journeys other phases than they have elsewhere.
func (f *feeder) feed(ctx context.Context, shift int) {
	f.pace(ctx, f.Journeys, func(journey int) { f.run((journey+shift)%f.Journeys, checks.Scheduled) })
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isStopped = true
}

func (f *feeder) Look(journey string, _ time.Duration) { f.run(f.numbers[journey], checks.Confirm) }

func (f *feeder) RunNow(journey string) { f.run(f.numbers[journey], checks.Manual) }

// run makes one run, and any that confirm its failure.
func (f *feeder) run(journey int, trigger checks.Trigger) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; !f.isStopped; trigger = checks.Confirm {
		f.madeAt = append(f.madeAt, time.Now())
		run := f.pass(journey, trigger, len(f.madeAt))
		if journey%failOneIn == 0 || mathrand.IntN(failOneIn) == 0 {
			spoil(&run.Result)
			f.failed++
			f.failuresInARow[journey]++
		} else {
			f.failuresInARow[journey] = 0
		}
		f.agent.AddRun(run)
		if failures := f.failuresInARow[journey]; failures == 0 || failures >= failuresToConfirm {
			return
		}
	}
}

// counts returns how many runs it has made so far, and how many of them failed.
func (f *feeder) counts() (runs, failed int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.madeAt), f.failed
}

func (f *feeder) pass(journey int, trigger checks.Trigger, number int) alerting.Run {
	took := baseDuration + time.Duration(number)*time.Microsecond
	r := checks.Result{
		Journey: journeyName(journey), StartedAt: time.Now().Add(-took), Duration: took, Outcome: checks.Pass, Trigger: trigger,
		Steps: []checks.StepResult{{
			Name: "1", Method: http.MethodGet, URL: f.site.priceURL(f.load, journey), Status: http.StatusOK, Duration: took,
			Timings: checks.Timings{Connect: took / 4, FirstByte: took / 2},
		}},
	}
	_, _ = rand.Read(r.TraceID[:]) // it never fails
	return alerting.Run{Result: r, Service: serviceName(f.service(journey))}
}

// spoil turns a pass into a 503, with the answers that a probe keeps of one.
func spoil(r *checks.Result) {
	step := &r.Steps[0]
	address, _, _ := strings.Cut(strings.TrimPrefix(step.URL, "http://"), "/")
	answer := func(status int, body string) checks.Answer {
		headers := map[string]string{"content-type": "application/json", "date": r.StartedAt.UTC().Format(http.TimeFormat)}
		return checks.Answer{Status: status, URL: step.URL, Address: address, Headers: headers, Body: body, Size: len(body)}
	}
	step.Status = http.StatusServiceUnavailable
	step.Answer = new(answer(step.Status, `{"error":"the price service does not answer"}`))
	step.LastPass = &checks.PassingAnswer{Answer: answer(http.StatusOK, product), At: r.StartedAt.Add(-time.Minute)}
	r.Outcome = checks.Fail
	r.Failure = &checks.Failure{Step: step.Name, Class: checks.ClassStatus, Message: "HTTP 503 Service Unavailable"}
}

// forgetfulJournal numbers runs and keeps none, so a run that misses the fresh lane is lost. An agent calls Add under its lock.
type forgetfulJournal struct {
	name string
	last int64
}

func (j *forgetfulJournal) Add(run alerting.Run) runlog.Run {
	j.last++
	return runlog.Run{Journal: j.name, Number: j.last, Run: run}
}

func (*forgetfulJournal) Confirm(runlog.Span)        {}
func (*forgetfulJournal) Unconfirmed() []runlog.Span { return nil }
func (*forgetfulJournal) Recent() []runlog.Span      { return nil }

func (*forgetfulJournal) Read(_ context.Context, span runlog.Span, _ int) (runlog.Batch, error) {
	return runlog.Batch{Span: span}, nil
}
