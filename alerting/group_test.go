package alerting

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/insider"
)

var groupingEvents = []Event{Escalated, Reminder, Acknowledged, Joined}

// fault is what a journey's run meets. Its zero value passes.
type fault struct {
	class   checks.Class
	message string
	answer  checks.Answer
	refusal checks.Refusal
}

func statusAt(status int, host string) fault {
	return fault{checks.ClassStatus, fmt.Sprint("status is ", status), checks.Answer{Status: status, URL: "https://" + host + "/x"}, ""}
}

var (
	badGateway = statusAt(502, "shop")
	notFound   = statusAt(404, "shop")
	noFault    = fault{}
)

// groupRig has a journey for each service, of the same name.
type groupRig struct{ *rig }

func newGroupRig(t *testing.T, options Options, names ...string) groupRig {
	for _, name := range names {
		s := service(name, name)
		s.Journeys[0].Rule.MergeRecurrences = true
		options.Services = append(options.Services, s)
	}
	if options.Destinations == nil {
		options.Destinations = []Destination{{Name: "pager", Events: groupingEvents}}
	}
	return groupRig{newRig(t, options)}
}

// meet gives each of the journeys one run. What is kept of it for a restart has no answer.
func (r groupRig) meet(f fault, journeys ...string) {
	for _, name := range journeys {
		result := checks.Result{Journey: name, StartedAt: r.now, Trigger: checks.Scheduled, Outcome: checks.Pass}
		if f.class != "" {
			result.Outcome, result.Failure = checks.Fail, &checks.Failure{Class: f.class, Message: f.message, Refusal: f.refusal}
		}
		r.last[name] = result
		result.Steps = []checks.StepResult{{Method: "GET", Status: f.answer.Status, Answer: &f.answer}}
		r.Observe(result, false, r.now)
	}
}

// rounds runs the journeys so many times, five seconds apart, and evaluates after each.
func (r groupRig) rounds(n int, faults map[string]fault) {
	for range n {
		r.now = r.now.Add(5 * time.Second)
		for _, s := range r.options.Services {
			if f, runs := faults[s.Name]; runs {
				r.meet(f, s.Name)
			}
		}
		r.wait(0)
	}
}

func all(f fault, names ...string) map[string]fault {
	faults := map[string]fault{}
	for _, name := range names {
		faults[name] = f
	}
	return faults
}

// hears checks the notifications since the last call, each as "destination event subject", "+member" or "-former member", and "@mention".
func (r groupRig) hears(want ...string) []Notification {
	r.t.Helper()
	sent := r.sent
	var got []string
	for _, n := range sent {
		line := fmt.Sprint(n.Destination, " ", n.Event, " ", n.Incident.Subject)
		for _, m := range n.Members {
			line += map[bool]string{false: " +", true: " -"}[m.Left] + m.Service
		}
		for _, who := range n.Mentions {
			line += " @" + who
		}
		got = append(got, line)
	}
	r.sent = nil
	if !slices.Equal(got, want) {
		r.t.Fatalf("sent %q, want %q", got, want)
	}
	return sent
}

// failingTogether has a page for a, which b and c share.
func failingTogether(t *testing.T) groupRig {
	r := newGroupRig(t, Options{}, "a", "b", "c")
	r.rounds(3, all(badGateway, "a", "b", "c"))
	r.hears("pager opened a +b +c")
	return r
}

func (r groupRig) incidentOf(service string) string { return r.byName[service].incident.ID }

func TestServicesThatFailTogetherGiveOnePageAndWebhooksGetEach(t *testing.T) {
	r := newGroupRig(t, Options{Destinations: []Destination{{Name: "pager", Events: groupingEvents}, {Name: "hook"}}}, "a", "b", "c")
	r.rounds(1, all(badGateway, "a"))
	r.rounds(2, all(badGateway, "a", "b", "c"))
	r.hears("hook opened a")
	r.meet(badGateway, "b", "c")
	r.now = r.now.Add(3 * time.Second)
	r.wait(0)
	sent := r.hears("pager opened a +b +c", "hook opened b", "hook opened c")
	if got := sent[0].Members[0].Shared; got != "status 502 Bad Gateway from https://shop" {
		t.Errorf("they share %q", got)
	}

	r.rounds(30, all(noFault, "a"))
	r.hears("hook resolved a")
	r.rounds(30, all(noFault, "a", "b", "c"))
	sent = r.hears("hook resolved b", "hook resolved c", "pager resolved a -b -c")
	if m := sent[2].Members; m[0].Verdict != Healthy || m[1].Verdict != Healthy {
		t.Errorf("the resolution has %+v", m)
	}
}

