// Package evidence gathers the facts about an incident, within bounds and without holding up its page.
package evidence

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/panics"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

// Service is what there is to look at for one service. The zero value leaves only its runs.
type Service struct {
	Signals    []signals.Source
	Pods       PodOptions
	Kubernetes *kubernetes.Source
}

// Options connects an Investigator to the rest of probe.
type Options struct {
	Services map[string]Service
	// TraceURL has {trace_id} where the id goes.
	TraceURL string
	// Plan describes a journey's steps, and is empty for one that does not exist. RunAt runs it at a pod, or says why it may not.
	Plan  func(journey string) []checks.PlannedStep
	RunAt func(ctx context.Context, journey string, pod checks.Pod) (checks.Result, error)
}

const (
	// Evidence is worked out anew this often, until the incident is so old. What is stored then stays.
	refreshEvery, refreshFor = 2 * time.Second, 3 * time.Minute
	mostBadRuns, mostChanges = 30, 200
	// So many incidents can have their pods asked at once. In a wider outage, the cause is hardly one pod.
	mostSurveys = 8
)

// Investigator remembers the recent past. Its methods are safe for concurrent use, and only Run does I/O.
type Investigator struct {
	options    Options
	collectors map[string]*signals.Collector
	surveys    chan *inquiry

	mu        sync.Mutex
	journeys  map[string]*journeyPast
	services  map[string]*servicePast
	inquiries map[string]*inquiry // by incident
}

type journeyPast struct {
	usual checks.Result
	bad   []checks.Result
	// passesBefore has, for each of bad, the passes that led up to it. passes counts those since the newest.
	passesBefore []int
	passes       int
}

type servicePast struct {
	pods       []readiness.Pod
	changes    []diagnosis.PodChange
	surveyedAt time.Time
}

// inquiry is the work on one episode of an incident.
type inquiry struct {
	service, journey string
	safety           bool // it is about a quarantine
	since, opened    time.Time
	// recurrences is the incident's when the episode began. Runs before notBefore belong to no part of the episode.
	recurrences int
	notBefore   time.Time
	// podsWhenBad is the pods as they stood after the bad run that began at badAt.
	podsWhenBad []readiness.Pod
	badAt       time.Time
	explainedAt time.Time
	gathering   bool
	survey      diagnosis.Survey
	inspected   []readiness.Pod
	gaps        []string
}

// New returns an investigator that knows nothing yet.
func New(options Options) *Investigator {
	in := &Investigator{
		options: options, collectors: map[string]*signals.Collector{}, surveys: make(chan *inquiry, mostSurveys),
		journeys: map[string]*journeyPast{}, services: map[string]*servicePast{}, inquiries: map[string]*inquiry{},
	}
	for name, s := range options.Services {
		if in.services[name] = (&servicePast{}); len(s.Signals) > 0 {
			in.collectors[name] = signals.NewCollector(s.Signals, func() []string { return in.podHosts(name) })
		}
	}
	return in
}

// Inherit takes over what another investigator has seen of the journeys and services that remain. Call it before Run.
func (in *Investigator) Inherit(former *Investigator) {
	former.mu.Lock()
	defer former.mu.Unlock()
	for name, j := range former.journeys {
		if len(in.options.Plan(name)) > 0 {
			in.journeys[name] = &journeyPast{j.usual, slices.Clone(j.bad), slices.Clone(j.passesBefore), j.passes}
		}
	}
	for name, s := range former.services {
		if in.services[name] != nil {
			in.services[name] = &servicePast{s.pods, slices.Clone(s.changes), s.surveyedAt}
		}
	}
	for name, collector := range in.collectors {
		if reflect.DeepEqual(in.options.Services[name].Signals, former.options.Services[name].Signals) {
			collector.Resume(former.Signals(name))
		}
	}
}

// Run reads signals and asks pods until ctx ends.
func (in *Investigator) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	working := panics.Group{Cancel: cancel}
	defer working.Wait()
	for _, collector := range in.collectors {
		working.Go(func() { collector.Run(ctx) })
	}
	for range mostSurveys {
		working.Go(func() {
			for {
				select {
				case q := <-in.surveys:
					in.gather(ctx, q)
				case <-ctx.Done():
					return
				}
			}
		})
	}
}

// Signals returns a service's recent signals.
func (in *Investigator) Signals(service string) signals.Snapshot {
	if collector := in.collectors[service]; collector != nil {
		return collector.Snapshot()
	}
	return signals.Snapshot{}
}

