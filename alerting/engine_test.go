package alerting

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

const (
	opened   = "slack opened checkout ready_but_failing"
	resolved = "slack resolved checkout ready_but_failing"
)

func TestVerdictTable(t *testing.T) {
	for runs, want := range map[string][3]Verdict{
		"FFF":        {ReadyButFailing, Down, Failing},
		"SSS":        {Degraded, Degraded, Degraded},
		"FSF":        {Degraded, Degraded, Degraded},
		".":          {Healthy, AtRisk, Healthy},
		".FF":        {Healthy, AtRisk, Healthy},
		"FF":         {NoData, NoData, NoData},
		"":           {NoData, NoData, NoData},
		"FFF       ": {NoData, NoData, NoData},
	} {
		for i, state := range []ReadinessState{Ready, Unready, Unknown} {
			r := newRig(t, Options{})
			r.pods("checkout", state)
			r.play("pay=" + runs)
			r.expectVerdict(want[i])
		}
	}
}

func TestIncidentSaysWhatFailedAndFollowsReadiness(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "browse", "pay")}})
	began := r.now.Add(10 * time.Second)
	r.play("pay=.F.FF", "browse=.....")
	i := r.expect(opened)[0].Incident
	if j := i.Journeys; i.Title != "checkout: 3/3 pods ready, but pay is failing" || i.Severity != Critical || i.Impact != PartialOutage ||
		len(j) != 1 || j[0].Bad != 3 || j[0].Runs != 4 || j[0].Failure.Message != "504" || !i.Since.Equal(began) {
		t.Errorf("incident: %+v", i)
	}

	r.pods("checkout", Unready)
	r.play("pay=F", "browse=.")
	r.pods("checkout", Unknown)
	r.play("pay=F"+recovery, "browse=."+recovery)
	for _, n := range r.expect("slack escalated checkout down", "slack changed checkout failing", "slack resolved checkout failing") {
		if n.Incident.ID != i.ID {
			t.Errorf("%s is of another incident", n.Event)
		}
	}
}

func TestFlappingPodsDoNotFloodTheThread(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=FFF")
	for range 30 {
		for _, state := range []ReadinessState{Unready, Ready} {
			r.pods("checkout", state)
			r.play("pay=F")
		}
	}
	if len(r.sent) > 12 {
		t.Errorf("%d notifications in ten minutes", len(r.sent))
	}
}

func TestAlternatingRunsAreOneIncidentThatStaysOpen(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=" + strings.Repeat(".F", 500))
	r.expect(opened)
	if r.expectVerdict(ReadyButFailing).Impact != PartialOutage {
		t.Error("half of the runs failing is a partial outage")
	}
}

func TestSlownessEscalatesWithinOneIncident(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=SSSFFF" + recovery)
	sent := r.expect("slack opened checkout degraded", "slack escalated checkout ready_but_failing", resolved)
	if sent[0].Incident.Severity != Warning || sent[1].Incident.Severity != Critical {
		t.Errorf("severities: %s, %s", sent[0].Incident.Severity, sent[1].Incident.Severity)
	}
}

func TestPlainRuleCountsAStreak(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys[0].Rule = Rule{Consecutive: 2}
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=F.F.F.")
	r.expect()
	r.play("pay=FF.F.")
	r.expect(opened)
	r.play("pay=.")
	r.expect(resolved)
	if len(r.ExtraRuns()) > 0 {
		t.Error("it asked for extra runs")
	}
}

func TestOldEvidenceIsForgotten(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=.FF")
	r.now = r.now.Add(time.Hour)
	r.play("pay=F.")
	r.expect()
}

func TestAtRiskWaitsOutARollingDeploy(t *testing.T) {
	r := newRig(t, Options{})
	for range 3 {
		r.pods("checkout", Unready)
		r.play("pay=" + recovery[:9])
		r.pods("checkout", Ready)
	}
	r.expect()
	r.pods("checkout", Unready)
	r.play("pay=" + recovery[:13])
	if i := r.expect("slack opened checkout at_risk")[0].Incident; i.Impact != "" {
		t.Errorf("impact is %s", i.Impact)
	}
	r.pods("checkout", Unknown)
	r.play("pay=..")
	r.expect()
	r.pods("checkout", Ready)
	r.play("pay=.")
	r.expect("slack resolved checkout at_risk")
}