func TestANamespaceSharesAPageOnlyWithItself(t *testing.T) {
	var options Options
	for _, name := range []string{"shop/a", "shop/b", "bank/a"} {
		s := service(name, name)
		s.Namespace, _, _ = strings.Cut(name, "/")
		options.Services = append(options.Services, s)
	}
	r := newGroupRig(t, options, "central")
	r.rounds(3, all(badGateway, "shop/a", "shop/b", "bank/a", "central"))
	r.hears("pager opened shop/a +shop/b", "pager opened bank/a", "pager opened central")
}

func TestFirstPageWaitsOnlyForOthersThatFailAlikeAndNotForLong(t *testing.T) {
	for name, c := range map[string]struct {
		other         fault
		options       Options
		restart, wait bool
	}{
		"the other passes":      {other: noFault},
		"it fails otherwise":    {other: notFound},
		"it pages others":       {other: badGateway, options: Options{Routes: []Route{{Services: []string{"b"}}}}},
		"it fails alike":        {other: badGateway, wait: true},
		"probe restarts midway": {other: badGateway, wait: true, restart: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGroupRig(t, c.options, "a", "b")
			r.rounds(2, all(badGateway, "a"))
			r.meet(c.other, "b")
			r.rounds(1, all(badGateway, "a"))
			if c.wait {
				r.wait(3 * time.Second)
				r.hears()
				if c.restart {
					r.restart()
				} else {
					r.wait(time.Second)
				}
			}
			r.hears("pager opened a")
		})
	}
}

func TestOutageThatEndsDuringTheWaitStillPages(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b")
	r.options.Services[0].Journeys[0].Rule.Consecutive = 1
	r.Configure(r.options, r.now)
	r.rounds(1, all(badGateway, "a", "b"))
	r.hears()
	r.meet(noFault, "a")
	r.wait(time.Second)
	r.hears("pager opened a", "pager resolved a")
}