// NoteRun remembers a run on the service's own path, or one anywhere that ended in a quarantine.
func (in *Investigator) NoteRun(r checks.Result) {
	const passesToForget = 30
	if r.Target != "" && (r.Failure == nil || r.Failure.Class != checks.ClassProof) {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	j := in.journeys[r.Journey]
	if j == nil {
		j = &journeyPast{}
		in.journeys[r.Journey] = j
	}
	if r.Outcome == checks.Pass {
		j.passes++
		if len(j.bad) == 0 || j.passes >= passesToForget {
			*j = journeyPast{usual: r}
		}
		return
	}
	if len(j.bad) == mostBadRuns {
		j.bad, j.passesBefore = j.bad[1:], j.passesBefore[1:]
	}
	j.bad = append(j.bad, r)
	j.passesBefore = append(j.passesBefore, j.passes)
	j.passes = 0
}

// badSince returns the bad runs since a time, and counts all runs from the first of them to the last.
// A run that ended in a quarantine explains that quarantine, and no outage.
func (j *journeyPast) badSince(since time.Time, ofQuarantine bool) (bad []checks.Result, runs int) {
	for at, r := range j.bad {
		quarantined := r.Failure != nil && r.Failure.Class == checks.ClassProof
		if r.StartedAt.Before(since) || quarantined != ofQuarantine {
			continue
		}
		if len(bad) > 0 {
			runs += j.passesBefore[at]
		}
		bad = append(bad, r)
		runs++
	}
	return bad, runs
}

// NotePods remembers a service's pods, and which have changed their readiness.
func (in *Investigator) NotePods(service string, pods []readiness.Pod) {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.services[service]
	if s == nil {
		return
	}
	wasReady := make(map[string]bool, len(s.pods))
	for _, p := range s.pods {
		wasReady[p.Name] = p.Ready
	}
	for _, p := range pods {
		if was, known := wasReady[p.Name]; known && was != p.Ready {
			s.changes = append(s.changes[max(0, len(s.changes)-mostChanges+1):], diagnosis.PodChange{At: time.Now(), Pod: p.Name, Ready: p.Ready})
		}
	}
	s.pods = pods
}

// Explain is an [alerting.Explainer]. Its first call for an incident starts the gathering.
func (in *Investigator) Explain(i alerting.Incident, now time.Time) *alerting.Evidence {
	if i.Kind != alerting.Availability && i.Kind != alerting.Safety {
		return nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	q := in.inquiries[i.ID]
	if q != nil && q.recurrences != i.Recurrences {
		q = nil
	}
	// When the journey that was looked into has recovered, the evidence moves on to one that has not.
	stillLeads := func(t alerting.Trouble) bool { return t.Journey == q.journey && t.Outcome != checks.Pass }
	if journey := leadingJourney(i); q == nil && i.Evidence == nil || q != nil && journey != "" && journey != q.journey && !slices.ContainsFunc(i.Journeys, stillLeads) {
		q = in.begin(i, journey, now)
	}
	// An incident from before a restart or reload keeps its evidence: what is known now could only be less.
	if q == nil && i.Evidence.Gathering {
		final := *i.Evidence
		final.Gathering = false
		return &final
	}
	if q != nil {
		in.followBadRuns(q)
	}
	if q == nil || now.Sub(q.explainedAt) < refreshEvery || now.Sub(q.opened) > refreshFor && !q.explainedAt.IsZero() {
		return nil
	}
	q.explainedAt = now
	facts := in.facts(q)
	facts.Pods = q.answersWhenBad(facts, i.Readiness)
	if i.Kind == alerting.Safety {
		facts = diagnosis.Facts{Bad: facts.Bad}
	}
	// The bad runs may be from before a restart, or forgotten after a recovery. What the incident has is then better.
	if len(facts.Bad) == 0 && q.journey != "" && (i.Kind == alerting.Safety || i.Evidence != nil && !i.Evidence.Gathering) {
		return nil
	}
	evidence := diagnosis.Explain(facts)
	evidence.At, evidence.Gathering, evidence.Gaps = now.UTC(), q.gathering, append(evidence.Gaps, q.gaps...)
	if len(facts.Bad) > 0 {
		evidence.TraceURL = in.TraceURL(facts.Bad[0].TraceID)
	}
	return evidence
}

// Forget drops what was gathered for an incident that is over.
func (in *Investigator) Forget(incidentID string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.inquiries, incidentID)
}

// TraceURL links to a trace, or is empty.
func (in *Investigator) TraceURL(id checks.TraceID) string {
	if id == (checks.TraceID{}) {
		return ""
	}
	return strings.ReplaceAll(in.options.TraceURL, "{trace_id}", id.String())
}

// leadingJourney is the first that fails, or else the first that is slow.
func leadingJourney(i alerting.Incident) string {
	if i.Kind == alerting.Safety {
		return i.Subject
	}
	for _, outcome := range []checks.Outcome{checks.Fail, checks.Slow} {
		if at := slices.IndexFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Outcome == outcome }); at >= 0 {
			return i.Journeys[at].Journey
		}
	}
	return ""
}

func (in *Investigator) begin(i alerting.Incident, journey string, now time.Time) *inquiry {
	since := i.LatestEpisode().Since
	q := &inquiry{service: i.Service, journey: journey, since: since, opened: now, recurrences: i.Recurrences}
	q.safety = i.Kind == alerting.Safety
	// Stray failures from long before belong to no incident.
	q.notBefore = since.Add(-time.Minute)
	if i.Recurrences > 0 {
		q.notBefore = since
	}
	in.inquiries[i.ID] = q
	if service := in.options.Services[i.Service]; i.Kind != alerting.Availability || service.Kubernetes == nil && len(service.Pods.Listed) == 0 {
		return q
	}
	select {
	case in.surveys <- q:
		q.gathering = true
	default:
		q.gaps = append(q.gaps, "the pods were not looked at: too many incidents are open at once")
	}
	return q
}

func (in *Investigator) facts(q *inquiry) diagnosis.Facts {
	f := diagnosis.Facts{Since: q.since, Signals: in.Signals(q.service), Survey: q.survey, Pods: in.pods(q.service)}
	f.Survey.Pods = slices.Clone(f.Survey.Pods)
	if j := in.journeys[q.journey]; j != nil {
		f.Bad, f.Runs = j.badSince(q.notBefore, q.safety)
		f.Usual = j.usual
	}
	if s := in.services[q.service]; s != nil {
		f.Changes = s.changes
	}
	if q.inspected != nil {
		f.Pods, f.Inspected = q.inspected, true
	}
	return f
}
