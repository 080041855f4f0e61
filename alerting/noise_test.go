package alerting

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

func TestRoutesRemindersAndAcknowledgement(t *testing.T) {
	payments := service("checkout", "pay")
	payments.Labels = map[string]string{"team": "payments"}
	r := newRig(t, Options{
		Services:     []Service{payments, service("search", "find"), service("blog", "read")},
		Destinations: []Destination{{Name: "slack", Events: allEvents}, {Name: "pager"}},
		Routes: []Route{
			{Labels: map[string]string{"team": "payments"}, Destinations: []string{"slack"}, Remind: time.Minute, Mentions: []string{"U1"}},
			{
				Services: []string{"checkout"}, Kinds: []Kind{Availability}, Severities: []Severity{Critical},
				Destinations: []string{"pager"},
			},
			{Services: []string{"blog"}},
		},
	})
	r.play("pay=SSSFFF", "find=...FFF", "read=FFFFFF")
	sent := r.expect("slack opened checkout degraded",
		"slack escalated checkout ready_but_failing", "pager opened checkout ready_but_failing",
		"slack opened search ready_but_failing", "pager opened search ready_but_failing") // no route matches search
	if !slices.Equal(sent[0].Mentions, []string{"U1"}) || sent[2].Mentions != nil {
		t.Errorf("mentions: %v, %v", sent[0].Mentions, sent[2].Mentions)
	}

	failing := strings.Repeat("F", 13)
	r.play("pay="+failing, "find="+failing, "read="+failing)
	r.expect("slack reminder checkout ready_but_failing", "slack reminder checkout ready_but_failing")
	for range 2 {
		r.Acknowledge(sent[0].Incident.ID, "sam", r.now)
	}
	r.play("pay="+failing, "find="+failing, "read="+failing)
	r.expect("slack acknowledged checkout ready_but_failing")
}

func TestBrokenDestinationIsReportedToTheOthers(t *testing.T) {
	r := newRig(t, Options{
		Destinations: []Destination{{Name: "slack"}, {Name: "pager"}},
		Routes:       []Route{{Destinations: []string{"slack"}}},
	})
	r.SetConditions(map[string]Condition{"notifier:slack": {Severity: Critical, Title: "broken", Except: "slack"}})
	r.wait(time.Second)
	r.expect("pager opened notifier:slack")
}

func TestMaintenanceWindow(t *testing.T) {
	const window = "FFFFFFFFFFFF" // two minutes, from the seventh run
	for name, c := range map[string]struct {
		runs string
		want []string
	}{
		"fails only inside":             {"......" + window + recovery, nil},
		"still failing after":           {"......" + window + "FF", []string{opened}},
		"failing before, recovers":      {"FFFFFF" + window[:2] + recovery, []string{opened, resolved}},
		"failing before and after":      {"FFFFFF" + window + "FFFF", []string{opened}},
		"recovering as the window ends": {"......" + window[:11] + recovery, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			r.options.Maintenance = []Maintenance{
				{Name: "upgrade", Services: []string{"checkout"}, Start: r.now.Add(time.Minute), Duration: 2 * time.Minute},
			}
			r.Configure(r.options, r.now)
			r.play("pay=" + c.runs[:12])
			run, _ := r.Observe(checks.Result{Journey: "pay", Target: "pod", StartedAt: r.now}, false, r.now)
			if status, _ := r.Service("checkout", r.now); run.Excuse != InMaintenance || status.SuppressedBy != "maintenance:upgrade" {
				t.Errorf("excuse %q, suppressed by %q", run.Excuse, status.SuppressedBy)
			}
			r.play("pay=" + c.runs[12:])
			r.expect(c.want...)
		})
	}
}

func TestSilenceHoldsBackUntilItExpiresOrEnds(t *testing.T) {
	for _, endEarly := range []bool{false, true} {
		r := newRig(t, Options{})
		s := r.Silence(Silence{Service: "checkout", Until: r.now.Add(2 * time.Minute), By: "sam"}, r.now)
		r.play("pay=FFFFFF")
		r.restart()
		r.pods("checkout", Ready)
		r.expect()
		if r.Open()[0].SuppressedBy != "silence:"+s.ID {
			t.Errorf("suppressed by %q", r.Open()[0].SuppressedBy)
		}
		if !endEarly {
			r.play("pay=FFFFFF")
			r.expect()
		} else if !r.Unsilence(s.ID, r.now) || r.Unsilence(s.ID, r.now) {
			t.Error("a silence ends once")
		}
		r.play("pay=FF")
		r.expect(opened)
	}
}

