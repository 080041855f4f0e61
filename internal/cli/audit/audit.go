// Package audit checks a config, and what it watches, for the traps that make an outage worse or hide it.
package audit

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// Finding is one trap.
type Finding struct {
	Code    string `json:"code"`
	Service string `json:"service"`
	Journey string `json:"journey,omitempty"`
	Reason  string `json:"reason"`
	Fix     string `json:"fix"`
}

// Claim is a step that is declared read_only, which probe cannot check.
type Claim struct {
	Journey string `json:"journey"`
	Step    string `json:"step"`
	URL     string `json:"url"`
	Reason  string `json:"reason"`
}

// Report is an audit's result. Claims, Writes and Debts are for review, and Suggestions are advice. None affects the exit code.
type Report struct {
	Findings    []Finding `json:"findings"`
	Suggestions []Finding `json:"suggestions"`
	Claims      []Claim   `json:"read_only"`
	Writes      []Write   `json:"writes"`
	Debts       []Debt    `json:"debts"`
	NotChecked  []string  `json:"not_checked"`
}

// subject is a service with all that the audit knows of it.
type subject struct {
	config.Service
	journeys []config.Journey
	readinessView
	p99 map[string]time.Duration // by journey
}

// Run audits a config. It runs no journey; it reads readiness endpoints, Kubernetes and the database.
func Run(ctx context.Context, c *config.Config) Report {
	report := Report{Findings: []Finding{}, Suggestions: missingVerifies(c.Journeys), Claims: []Claim{}, NotChecked: []string{}}
	report.addWrites(ctx, c)
	report.addBrowser(c)
	p99, err := storedP99(ctx, c.Storage.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(p99) == 0 {
		report.NotChecked = append(report.NotChecked, "timeouts against real latency: no journey has 100 stored runs yet")
	} else if err != nil {
		report.NotChecked = append(report.NotChecked, "timeouts against real latency: "+err.Error())
	}
	for _, s := range gather(ctx, c, p99) {
		report.Findings = slices.Concat(report.Findings, managementPortOnly(s), dependencyOutlastsCaller(s), dependencyInReadiness(s))
		if s.problem != "" {
			report.NotChecked = append(report.NotChecked, "the readiness of "+s.Name+": "+s.problem)
		}
		for _, j := range s.journeys {
			report.addJourney(s, j)
		}
	}
	return report
}

// journeyChecks each return a finding, and whether it applies.
var journeyChecks = []func(*subject, config.Journey) (Finding, bool){
	timeoutHidesDeadline, slowNearTimeout, timeoutFarFromLatency, alertsLate, pingForbidden,
}

func pingForbidden(_ *subject, j config.Journey) (Finding, bool) {
	if !j.Pings() {
		return Finding{}, false
	}
	err := checks.MayPing()
	if !errors.Is(err, checks.ErrPingForbidden) {
		return Finding{}, false
	}
	const reason = "It pings, which this host forbids. If probe runs here, the journey takes none of its steps, and nothing is checked."
	return Finding{Code: "ping_forbidden", Reason: reason, Fix: err.Error()}, true
}

func (r *Report) addJourney(s *subject, j config.Journey) {
	if j.AwaitsCheckIns() {
		return // these checks are about requests
	}
	for _, check := range journeyChecks {
		if f, found := check(s, j); found {
			f.Service = s.Name
			f.Journey = j.Name()
			r.Findings = append(r.Findings, f)
		}
	}
	for _, step := range j.Plan() {
		if step.ReadOnly != "" {
			r.Claims = append(r.Claims, Claim{j.Name(), step.Name, step.URL, step.ReadOnly})
		}
	}
}

// gather reads the readiness of each service, a few at a time.
func gather(ctx context.Context, c *config.Config, p99 map[string]time.Duration) []*subject {
	const atOnce = 8
	subjects := make([]*subject, len(c.Services))
	byName := map[string]*subject{}
	for i, s := range c.Services {
		subjects[i] = &subject{Service: s, p99: p99}
		byName[s.Name] = subjects[i]
	}
	for _, j := range c.Journeys {
		byName[j.Service].journeys = append(byName[j.Service].journeys, j)
	}
	for _, source := range c.Actuators {
		byName[source.Service].url = source.URLs[0].String()
		byName[source.Service].header = source.Header
	}
	for batch := range slices.Chunk(subjects, atOnce) {
		var looking sync.WaitGroup
		for _, s := range batch {
			looking.Go(func() { s.readReadiness(ctx) })
		}
		looking.Wait()
	}
	return subjects
}

func storedP99(ctx context.Context, path string) (map[string]time.Duration, error) {
	const fewestRuns = 100
	db, err := store.OpenShared(ctx, path)
	if err != nil {
		return nil, err
	}
	durations, err := db.RecentDurations(ctx)
	p99 := map[string]time.Duration{}
	for journey, all := range durations {
		slices.Sort(all)
		if len(all) >= fewestRuns {
			p99[journey] = all[(len(all)*99+99)/100-1]
		}
	}
	return p99, errors.Join(err, db.Close())
}

// Print writes the report for a person.
func (r Report) Print(out *terminal.Printer) {
	for _, f := range r.Findings {
		f.print(out, terminal.Yellow, "Fix")
	}
	for _, f := range r.Suggestions {
		f.print(out, terminal.Dim, "Suggestion")
	}
	if len(r.Claims) > 0 {
		out.Line("These POSTs are taken as read-only on trust. Check that each still is:")
		for _, c := range r.Claims {
			out.Linef("  %s, %s: POST %s\n    %s", c.Journey, humanize.Step(c.Step), c.URL, humanize.Line(c.Reason, 300))
		}
		out.Line("")
	}
	r.printWrites(out)
	for _, gap := range r.NotChecked {
		out.Line(out.Paint(terminal.Dim, "Not checked: "+gap))
	}
	out.Line(humanize.Count(len(r.Findings), "finding"))
}

func (f Finding) print(out *terminal.Printer, colour terminal.Style, advice string) {
	where := "service " + f.Service
	if f.Journey != "" {
		where = "journey " + f.Journey
	}
	out.Line(out.Paint(colour, f.Code)+"  "+out.Paint(terminal.Bold, where), "  "+f.Reason, "  "+advice+": "+f.Fix, "")
}
