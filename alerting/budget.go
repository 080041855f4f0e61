package alerting

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/probe/probe/checks"
)

// Counts tallies runs that count towards uptime.
type Counts struct {
	Runs, Failed int64
	// Leaked is how many of Failed fell outside an incident. Only they raise a burn alert: the rest have paged already.
	Leaked int64
}

// Tally returns the counts of this run, and of those that it stands for.
func (r Run) Tally() Counts {
	c := Counts{Runs: 1 + int64(r.StandsFor)}
	if r.Outcome == checks.Fail {
		c.Failed = c.Runs
		if !r.InIncident && !wasHeldBack(r.Result) {
			c.Leaked = c.Runs
		}
	}
	return c
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Runs += other.Runs
	c.Failed += other.Failed
	c.Leaked += other.Leaked
}

// Uptime is the share of runs that did not fail. ok is false if there were none.
func (c Counts) Uptime() (share float64, ok bool) {
	if c.Runs == 0 {
		return 0, false
	}
	return 1 - float64(c.Failed)/float64(c.Runs), true
}

// Budget is where a service stands against its SLO.
type Budget struct {
	SLO
	// Counts covers the SLO's window, to the hour.
	Counts
	// Left is the share of the window's error budget that is unspent; negative when overspent.
	Left float64
}

// ring keeps counts for the latest len(buckets) spans.
type ring struct {
	span    time.Duration
	buckets []bucket
}

type bucket struct {
	index int64
	Counts
}

func newRing(span, reach time.Duration) ring { return ring{span, make([]bucket, reach/span+1)} }

func (r ring) add(at time.Time, c Counts) {
	index := at.UnixNano() / int64(r.span)
	b := &r.buckets[index%int64(len(r.buckets))]
	if b.index < index {
		*b = bucket{index: index}
	}
	if b.index == index {
		b.Add(c)
	}
}

// sum adds up a window. covered is the share of the window that lies after its first run.
func (r ring) sum(window time.Duration, now time.Time) (total Counts, covered float64) {
	first := now.Add(-window).UnixNano() / int64(r.span)
	oldest := now.UnixNano() / int64(r.span)
	for _, b := range r.buckets {
		if b.index >= first && b.Runs > 0 {
			total.Add(b.Counts)
			oldest = min(oldest, b.index)
		}
	}
	return total, min(1, float64(now.UnixNano()-oldest*int64(r.span))/float64(window))
}

type budget struct {
	SLO
	minutes, hours ring
	failedSince    bool  // a run has failed since status was worked out
	cleanRuns      int64 // since the last leaked failure
	judgedAt       time.Time
	status         Budget
	// observedFrom is the start of its first run. What came before was seeded, an hour at a time.
	observedFrom time.Time
	// relieved says that leaked failures have been retracted since it was last judged.
	relieved bool
}

// burnRules are the multi-window alerts of the Site Reliability Workbook: spending so much of the budget within the
// long window, and still spending at that rate in the short one.
var burnRules = []struct {
	spent       float64
	long, short time.Duration
	inWords     string
	severity    Severity
}{
	{0.02, time.Hour, 5 * time.Minute, "hour", Critical},
	{0.05, 6 * time.Hour, 30 * time.Minute, "6 hours", Critical},
	{0.10, 72 * time.Hour, 6 * time.Hour, "3 days", Warning},
}

const (
	minuteReach = 6 * time.Hour
	// With few runs, one or two failures would exceed any burn rate by chance.
	fewestLeaks = 5
)

// Reach is how far back the SLO looks: its window, or that of the slowest burn alert. See [Engine.SeedBudget].
func (s SLO) Reach() time.Duration { return max(s.Window, burnRules[len(burnRules)-1].long) }

// keptBudget carries a service's counts over a reload, unless its SLO has another window.
func keptBudget(former *serviceState, slo *SLO) *budget {
	if slo == nil {
		return nil
	}
	if former != nil && former.budget != nil && former.budget.Window == slo.Window {
		former.budget.SLO = *slo
		former.budget.judgedAt = time.Time{}
		return former.budget
	}
	return &budget{SLO: *slo, minutes: newRing(time.Minute, minuteReach), hours: newRing(time.Hour, slo.Reach())}
}

func (b *budget) add(at time.Time, c Counts) {
	b.minutes.add(at, c)
	b.hours.add(at, c)
	b.failedSince = b.failedSince || c.Failed > 0
	b.cleanRuns += c.Runs
	if c.Leaked > 0 {
		b.cleanRuns = 0
	}
}

func (b *budget) observe(at time.Time, c Counts) {
	if b.observedFrom.IsZero() || at.Before(b.observedFrom) {
		b.observedFrom = at.Truncate(time.Millisecond) // as the store keeps it
	}
	b.add(at, c)
}

func (b *budget) sum(window time.Duration, now time.Time) (Counts, float64) {
	if window <= minuteReach {
		return b.minutes.sum(window, now)
	}
	return b.hours.sum(window, now)
}

