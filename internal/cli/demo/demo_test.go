package demo

import (
	"flag"
	"os"
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "3") // the scenarios mostly wait; the command line still overrides this
	os.Exit(m.Run())
}

func codes(findings []alerting.Finding) []string {
	return apijson.Each(findings, func(f alerting.Finding) string { return f.Code })
}

func TestEachScenarioGetsItsCauseAndNoWrongOne(t *testing.T) {
	// causes has every cause that is true of the scenario, the likely one first. The others must be there too.
	expected := map[string]struct{ causes, findings, ruledOut []string }{
		"saturation": {
			[]string{"threads_exhausted", "slow_dependency"}, []string{"slow_dependency", "deadline", "every_pod", "readiness_blind"},
			[]string{"cpu_saturated", "pool_exhausted"},
		},
		"after-fix": {[]string{"slow_dependency", "bulkhead_full", "server_says"},
			[]string{"bulkhead_full", "load_shedding"}, []string{"threads_exhausted", "cpu_saturated"}},
		"fleet": {[]string{"pods_dropping", "threads_exhausted", "no_healthy_upstream"}, []string{"no_healthy_upstream"},
			[]string{"cpu_saturated"}},
		"bad-pod":             {[]string{"one_pod"}, nil, []string{"threads_exhausted"}},
		"bad-version":         {[]string{"one_version"}, nil, []string{"threads_exhausted"}},
		"ingress":             {[]string{"in_front"}, []string{"proxy_error"}, []string{"threads_exhausted"}},
		"wrong-price":         {nil, []string{"wrong_answer", "every_pod"}, []string{"threads_exhausted"}},
		"expired-certificate": {[]string{"tls", "in_front"}, nil, []string{"threads_exhausted"}},
		"ignored-dry-run":     {[]string{"dry_run_ignored"}, nil, nil},
		"canary":              {[]string{"failures_share", "in_front"}, nil, []string{"threads_exhausted"}},
		"database-down":       {[]string{"server_says"}, []string{"every_pod"}, []string{"threads_exhausted"}},
		"one-region":          {[]string{"in_front"}, []string{"proxy_error"}, []string{"some_locations", "threads_exhausted"}},
		"bot-challenge":       {[]string{"probe_blocked", "in_front"}, nil, []string{"threads_exhausted"}},
	}
	for _, scenario := range Scenarios {
		if scenario.browses() {
			continue // e2e has it, with Chromium
		}
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			var output probetest.Output
			s := newStage(Options{Out: terminal.New(&output), Scenario: scenario, Exit: true})
			want := expected[scenario.Name]
			err := s.play(t.Context())
			t.Log(output.String())
			probetest.Must(t, err)
			for i, f := range s.evidence.Findings {
				if f.Cause && !slices.Contains(want.causes, f.Code) || i == 0 && len(want.causes) > 0 && f.Code != want.causes[0] {
					t.Errorf("wrong cause %s: %s", f.Code, f.Text)
				}
			}
			for _, list := range [][2][]string{{want.findings, codes(s.evidence.Findings)}, {want.ruledOut, codes(s.evidence.RuledOut)}} {
				if slices.ContainsFunc(list[0], func(code string) bool { return !slices.Contains(list[1], code) }) {
					t.Errorf("want %v among %v", list[0], list[1])
				}
			}
		})
	}
}