func TestWhatCountsAsOneCause(t *testing.T) {
	with := func(f fault, edit func(*checks.Answer)) fault {
		edit(&f.answer)
		return f
	}
	behindIngress := func(f fault) fault { return with(f, func(a *checks.Answer) { a.Address = "10.0.0.1:443" }) }
	saying := func(words string) fault {
		return with(statusAt(500, "shop"), func(a *checks.Answer) { a.Error = words })
	}
	inHeader := func(words string) fault {
		return with(saying("Internal Server Error"), func(a *checks.Answer) { a.Headers = map[string]string{"x-error-message": words} })
	}
	inPage := func(words string) fault {
		return with(statusAt(500, "shop"), func(a *checks.Answer) { a.Title, a.Text = "Shop", "Sorry\n"+words })
	}
	at := func(host string, class checks.Class, message string) fault {
		return fault{class, message, checks.Answer{URL: "https://" + host, Certificate: "*.example.com"}, ""}
	}
	expired := func(host string) fault {
		return at(host, checks.ClassTLS, "TLS with "+host+":443 failed: the certificate expired at 2027-01-04T12:00:00Z")
	}
	token := func(host, rest string) fault {
		return at(host, checks.ClassAuth, "the token server https://login "+rest)
	}
	expect := func(host, message string) fault { return behindIngress(at(host, checks.ClassExpect, message)) }
	for name, c := range map[string]struct {
		a, b   fault
		shared string
	}{
		"an origin, however written": {badGateway, statusAt(502, "Shop:443"), "status 502 Bad Gateway from https://shop"},
		"an address": {
			behindIngress(statusAt(503, "one")), behindIngress(statusAt(503, "two")), "status 503 Service Unavailable from 10.0.0.1:443",
		},
		"a certificate": {expired("one"), expired("two"), "a TLS failure with the certificate *.example.com"},
		"a token server": {
			token("one", "answered 503 Service Unavailable: id 12"), token("two", "answered 503 Service Unavailable: id 34"),
			"the token server https://login answered 503 Service Unavailable",
		},
		"a token server that hangs": {
			token("one", "gave no token within the journey's timeout of 5s"),
			token("two", "failed: no answer within the journey's timeout of 3s"),
			"the token server https://login gave no token in time",
		},
		"one error with two ids": {
			saying("no db, request a81f"), saying("no db, request 77c0"), "status 500 Internal Server Error from https://shop",
		},
		"one wrong answer": {
			expect("shop", "total > 0: saw 0"), expect("shop", "total > 0: saw 0"), "total > 0: saw 0 at https://shop",
		},
		"one error in a header": {
			inHeader("redis refused request a81f"), inHeader("redis refused request 77c0"),
			"status 500 Internal Server Error from https://shop",
		},
		"two errors in a header":      {a: inHeader("disk quota exceeded"), b: inHeader("redis connection refused")},
		"two errors under one title":  {a: inPage("disk quota exceeded"), b: inPage("redis connection refused")},
		"two errors with one status":  {a: saying("no db"), b: saying("out of stock")},
		"two statuses at one address": {a: behindIngress(statusAt(503, "one")), b: behindIngress(statusAt(500, "two"))},
		"two origins":                 {a: statusAt(502, "one"), b: statusAt(502, "two")},
		"two expectations":            {a: expect("shop", "total > 0: saw 0"), b: expect("shop", "stock > 0: saw 0")},
		"wrong answers of two hosts":  {a: expect("one", "up: saw false"), b: expect("two", "up: saw false")},
		"a certificate that works":    {a: at("one", checks.ClassTimeout, "no answer"), b: at("two", checks.ClassTimeout, "no answer")},
		"two reasons for no token": {
			a: token("one", "answered 400 Bad Request: invalid_scope"), b: token("two", "answered 400 Bad Request: invalid_client"),
		},
		"templates": {a: at("shop", checks.ClassTemplate, "no value"), b: at("shop", checks.ClassTemplate, "no value")},
		"refused and timed out": {
			a: at("shop", checks.ClassConnect, "cannot connect to shop:443: connection refused"),
			b: at("shop", checks.ClassConnect, "cannot connect to shop:443 within 3s"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGroupRig(t, Options{}, "a", "b")
			r.rounds(3, map[string]fault{"a": c.a, "b": c.b})
			if c.shared == "" {
				r.hears("pager opened a", "pager opened b")
			} else if got := r.hears("pager opened a +b")[0].Members[0].Shared; got != c.shared {
				t.Errorf("they share %q, want %q", got, c.shared)
			}
		})
	}
}

func TestLateServiceJoinsOnlyIfItBeganTogether(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b", "c")
	r.rounds(6, map[string]fault{"a": badGateway, "b": noFault, "c": noFault})
	r.hears("pager opened a")
	r.rounds(40, map[string]fault{"a": badGateway, "b": badGateway, "c": noFault})
	r.hears("pager joined a +b")
	r.rounds(3, all(badGateway, "a", "b", "c"))
	r.hears("pager opened c")
}

