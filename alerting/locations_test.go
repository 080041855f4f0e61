package alerting

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/insider"
)

const (
	paged      = "slack opened checkout ready_but_failing"
	escalated  = "slack escalated checkout ready_but_failing"
	pageEnds   = "slack resolved checkout ready_but_failing"
	warned     = "slack opened checkout"
	warningEnd = "slack resolved checkout"
)

func calmFleet(t *testing.T, options Options) *fleetRig {
	r := newFleetRig(t, options, threeLocations...)
	r.repeat(3, "...")
	return r
}

func TestTheQuorumDecidesBetweenAPageAndAWarning(t *testing.T) {
	for _, c := range []struct {
		quorum     Quorum
		runs, want string
	}{
		{"", "F..", warned}, {Majority, "FF.", paged}, {Majority, "FFF", paged},
		{AllLocations, "FF.", warned}, {AllLocations, "FFF", paged}, {AnyLocation, "F..", paged},
		{"2", "F..", warned}, {"2", "FF.", paged}, {"7", "FF.", warned}, {"7", "FFF", paged},
		{Majority, "F.", warned}, {Majority, "FF", paged}, {Majority, "FF..", warned},
		{Majority, "S..", warned}, {Majority, "FS.", "slack opened checkout degraded"},
		{Majority, "FNN", paged}, {Majority, "FN.", warned}, {AllLocations, "FF ", paged},
	} {
		t.Run(string(c.quorum)+" "+c.runs, func(t *testing.T) {
			r := newFleetRig(t, withQuorum(c.quorum), []string{"a", "b", "c", "d"}[:len(c.runs)]...)
			r.repeat(3, "....")
			r.repeat(20, c.runs)
			r.expect(c.want)
		})
	}
}

func TestAMinorityIsAWarningThatBecomesThePage(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, ".F.")
	warning := r.expect(warned)[0].Incident
	r.expectText(warning.Title, "checkout: pay fails from eu only; ap and us pass")
	status := r.expectVerdict(Healthy)
	want := []LocationVerdict{{"ap", Healthy}, {"eu", ReadyButFailing}, {"us", Healthy}}
	if warning.Severity != Warning || warning.Impact != "" || status.Impact != "" || !slices.Equal(warning.Locations, want) {
		t.Fatalf("warning %+v, status %+v", warning, status)
	}
	if last := status.Journeys[0].Votes.Locations[1].Last; last.Outcome != checks.Fail || !slices.Equal(status.Locations, want) {
		t.Fatalf("status %+v, eu's last run %+v", status, last)
	}
	reached := r.now
	r.repeat(3, ".FF")
	page := r.expect(escalated)[0]
	trouble := page.Incident.Journeys[0]
	if page.Incident.ID != warning.ID || page.Raises != 1 || page.Incident.Minority || !page.Incident.ImpactSince.Equal(reached) {
		t.Fatalf("page %+v", page)
	}
	if trouble.Location != "us" || trouble.Bad != 3 || trouble.Runs != 3 {
		t.Fatalf("trouble %+v", trouble)
	}
}

