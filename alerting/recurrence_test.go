package alerting

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func merging(name string, journeys ...string) Service {
	s := service(name, journeys...)
	for i := range s.Journeys {
		s.Journeys[i].Rule.MergeRecurrences = true
	}
	return s
}

func passes(d time.Duration) string { return strings.Repeat(".", int(d/(10*time.Second))) }

// cycle is 90 s of outage in five minutes.
var cycle = strings.Repeat("F", 9) + passes(210*time.Second)

// holding has an incident that has paged twice, and is now between episodes.
func holding(t *testing.T, options Options) *rig {
	t.Helper()
	options.Services = []Service{merging("checkout", "pay")}
	r := newRig(t, options)
	r.play("pay=" + cycle + cycle)
	r.sent = slices.DeleteFunc(r.sent, func(n Notification) bool { return n.Event == Reminder || n.Event == Updated })
	r.expect(opened, resolved, opened)
	if !r.Open()[0].Held() {
		t.Fatalf("not held: %+v", r.Open()[0])
	}
	return r
}

func TestRecurringOutagePagesTwiceAndResolvesWithTrueTimes(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	began := r.now
	r.play("pay=" + strings.Repeat(cycle, 24))
	sent := r.expect(opened, resolved, opened)
	again := sent[2].Incident
	if again.ID != sent[0].Incident.ID || again.Recurrences != 1 || again.Resolved() || !strings.Contains(again.Detail, "recurs") {
		t.Errorf("the second page: %+v", again)
	}
	r.play("pay=" + passes(10*time.Minute))
	end := r.expect(resolved)[0].Incident
	lastBegan := began.Add(23 * 5 * time.Minute)
	if lasted := end.ResolvedAt.Sub(lastBegan); lasted < 90*time.Second || lasted > 3*time.Minute || !end.Since.Equal(began) {
		t.Errorf("from %s to %s", end.Since, end.ResolvedAt)
	}
	if end.Recurrences != 23 || end.Held() || !strings.Contains(end.Title, "failing") ||
		!strings.Contains(end.Resolution, "24 episodes") {
		t.Errorf("the resolution: %+v", end)
	}
	for at, e := range end.Episodes {
		want := began.Add(time.Duration(at) * 5 * time.Minute)
		if e.Number != at+1 || !e.ImpactSince.Equal(want) || e.Impact != MajorOutage {
			t.Errorf("episode %d: %+v", at+1, e)
		}
	}
}

func TestOutageIsNotMergedWhenMergingIsOffOrItReturnsLate(t *testing.T) {
	plain := merging("checkout", "pay")
	plain.Journeys[0].Rule.Consecutive = 3
	for name, c := range map[string]struct {
		service Service
		gap     time.Duration
	}{
		"off": {service("checkout", "pay"), 0}, "consecutive": {plain, 0}, "late": {merging("checkout", "pay"), RecurrenceWindow},
	} {
		r := newRig(t, Options{Services: []Service{c.service}})
		r.play("pay=" + cycle + passes(c.gap) + cycle)
		if sent := r.expect(opened, resolved, opened, resolved); sent[0].Incident.ID == sent[2].Incident.ID {
			t.Errorf("%s: one incident", name)
		}
	}
}

func TestHoldHasACapEvenWithoutRuns(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.play("pay=" + cycle + passes(20*time.Minute) + cycle)
	r.expect(opened, resolved, opened)
	r.SetConditions(map[string]Condition{"network": {Severity: Critical, Title: "offline", Blinding: true}})
	r.wait(25 * time.Minute)
	r.expect("slack opened network")
	r.wait(5 * time.Minute)
	r.expect(resolved)
}

func TestRecurrenceSurvivesRestartsAndReloads(t *testing.T) {
	runs := strings.Repeat(cycle, 4) + passes(15*time.Minute)
	for at := range len(runs) {
		r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
		r.play("pay=" + runs[:at])
		r.Configure(r.options, r.now)
		r.restart()
		r.pods("checkout", Ready)
		r.play("pay=" + runs[at:])
		sent := r.expect(opened, resolved, opened, resolved)
		if sent[3].Incident.ID != sent[0].Incident.ID || sent[3].Incident.Recurrences != 3 {
			t.Fatalf("restarted after %d runs: %+v", at, sent[3].Incident)
		}
	}
}

