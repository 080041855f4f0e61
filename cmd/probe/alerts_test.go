package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

var (
	faultSeed   = flag.Uint64("fault-seed", 1, "seed of the fault test")
	faultRounds = flag.Int("fault-rounds", 4, "outages in the fault test")
)

func webhookNotifier(name string, slack *slacktest.Server) string {
	return fmt.Sprintf("\n---\nnotifiers: [{name: %s, slack: {webhook_url: %q}}]\n", name, slack.WebhookURL())
}

// misbehave makes about a third of the posts go wrong. It returns how many may have arrived unconfirmed.
func misbehave(slack *slacktest.Server, seed uint64) (lostReplies func() int) {
	random, lost := rand.New(rand.NewPCG(seed, 2)), make(chan struct{}, 10_000)
	faults := []slacktest.Fault{slacktest.RateLimited, slacktest.ServerError, slacktest.LoseReply, slacktest.LoseReply, slacktest.Hang}
	slack.SetFaults(func(method string) slacktest.Fault {
		pick := random.IntN(3 * len(faults))
		if pick >= len(faults) || !slices.Contains([]string{"webhook", "chat.postMessage", "chat.update"}, method) {
			return slacktest.None
		}
		if faults[pick] == slacktest.LoseReply {
			lost <- struct{}{}
		}
		return faults[pick]
	})
	return func() int { return len(lost) }
}

// told reduces a channel to "opened ID" and "resolved ID", and counts the messages that repeat the one before.
func told(slack *slacktest.Server) (story []string, duplicates int) {
	ids := map[string]string{} // by message
	for _, m := range slack.Messages() {
		// The footer comes last. The evidence before it may name an earlier incident.
		parts := strings.Split(m.Blocks, "incident ")
		id := parts[len(parts)-1]
		if m.ThreadTS != "" {
			id = ids[m.ThreadTS]
		}
		ids[m.TS] = id[:min(len(id), 10)]
		line := "opened " + ids[m.TS]
		if strings.HasPrefix(m.FirstText, "Resolved") {
			line = "resolved " + ids[m.TS]
		}
		if len(story) > 0 && story[len(story)-1] == line {
			duplicates++
		} else {
			story = append(story, line)
		}
	}
	return story, duplicates
}

func TestEveryIncidentIsToldInOrderThroughKillsAndSlackFaults(t *testing.T) {
	hook := slacktest.Start(t)
	p, target, bot := startShop(t, webhookNotifier("hook", hook))
	// Each round is to be an incident of its own.
	separate := strings.Replace(shopConfig(target, bot), "defaults: {", "defaults: {alert: {flapping: off}, ", 1)
	p.Configure(separate + webhookNotifier("hook", hook))
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	misbehave(bot, *faultSeed)
	lostReplies := misbehave(hook, *faultSeed+1)
	random, kills := rand.New(rand.NewPCG(*faultSeed, 1)), 0
	for range *faultRounds {
		for _, phase := range []struct {
			mode    probetest.Mode
			verdict alerting.Verdict
		}{{probetest.Broken, alerting.ReadyButFailing}, {probetest.Up, alerting.Healthy}} {
			target.Set(phase.mode, "/checkout")
			for range 1 + random.IntN(2) {
				time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
				p.Kill()
				p.Start()
				kills++
			}
			p.AwaitVerdict("checkout", phase.verdict)
			probetest.Eventually(t, "the incident to follow", func() bool {
				incidents := p.Incidents()
				return len(incidents) > 0 && (incidents[0].ResolvedAt == nil) == (phase.mode == probetest.Broken)
			})
			p.AwaitRuns("dry-run-checkout", 1) // writes keep their order, so the incident is on disk too
		}
	}
	bot.Always(slacktest.None)
	hook.Always(slacktest.None)
	p.AwaitDelivery()

	var want []string
	for _, i := range slices.Backward(p.Incidents()) {
		want = append(want, "opened "+i.ID, "resolved "+i.ID)
	}
	botStory, botDuplicates := told(bot)
	hookStory, hookDuplicates := told(hook)
	t.Logf("%d incidents, %d kills; duplicates: bot %d, webhook %d after %d lost replies",
		len(want)/2, kills, botDuplicates, hookDuplicates, lostReplies())
	if len(want) != 2**faultRounds || !slices.Equal(botStory, want) || !slices.Equal(hookStory, want) {
		t.Errorf("want    %q\nbot     %q\nwebhook %q", want, botStory, hookStory)
	}
	if botDuplicates > 0 || hookDuplicates > lostReplies()+kills {
		t.Error("want no duplicate by bot, and by webhook at most one for each lost reply or kill")
	}
}

