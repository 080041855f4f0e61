package alerting

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func publicService(name string, journeys ...string) Service {
	s := service(name, journeys...)
	s.OnStatusPage = true
	return s
}

// refusedRig has a public service whose journey pay has been refused long enough to page.
func refusedRig(t *testing.T) (*rig, Incident) {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay", "browse")}})
	r.play("pay=..RRRR", "browse=......")
	page := r.expect("slack opened checkout ready_but_failing")[0].Incident
	r.expectPublic("", true)
	return r, page
}

// expectPublic checks what the status page is given, both by the service and by its incident.
func (r *rig) expectPublic(impact Impact, withheld bool) {
	r.t.Helper()
	status, _ := r.Service("checkout", r.now)
	i := r.stored[status.IncidentID]
	if status.Impact != impact || i.Impact != impact || status.Withheld != withheld || (i.Withheld != "") != withheld {
		r.t.Fatalf("the service has %q and %v, its incident %q and %q; want %q and %v",
			status.Impact, status.Withheld, i.Impact, i.Withheld, impact, withheld)
	}
}

func (r *rig) downtime() (failed int64) {
	for _, run := range r.runs {
		if run.Counts() {
			failed += run.Tally().Failed
		}
	}
	return failed
}

func TestARefusalPagesAndSaysSoFirstButTellsCustomersNothing(t *testing.T) {
	r, page := refusedRig(t)
	if want := "checkout refuses probe's credentials, so it may be only probe: pay is failing"; page.Title != want {
		t.Errorf("the title is %q", page.Title)
	}
	for _, want := range []string{"would refuse customers in the same way", "have not been told", "probe incident publish " + page.ID} {
		if !strings.Contains(page.Detail, want) {
			t.Errorf("%q is missing from %q", want, page.Detail)
		}
	}
	r.play("pay="+recovery, "browse="+recovery)
	r.expect("slack resolved checkout ready_but_failing")
	if i := r.stored[page.ID]; i.Impact != "" || r.downtime() != 0 {
		t.Errorf("it leaves the impact %q, and %d failed runs in uptime", i.Impact, r.downtime())
	}
}

func TestTheWaitSurvivesARestartAReloadAndAStrayFailure(t *testing.T) {
	r, _ := refusedRig(t)
	r.play("pay=RF")
	r.restart()
	r.expectPublic("", true)
	r.pods("checkout", Ready)
	r.Configure(r.options, r.now)
	r.play("pay=RRRFRRRR", "browse=........")
	r.expectPublic("", true)
	r.expect()
}

func TestAnOperatorPublishesARefusalForGood(t *testing.T) {
	r, page := refusedRig(t)
	if !r.Publish(page.ID, "ada", r.now) || r.Publish(page.ID, "bob", r.now) {
		t.Fatal("it must be published once")
	}
	r.restartAfter("pay=RR")
	r.expectPublic(PartialOutage, false)
	r.expect()
	i := r.stored[page.ID]
	if !i.ImpactSince.Equal(page.Since) || strings.Contains(i.Detail, "not been told") || r.downtime() != 2 {
		t.Errorf("published since %s, with %d failed runs: %s", i.ImpactSince, r.downtime(), i.Detail)
	}
}

func (r *rig) restartAfter(script string) {
	r.play(script)
	r.restart()
	r.pods("checkout", Ready)
	r.wait(0)
}

func TestARealOutageBehindARefusalIsPublishedAndPagesAgain(t *testing.T) {
	for name, happen := range map[string]func(*rig){
		"another journey fails":    func(r *rig) { r.play("pay=RRR", "browse=FFF") },
		"the failure changes":      func(r *rig) { r.play("pay=FFF", "browse=...") },
		"it changes in part":       func(r *rig) { r.play("pay=FRFRFRF", "browse=.......") },
		"the same password passes": func(r *rig) { r.play("pay=.R.R.R.R", "browse=........") },
		"readiness drops":          func(r *rig) { r.pods("checkout", Unready); r.wait(0) },
	} {
		t.Run(name, func(t *testing.T) {
			r, page := refusedRig(t)
			r.Acknowledge(page.ID, "ada", r.now)
			r.sent, r.pending = nil, Changes{}
			happen(r)
			again := r.expect("slack escalated checkout ready_but_failing")[0]
			if i := again.Incident; again.Raises != 1 || i.AcknowledgedBy != "" || strings.Contains(i.Title+i.Detail, "probe") {
				t.Errorf("the new page: %+v", again)
			}
			// Nothing is taken back when only the refusal is left.
			r.pods("checkout", Ready)
			r.restartAfter("pay=RR")
			r.play("pay="+strings.Repeat("R", len(recovery)), "browse="+recovery)
			if status, _ := r.Service("checkout", r.now); status.Impact != PartialOutage || r.stored[page.ID].Impact == "" {
				t.Errorf("the service has %q, and its incident %q", status.Impact, r.stored[page.ID].Impact)
			}
		})
	}
}

func TestWhatOpensAsOnlyProbe(t *testing.T) {
	for script, withheld := range map[string]bool{
		"RRR": true, "L.LL": true, "F" + recovery + "RRR": true,
		"FRR": false, "RFR": false, "R.RR": false, "FFFRRRRRR": false,
	} {
		t.Run(script, func(t *testing.T) {
			r := newRig(t, Options{Services: []Service{publicService("checkout", "pay")}})
			r.play("pay=." + script)
			if status, _ := r.Service("checkout", r.now); status.Withheld != withheld || (status.Impact == "") != withheld {
				t.Errorf("withheld is %v, and the impact %q", status.Withheld, status.Impact)
			}
		})
	}
}

