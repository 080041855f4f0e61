package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func event(e alerting.Event, ref string) alerting.Notification {
	const id = "a"
	now := time.Now()
	n := alerting.Notification{ID: id + "-" + string(e), Event: e, At: now, Ref: ref, Incident: alerting.Incident{
		ID: id, Kind: alerting.Availability, Subject: "checkout", Service: "checkout",
		Verdict: alerting.ReadyButFailing, Severity: alerting.Critical,
		Title: "checkout: 3/3 pods ready, but pay is failing", Since: now.Add(-23 * time.Minute), OpenedAt: now,
		Runbook:   "https://wiki.test/a|b?x=1&y=2",
		Readiness: alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3},
		Journeys: []alerting.Trouble{{
			Journey: "pay", Outcome: checks.Fail, Bad: 3, Runs: 4, Since: now,
			Failure: &checks.Failure{Step: "order", Message: "status is 504"},
		}},
	}}
	if e == alerting.Resolved {
		n.Incident.ResolvedAt = now
		n.Incident.Resolution = "checkout has recovered"
	}
	return n
}

func app(s *slacktest.Server) BotOptions {
	return BotOptions{Token: slacktest.Token, Channel: slacktest.Channel, APIURL: s.APIURL(), AppToken: slacktest.AppToken}
}

func botOf(s *slacktest.Server) alerting.Notifier { return app(s).Destination("").Notifier }

var ways = map[string]func(*slacktest.Server) alerting.Notifier{
	"bot": botOf, "webhook": func(s *slacktest.Server) alerting.Notifier { return Webhook{URL: s.WebhookURL()} },
}

func send(t *testing.T, to alerting.Notifier, batch ...alerting.Notification) string {
	t.Helper()
	refs, err := to.Notify(t.Context(), batch)
	if err != nil {
		t.Fatal(err)
	}
	return append(refs, "")[0]
}