func TestBrokenNotifierIsReportedOnTheOthersAndLosesNothing(t *testing.T) {
	backup := slacktest.Start(t)
	p, target, slack := startShop(t, webhookNotifier("backup", backup))
	slack.Always("not_in_channel")
	p.Expect("notify-test oncall", 4, "invite the app to the channel")
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, backup, "probe: alerts are not reaching oncall")
	wantText(t, p.Text("/metrics"), `probe_notifier_failing{error="permanent",notifier="oncall"} 1`)
	wantText(t, p.Text("/api/v1/notifiers"), "not_in_channel")
	wantText(t, p.Log.String(), `level=ERROR msg="delivery was refused" notifier=oncall`)

	target.Set(probetest.Up, "/checkout")
	awaitMessage(t, backup, "checkout has recovered")
	slack.Always(slacktest.None)
	awaitMessage(t, slack, "checkout has recovered")
	awaitMessage(t, backup, "alerts are reaching oncall again")
	if got := posted(slack); len(got) != 2 || got[0] != headline {
		t.Errorf("Slack got %q", got)
	}
	p.Expect("notify-test", 0, "✓ oncall", "✓ backup")
	awaitMessage(t, slack, "[TEST]")
}

func TestFiftyServicesFailingGiveOnePageOrADigestWithinTheRateLimit(t *testing.T) {
	var journeys strings.Builder
	for i := range 50 {
		fmt.Fprintf(&journeys, "  - {name: service-%02d, every: 1s, steps: [{url: /shared}]}\n", i)
	}
	slack := slacktest.Start(t)
	ungrouped := fmt.Sprintf("---\nnotifiers: [{name: each, grouping: off, slack: {webhook_url: %q}}]\n", slack.WebhookURL())
	_, target, grouped := startShop(t, journeys.String()+ungrouped)
	target.Set(probetest.Broken, "/shared")
	for i := range 50 {
		awaitMessage(t, slack, fmt.Sprintf("service-%02d", i))
	}
	if len(slack.Messages()) > 6 || slack.Throttled() > 0 {
		t.Errorf("%d calls were throttled; messages: %q", slack.Throttled(), posted(slack))
	}
	awaitMessage(t, grouped, "50 services began to fail together (status 503 Service Unavailable from "+target.URL+")")
	if pages := slices.DeleteFunc(grouped.Messages(), func(m slacktest.Message) bool { return m.ThreadTS != "" }); len(pages) != 1 {
		t.Errorf("messages: %q", posted(grouped))
	}
}

func TestButtonsAndSilences(t *testing.T) {
	p, target, slack := startShop(t, "routes: [{notifiers: oncall, mention: U0SAM, remind: 2s}]")
	p.Expect("silence chekout --reason deploy --addr "+p.Admin, 2, `did you mean "checkout"`)
	p.Expect("silence checkout --for 2h --reason deploy --by ana --addr "+p.Admin, 0, "Silenced checkout")
	p.Kill()
	target.Set(probetest.Broken, "/checkout")
	p.Start().AwaitVerdict("checkout", alerting.ReadyButFailing)
	p.AwaitRuns("dry-run-checkout", 5)
	silence := probetest.Get[apijson.SilenceList](p, "/silences").Silences[0]
	if by := p.Incidents()[0].SuppressedBy; by != "silence:"+silence.ID || silence.By != "ana" || len(slack.Messages()) > 0 {
		t.Fatalf("suppressed by %q, silence %+v, messages %q", by, silence, posted(slack))
	}
	p.Expect("silence --end "+silence.ID+" --addr "+p.Admin, 0)
	awaitMessage(t, slack, "Still open after")

	page := slack.Messages()[0]
	for _, label := range []string{"Acknowledge", "Silence 1h", "Silence 1h"} {
		req, err := slacktest.SignedRequest(p.Admin+"/api/v1/slack/actions", page.Click(label), slacktest.SigningSecret, time.Now())
		probetest.Must(t, err)
		res, err := http.DefaultClient.Do(req)
		probetest.Must(t, err)
		probetest.Must(t, res.Body.Close())
	}
	probetest.Eventually(t, "the message to show both", func() bool {
		blocks := slack.Messages()[0].Blocks
		return strings.Contains(blocks, "acknowledged by sam in Slack") && strings.Contains(blocks, "held back by")
	})
	silences := probetest.Get[apijson.SilenceList](p, "/silences").Silences
	if len(silences) != 1 || !slices.Equal(page.Pings, []string{"@U0SAM"}) {
		t.Errorf("silences %+v, pings %v", silences, page.Pings)
	}
}