func shop(t *testing.T) *rig {
	checkout := service("checkout", "pay")
	checkout.DependsOn = []string{"pricing"}
	r := newRig(t, Options{Services: []Service{checkout, service("pricing", "price")}})
	r.play("pay=.", "price=.")
	return r
}

const pricingOpened, pricingResolved = "slack opened pricing ready_but_failing", "slack resolved pricing ready_but_failing"

func TestServicesThatFailTogetherPageOnce(t *testing.T) {
	for name, scripts := range map[string][]string{
		"together":         {"pay=FFFFF", "price=FFFFF"},
		"dependent first":  {"pay=FFFFF", "price=  FFF"},
		"dependency first": {"pay=.FFFF", "price=FFFFF"},
	} {
		t.Run(name, func(t *testing.T) {
			r := shop(t)
			r.play(scripts...)
			if i := r.expect(pricingOpened)[0].Incident; !slices.Equal(i.Affected, []string{"checkout"}) {
				t.Errorf("affected: %v", i.Affected)
			}
			if by := r.expectVerdict(ReadyButFailing).SuppressedBy; by != "dependency:pricing" {
				t.Errorf("suppressed by %q", by)
			}
			r.play("pay=FFF"+recovery, "price="+recovery+"...")
			r.expect(pricingResolved)
		})
	}
}

func TestDependentThatStaysBrokenPages(t *testing.T) {
	r := shop(t)
	r.play("pay="+strings.Repeat("F", 33), "price=FFF"+recovery)
	r.expect(pricingOpened, pricingResolved, opened)
}

func TestDependencyDoesNotSwallowARealPage(t *testing.T) {
	r := shop(t)
	r.play("pay=FFF", "price=...")
	r.expect(opened) // healthy: no wait

	r = shop(t)
	r.play("pay=FFFFFF")
	r.expect(opened) // silent: a bounded wait

	r = shop(t)
	r.play("pay=FFF", "price=SSS")
	if i := r.expect(opened, "slack opened pricing degraded")[0].Incident; i.Cause != "pricing" {
		t.Errorf("cause: %q", i.Cause)
	}

	r = shop(t)
	r.Silence(Silence{Service: "pricing", Until: r.now.Add(time.Hour)}, r.now)
	r.play("pay=FFF", "price=FFF")
	r.expect(opened)
}

func TestFirstFailureLooksAtRelatedServices(t *testing.T) {
	r := shop(t)
	r.play("pay=F")
	if runs := r.ExtraRuns(); len(runs) != 2 || runs[0].Journey != "pay" || runs[1].Journey != "price" {
		t.Errorf("extra runs: %v", runs)
	}
}

func withSLO(t *testing.T) *rig {
	s := service("checkout", "pay")
	s.SLO = &SLO{Target: 0.999, Window: 30 * 24 * time.Hour}
	return newRig(t, Options{Services: []Service{s}})
}

func oneIn(n, hours int) string { return strings.Repeat(strings.Repeat(".", n-1)+"F", hours*360/n) }

func TestSlowLeakBurnsTheBudgetInOneIncident(t *testing.T) {
	r := withSLO(t)
	r.play("pay=" + oneIn(200, 24))
	if i := r.expect("slack opened checkout")[0].Incident; i.Kind != BudgetBurn || i.Severity != Warning {
		t.Errorf("incident: %+v", i)
	}
	if b := r.expectVerdict(Healthy).Budget; b.Failed != 43 || b.Left < 0.82 || b.Left > 0.85 {
		t.Errorf("43 of 259 allowed failures are spent, but the budget is %+v", b)
	}
	r.play("pay=" + oneIn(40, 2))
	r.expect("slack escalated checkout")
	r.play("pay=" + strings.Repeat(".", 7*360))
	r.expect("slack resolved checkout")
}

func TestOutageSpendsBudgetWithoutASecondPage(t *testing.T) {
	r := withSLO(t)
	r.play("pay=" + strings.Repeat(".", 360) + strings.Repeat("F", 130) + strings.Repeat(".", 720))
	r.expect(opened, resolved)
	if r.expectVerdict(Healthy).Budget.Left > 0.6 {
		t.Error("the outage spent no budget")
	}
}

func TestBudgetOfANewServiceIsThatOfAWholeWindow(t *testing.T) {
	r := withSLO(t)
	r.now = r.now.Add(50 * time.Minute)
	r.play("pay=.FF..")
	if left := r.expectVerdict(Healthy).Budget.Left; left < 0.99 {
		t.Errorf("2 of 259 allowed failures are spent, but %v of the budget is left", left)
	}
}

