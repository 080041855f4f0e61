package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestRenamedNotifierResolvesInTheSameThread(t *testing.T) {
	p, target, slack := startShop(t, "")
	named := func(name string) string {
		return strings.Replace(shopConfig(target, slack), "name: oncall", "name: "+name, 1)
	}
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)
	p.AwaitDelivery()

	p.Configure(named("second"))
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	slack.Always(slacktest.ServerError)
	target.Set(probetest.Up, "/checkout")
	probetest.Eventually(t, "the resolution", func() bool { return p.Incidents()[0].ResolvedAt != nil })
	p.Stop()
	p.Configure(named("third"))
	slack.Always(slacktest.None)
	p.Start()

	awaitMessage(t, slack, "checkout has recovered")
	p.AwaitDelivery()
	if m := slack.Messages(); len(m) != 2 || m[1].ThreadTS != m[0].TS || !strings.HasPrefix(m[0].Text, "Resolved") {
		t.Errorf("messages: %+v", m)
	}
}

func TestRemovedNotifierIsReportedAndPagedWhenItComesBack(t *testing.T) {
	hook := slacktest.Start(t)
	hook.Always(slacktest.ServerError)
	p, target, slack := startShop(t, webhookNotifier("hook", hook))
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)

	p.Configure(shopConfig(target, slack))
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
	wantText(t, p.Text("/metrics"), `probe_notifications_given_up_total{notifier="hook"} 1`)
	probetest.Eventually(t, "the log and the deliveries to say so", func() bool {
		return strings.Contains(p.Text("/api/v1/incidents/"+p.Incidents()[0].ID), "no longer in the config") &&
			strings.Contains(p.Log.String(), `level=ERROR msg="notifications were given up`)
	})

	p.Stop()
	hook.Always(slacktest.None)
	p.Configure(shopConfig(target, slack) + webhookNotifier("hook", hook))
	p.Start().AwaitRuns("dry-run-checkout", 2)
	awaitMessage(t, hook, headline)
	p.AwaitDelivery()
	if got := posted(hook); len(got) != 1 {
		t.Errorf("the webhook got %q", got)
	}
}

func TestRecurrencePagesInTheSameThreadAfterARestart(t *testing.T) {
	p, target, slack := startShop(t, "routes: [{notifiers: oncall, mention: U0SAM}]")
	shows := func(icon string) func() bool {
		return func() bool { return strings.Contains(slack.Messages()[0].Blocks, icon) }
	}
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)
	target.Set(probetest.Up, "/checkout")
	awaitMessage(t, slack, "checkout has recovered")
	p.AwaitDelivery()
	p.Stop()

	// The second page fails, and then loses its reply. The search for it must find neither too much nor too little.
	faults := []slacktest.Fault{slacktest.ServerError, slacktest.LoseReply}
	slack.SetFaults(func(method string) slacktest.Fault {
		if method != "chat.postMessage" || len(faults) == 0 {
			return slacktest.None
		}
		next := faults[0]
		faults = faults[1:]
		return next
	})
	target.Set(probetest.Broken, "/checkout")
	p.Start()
	awaitMessage(t, slack, "the outage recurs")
	probetest.Eventually(t, "the first message to turn red", shows(":red_circle:"))
	p.AwaitDelivery()
	m := slack.Messages()
	if len(m) != 3 || m[2].ThreadTS != m[0].TS || !m[2].Broadcast || !slices.Equal(m[2].Pings, []string{"@U0SAM"}) {
		t.Errorf("messages: %+v", m)
	}
	target.Set(probetest.Up, "/checkout")
	probetest.Eventually(t, "the first message to calm down", shows(":eyes:"))
}

func TestReminderThatWaitedIsNotSentAfterTheAcknowledgement(t *testing.T) {
	hook := slacktest.Start(t)
	hook.Always(slacktest.ServerError)
	p, target, _ := startShop(t, webhookNotifier("hook", hook)+"routes: [{notifiers: hook, remind: 2s}]")
	target.Set(probetest.Broken, "/checkout")
	probetest.Eventually(t, "a queued reminder", func() bool {
		return len(p.Incidents()) > 0 && slices.ContainsFunc(
			probetest.Get[apijson.IncidentInFull](p, "/incidents/"+p.Incidents()[0].ID).Deliveries,
			func(d apijson.Delivery) bool { return d.Event == alerting.Reminder })
	})
	p.Call(http.MethodPost, fmt.Sprintf("/api/v1/incidents/%s/acknowledge", p.Incidents()[0].ID), "{}", http.StatusOK)
	hook.Always(slacktest.None)
	p.AwaitDelivery()
	got := strings.Join(posted(hook), "\n")
	if !strings.Contains(got, headline) || strings.Contains(got, "Still open") {
		t.Errorf("the webhook got %q", got)
	}
}