func TestAWarningEndsAndIsNoEpisodeOfALaterOutage(t *testing.T) {
	r := calmFleet(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.repeat(8, ".F.")
	r.repeat(30, "...")
	r.expectText(r.expect(warned, warningEnd)[1].Incident.Resolution, "checkout has recovered")
	r.repeat(5, "FFF")
	if page := r.expect(paged)[0]; page.Incident.Recurrences != 0 {
		t.Fatalf("page %+v", page)
	}
}

func TestLocationsThatRecoverOneByOneGiveOnlyTheResolution(t *testing.T) {
	r := calmFleet(t, Options{})
	r.podsAt("ap", Readiness{State: Unknown, Detail: "no access"}) // so its verdict differs
	r.play("eu=FFFFFFFF", "us=FFFFFFFF", "ap=.FFFFFFF")
	r.repeat(3, "F.F")
	r.repeat(3, "F..")
	r.repeat(30, "...")
	r.expectText(r.expect(paged, pageEnds)[1].Incident.Resolution, "checkout has recovered")
}

func TestAnOutageThatLeavesOneLocationBehindEndsAndWarns(t *testing.T) {
	r := calmFleet(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.repeat(8, "FFF")
	r.repeat(30, ".F.")
	sent := r.expect(paged, pageEnds, warned)
	r.expectText(sent[1].Incident.Resolution, "checkout passes from ap and us; it is still in trouble from eu")

	// A second location that comes and goes is an outage that recurs, which does not page each time.
	for range 4 {
		r.repeat(5, ".FF")
		r.repeat(30, ".F.")
	}
	if again := r.expect(warningEnd, paged)[1].Incident; again.ID != sent[0].Incident.ID {
		t.Fatalf("the outage came back as %+v", again)
	}
}

func TestSilenceIsNeitherAPassNorARecovery(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, "FF.")
	r.expect(paged)
	for _, location := range threeLocations { // as when the bus fails
		r.stand(voters.Silent, location)
		r.wait(2 * time.Second)
	}
	r.repeat(60, "   ")
	r.expectVerdict(NoData)
	r.stand(voters.Voting, "us")
	r.repeat(10, "  .")
	r.expect()
	r.repeat(10, "  .")
	want := "checkout passes from us; ap and eu have fallen silent, and no recovery was seen there"
	r.expectText(r.expect(pageEnds)[0].Incident.Resolution, want)

	r.stand(voters.Voting, "ap", "eu")
	r.repeat(20, "...")
	r.expect()
}

func TestAFailingLocationDoesNotPageAloneWhileTheBusFailsOrReturns(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, ".F.")
	r.expect(warned)
	for _, location := range []string{"ap", "us", "eu"} {
		r.stand(voters.Silent, location)
		r.wait(2 * time.Second)
	}
	r.repeat(30, "   ")
	r.stand(voters.Voting, "eu")
	r.repeat(1, " F ")
	r.stand(voters.Voting, "ap", "us")
	r.repeat(10, ".F.")
	r.expect()

	r.stand(voters.Silent, "ap", "us")
	r.repeat(2, " F ")
	r.expectText(r.expect(escalated)[0].Incident.Detail, "There is no verdict from ap and us.")
}

func TestAnAwaitedLocationHoldsTheFirstVoterOnlyBriefly(t *testing.T) {
	r := newFleetRig(t, Options{}, threeLocations...)
	r.stand(voters.Awaited, "ap", "us")
	for range 19 {
		r.Internal(insider.Key{}).ObserveFrom(r.runAt("eu", "pay", 'F', r.now), r.now)
		r.wait(time.Second)
	}
	r.expect()
	r.wait(time.Second)
	r.expect(paged)
}

func TestARestartedHubNeitherResolvesNorPagesAnew(t *testing.T) {
	for _, runs := range []string{"FFF", "FF.", "F..", "SS."} {
		for _, away := range []time.Duration{0, time.Hour} {
			r := calmFleet(t, Options{})
			r.repeat(8, runs)
			opened := r.sent[0]
			r.sent = nil
			r.now = r.now.Add(away)
			r.restart()
			for i, location := range slices.Backward(threeLocations) {
				r.stand(voters.Voting, location)
				r.podsAt(location, r.readiness[location])
				r.Internal(insider.Key{}).ObserveFrom(r.runAt(location, "pay", runs[i], r.now), r.now)
				r.wait(3 * time.Second)
			}
			r.repeat(30, runs)
			r.expect()
			r.repeat(30, "...")
			r.expect(strings.TrimSpace("slack resolved checkout " + string(opened.Incident.Verdict)))
		}
	}
}

func TestADependencysMinoritySparesWarningsButNoPage(t *testing.T) {
	checkout := service("checkout", "pay")
	checkout.DependsOn = []string{"db"}
	r := newFleetRig(t, Options{Services: []Service{checkout, service("db", "query")}}, threeLocations...)
	db := func(n int) []string {
		return []string{"ap/query=" + strings.Repeat(".", n), "eu/query=" + strings.Repeat("F", n), "us/query=" + strings.Repeat(".", n)}
	}
	r.play(append(db(8), "ap=........", "eu=FFFFFFFF", "us=........")...)
	r.expect("slack opened db")
	r.play(append(db(3), "ap=FFF", "eu=FFF", "us=FFF")...)
	r.expect(paged)
}