func TestBudgetCarriesOnFromStoredHours(t *testing.T) {
	r := withSLO(t)
	for hour := range 720 {
		r.SeedBudget("checkout", r.now.Add(-time.Duration(hour+1)*time.Hour), Counts{Runs: 2000, Failed: 1})
	}
	r.play("pay=.")
	if left := r.expectVerdict(Healthy).Budget.Left; left < 0.49 || left > 0.51 {
		t.Errorf("%v of the budget is left, want half", left)
	}
}

func TestHeldBackEscalationDoesNotSlipOutWithARefresh(t *testing.T) {
	r := newRig(t, Options{Destinations: []Destination{{Name: "am", Events: []Event{Escalated, Updated}, Refresh: time.Second}}})
	r.play("pay=SSS")
	r.Silence(Silence{Service: "checkout", Until: r.now.Add(time.Hour)}, r.now)
	r.play("pay=FFFF" + recovery)
	notWarning := func(n Notification) bool { return n.Incident.Severity != Warning }
	if last := r.sent[len(r.sent)-1]; !last.Incident.Resolved() || slices.ContainsFunc(r.sent, notWarning) {
		t.Errorf("sent %+v", r.sent)
	}
}

func TestRestartDoesNotPageAServiceThatItsDependencyExplains(t *testing.T) {
	r := shop(t)
	r.play("pay=FFFFF", "price=FFFFF")
	r.now = r.now.Add(time.Minute)
	r.restart()
	r.pods("checkout", Ready)
	r.pods("pricing", Ready)
	r.play("pay=FFFFF", "price= FFFF")
	r.expect(pricingOpened)
}

func TestRestartCarriesOnWithAConfirmation(t *testing.T) {
	s := service("checkout", "nightly")
	s.Journeys[0].Interval = 24 * time.Hour
	r := newRig(t, Options{Services: []Service{s}})
	r.play("nightly=F")
	r.restart()
	if len(r.ExtraRuns()) != 1 {
		t.Error("it would wait for tomorrow's run")
	}
}

func TestEvidenceRidesOnThePageAndALaterCauseIsToldOnce(t *testing.T) {
	evidence := &Evidence{Gathering: true, Findings: []Finding{{Code: "deadline"}}}
	r := newRig(t, Options{
		Destinations: []Destination{{Name: "slack", Events: []Event{Explained}}},
		Explain:      func(Incident, time.Time) *Evidence { return evidence },
	})
	r.play("pay=FFF")
	if r.expect(opened)[0].Incident.Evidence != evidence {
		t.Error("the page has no evidence")
	}
	evidence = &Evidence{Findings: []Finding{{Code: "one_pod", Cause: true}}}
	r.play("pay=FFF")
	r.restart()
	r.expect("slack explained checkout ready_but_failing")
}

func TestJourneyWithoutRunsIsNotCalledCheckedWhenProbeGoesOffline(t *testing.T) {
	r := newRig(t, Options{})
	r.wait(5 * time.Minute)
	r.expect("slack opened no-data")
	r.SetConditions(map[string]Condition{"network": {Severity: Critical, Title: "offline", Blinding: true}})
	r.wait(time.Second)
	r.expect("slack opened network")
}

func TestAMissingBrowserGetsOneWarningThatHidesNoOtherSilence(t *testing.T) {
	shop := service("shop", "walk", "pay")
	shop.Journeys[0].Browses = true
	r := newRig(t, Options{Services: []Service{shop}})
	r.SetConditions(map[string]Condition{"browser": {Severity: Warning, Title: "no browser", NoBrowser: true}})
	r.play("pay=" + recovery)
	r.expect("slack opened browser")

	r.wait(5 * time.Minute)

	if title := r.expect("slack opened no-data")[0].Incident.Title; !strings.Contains(title, "pay") || strings.Contains(title, "walk") {
		t.Errorf("the title is %q", title)
	}
}

func TestAHostThatForbidsPingGetsOneWarningThatHidesNoOtherSilence(t *testing.T) {
	gateway := service("gateway", "ping", "pay")
	gateway.Journeys[0].Pings = true
	r := newRig(t, Options{Services: []Service{gateway}})
	r.SetConditions(map[string]Condition{"ping": {Severity: Warning, Title: "no ping", NoPing: true}})
	r.play("pay=" + recovery)
	r.expect("slack opened ping")
	r.SetConditions(nil)
	r.play("pay=......", "ping=  ....")
	r.expect("slack resolved ping")

	r.SetConditions(map[string]Condition{"ping": {Severity: Warning, Title: "no ping", NoPing: true}})
	r.wait(time.Second)
	r.wait(5 * time.Minute)
	if title := r.expect("slack opened ping", "slack opened no-data")[1].Incident.Title; !strings.Contains(title, "pay") {
		t.Errorf("the title is %q", title)
	}
	r.play("pay=" + recovery)
	r.expect("slack resolved no-data")
}
