package evidence

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/readiness"
)

// Evidence is worked out anew every refreshEvery, during the first refreshFor of an episode. After that the pause grows
// with the episode's age.
const (
	refreshEvery   = 2 * time.Second
	refreshFor     = 3 * time.Minute
	longestRefresh = time.Minute
)

// inquiry is the work on one episode of an incident.
type inquiry struct {
	service, journey string
	safety           bool // it is about a quarantine
	since, opened    time.Time
	// recurrences is the incident's when the episode began. Runs before notBefore belong to no part of the episode.
	recurrences int
	notBefore   time.Time
	// firstSince is when the first episode began, and formerSignature how the one before this failed.
	firstSince      time.Time
	formerSignature string
	// podsWhenBad is the pods as they stood after the bad run that began at badAt.
	podsWhenBad []readiness.Pod
	badAt       time.Time
	explainedAt time.Time
	stage       stage
	refusal     checks.Refusal // the incident's, when it was last explained
	// archived is what came before the episode. lookedUp says that it has been asked for.
	archived archived
	lookedUp bool

	gathering  bool
	stopSurvey context.CancelCauseFunc // nil until the pods are being asked
	survey     diagnosis.Survey
	inspected  []readiness.Pod
	gaps       []string
}

// Explain returns fresh evidence for an open incident, or nil if the incident should keep what it has.
// It works from memory, and its first call for an incident starts the gathering.
func (in *Investigator) Explain(i alerting.Incident, now time.Time) *alerting.Evidence {
	isQuarantine := i.Kind == alerting.Safety && i.DebtID == ""
	if i.Kind != alerting.Availability && !isQuarantine {
		return nil
	}
	d, instead := in.prepare(i, now)
	if d == nil {
		return instead
	}
	// Every run needs the lock, and the rules can take milliseconds.
	d.facts.Deploys = d.deploys()
	return in.conclude(d, diagnosis.Explain(d.facts))
}

// dossier is an inquiry as it stood at one moment. Its facts can be read without the lock.
type dossier struct {
	inquiry *inquiry
	facts   diagnosis.Facts
	deploys func() diagnosis.Deploys
	bad     []*badRun
	// frame has the parts of the evidence that do not come from the rules.
	frame alerting.Evidence
}

// prepare brings the inquiry up to date. If the rules have nothing to do, it returns what Explain should instead.
func (in *Investigator) prepare(i alerting.Incident, now time.Time) (d *dossier, instead *alerting.Evidence) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if i.OnlyCheckIns() {
		delete(in.inquiries, i.ID) // an outage that begins while the job keeps the incident open is looked into anew
		return nil, nil            // a job says itself what went wrong, and neither runs nor pods can add to that
	}
	if i.Kind == alerting.Safety && i.Evidence != nil && in.inquiries[i.ID] == nil {
		return nil, finished(i.Evidence) // its run is from before a restart, and no other will come
	}
	q := in.followRefusal(in.inquiryFor(i, now), i, now)
	in.followBadRuns(q)
	in.lookUp(q)
	if !q.isDue(now) {
		return nil, nil
	}
	q.explainedAt = now
	in.followStage(q, i.Evidence, now)

	facts := in.facts(q)
	facts.Course = in.course(i, q)
	facts.Pods = q.answersWhenBad(facts, i.Readiness)
	facts.Refusal = i.Refusal
	if q.safety {
		facts = diagnosis.Facts{Bad: facts.Bad}
	}
	// The bad runs may be from before a restart, or forgotten after a recovery. What the incident has is then better.
	if len(facts.Bad) == 0 && q.journey != "" {
		if q.stage.inherited != nil {
			return nil, finished(i.Evidence)
		}
		if q.safety || i.Evidence != nil && !i.Evidence.Gathering {
			return nil, nil
		}
	}
	d = &dossier{inquiry: q, facts: facts, deploys: in.deploys(i, q), bad: in.badRuns(q)}
	d.frame = alerting.Evidence{
		At: now.UTC(), Gathering: q.gathering, Gaps: slices.Clone(q.gaps), Journey: q.journey, Signature: q.stage.signature,
	}
	if len(facts.Bad) > 0 {
		d.frame.TraceURL = in.traceURL(facts.Bad[0].TraceID)
	}
	d.frame.Screenshot = slices.ContainsFunc(d.bad, func(r *badRun) bool { return r.hasScreenshot })
	return d, nil
}

// conclude joins what the rules found to what the inquiry already knew.
func (in *Investigator) conclude(d *dossier, found *alerting.Evidence) *alerting.Evidence {
	evidence := d.frame
	evidence.Findings = found.Findings
	evidence.RuledOut = found.RuledOut
	evidence.Gaps = found.Gaps
	evidence.Gaps = append(evidence.Gaps, d.frame.Gaps...)
	in.mu.Lock()
	defer in.mu.Unlock()
	d.inquiry.stage.keepWhatWasFound(&evidence, d.bad)
	if d.facts.Refusal == "" {
		evidence.Findings = slices.DeleteFunc(slices.Clone(evidence.Findings), diagnosis.BlamesRefusal)
	}
	return &evidence
}

// IsNews reports an incident that may be about to page: it has not been explained in this episode, or with this refusal.
func (in *Investigator) IsNews(i alerting.Incident) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	q := in.inquiries[i.ID]
	return q == nil || q.recurrences != i.Recurrences || q.refusal != i.Refusal
}