func TestAnIncidentCountsTheUnconfirmedDryRunsOfEveryLocation(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, ".U.")
	r.repeat(4, "UUU")
	r.repeat(30, "...")
	if got := r.expect(warned, escalated, pageEnds)[2].Incident.Journeys[0].Unconfirmed; got != 20 {
		t.Fatalf("counted %d, want 20", got)
	}
}

func TestOneRefusedLocationDoesNotMakeAnOutageOnlyProbes(t *testing.T) {
	for runs, want := range map[string]checks.Refusal{"FFR": "", "RRR": checks.RefusedCredentials, "RR.": checks.RefusedCredentials} {
		r := calmFleet(t, Options{})
		r.repeat(8, runs)
		if got := r.expect(paged)[0].Incident.Refusal; got != want {
			t.Errorf("%s: refusal %q, want %q", runs, got, want)
		}
	}
}

func TestAPauseKeepsTheIncidentUntilTheQuorumHasRecovered(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, "FF.")
	r.SetPauses(map[string]time.Time{"pay": r.now.Add(time.Minute)}, r.now)
	r.repeat(7, "   ")
	r.play("us=.", "ap=F", "eu=F")
	r.repeat(8, "FF.")
	r.expect(paged, escalated)
	r.repeat(30, "...")
	r.expect(pageEnds)
}

func TestAQuarantineTakesEveryVoteAway(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, "FF.")
	r.SetQuarantines(nil, []string{"pay"}, r.now)
	r.repeat(30, "   ")
	r.expectVerdict(NoData)
	r.SetQuarantines(nil, nil, r.now)
	r.play("us=.", "ap=F", "eu=F")
	r.repeat(20, "FF.")
	r.expect(paged)
}

func TestARetractedWarningDoesNotHideAnOutage(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, ".F.")
	warning := r.expect(warned)[0].Incident
	r.Retract(warning.RetractionOf(warning.LatestEpisode()), r.now)
	r.repeat(5, "FFF")
	if page := r.expect(warningEnd, paged)[1].Incident; page.Impact == "" {
		t.Fatalf("customers are not told of %+v", page)
	}
}

func TestAWarningWaitsForTheEndOfASilenceOrOfMaintenance(t *testing.T) {
	r := calmFleet(t, Options{})
	r.Silence(Silence{Service: "checkout", Until: r.now.Add(200 * time.Second)}, r.now)
	r.SetMaintenance([]Maintenance{{Name: "move", Start: r.now, Duration: 100 * time.Second}})
	r.repeat(19, ".F.")
	r.expect()
	r.repeat(3, ".F.")
	r.expect(warned)
}

func TestReadinessFollowsTheQuorumOfThoseThatKnow(t *testing.T) {
	r := calmFleet(t, Options{})
	unready := Readiness{Unready, 0, 3, ""}
	r.podsAt("eu", unready)
	r.repeat(20, "...")
	r.expect()
	if status := r.expectVerdict(Healthy); status.Locations[1].Verdict != AtRisk {
		t.Fatalf("locations %v", status.Locations)
	}
	r.podsAt("us", unready)
	r.repeat(20, "...")
	r.expect("slack opened checkout at_risk")
	r.repeat(4, ".FF")
	r.expect("slack escalated checkout down")
}

func TestAReloadKeepsTheVotesAndALocationThatLeavesTakesItsOwnAlong(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, ".F.")
	r.Configure(r.options, r.now)
	r.repeat(20, ".F.")
	r.expect(warned)
	r.stand(voters.Absent, "eu")
	r.repeat(20, ". .")
	r.expectText(r.expect(warningEnd)[0].Incident.Resolution, "checkout passes from ap and us; it no longer runs from eu")
}