func TestEveryRouteHasItsPeopleToldAndReminded(t *testing.T) {
	route := func(service, to, mention string, remind time.Duration) Route {
		return Route{Services: []string{service}, Destinations: []string{to}, Mentions: []string{mention}, Remind: remind}
	}
	r := newGroupRig(t, Options{
		Destinations: []Destination{{Name: "all", Events: groupingEvents}, {Name: "team", Events: groupingEvents}},
		Routes: []Route{
			route("a", "all", "A", 0), route("b", "all", "B", time.Minute), route("c", "all", "C", 0), route("b", "team", "T", 0),
		},
	}, "a", "b", "c")
	r.rounds(3, all(badGateway, "a", "b"))
	r.hears("all opened a +b @A @B", "team opened b @T")
	r.rounds(3, all(badGateway, "a", "b", "c"))
	r.hears("all joined a +c +b @C")
	r.rounds(9, all(badGateway, "a", "b", "c"))
	r.hears("all reminder a +c +b @A @B @C")

	r.Acknowledge(r.incidentOf("c"), "kim", r.now)
	r.Acknowledge(r.incidentOf("a"), "kim", r.now)
	r.rounds(30, all(badGateway, "a", "b", "c"))
	r.hears("all acknowledged a +c +b")
	if !r.byName["b"].incident.AcknowledgedAt.IsZero() {
		t.Error("b, for which another team was paged, is acknowledged")
	}
}

// remindedTeams has a route for each of a, b and c. Those of a and c mention the same team.
func remindedTeams(t *testing.T) groupRig {
	var routes []Route
	for service, team := range map[string]string{"a": "A", "b": "B", "c": "A"} {
		route := Route{Services: []string{service}, Destinations: []string{"pager"}, Mentions: []string{team}, Remind: time.Minute}
		routes = append(routes, route)
	}
	return newGroupRig(t, Options{Routes: routes}, "a", "b", "c")
}

func TestAcknowledgementDoesNotStandForATeamThatComesLater(t *testing.T) {
	r := remindedTeams(t)
	r.rounds(3, all(badGateway, "a"))
	r.Acknowledge(r.incidentOf("a"), "kim", r.now)
	r.rounds(16, all(badGateway, "a", "b", "c"))
	r.hears("pager opened a @A", "pager acknowledged a", "pager joined a +c", "pager opened b @B", "pager reminder b @B")
}

func TestSilencedMemberHasNobodyPinged(t *testing.T) {
	r := remindedTeams(t)
	r.rounds(3, all(badGateway, "a", "b"))
	r.Silence(Silence{Service: "b", Until: r.now.Add(time.Hour)}, r.now)
	r.rounds(12, all(badGateway, "a", "b"))
	r.hears("pager opened a +b @A @B", "pager reminder a +b @A")
}

func TestEscalationThatIsGivenUpIsSentAgainWithoutItsMembers(t *testing.T) {
	r := failingTogether(t)
	r.pods("a", Unready)
	r.rounds(1, all(badGateway, "a", "b", "c"))
	r.NoteGivenUp(r.hears("pager escalated a +b +c"), r.now)
	r.wait(time.Second)
	r.hears("pager escalated a", "pager opened b", "pager opened c")
}

func TestWorseMemberLeadsOrEscalatesThePage(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b")
	r.pods("b", Unready)
	r.rounds(3, all(badGateway, "a", "b"))
	r.hears("pager opened b +a")

	r = failingTogether(t)
	r.pods("b", Unready)
	r.pods("c", Unready)
	r.rounds(5, all(badGateway, "a", "b", "c"))
	if m := r.hears("pager escalated a +b +c")[0].Members[0]; m.Verdict != Down {
		t.Errorf("the escalation has %+v", m)
	}
}

func TestRealOutageIsNeverOnAPageThatMayBeOnlyProbe(t *testing.T) {
	limited := statusAt(429, "shop")
	limited.refusal = checks.RefusedByRateLimit
	r := newGroupRig(t, Options{}, "a", "b", "c")
	r.rounds(3, all(limited, "a", "b"))
	r.hears("pager opened a +b")
	r.pods("c", Unready)
	r.rounds(3, all(limited, "a", "b", "c"))
	r.hears("pager opened c")
	r.rounds(5, map[string]fault{"a": limited, "b": badGateway, "c": limited})
	r.hears("pager opened b", "pager escalated b")
}

func TestWarningIsNoPageToJoin(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b")
	r.play("a=SSS")
	r.rounds(3, all(badGateway, "b"))
	r.hears("pager opened a", "pager opened b")
}