func TestSlownessIsPublishedWithoutTheRefusalBesideIt(t *testing.T) {
	r, _ := refusedRig(t)
	r.play("pay=RRRR", "browse=SSSS")
	r.expectPublic(Slowness, true)
}

func TestRefusalsThatComeAndGoCountAgainstUptime(t *testing.T) {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay")}})
	r.play("pay=" + strings.Repeat(recovery+recovery+"R", 4))
	if r.downtime() != 3 {
		t.Errorf("%d of 4 refusals count, want all but the first", r.downtime())
	}
}

func TestAPrivateServiceSaysThatItMayBeOnlyProbeAndWaitsForNobody(t *testing.T) {
	r := newRig(t, Options{})
	r.play("pay=.RRRR")
	page := r.expect("slack opened checkout ready_but_failing")[0].Incident
	if !strings.Contains(page.Title, "only probe") || strings.Contains(page.Detail, "not been told") || r.downtime() != 4 {
		t.Errorf("%d failed runs, and the page %q: %s", r.downtime(), page.Title, page.Detail)
	}
}

func TestRefusalsAndDependencies(t *testing.T) {
	options := Options{Services: []Service{publicService("checkout", "pay"), publicService("accounts", "login")}}
	options.Services[0].DependsOn = []string{"accounts"}

	r := newRig(t, options)
	r.play("pay=.RRRR", "login=.FFFF")
	r.expect("slack opened accounts ready_but_failing")
	r.expectPublic(PartialOutage, false)

	r = newRig(t, options)
	r.play("pay=.FFFF", "login=.RRRR")
	r.expect("slack opened accounts ready_but_failing", "slack opened checkout ready_but_failing")
}

func TestAnEpisodeThatIsRealPagesAfterEpisodesOfRefusal(t *testing.T) {
	s := publicService("checkout", "pay")
	s.Journeys[0].Rule.MergeRecurrences = true
	r := newRig(t, Options{Services: []Service{s}})
	r.play("pay=." + strings.Repeat("LLLL"+recovery, 3))
	i := r.Open()[0]
	if i.Recurrences != 2 || slices.ContainsFunc(i.Episodes, func(e Episode) bool { return e.Impact != "" }) {
		t.Fatalf("the episodes: %+v", i.Episodes)
	}
	r.sent = nil
	r.play("pay=FFFF")
	r.expect("slack escalated checkout ready_but_failing")
	r.expectPublic(PartialOutage, false)
}

// The status page reads a service's status at any moment, also between a run and the next evaluation.
func TestRefusalsAloneNeverShowAnOutageAtAnyMoment(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, Options{Services: []Service{publicService("checkout", "pay", "browse")}})
		scripts := map[string]string{}
		for _, journey := range []string{"pay", "browse"} {
			scripts[journey] = strings.Repeat(".", 1+random.IntN(8)) + strings.Repeat("R", random.IntN(12)) + recovery
		}
		for step := range len(recovery) {
			for _, journey := range []string{"pay", "browse"} {
				r.observe(journey, scripts[journey][step])
				if status, _ := r.Service("checkout", r.now); status.Impact != "" {
					t.Fatalf("seed %d, %v: the impact is %s at run %d", seed, scripts, status.Impact, step)
				}
			}
			r.wait(10 * time.Second)
			if random.IntN(10) == 0 {
				r.restartAfter("pay=")
			}
		}
		for _, i := range r.stored {
			if i.Impact != "" || r.downtime() > 0 {
				t.Fatalf("seed %d, %v: the impact is %q, and %d runs count", seed, scripts, i.Impact, r.downtime())
			}
		}
	}
}

// A limit that turns away one request in fifty opens no outage, so the SLO is all that can tell of it.
func TestRareRateLimitsSpendTheErrorBudget(t *testing.T) {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay")}})
	r.play("pay=" + strings.Repeat(recovery+recovery+"L", 4))
	if r.downtime() != 3 {
		t.Errorf("%d of 4 refusals count, want all but the first", r.downtime())
	}
}

func TestARefusalThatADistantDependencyExplainsIsPublished(t *testing.T) {
	options := Options{Services: []Service{publicService("checkout", "pay"), service("gateway", "route"), service("accounts", "login")}}
	options.Services[0].DependsOn = []string{"gateway"}
	options.Services[1].DependsOn = []string{"accounts"}
	r := newRig(t, options)
	r.play("pay=.RRRR", "route=.....", "login=.FFFF")
	r.expect("slack opened accounts ready_but_failing")
	r.expectPublic(PartialOutage, false)
}

func TestTheResolutionOfAWithheldOutageDoesNotAskToPublishIt(t *testing.T) {
	r, _ := refusedRig(t)
	r.play("pay="+recovery, "browse="+recovery)
	detail := r.expect("slack resolved checkout ready_but_failing")[0].Incident.Detail
	if strings.Contains(detail, "incident publish") || !strings.Contains(detail, "probe incident post") {
		t.Errorf("the resolution says %q", detail)
	}
}