func TestHeldIncidentClaimsNoFailureAndRemindsNobody(t *testing.T) {
	r := holding(t, Options{
		Destinations: []Destination{{Name: "slack", Events: []Event{Reminder, Updated}, Refresh: time.Second}},
		Routes:       []Route{{Destinations: []string{"slack"}, Remind: time.Minute}},
		Explain:      func(Incident, time.Time) *Evidence { return &Evidence{Findings: []Finding{{Text: "it fails"}}} },
	})
	r.play("pay=" + passes(3*time.Minute))
	if len(r.sent) == 0 {
		t.Fatal("nothing keeps the alert alive")
	}
	for _, n := range r.sent {
		i := n.Incident
		if n.Event != Updated || i.Verdict != Healthy || i.Evidence != nil || strings.Contains(i.Title+i.Detail, "fail") {
			t.Fatalf("%s: %+v", n.Event, i)
		}
	}
	run, _ := r.Observe(checks.Result{Journey: "pay", StartedAt: r.now, Outcome: checks.Fail}, false, r.now)
	if status := r.expectVerdict(Healthy); status.Impact != "" || run.Tally() != (Counts{Runs: 1, Failed: 1}) {
		t.Errorf("impact %q, and a failure counts as %+v", status.Impact, run.Tally())
	}
}

func TestHeldWarningThatTurnsCriticalPagesAtOnce(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	slow := strings.ReplaceAll(cycle, "F", "S")
	r.play("pay=" + slow + slow + slow)
	sent := r.expect("slack opened checkout degraded", "slack resolved checkout degraded", "slack opened checkout degraded")
	r.Acknowledge(sent[0].Incident.ID, "sam", r.now)
	r.play("pay=FFF")
	i := r.expect("slack acknowledged checkout healthy", "slack escalated checkout ready_but_failing")[1].Incident
	if i.Severity != Critical || i.AcknowledgedBy != "" {
		t.Errorf("the escalation: %+v", i)
	}
}

func TestSlownessAfterAResolvedOutageIsAnUnacknowledgedWarning(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.play("pay=FFF")
	r.Acknowledge(r.Open()[0].ID, "sam", r.now)
	r.play("pay=" + recovery + "SSS")
	i := r.expect(opened, "slack acknowledged checkout ready_but_failing", resolved, "slack opened checkout degraded")[3].Incident
	if i.Severity != Warning || i.AcknowledgedBy != "" || i.Episodes[0].Severity != Critical {
		t.Errorf("the second page: %+v", i)
	}
}

func TestEpisodeThatLastsPagesAgainThroughAnAcknowledgement(t *testing.T) {
	r := holding(t, Options{})
	r.Acknowledge(r.Open()[0].ID, "sam", r.now)
	r.play("pay=" + cycle + cycle + strings.Repeat("F", 30))
	r.expect("slack acknowledged checkout healthy")
	r.play("pay=" + strings.Repeat("F", 300))
	n := r.expect("slack escalated checkout ready_but_failing")[0]
	if n.Raises != 1 || n.Incident.AcknowledgedBy != "" || !strings.Contains(n.Incident.Detail, "lasts much longer") {
		t.Errorf("the escalation: %+v", n)
	}
}

func TestAnotherJourneyThatFailsDuringAHoldPagesAtOnce(t *testing.T) {
	r := holding(t, Options{})
	r.options.Services = []Service{merging("checkout", "pay", "browse")}
	r.Configure(r.options, r.now)
	r.play("pay=...", "browse=FFF")
	if i := r.expect("slack escalated checkout ready_but_failing")[0].Incident; i.Journeys[0].Journey != "browse" {
		t.Errorf("journeys: %+v", i.Journeys)
	}
}

func TestHeldIncidentDoesNotSwallowADependentsPage(t *testing.T) {
	shop := merging("shop", "buy")
	shop.DependsOn = []string{"checkout"}
	r := holding(t, Options{})
	r.options.Services = append(r.options.Services, shop)
	r.Configure(r.options, r.now)
	r.pods("shop", Ready)
	r.play("pay=...", "buy=FFF")
	if i := r.expect("slack opened shop ready_but_failing")[0].Incident; i.Cause != "" {
		t.Errorf("cause: %q", i.Cause)
	}
}