func TestMembersThatStillFailPageWhenTheirPageNoLongerStandsForThem(t *testing.T) {
	reconfigure := func(edit func(*Options)) func(groupRig) {
		return func(r groupRig) {
			edit(&r.options)
			r.Configure(r.options, r.now)
		}
	}
	for name, c := range map[string]struct {
		change func(groupRig)
		faults map[string]fault
		want   []string
	}{
		"the leader recovers": {faults: all(noFault, "a"), want: []string{"pager opened b +c", "pager resolved a -b -c"}},
		"it fails otherwise":  {faults: all(notFound, "a"), want: []string{"pager opened b +c"}},
		"one fails otherwise": {faults: all(notFound, "c"), want: []string{"pager opened c"}},
		"all fail otherwise":  {faults: all(notFound, "a", "b", "c")},
		"it is silenced": {
			change: func(r groupRig) { r.Silence(Silence{Service: "a", Until: r.now.Add(time.Hour)}, r.now) },
			want:   []string{"pager opened b +c"},
		},
		"all are silenced": {change: func(r groupRig) { r.Silence(Silence{Service: AllServices, Until: r.now.Add(time.Minute)}, r.now) }},
		"it is in maintenance": {
			change: func(r groupRig) {
				r.options.Maintenance = []Maintenance{{Services: []string{"a"}, Start: r.now, Duration: time.Hour}}
				r.Configure(r.options, r.now)
			},
			want: []string{"pager opened b +c"},
		},
		"it is removed": {
			change: reconfigure(func(o *Options) { o.Services = o.Services[1:] }),
			want:   []string{"pager opened b +c", "pager resolved a -b -c"},
		},
		"it is renamed": {
			change: reconfigure(func(o *Options) { o.Services[0].Name, o.Services[0].HasReadiness = "z", false }),
			want:   []string{"pager opened b +c +z", "pager resolved a -b -c"},
		},
		"grouping is turned off": {
			change: reconfigure(func(o *Options) { o.Destinations = []Destination{{Name: "pager"}} }),
			want:   []string{"pager opened b", "pager opened c"},
		},
		"nothing changes": {},
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				r := failingTogether(t)
				if restart {
					r.restart()
					for _, s := range r.options.Services {
						r.pods(s.Name, Ready)
					}
				}
				if c.change != nil {
					c.change(r)
				}
				faults := all(badGateway, "a", "b", "c")
				for service, f := range c.faults {
					faults[service] = f
				}
				r.rounds(30, faults)
				r.hears(c.want...)
			})
		}
	}
}

func TestFailuresThatTakeTurnsStayOnOnePage(t *testing.T) {
	r := failingTogether(t)
	for range 20 {
		r.rounds(1, map[string]fault{"a": badGateway, "b": notFound, "c": badGateway})
		r.rounds(1, map[string]fault{"a": notFound, "b": badGateway, "c": notFound})
	}
	r.hears()
}

func TestPageOutlivesItsLeaderThroughARestart(t *testing.T) {
	r := failingTogether(t)
	r.rounds(30, all(noFault, "a"))
	r.restart()
	r.hears()
	r.pods("b", Ready)
	r.pods("c", Ready)
	r.rounds(30, all(noFault, "a", "b", "c"))
	r.hears("pager resolved a -b -c")
	r.restart()
	r.hears()
}

func TestLeaderThatFailsAgainEndsItsPageTruthfullyAndPages(t *testing.T) {
	r := failingTogether(t)
	r.rounds(25, all(noFault, "a"))
	r.hears()
	r.rounds(3, all(notFound, "a"))
	sent := r.hears("pager resolved a -b -c", "pager opened b +c", "pager opened a")
	if !strings.HasSuffix(sent[0].Incident.Resolution, "in trouble again") || sent[0].Members[0].Verdict == Healthy {
		t.Errorf("the resolution says %q and %+v", sent[0].Incident.Resolution, sent[0].Members)
	}
}

