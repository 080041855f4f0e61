package web_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web"
)

// seeded is a Monitor, a History and an Actions with something of everything. Every private text has "private" in it.
// The monitor hands out its own slices, as one that answers from a shared snapshot does.
type seeded struct {
	web.Monitor // for Alive and Ready, which these tests do not call

	site      web.Site
	services  []alerting.ServiceStatus
	open      []alerting.Incident
	bulletins []alerting.Bulletin
	notifiers []alerting.DestinationStatus
	runs      []alerting.Run
	resolved  []alerting.Incident
	// done has a line for each action that was taken.
	done []string
}

func ago(minutes int) time.Time { return time.Now().Add(-time.Duration(minutes) * time.Minute).UTC() }

var timedOut = &checks.Failure{Step: "private-step", Class: "timeout", Message: "private-host gave <no> answer"}

func seed() *seeded {
	s := &seeded{site: seedSite(), services: seedServices(), runs: seedRuns()}
	s.open, s.resolved = seedIncidents()
	s.notifiers = []alerting.DestinationStatus{{Name: "private-hook"}, {Name: "private-slack", LastError: "private refusal", Queued: 2}}
	said := func(minutes int, stage alerting.Stage) []alerting.Update {
		return []alerting.Update{{At: ago(minutes), Stage: stage, Body: "We are **on** it.", By: "private-operator"}}
	}
	s.bulletins = []alerting.Bulletin{
		{ID: "recurs-2", Title: "Payments fail", Updates: said(15, alerting.Monitoring)},
		{ID: "old1", Hidden: true, Title: "A private title"},
		{ID: "hand", Manual: true, Title: "Late mail", Impact: alerting.Slowness, Updates: said(30, alerting.Identified),
			Services: []string{"private-mail", "private-db"}},
		{ID: "unsaid", Manual: true, Hidden: true, Title: "A private draft", Updates: said(40, alerting.Over)},
	}
	return s
}

func seedSite() web.Site {
	return web.Site{
		Title: "Shop & Co", URL: "https://status.example.com", Logo: []byte("<svg/>"), LogoType: "image/svg+xml",
		Links: []web.Link{{Name: "Support", URL: "https://example.com/support"}},
		Components: []web.Component{
			{Service: "private-checkout", Name: "Checkout", Group: "Shop", Description: "Paying"},
			{Service: "private-mail", Name: "Mail"},
			{Service: "private-search", Name: "検索", Group: "Shop"},
		},
		Maintenance: []alerting.Maintenance{
			{Name: "Upgrade", Description: "A *short* one", Start: ago(-60), Duration: time.Hour},
			{Name: "Move", Services: []string{"private-mail"}, Start: ago(10), Duration: time.Hour},
			{Name: "Clean-up", Start: ago(600), Duration: time.Hour},
			{Name: "A private window", Services: []string{"private-db"}, Start: ago(10), Duration: time.Hour},
		},
	}
}

func seedServices() []alerting.ServiceStatus {
	passing := alerting.JourneyStatus{
		Name: "private-browse", Verdict: alerting.Healthy, Interval: time.Minute,
		Last: alerting.LastRun{StartedAt: ago(1), Outcome: checks.Pass, Duration: time.Second},
	}
	failing := alerting.JourneyStatus{
		Name: "private-buy", Verdict: alerting.ReadyButFailing, Interval: time.Minute,
		Last: alerting.LastRun{StartedAt: ago(1), Outcome: checks.Fail, Duration: time.Second, Failure: timedOut},
	}
	quarantined := alerting.JourneyStatus{Name: "private-find", Verdict: alerting.NoData, Quarantined: true}
	return []alerting.ServiceStatus{
		{Name: "private-mail", Verdict: alerting.Healthy, Journeys: []alerting.JourneyStatus{passing}},
		{Name: "private-search", Verdict: alerting.NoData, Journeys: []alerting.JourneyStatus{quarantined}},
		{Name: "private-db", Verdict: alerting.Down, Impact: alerting.MajorOutage},
		{
			Name: "private-checkout", Verdict: alerting.ReadyButFailing, Impact: alerting.PartialOutage, IncidentID: "recurs",
			HasReadiness: true, Readiness: alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3},
			Journeys: []alerting.JourneyStatus{passing, failing}, DependsOn: []string{"private-db"},
			Budget: &alerting.Budget{SLO: alerting.SLO{Target: 0.999, Window: 30 * 24 * time.Hour}, Left: 0.4},
		},
	}
}