func TestNoDataNeverResolvesAndIsProbesOwnProblem(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}})
	r.play("pay=FFF", "browse="+recovery)
	r.expect(opened, "slack opened no-data")
	r.play("pay="+recovery, "browse="+recovery)
	r.expect("slack resolved no-data", resolved)
}

func TestJourneyThatHasNotRunYetDoesNotBlockAResolution(t *testing.T) {
	s := service("checkout", "pay", "nightly")
	s.Journeys[1].Interval = 24 * time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=FFF" + recovery)
	r.expect(opened, resolved)
	r.expectVerdict(NoData)
}

func TestRestartsRepeatNothing(t *testing.T) {
	r := newRig(t, Options{})
	r.pods("checkout", Unready)
	r.play("pay=FFF")
	r.restart()
	r.play("pay=F") // before readiness has reported
	r.pods("checkout", Unready)
	r.play("pay=F.")
	r.restart()
	r.pods("checkout", Unready)
	r.play("pay=.F")
	r.expect("slack opened checkout down")
	r.pods("checkout", Ready)
	r.play("pay=" + recovery)
	r.restart()
	r.restart()
	r.expect("slack resolved checkout down")
}

func TestRemovedJourneyClosesItsIncidentWithThatReason(t *testing.T) {
	for _, remaining := range []Service{service("checkout", "browse"), service("other", "browse")} {
		r := newRig(t, Options{})
		r.play("pay=FFF")
		r.options.Services = []Service{remaining}
		r.Configure(r.options, r.now)
		r.wait(time.Second)
		if reason := r.expect(opened, resolved)[1].Incident.Resolution; !strings.Contains(reason, "no longer in the config") {
			t.Errorf("resolution: %s", reason)
		}
	}
}

func TestQuarantinePagesThroughAnySilenceAndOutlivesARename(t *testing.T) {
	always := Maintenance{Name: "m", Start: time.Unix(1, 0), Duration: 100 * 8760 * time.Hour}
	r := newRig(t, Options{Routes: []Route{{}}, Maintenance: []Maintenance{always}})
	r.Silence(Silence{Service: AllServices, Until: r.now.Add(time.Hour)}, r.now)
	r.play("pay=.")
	q := checks.Quarantine{ID: "q", Journey: "pay", Step: "order", Reason: "no proof"}
	r.SetQuarantines([]checks.Quarantine{q}, []string{"pay"}, r.now)
	r.wait(2 * time.Hour)
	i := r.expect("slack opened pay")[0].Incident
	if i.Kind != Safety || i.Service != "checkout" || !strings.HasSuffix(i.Detail, "probe release pay") {
		t.Errorf("incident: %+v", i)
	}
	if !r.expectVerdict(NoData).Journeys[0].Quarantined {
		t.Error("the journey is not flagged")
	}

	q.Journey = "it's new"
	r.options.Services = []Service{service("checkout", "it's new")}
	r.Configure(r.options, r.now)
	r.SetQuarantines([]checks.Quarantine{q}, []string{q.Journey}, r.now)
	r.wait(time.Hour)
	r.expect()
	if !strings.HasSuffix(r.Open()[0].Detail, `probe release 'it'\''s new'`) {
		t.Errorf("detail: %s", r.Open()[0].Detail)
	}
	r.SetQuarantines(nil, nil, r.now)
	r.wait(time.Second)
	r.expect("slack resolved it's new")
}

func TestOwnNetworkIsOneIncidentAndNoEvidence(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("a", "x"), service("b", "y")}})
	r.SetConditions(map[string]Condition{"network": {Severity: Critical, Title: "offline", Blinding: true}})
	for range 60 {
		for _, journey := range []string{"x", "y"} {
			failed := checks.Result{Journey: journey, StartedAt: r.now, Outcome: checks.Fail, Trigger: checks.Scheduled}
			if run, _ := r.Observe(failed, true, r.now); run.Counts() {
				t.Fatal("the run counts as downtime")
			}
		}
		r.wait(10 * time.Second)
	}
	r.SetConditions(nil)
	r.wait(5 * time.Second)
	r.play("x=..", "y=..")
	r.expect("slack opened network", "slack resolved network")
}
