// Package evaluator owns the alerting engine.
//
// Runs, readiness, evidence, quarantines and operators' wishes reach it as inputs. About once a second it evaluates them,
// hands the changes to the store and the outbox, and publishes a [Snapshot]. The one input that it fetches itself is
// what is wrong with probe.
package evaluator

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/store"
)

const (
	evaluateEvery = time.Second
	// A thousand journeys that fail together must not cause a thousand evaluations.
	leastGap = 50 * time.Millisecond
)

// Options says where an Evaluator starts from, and where its changes go.
type Options struct {
	Settings Settings
	Memory   alerting.Memory
	Store    *store.Store
	Outbox   *alerting.Outbox
	Logger   *slog.Logger
	// Conditions, if set, says what is wrong with probe itself, by subject. It gets the latest snapshot, and must not evaluate.
	// Every evaluation asks anew, so that the first one after a pause knows why the journeys have been silent.
	Conditions func(*Snapshot) map[string]alerting.Condition
	// Follow, if set, gets the outcome of each evaluation for the public record. It must neither wait nor evaluate.
	Follow func(record.Observation)
	// Agent is nil unless probe is an agent of a fleet.
	Agent Agent
	// Retracted, if set, gets the retractions that an evaluation has changed. It must neither wait nor evaluate.
	Retracted func([]alerting.Retraction)
	// Peers is nil unless probe is in a fleet.
	Peers Peers
}

// Evaluator decides on incidents and notifications. Its methods are safe for concurrent use.
type Evaluator struct {
	store      *store.Store
	outbox     *alerting.Outbox
	conditions func(*Snapshot) map[string]alerting.Condition
	follow     func(record.Observation)
	agent      Agent
	retracted  func([]alerting.Retraction)
	peers      Peers

	wake      chan struct{}
	evaluated chan struct{}
	questions chan Question
	snapshot  atomic.Pointer[Snapshot]
	pauses    atomic.Pointer[map[string]time.Time]

	// evaluating is held for a whole evaluation, which keeps the changes in their order. It is taken before mu.
	evaluating sync.Mutex
	log        incidentLog

	// mu is held only while the engine works, so an input never waits for evidence, the store or the outbox.
	mu       sync.Mutex
	engine   *alerting.Engine
	evidence map[string]Explanation // by incident, during an announcement
	// configured has the config's maintenance, and windows what operators have added to it or changed.
	configured []alerting.Maintenance
	windows    []planned.Window

	// arrivedMu is taken after mu. arrived has the evidence for the next announcement, by incident.
	arrivedMu sync.Mutex
	arrived   map[string]Explanation
}

// New returns an evaluator that has not evaluated yet.
func New(options Options) *Evaluator {
	e := &Evaluator{
		store:      options.Store,
		outbox:     options.Outbox,
		conditions: options.Conditions,
		follow:     options.Follow,
		agent:      options.Agent,
		retracted:  options.Retracted,
		peers:      options.Peers,
		wake:       make(chan struct{}, 1),
		evaluated:  make(chan struct{}, 1),
		questions:  make(chan Question, 1),
		log:        newIncidentLog(options.Logger, options.Memory.Open),
		arrived:    map[string]Explanation{},
	}
	now := time.Now()
	e.configured = options.Settings.Engine.Maintenance
	e.engine = alerting.NewEngine(e.engineOptions(options.Settings), options.Memory, now)
	e.seedBudgets(options.Settings.PastBudgets)
	e.snapshot.Store(e.takeSnapshot(now))
	return e
}

// Run evaluates once a second, and soon after an urgent input, until ctx ends.
func (e *Evaluator) Run(ctx context.Context) {
	ticker := time.NewTicker(evaluateEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-e.wake:
			time.Sleep(leastGap)
		}
		e.Evaluate()
	}
}

// Evaluate evaluates at once. When it returns, the snapshot shows every earlier input.
func (e *Evaluator) Evaluate() {
	e.evaluating.Lock()
	defer e.evaluating.Unlock()
	e.meetPeers()
	e.evaluate()
}

// Together calls giveInputs and then evaluates, so that no evaluation sees only some of those inputs.
// giveInputs must not call a method that evaluates.
func (e *Evaluator) Together(giveInputs func()) {
	e.evaluating.Lock()
	defer e.evaluating.Unlock()
	e.meetPeers()
	giveInputs()
	e.evaluate()
}

// Evaluated receives a value after an evaluation, which may have asked for extra runs. It is for one reader.
func (e *Evaluator) Evaluated() <-chan struct{} { return e.evaluated }

func (e *Evaluator) evaluate() {
	var conditions map[string]alerting.Condition
	if e.conditions != nil {
		conditions = e.conditions(e.Snapshot())
	}
	e.awaitEvidence(e.decide(conditions))
	changes, snapshot := e.announce()

	// These only queue, so neither a stuck disk nor a stuck notifier holds up an evaluation.
	stored := e.store.Save(changes)
	if e.peers != nil {
		e.peers.Share(changes)
	}
	e.outbox.Withdraw(changes.Incidents)
	e.outbox.Add(changes.Notifications, stored)
	if e.retracted != nil {
		e.retracted(changes.Retractions)
	}
	if e.follow != nil {
		e.follow(e.observation(changes, snapshot))
	}

	e.snapshot.Store(snapshot)
	if e.agent != nil {
		e.agent.NoteIncidents(snapshot.incidents)
	}
	for _, i := range changes.Incidents {
		e.log.note(i)
	}
	wakeup.Send(e.evaluated)
}

// decide returns the open incidents, some of which nobody has been told of yet.
func (e *Evaluator) decide(conditions map[string]alerting.Condition) []alerting.Incident {
	givenUp := e.outbox.TakeGivenUp()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.NoteGivenUp(givenUp, time.Now())
	e.store.TakeAmendments(e.engine.AmendBudget)
	e.engine.SetConditions(conditions)
	if e.agent != nil {
		e.engine.Internal(insider.Key{}).SetAlone(e.agent.IsAlone())
	}
	e.engine.Decide(time.Now())
	return e.engine.Open()
}

func (e *Evaluator) announce() (alerting.Changes, *Snapshot) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	e.evidence = e.takeEvidence()
	changes := e.engine.Announce(now)
	e.evidence = nil
	return changes, e.takeSnapshot(now)
}