func TestUptimeFollowsTheQuorum(t *testing.T) {
	for _, c := range []struct {
		quorum    Quorum
		runs      string
		low, high float64
	}{
		{Majority, ".F.", 1, 1}, {AllLocations, "FF.", 1, 1},
		{Majority, "FFF", 0.66, 0.67}, {AnyLocation, ".F.", 0.66, 0.67}, {AnyLocation, "FFF", 0.66, 0.67},
		{Majority, "FF.", 0.66, 0.67},
	} {
		r := calmFleet(t, withQuorum(c.quorum))
		r.repeat(360, "...")
		r.repeat(360, c.runs)
		r.repeat(360, "...")
		if got := r.uptime(); got < c.low || got > c.high {
			t.Errorf("%s %s for one hour of three: uptime %.4f, want %v to %v", c.quorum, c.runs, got, c.low, c.high)
		}
	}
}

func TestALocationThatAlwaysFailsMakesAnOutageNoLonger(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(360, ".F.")
	r.repeat(360, "FFF")
	r.repeat(360, ".F.")
	if got := r.uptime(); got < 0.66 || got > 0.675 {
		t.Errorf("down for one hour of three: uptime %.4f", got)
	}
}

func TestBlipsThatEveryLocationMeetsBurnABudgetNoSoonerThanOnOneProbe(t *testing.T) {
	s := service("checkout", "pay")
	s.SLO = &SLO{Target: 0.9999, Window: 24 * time.Hour}
	r := calmFleet(t, Options{Services: []Service{s}})
	for range fewestLeaks {
		r.repeat(60, "...")
		r.expect()
		r.repeat(1, "FFF")
	}
	r.repeat(3, "...")
	if !r.IsOpen(BudgetBurn, "checkout") {
		t.Errorf("no burn alert, with the budget %+v", r.expectVerdict(Healthy).Budget)
	}
}

func TestLateRunsCountByWhatTheQuorumSawAndPageNobody(t *testing.T) {
	s := service("checkout", "pay")
	s.SLO = &SLO{Target: 0.999, Window: 24 * time.Hour}
	r := calmFleet(t, Options{Services: []Service{s}})
	r.stand(voters.Silent, "eu")
	middleOf := func(runs string) time.Time {
		r.repeat(30, runs)
		return r.now.Add(-150 * time.Second)
	}
	calm, outage := middleOf(". ."), middleOf("F F")
	middleOf(". .")
	r.stand(voters.Silent, "ap", "us")
	unseen := middleOf("   ")
	r.stand(voters.Voting, threeLocations...)
	r.repeat(2, "...")
	r.sent = nil
	for _, c := range []struct {
		at   time.Time
		kind byte
		want Excuse
	}{{calm, 'F', Outvoted}, {calm, '.', ""}, {outage, '.', Outvoted}, {outage, 'F', ""}, {unseen, 'F', ""}, {unseen, '.', ""}} {
		if got := r.Internal(insider.Key{}).ObserveLate(r.runAt("eu", "pay", c.kind, c.at), r.now).Excuse; got != c.want {
			t.Errorf("%c at %s: excuse %q, want %q", c.kind, c.at, got, c.want)
		}
	}
	r.wait(time.Second)
	before := r.expectVerdict(Healthy).Budget.Failed
	for range 100 {
		r.Internal(insider.Key{}).ObserveLate(r.runAt("eu", "pay", 'F', unseen), r.now)
	}
	r.repeat(3, "...")
	r.expect()
	if spent := r.expectVerdict(Healthy).Budget.Failed - before; spent != 100 {
		t.Errorf("the budget took %d failures, want 100", spent)
	}
}

func TestOnlySomeJourneysOfALocationCanBeSilent(t *testing.T) {
	r := newFleetRig(t, Options{Services: []Service{service("checkout", "pay"), service("search", "find")}}, "eu", "us")
	r.play("eu=..", "us=..", "eu/find=..", "us/find=..")
	r.Internal(insider.Key{}).SetStanding("us", []string{"find"}, voters.Silent, r.now)
	r.play("eu=FFFFFFFF", "us=........", "eu/find=FFFFFFFF")
	r.expect("slack opened search ready_but_failing", warned)
}