func TestMessageSaysWhatFailsWhereAndSinceWhen(t *testing.T) {
	for name, way := range ways {
		s := slacktest.Start(t)
		n := event(alerting.Opened, "")
		n.Mentions = []string{"@here", "S0TEAM"}
		send(t, way(s), n)
		m := s.Messages()[0]
		parts := []string{"checkout: 3/3 pods ready, but pay is failing", "order", "status is 504", "3 of 4 runs failed since"}
		for _, want := range parts {
			if !strings.Contains(m.Text, want) || !strings.Contains(m.Blocks, want) {
				t.Errorf("%s: %q is missing from %+v", name, want, m)
			}
		}
		if !slices.Equal(m.Pings, []string{"!here", "!subteam^S0TEAM"}) || m.Unfurls ||
			!strings.Contains(m.Blocks, `https://wiki.test/a%7Cb?x=1\u0026amp;y=2|Runbook`) {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func TestHostileTextMakesAValidMessageThatPingsNobody(t *testing.T) {
	hostile := "\"<!channel> @channel <@U1> ``` & 😀" + strings.Repeat("<&>😀", 2500)
	n := event(alerting.Opened, "")
	i := &n.Incident
	i.Title, i.Detail, i.Cause, i.Location, i.AcknowledgedBy, i.Subject = hostile, hostile, hostile, hostile, hostile, hostile
	trouble := alerting.Trouble{Journey: hostile, Outcome: checks.Fail, Failure: &checks.Failure{Step: hostile, Message: hostile}}
	i.Journeys = slices.Repeat([]alerting.Trouble{trouble}, 100)
	for name, way := range ways {
		s := slacktest.Start(t)
		to := way(s)
		update := n
		update.Event = alerting.Updated
		update.Ref = send(t, to, n)
		send(t, to, slices.Repeat([]alerting.Notification{n}, longestBatch)...)
		send(t, to, update)
		for _, m := range s.Messages() {
			if m.Blocks == "" || len(m.Pings) > 0 {
				t.Errorf("%s: pings %v, %d bytes of blocks", name, m.Pings, len(m.Blocks))
			}
		}
	}
}

func TestRejectedBlocksGoOutAsPlainText(t *testing.T) {
	for name, way := range ways {
		s := slacktest.Start(t)
		next := slacktest.Fault("invalid_blocks")
		s.SetFaults(func(string) (fault slacktest.Fault) { fault, next = next, slacktest.None; return fault })
		send(t, way(s), event(alerting.Opened, ""))
		if m := s.Messages(); len(m) != 1 || m[0].Blocks != "" || !strings.Contains(m[0].Text, "status is 504") {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func TestErrorsAreSortedByWhatToDoAboutThem(t *testing.T) {
	for name, way := range ways {
		for fault, want := range map[slacktest.Fault]alerting.DeliveryError{
			slacktest.RateLimited: {RetryAfter: time.Second}, slacktest.ServerError: {}, slacktest.LoseReply: {}, slacktest.Hang: {},
			"channel_not_found": {Permanent: true}, "invalid_blocks": {Rejected: true},
		} {
			s := slacktest.Start(t)
			s.Always(fault)
			limit := map[bool]time.Duration{true: 100 * time.Millisecond, false: time.Minute}[fault == slacktest.Hang]
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			_, err := way(s).Notify(ctx, []alerting.Notification{event(alerting.Opened, "")})
			cancel()
			var got alerting.DeliveryError
			if failure, ok := errors.AsType[*alerting.DeliveryError](err); ok {
				got = *failure
				got.Err = nil
			}
			if err == nil || got != want || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), slacktest.Token) {
				t.Errorf("%s, %s: %v is %+v", name, fault, err, got)
			}
		}
	}
}

func TestOneMessageIsKeptUpToDateWithEventsInItsThread(t *testing.T) {
	s := slacktest.Start(t)
	to := botOf(s)
	ref := send(t, to, event(alerting.Opened, ""))
	send(t, to, event(alerting.Reminder, ref))
	over := event(alerting.Resolved, ref)
	send(t, to, over)
	over.Event = alerting.Updated
	send(t, to, over)

	m := s.Messages()
	if len(m) != 3 || !strings.HasPrefix(m[0].Text, "Resolved after 23 min: checkout has recovered") || m[0].Click("Acknowledge") != "" {
		t.Fatalf("messages: %+v", m)
	}
	if m[1].ThreadTS != m[0].TS || m[1].Broadcast || m[2].ThreadTS != m[0].TS || !m[2].Broadcast {
		t.Errorf("reminder %+v, resolution %+v", m[1], m[2])
	}
}

func TestDeletedMessageIsReplaced(t *testing.T) {
	s := slacktest.Start(t)
	to := botOf(s)
	ref := send(t, to, event(alerting.Opened, ""))
	s.Delete(s.Messages()[0].TS)
	if again := send(t, to, event(alerting.Updated, ref)); again == ref || len(s.Messages()) != 1 {
		t.Errorf("ref %q, messages %+v", again, s.Messages())
	}
}

func TestPostWhoseReplyWasLostIsNotRepeatedEvenAfterARestart(t *testing.T) {
	s := slacktest.Start(t)
	var ref string
	for _, e := range []alerting.Event{alerting.Opened, alerting.Reminder} {
		n := event(e, ref)
		s.Always(slacktest.LoseReply)
		if _, err := botOf(s).Notify(t.Context(), []alerting.Notification{n}); err == nil {
			t.Fatal("the reply was not lost")
		}
		s.Always(slacktest.None)
		n.MaybeSent = true
		ref += send(t, botOf(s), n)
	}
	if m := s.Messages(); len(m) != 2 || m[1].ThreadTS != m[0].TS {
		t.Errorf("messages: %+v", m)
	}
}

type clicks struct {
	Commands
	mu   sync.Mutex
	seen []string
}

func (c *clicks) Acknowledge(id, by string) error { return c.SilenceIncident(id, 0, by) }

func (c *clicks) PublishIncident(id, by, _ string) error {
	return c.SilenceIncident("publish "+id, 0, by)
}

func (c *clicks) SilenceIncident(id string, d time.Duration, by string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, fmt.Sprint(id, " ", d, " ", by))
	return nil
}

func (c *clicks) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.seen, ", ")
}

func TestButtonsOverSocketModeSurviveAReconnect(t *testing.T) {
	s := slacktest.Start(t)
	seen := &clicks{}
	send(t, botOf(s), event(alerting.Opened, ""))
	ctx, cancel := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	listening.Go(func() { app(s).Listen(ctx, seen, slog.New(slog.DiscardHandler)) })
	for i, label := range []string{"Acknowledge", "Silence 1h"} {
		probetest.Eventually(t, "a connection", s.Connected)
		if err := s.SendOverSocket(s.Messages()[0].Click(label)); err != nil {
			t.Fatal(err)
		}
		probetest.Eventually(t, "the click", func() bool { return strings.Count(seen.String(), "sam") > i })
		s.Disconnect()
	}
	if seen.String() != "a 0s sam in Slack, a 1h0m0s sam in Slack" {
		t.Errorf("clicks: %s", seen)
	}
}

func TestButtonsOverHTTPNeedAFreshSignature(t *testing.T) {
	s := slacktest.Start(t)
	seen := &clicks{}
	send(t, botOf(s), event(alerting.Opened, ""))
	secrets := func() []string { return []string{"another app's", slacktest.SigningSecret} }
	handler := ActionHandler(secrets, seen, slog.New(slog.DiscardHandler))
	for _, c := range []struct {
		secret string
		age    time.Duration
		want   int
	}{
		{"wrong", 0, http.StatusUnauthorized},
		{slacktest.SigningSecret, 6 * time.Minute, http.StatusUnauthorized},
		{slacktest.SigningSecret, 0, http.StatusOK},
	} {
		req, _ := slacktest.SignedRequest("http://probe.test/", s.Messages()[0].Click("Acknowledge"), c.secret, time.Now().Add(-c.age))
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, req)
		if answer.Code != c.want {
			t.Errorf("%+v: status %d", c, answer.Code)
		}
	}
	if seen.String() != "a 0s sam in Slack" {
		t.Errorf("clicks: %s", seen)
	}
}