func seedRuns() []alerting.Run {
	var runs []alerting.Run
	for i := range 120 {
		run := alerting.Run{
			ID: int64(120 - i), Service: "private-checkout",
			Readiness: alerting.Readiness{State: alerting.Ready, Ready: 3 - i%2, Total: 3},
			Result: checks.Result{
				Journey: "private-buy", StartedAt: ago(i), Duration: time.Duration(100+i*7) * time.Millisecond, Trigger: "schedule",
				Outcome: []checks.Outcome{checks.Fail, checks.Pass, checks.Slow, checks.Pass}[i%4],
				Steps: []checks.StepResult{{
					Name: "private-step", Method: "GET", URL: "/private", Duration: 90 * time.Millisecond,
					Timings: checks.Timings{DNS: time.Millisecond, FirstByte: 50 * time.Millisecond},
					Checks:  []checks.Check{{Expression: "json.private", Seen: "false"}},
				}},
			},
		}
		if run.Outcome == checks.Fail {
			run.Failure = timedOut
		}
		runs = append(runs, run)
	}
	return runs
}

func seedIncidents() (open, resolved []alerting.Incident) {
	outage := func(id, service string, since int) alerting.Incident {
		return alerting.Incident{
			ID: id, Kind: alerting.Availability, Subject: service, Service: service, Title: service + " is failing",
			Verdict: alerting.ReadyButFailing, Severity: alerting.Critical, Impact: alerting.MajorOutage,
			Since: ago(since), OpenedAt: ago(since), ImpactSince: ago(since),
			Journeys: []alerting.Trouble{{Journey: "private-buy", Outcome: checks.Fail, Since: ago(since), Failure: timedOut}},
			Evidence: &alerting.Evidence{Findings: []alerting.Finding{
				{Text: "A private pool is full", Cause: true}, {Text: "A private precedent", IncidentID: "old1"},
			}},
			Timeline: []alerting.Entry{{At: ago(since), Text: "A private entry"}},
		}
	}
	recurs := outage("recurs", "private-checkout", 40)
	recurs.Recurrences = 2
	for i, since := range []int{40, 20, 5} {
		episode := outage("", "private-checkout", since).LatestEpisode()
		episode.Number = i + 1
		if i < recurs.Recurrences {
			episode.EndedAt = ago(since - 3)
		}
		recurs.Episodes = append(recurs.Episodes, episode)
	}
	warning := outage("warning", "private-db", 9)
	warning.Severity = alerting.Warning
	for i := range 60 {
		old := outage("old"+strconv.Itoa(i), "private-checkout", 100+i*1000)
		old.ResolvedAt = old.Since.Add(10 * time.Minute)
		resolved = append(resolved, old)
	}
	return []alerting.Incident{warning, recurs}, resolved
}

func (s *seeded) Survey(search string) []alerting.ServiceVerdict {
	var all []alerting.ServiceVerdict
	for _, service := range s.services {
		found := strings.Contains(service.Name, search)
		all = append(all, alerting.ServiceVerdict{Name: service.Name, Verdict: service.Verdict, Found: found})
	}
	return all
}

func first[T any](list []T, matches func(T) bool) (item T, found bool) {
	if at := slices.IndexFunc(list, matches); at >= 0 {
		return list[at], true
	}
	return item, false
}

func (s *seeded) Service(name string) (alerting.ServiceStatus, bool) {
	return first(s.services, func(service alerting.ServiceStatus) bool { return service.Name == name })
}

func (s *seeded) ServiceOf(journey string) (string, bool) {
	return "private-checkout", strings.HasPrefix(journey, "private-")
}

func (s *seeded) OpenIncidents() []alerting.Incident      { return s.open }
func (s *seeded) Bulletins() []alerting.Bulletin          { return s.bulletins }
func (s *seeded) Notifiers() []alerting.DestinationStatus { return s.notifiers }
func (s *seeded) TraceURL(checks.TraceID) string          { return "https://private.example.com/trace" }
func (s *seeded) ConfigProblem() string                   { return "a private mistake" }

func (s *seeded) Silences() []alerting.Silence {
	return []alerting.Silence{{ID: "s1", Service: "private-db", Until: ago(-60), By: "private-operator", Reason: "private"}}
}

func (s *seeded) Signals(context.Context, string, time.Time, bool) ([]web.Signal, error) {
	format := func(value float64) string { return fmt.Sprintf("%.0f threads", value) }
	return []web.Signal{
		{Name: "busy_threads", Limit: 200, Format: format, Points: []web.SignalPoint{{At: ago(9), Value: 20}, {At: ago(1), Value: 180}}},
		{Name: "idle", Format: format, Points: []web.SignalPoint{{At: ago(1)}}},
		{Name: "unread", Format: format},
	}, nil
}