func TestAPassingRunAllocatesNothing(t *testing.T) {
	r := calmFleet(t, Options{})
	run := r.runAt("eu", "pay", '.', r.now)
	if allocations := testing.AllocsPerRun(100, func() { r.Internal(insider.Key{}).ObserveFrom(run, r.now) }); allocations != 0 {
		t.Fatalf("%v allocations a run", allocations)
	}
}

func TestAnIncidentEndsAlthoughSomeLocationsHaveNeverRunTheJourney(t *testing.T) {
	r := newFleetRig(t, Options{}, threeLocations...)
	r.repeat(8, " F ")
	r.repeat(30, " . ")
	r.expect(paged, pageEnds)
}

func TestAWarningDoesNotClaimPassesFromBeforeTheTrouble(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys[0].Interval = time.Hour
	r := calmFleet(t, Options{Services: []Service{s}})
	r.repeat(1, " F ")
	want := []voters.Look{{Location: "ap", Journey: "pay"}, {Location: "us", Journey: "pay"}}
	if looks := r.Internal(insider.Key{}).Looks(); !slices.Equal(looks, want) {
		t.Fatalf("at the first doubt, looks are %v", looks)
	}
	r.repeat(20, " F ")
	r.expectText(r.expect(warned)[0].Incident.Title, "checkout: pay fails from eu")
	r.Internal(insider.Key{}).Looks()
	r.repeat(4, ".F ")
	if looks := r.Internal(insider.Key{}).Looks(); !slices.Equal(looks, []voters.Look{{Location: "us", Journey: "pay"}}) {
		t.Fatalf("later, looks are %v", looks)
	}
}

func TestAnOutageMentionsAJourneyThatFailsAtAMinority(t *testing.T) {
	r := newFleetRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}}, threeLocations...)
	r.play("ap=..FFF", "eu=..FFF", "us=..FFF", "ap/browse=.....", "eu/browse=.FFFF", "us/browse=.....")
	r.expectText(r.expect(paged)[0].Incident.Detail, "browse is in trouble from eu, which is no quorum.")
}

func TestPodsDoNotRecoverBecauseThoseWhoSawThemUnreadyFellSilent(t *testing.T) {
	r := calmFleet(t, Options{})
	r.podsAt("ap", Readiness{Unready, 0, 3, ""})
	r.podsAt("eu", Readiness{Unready, 0, 3, ""})
	r.repeat(20, "...")
	r.stand(voters.Silent, "ap", "eu")
	r.repeat(10, "  .")
	r.expect("slack opened checkout at_risk")
	r.repeat(5, "  .")
	want := "checkout is in trouble at fewer locations than its quorum; ap and eu have fallen silent, and no recovery was seen there"
	r.expectText(r.expect("slack resolved checkout at_risk")[0].Incident.Resolution, want)
}

func TestServicesThatFailTogetherEverywhereShareAPage(t *testing.T) {
	options := Options{Services: []Service{service("checkout", "pay"), service("search", "find")}}
	options.Destinations = []Destination{{Name: "slack", Events: append([]Event{Joined}, allEvents...)}}
	r := newFleetRig(t, options, threeLocations...)
	for step := range 80 {
		for i, journey := range []string{"pay", "find"} {
			for at := range threeLocations {
				run := r.runAt(threeLocations[(at+i)%3], journey, ".F.."[step/20], r.now)
				run.Steps = []checks.StepResult{{URL: "https://shop.example.com/" + journey, Status: 504}}
				r.Internal(insider.Key{}).ObserveFrom(run, r.now)
				r.wait(100 * time.Millisecond)
			}
		}
		r.wait(10 * time.Second)
	}
	if members := r.expect(paged, pageEnds)[0].Members; len(members) != 1 || members[0].Service != "search" {
		t.Fatalf("members %+v", members)
	}
}