func TestSharedOutageThatRecursPagesTwiceAndAgainWhenItLasts(t *testing.T) {
	r := failingTogether(t)
	episode := func() {
		r.rounds(30, all(noFault, "a", "b", "c"))
		r.rounds(2, all(badGateway, "c"))
		r.rounds(10, all(badGateway, "a", "b", "c"))
	}
	episode()
	r.hears("pager resolved a -b -c", "pager opened c", "pager joined c +a +b")
	for range 3 {
		episode()
	}
	r.hears()
	r.rounds(80, all(badGateway, "a", "b", "c"))
	if sent := r.hears("pager escalated c +a +b", "pager joined c +a +b"); sent[0].Raises != 1 {
		t.Errorf("the page was raised %d times", sent[0].Raises)
	}
}

func TestPageNamesWhatItsMembersAffect(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b", "c")
	r.options.Services[2].DependsOn = []string{"b"}
	r.Configure(r.options, r.now)
	r.rounds(3, map[string]fault{"a": badGateway, "b": badGateway, "c": statusAt(500, "other")})
	if got := r.hears("pager opened a +b")[0].Members[0].Affected; !slices.Equal(got, []string{"c"}) {
		t.Errorf("b affects %v", got)
	}
}

func TestServicesPageOneByOneWhenTheirPageIsGivenUp(t *testing.T) {
	r := newGroupRig(t, Options{}, "a", "b", "c")
	r.rounds(3, all(badGateway, "a", "b", "c"))
	r.NoteGivenUp(r.hears("pager opened a +b +c"), r.now)
	r.wait(time.Second)
	r.NoteGivenUp(r.hears("pager opened a", "pager opened b", "pager opened c"), r.now)
	r.rounds(5, all(badGateway, "a", "b", "c"))
	r.hears()
}

func manyNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("service-%03d", i)
	}
	return names
}

func TestTrickleOfServicesGivesFewNotices(t *testing.T) {
	names := manyNames(500)
	r := newGroupRig(t, Options{}, names...)
	for second := range 180 {
		for i := second % 60; i < len(names); i += 60 {
			r.meet(badGateway, names[i])
		}
		r.wait(time.Second)
	}
	r.wait(longestJoinWait)
	if len(r.sent) > 6 || r.sent[0].Event != Opened || len(r.sent[len(r.sent)-1].Members) != len(names)-1 {
		t.Errorf("sent %d notifications, the last with %d members", len(r.sent), len(r.sent[len(r.sent)-1].Members))
	}
}

func BenchmarkEvaluateSharedPage(b *testing.B) {
	for name, events := range map[string][]Event{"grouped": groupingEvents, "ungrouped": allEvents} {
		b.Run(name, func(b *testing.B) {
			names := manyNames(500)
			r := newGroupRig(nil, Options{Destinations: []Destination{{Name: "pager", Events: events}}}, names...)
			r.rounds(3, all(badGateway, names...))
			for b.Loop() {
				r.Evaluate(r.now)
			}
		})
	}
}

func TestAPageThatIsSharedAtSeveralNotifiersIsNotedOnce(t *testing.T) {
	both := []Destination{{Name: "pager", Events: groupingEvents}, {Name: "mail", Events: groupingEvents}}
	r := newGroupRig(t, Options{Destinations: both}, "a", "b")
	r.rounds(3, all(badGateway, "a", "b"))
	const want = "shares the page of a at pager, mail: status 502 Bad Gateway from https://shop"
	if timeline := r.byName["b"].incident.Timeline; len(timeline) != 2 || timeline[1].Text != want {
		t.Errorf("the timeline is %v", timeline)
	}
}

func TestAnOlderOutageThatWasHeldBackJoinsAPageWithoutMakingItWorse(t *testing.T) {
	r := newGroupRig(t, Options{}, "search", "checkout")
	r.SetReadiness("search", Readiness{State: Unknown}, r.now)
	r.SetReadiness("checkout", Readiness{Ready, 1, 1, ""}, r.now)
	r.Internal(insider.Key{}).AdoptSilence(Silence{ID: "quiet", Service: "checkout", Until: r.now.Add(time.Minute)})
	r.rounds(5, all(badGateway, "checkout"))
	r.rounds(15, all(badGateway, "search", "checkout"))
	r.expect("pager opened search failing", "pager joined search failing")
}