// burnRate is 1 when leaks alone would spend exactly the budget.
func (b *budget) burnRate(c Counts) float64 {
	return float64(c.Leaked) / float64(max(c.Runs, 1)) / (1 - b.Target)
}

// SeedBudget gives a service with an SLO the counts of an hour that it has not observed itself.
func (e *Engine) SeedBudget(service string, hour time.Time, c Counts) {
	if s := e.byName[service]; s != nil && s.budget != nil {
		s.budget.add(hour, c)
		s.budget.judgedAt = time.Time{}
	}
}

// AmendBudget adds counts to those that a service's runs had at some time. They are negative for runs that were retracted.
func (e *Engine) AmendBudget(service string, at time.Time, c Counts) {
	s := e.byName[service]
	if s == nil || s.budget == nil {
		return
	}
	b := s.budget
	if b.observedFrom.IsZero() || at.Before(b.observedFrom) {
		at = at.Truncate(time.Hour)
	}
	b.minutes.add(at, c)
	b.hours.add(at, c)
	b.relieved = b.relieved || c.Leaked < 0
	b.judgedAt = time.Time{}
}

func (e *Engine) evaluateBudget(s *serviceState, now time.Time) {
	const spacing = 10 * time.Second
	b := s.budget
	if b == nil || now.Sub(b.judgedAt) < spacing {
		return
	}
	b.judgedAt, b.failedSince = now, false
	b.status = s.budgetStatus(now)
	relieved := b.relieved
	b.relieved = false

	t := e.open[incidentKey{BudgetBurn, s.Name}]
	for _, rule := range burnRules {
		long, covered := b.sum(rule.long, now)
		short, _ := b.sum(rule.short, now)
		limit := max(1, rule.spent*float64(b.Window)/float64(rule.long))
		if long.Leaked < s.fewestLeaks() || b.burnRate(long)*covered < limit || b.burnRate(short) < limit {
			continue
		}
		if t == nil && s.inOutage() {
			return // the outage has paged already
		}
		if t == nil {
			t = e.openIncident(Incident{Kind: BudgetBurn, Subject: s.Name}, now)
		}
		t.belongTo(s)
		t.describe(rule.severity, s.Name+" is spending its error budget too fast", b.describeBurn(long, rule.inWords), now)
		return
	}
	if t == nil {
		return
	}
	if recent, _ := b.sum(minuteReach, now); relieved && recent.Leaked < s.fewestLeaks() {
		e.resolve(t, "the failures that spent the error budget of "+s.Name+" have been retracted", now)
	} else if b.leakHasStopped(now) {
		e.resolve(t, s.Name+" is back within its error budget's pace", now)
	}
}

// fewestLeaks grows with the locations, since each of them meets the same blip.
func (s *serviceState) fewestLeaks() int64 {
	locations := 1
	for _, j := range s.journeys {
		locations = max(locations, len(j.members()))
	}
	return fewestLeaks * int64(locations)
}

func (s *serviceState) budgetStatus(now time.Time) Budget {
	b := s.budget
	counts, covered := b.sum(b.Window, now)
	status := Budget{SLO: b.SLO, Counts: counts, Left: 1}
	if counts.Runs == 0 {
		return status
	}
	runs := float64(counts.Runs)
	if covered < 1 {
		// A window that is not yet full has the budget of the runs still to come.
		runs = max(runs/max(covered, 1e-9), s.scheduledRuns(b.Window))
	}
	status.Left = 1 - float64(counts.Failed)/runs/(1-b.Target)
	return status
}

func (b *budget) describeBurn(c Counts, period string) string {
	const format = "%d of %d runs failed outside an outage in the last %s, %.1f times the rate that a target of %s%% allows. " +
		"%.0f%% of the budget is left."
	target := strconv.FormatFloat(b.Target*100, 'g', 8, 64)
	return fmt.Sprintf(format, c.Leaked, c.Runs, period, b.burnRate(c), target, max(0, math.Floor(b.status.Left*100+1e-9)))
}

// scheduledRuns leaves out uneven schedules and jobs, whose count cannot be told from their interval.
func (s *serviceState) scheduledRuns(window time.Duration) (runs float64) {
	for _, j := range s.journeys {
		if j.Next == nil && j.hasSteps() {
			runs += float64(window) / float64(j.Interval) * float64(max(len(j.members()), 1))
		}
	}
	return runs
}

// leakHasStopped reports whether the burn rate is normal again, or several expected failures have not come. A few quiet
// minutes are not enough, since a slow leak has those all the time.
func (b *budget) leakHasStopped(now time.Time) bool {
	const missingLeaks = 7
	recent, _ := b.sum(minuteReach, now)
	rate := b.burnRate(recent)
	return recent.Runs > 0 && (rate < 1 || float64(b.cleanRuns)*rate*(1-b.Target) >= missingLeaks)
}