func TestACertificateThatOneLocationMeetsIsNotRenewedByTheOthers(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys[0].Interval = time.Hour
	r := calmFleet(t, Options{Services: []Service{s}})
	run := r.runAt("eu", "pay", '.', r.now)
	run.Certificates = []checks.Certificate{{Address: "cdn:443", NotBefore: r.now.AddDate(-1, 0, 0), NotAfter: r.now.AddDate(0, 0, 3)}}
	r.Internal(insider.Key{}).ObserveFrom(run, r.now)
	r.wait(40 * time.Minute)
	r.repeat(1, ". .")
	r.expect("slack opened cdn:443")
	r.repeat(1, " . ")
	r.expect("slack resolved cdn:443")
}

func TestAJobNeedsNoQuorum(t *testing.T) {
	s := service("checkout", "pay")
	s.Journeys = append(s.Journeys, Journey{Name: "backup", CheckIn: true, Rule: Rule{Consecutive: 1}})
	r := calmFleet(t, Options{Services: []Service{s}})
	r.repeat(8, ".F.")
	r.observe("backup", 'F')
	r.wait(time.Second)
	r.expect(warned, "slack escalated checkout failing")
}

func TestALocationThatIsHeldBackGetsTheTimeForItsTurn(t *testing.T) {
	for us, wantsPage := range map[string]bool{
		"..HHHH.HHHH.HHH":  false,
		"..HHHHHHHHHHHHHH": true,
		"..FHH":            true,
	} {
		r := newFleetRig(t, withQuorum(AllLocations), threeLocations...)
		failures := ".." + strings.Repeat("F", len(us)-2)
		r.play("us="+us, "ap="+failures, "eu="+failures)
		r.play("us=H", "ap=F", "eu=F")
		if isPaged := r.hasPaged(); isPaged != wantsPage {
			t.Errorf("with %s from us, paged is %t", us, isPaged)
		}
	}
}

func TestTheFirstLocationToRunAgainDoesNotDecideAlone(t *testing.T) {
	for name, pause := range map[string]func(*fleetRig){
		"every run was held": func(r *fleetRig) { r.wait(2 * time.Minute) },
		"the bus was away, and an old pass is sent again": func(r *fleetRig) {
			before := r.now
			r.stand(voters.Silent, threeLocations...)
			r.wait(2 * time.Minute)
			r.stand(voters.Voting, threeLocations...)
			r.Internal(insider.Key{}).ObserveFrom(r.runAt("eu", "pay", '.', before), r.now)
			r.Internal(insider.Key{}).ObserveFrom(r.runAt("us", "pay", '.', before), r.now)
			r.wait(time.Second)
		},
	} {
		r := newFleetRig(t, withQuorum("2"), threeLocations...)
		r.repeat(2, "...")
		r.repeat(10, "F..")
		pause(r)
		r.play("ap=F")
		r.play("ap=FF", "eu=..", "us=..")
		if r.hasPaged() {
			t.Errorf("%s: one location has paged alone", name)
		}
	}
}

func TestTheLastLocationThatAHubHearsDoesNotDecideAlone(t *testing.T) {
	r := newFleetRig(t, withQuorum(Majority), threeLocations...)
	r.repeat(10, "F..")
	for _, standing := range []voters.Standing{voters.Awaited, voters.Silent} {
		r.stand(standing, "eu", "us")
		r.wait(time.Second)
	}
	if r.hasPaged() {
		t.Error("one location has paged alone")
	}
}

func TestAnOutageThatHasLostItsQuorumInASilenceDoesNotPageAfterIt(t *testing.T) {
	r := newFleetRig(t, withQuorum(AllLocations), threeLocations...)
	r.repeat(2, "...")
	r.repeat(8, "F..")
	r.Silence(Silence{Service: "checkout", Until: r.now.Add(170 * time.Second)}, r.now)
	r.repeat(6, "FFF")
	r.repeat(14, "F..")
	if r.hasPaged() {
		t.Error("one location has paged alone")
	}
}

func (r *fleetRig) hasPaged() bool {
	return slices.ContainsFunc(r.sent, func(n Notification) bool {
		return n.Incident.Kind == Availability && n.Incident.Severity == Critical && n.Event != Resolved
	})
}