func TestSilencedEpisodesDoNotHoldBackTheFirstPage(t *testing.T) {
	r := newRig(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.Silence(Silence{Service: "checkout", Until: r.now.Add(14 * time.Minute)}, r.now)
	r.play("pay=" + strings.Repeat(cycle, 3))
	r.expect()
	r.play("pay=FFF")
	if i := r.expect(opened)[0].Incident; i.Recurrences != 3 {
		t.Errorf("%d recurrences", i.Recurrences)
	}
}

func TestFailuresInMaintenanceAreNoEpisode(t *testing.T) {
	r := holding(t, Options{})
	r.options.Maintenance = []Maintenance{{Name: "upgrade", Start: r.now, Duration: 4 * time.Minute}}
	r.Configure(r.options, r.now)
	r.play("pay=" + cycle)
	if i := r.expect(resolved)[0].Incident; i.Recurrences != 1 {
		t.Errorf("%d recurrences", i.Recurrences)
	}
	r.play("pay=FFF")
	if i := r.expect(opened)[0].Incident; i.Recurrences != 0 {
		t.Errorf("%d recurrences after the window", i.Recurrences)
	}
}

func TestRollingDeployDuringAHoldIsNoEpisode(t *testing.T) {
	r := holding(t, Options{})
	r.pods("checkout", Unready)
	r.play("pay=" + passes(time.Minute))
	r.pods("checkout", Ready)
	r.play("pay=" + passes(10*time.Minute))
	if i := r.expect(resolved)[0].Incident; i.Recurrences != 1 {
		t.Errorf("%d recurrences", i.Recurrences)
	}
}

func TestReloadThatTurnsMergingOffEndsAHold(t *testing.T) {
	r := holding(t, Options{})
	r.options.Services = []Service{service("checkout", "pay")}
	r.Configure(r.options, r.now)
	r.wait(time.Second)
	r.expect(resolved)
}

func TestRecurringOutageRaisesNoBudgetPage(t *testing.T) {
	s := merging("checkout", "pay")
	s.SLO = &SLO{Target: 0.999, Window: 30 * 24 * time.Hour}
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=" + passes(6*time.Hour) + strings.Repeat(cycle, 24) + passes(time.Hour))
	r.expect(opened, resolved, opened, resolved)
	if r.expectVerdict(Healthy).Budget.Failed != 24*9 {
		t.Error("the episodes spent no budget")
	}
}

func TestIncidentKeepsOnlyItsLatestEpisodes(t *testing.T) {
	r := holding(t, Options{})
	r.play("pay=" + strings.Repeat(cycle, 60))
	if i := r.Open()[0]; len(i.Episodes) != mostEpisodes || i.LatestEpisode().Number != 62 {
		t.Errorf("%d episodes, up to number %d", len(i.Episodes), i.LatestEpisode().Number)
	}
}

func TestRestartAfterARecurringOutageRaisesNoBudgetPage(t *testing.T) {
	s := merging("checkout", "pay")
	s.SLO = &SLO{Target: 0.999, Window: 30 * 24 * time.Hour}
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=" + passes(6*time.Hour) + strings.Repeat(cycle, 24) + passes(10*time.Minute))
	r.expect(opened, resolved, opened, resolved)

	r.restart()
	for _, run := range r.runs {
		r.SeedBudget("checkout", run.StartedAt, run.Tally())
	}
	r.play("pay=" + passes(time.Minute))
	r.expect()
}

// PagerDuty takes no reminders, and notifies nobody of a worse verdict under a key that is open.
func TestEpisodeThatLastsPagesAgainWhateverElseWasSentDuringIt(t *testing.T) {
	pager := []Destination{{Name: "slack", Events: []Event{Escalated}}}
	lastRaises := func(r *rig) int {
		r.play("pay=" + strings.Repeat("F", 300))
		if len(r.sent) == 0 {
			t.Fatal("nobody was paged")
		}
		return r.sent[len(r.sent)-1].Raises
	}

	reminded := holding(t, Options{Destinations: pager, Routes: []Route{{Destinations: []string{"slack"}, Remind: 2 * time.Minute}}})
	if raises := lastRaises(reminded); raises != 1 {
		t.Errorf("after a reminder: %d raises", raises)
	}

	worse := holding(t, Options{Destinations: pager})
	worse.pods("checkout", Unready)
	if raises := lastRaises(worse); raises != 1 {
		t.Errorf("after a worse verdict: %d raises", raises)
	}
}

func TestOutageThatIsFirstSeenAfterTheHoldsTimePages(t *testing.T) {
	r := holding(t, Options{})
	r.now = r.Open()[0].HeldUntil.Add(time.Minute) // probe was stopped
	r.restart()
	r.pods("checkout", Ready)
	r.play("pay=FFF")
	r.expect(resolved, opened)
}