func TestDependencyTakesThePage(t *testing.T) {
	p, target, slack := startShop(t, "  - {name: storefront, steps: [{url: /home}]}\n---\n"+
		"services: [{name: storefront, depends_on: checkout}]")
	p.AwaitVerdict("storefront", alerting.Healthy)
	target.Set(probetest.Broken, "/home", "/checkout")
	awaitMessage(t, slack, headline)
	p.AwaitVerdict("storefront", alerting.Failing)
	p.AwaitRuns("storefront", 5)
	wantText(t, slack.Messages()[0].FirstText, "Also affected, through checkout: storefront.")
	if len(slack.Messages()) != 1 {
		t.Errorf("Slack got %q", posted(slack))
	}
	target.Set(probetest.Up, "/checkout")
	awaitMessage(t, slack, "storefront: its journey is failing")
}

func TestOwnNetworkIsOnePageAndNoDowntime(t *testing.T) {
	p, target, slack := startShop(t, "  - {name: search, steps: [{url: /search}]}\ncontrols: [TARGET/control]")
	target.Set(probetest.Drops, "/control", "/checkout", "/search")
	awaitMessage(t, slack, "probe: its own network is down")
	p.AwaitRuns("search", 5)
	wantText(t, p.Text("/metrics"), `probe_journey_runs_total{journey="search",outcome="fail",service="search"} 0`, `reason="network"`)
	if len(p.Incidents()) != 1 {
		t.Errorf("incidents: %+v", p.Incidents())
	}
	target.Set(probetest.Up, "/control", "/search")
	awaitMessage(t, slack, "probe no longer reports “its own network is down")
	awaitMessage(t, slack, headline)
}

func TestHeartbeatStopsWhenNoJourneyRuns(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, strings.Replace(shopConfig(target, slacktest.Start(t)), "timeout: 5s}", "timeout: 1s}", 1)+
		"heartbeat: {url: "+target.URL+"/beat, every: 100ms}").Start()
	probetest.Eventually(t, "heartbeats", func() bool { return target.Requests("/beat") >= 3 })
	target.Set(probetest.PlacesOrders, "/checkout") // quarantines the only journey
	probetest.Eventually(t, "a second without a heartbeat", func() bool {
		beats, polls := target.Requests("/beat"), target.Requests("/ready")
		probetest.Eventually(t, "readiness polls", func() bool { return target.Requests("/ready") > polls+30 })
		return target.Requests("/beat") == beats
	})
	p.Text("/healthz")
}

func TestRetryAfterPutsOffConfirmationWithoutCancellingIt(t *testing.T) {
	t.Parallel()
	arrivals := make(chan time.Time, 100)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrivals <- time.Now()
		w.Header().Set("Retry-After", "11") // longer than probe would wait by itself
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer busy.Close()
	p := probetest.New(t, "journeys: [{name: hourly, every: 1h, steps: [{url: '"+busy.URL+"'}]}]").Start()
	p.AwaitVerdict("hourly", alerting.Failing)
	if first, second := <-arrivals, <-arrivals; second.Sub(first) < 11*time.Second {
		t.Errorf("it came back after %s", second.Sub(first))
	}
}