// seededHistory is the History of a seeded state.
type seededHistory struct{ *seeded }

func (s seededHistory) Runs(_ context.Context, q alerting.RunQuery) ([]alerting.Run, error) {
	if q.Journey == "unreadable" {
		return nil, errors.New("a private disk is broken")
	}
	runs := slices.DeleteFunc(slices.Clone(s.runs), func(r alerting.Run) bool {
		return r.Journey != q.Journey || q.Before > 0 && r.ID >= q.Before || r.StartedAt.Before(q.Since) ||
			q.OnlyBad && r.Outcome == checks.Pass
	})
	return runs[:min(len(runs), q.Limit)], nil
}

func (s seededHistory) Run(_ context.Context, id int64) (alerting.Run, bool, error) {
	run, found := first(s.runs, func(r alerting.Run) bool { return r.ID == id })
	return run, found, nil
}

func (s seededHistory) Incidents(_ context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error) {
	incidents := slices.DeleteFunc(slices.Concat(s.open, s.resolved), func(i alerting.Incident) bool {
		return q.Service != "" && i.Service != q.Service || q.OnlyOpen && i.Resolved() || q.OnlyResolved && !i.Resolved() ||
			q.BeforeID != "" && !i.OpenedAt.Before(q.BeforeTime)
	})
	return incidents[:min(len(incidents), q.Limit)], nil
}

func (s seededHistory) Incident(_ context.Context, id string) (alerting.Incident, bool, error) {
	incident, found := first(s.resolved, func(i alerting.Incident) bool { return i.ID == id })
	return incident, found, nil
}

func (seededHistory) Deliveries(context.Context, string) ([]alerting.Receipt, error) {
	return []alerting.Receipt{{Destination: "private-hook", At: ago(3), Attempts: 1}, {Destination: "private-slack"}}, nil
}

func (seededHistory) Rollups(_ context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error) {
	step := time.Hour
	if q.Daily {
		step = 24 * time.Hour
	}
	var rollups []alerting.Rollup
	for start := q.From.UTC().Truncate(step); !start.After(q.To); start = start.Add(step) {
		n := int64(len(rollups))
		rollups = append(rollups, alerting.Rollup{
			Start: start, Counts: alerting.Counts{Runs: n % 7 * 100, Failed: n % 7 * (n % 9 / 4)}, Slow: n % 7 * (n % 11),
			Maintenance: n % 2, P50: time.Second, P95: 2 * time.Second, P99: time.Duration(3+n%3) * time.Second,
		})
	}
	return rollups, nil
}

func (seededHistory) Actions(_ context.Context, limit int, _ int64) ([]alerting.Action, error) {
	actions := []alerting.Action{
		{ID: 2, At: ago(1), By: "private-operator", What: "silence", Subject: "private-db"},
		{ID: 1, At: ago(2), By: "the API", What: "reload", Subject: "config"},
	}
	return actions[:min(len(actions), limit)], nil
}

func (s *seeded) act(what, subject, by string) error {
	switch subject {
	case "missing":
		return web.NotFound("there is no such thing")
	case "busy":
		return fmt.Errorf("%s: %w", what, web.Conflict("it is busy"))
	}
	s.done = append(s.done, fmt.Sprintf("%s %s by %s", what, subject, by))
	return nil
}

func (s *seeded) RunNow(journey, by string) error  { return s.act("run", journey, by) }
func (s *seeded) Release(journey, by string) error { return s.act("release", journey, by) }
func (s *seeded) Acknowledge(id, by string) error  { return s.act("acknowledge", id, by) }
func (s *seeded) Unsilence(id, by string) error    { return s.act("unsilence", id, by) }
func (s *seeded) Reload(by string) error           { return s.act("reload", "config", by) }

func (s *seeded) Silence(silence alerting.Silence) (alerting.Silence, error) {
	return silence, s.act("silence", silence.Service, silence.By)
}

func (s *seeded) Publish(b alerting.Bulletin, what, by string) alerting.Bulletin {
	others := slices.DeleteFunc(slices.Clone(s.bulletins), func(old alerting.Bulletin) bool { return old.ID == b.ID })
	s.bulletins = slices.Concat(others, []alerting.Bulletin{b})
	_ = s.act(what, b.ID, by)
	return b
}