// KeepOnly drops what was gathered for any incident but the open ones.
func (in *Investigator) KeepOnly(open []alerting.Incident) {
	isOpen := make(map[string]bool, len(open))
	inTrouble := map[string]bool{}
	for _, i := range open {
		isOpen[i.ID] = true
		for _, t := range i.Journeys {
			if i.Kind == alerting.Availability && t.Outcome != checks.Pass {
				inTrouble[t.Journey] = true
			}
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.inTrouble = inTrouble
	maps.DeleteFunc(in.inquiries, func(id string, _ *inquiry) bool { return !isOpen[id] })
}

// inquiryFor returns the inquiry into the incident's latest episode, and begins one if that is needed.
func (in *Investigator) inquiryFor(i alerting.Incident, now time.Time) *inquiry {
	journey := leadingJourney(i)
	q := in.inquiries[i.ID]
	if q == nil && i.Evidence != nil {
		return in.resume(i, now)
	}
	if q == nil || q.recurrences != i.Recurrences {
		next := in.begin(i, journey, now)
		if q != nil && q.journey == journey {
			in.countAnewIfChanged(next, q.stage.signature)
			next.formerSignature, next.archived.passedAt = q.stage.signature, q.archived.passedAt
		}
		return next
	}
	if !q.gathering {
		q.service = i.Service // a reload may have renamed it
	}
	switch {
	case isStillBad(i, q.journey) || journey == "" || journey == q.journey:
		return q
	case q.journey != "" && i.Evidence != nil && len(in.options.Plan(q.journey)) == 0:
		return in.resume(i, now) // a reload has renamed or removed the journey
	}
	// The journey that was looked into has recovered, so the evidence moves on to one that has not.
	return in.begin(i, journey, now)
}

func isStillBad(i alerting.Incident, journey string) bool {
	return slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Journey == journey && t.Outcome != checks.Pass })
}

// resume opens an inquiry that adds to the evidence from one that was lost. The pods have had their turn.
func (in *Investigator) resume(i alerting.Incident, now time.Time) *inquiry {
	journey := i.Evidence.Journey
	if !isStillBad(i, journey) {
		journey = leadingJourney(i)
	}
	q := in.open(i, journey, now)
	q.stage.signature = i.Evidence.Signature
	q.stage.inherited = cmp.Or(finished(i.Evidence), i.Evidence)
	return q
}

// finished marks evidence as complete whose gathering was cut off. It returns nil for any other.
func finished(evidence *alerting.Evidence) *alerting.Evidence {
	if evidence == nil || !evidence.Gathering {
		return nil
	}
	final := *evidence
	final.Gathering = false
	final.Gaps = append(slices.Clip(final.Gaps), "the look at the pods was cut short")
	return &final
}

func (q *inquiry) isDue(now time.Time) bool {
	if q.explainedAt.IsZero() {
		return true
	}
	pause := refreshEvery
	if age := now.Sub(q.opened); age > refreshFor {
		pause = min(age/20, longestRefresh)
	}
	return now.Sub(q.explainedAt) >= pause
}

// leadingJourney is the first with steps that fails, or else the first that is slow.
func leadingJourney(i alerting.Incident) string {
	if i.Kind == alerting.Safety {
		return i.Subject
	}
	for _, outcome := range []checks.Outcome{checks.Fail, checks.Slow} {
		at := slices.IndexFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Outcome == outcome && !t.CheckIn })
		if at >= 0 {
			return i.Journeys[at].Journey
		}
	}
	return ""
}

func (in *Investigator) open(i alerting.Incident, journey string, now time.Time) *inquiry {
	since := troubleBegan(i, journey)
	q := &inquiry{
		service: i.Service, journey: journey, safety: i.Kind == alerting.Safety,
		since: since, opened: now, recurrences: i.Recurrences, stage: stage{noticedAt: now},
	}
	// Stray failures from long before belong to no incident.
	q.notBefore = since.Add(-time.Minute)
	q.firstSince = since
	if i.Recurrences > 0 {
		q.notBefore, q.firstSince = since, i.Since
	}
	in.inquiries[i.ID] = q
	return q
}

// begin opens an inquiry, and queues its survey if the service has pods to ask.
func (in *Investigator) begin(i alerting.Incident, journey string, now time.Time) *inquiry {
	q := in.open(i, journey, now)
	service := in.options.Services[i.Service]
	hasPods := service.Kubernetes != nil || len(service.Pods.Listed) > 0
	if q.safety || !hasPods {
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

// troubleBegan is the start of the latest episode. In an incident that has a job, that may be a day before the journey's trouble.
func troubleBegan(i alerting.Incident, journey string) time.Time {
	hasJob := slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return t.CheckIn })
	at := slices.IndexFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Journey == journey })
	if hasJob && at >= 0 {
		return i.Journeys[at].Since
	}
	return i.LatestEpisode().Since
}

func (in *Investigator) facts(q *inquiry) diagnosis.Facts {
	f := diagnosis.Facts{Since: q.since, Signals: in.signals(q.service), Survey: q.survey, Pods: in.pods(q.service)}
	f.Survey.Pods = slices.Clone(f.Survey.Pods)
	if j := in.journeys[q.journey]; j != nil {
		f.Bad, f.Runs = results(in.badRuns(q))
		f.Shared = j.tally.Summary(len(f.Bad))
	}
	f.Usual = in.usual[q.journey].result()
	if s := in.services[q.service]; s != nil {
		f.Changes = s.changes
	}
	if q.inspected != nil {
		f.Pods = q.inspected
		f.Inspected = true
	}
	return q.stage.narrow(f)
}

func (in *Investigator) badRuns(q *inquiry) []*badRun {
	if j := in.journeys[q.journey]; j != nil {
		return j.badSince(q.notBefore, q.safety)
	}
	return nil
}
