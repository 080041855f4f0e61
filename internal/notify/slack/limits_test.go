package slack

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func pings(s *slacktest.Server) []string {
	var all []string
	for _, m := range s.Messages() {
		all = append(all, m.Pings...)
	}
	return all
}

func TestRoomWideMentionNotifiesAfterTheFirstMessage(t *testing.T) {
	for _, e := range []alerting.Event{alerting.Reminder, alerting.Escalated, alerting.Opened} {
		for _, who := range []string{"here", "channel"} {
			s := slacktest.Start(t)
			to := botOf(s)
			n := event(e, send(t, to, event(alerting.Opened, "")))
			n.ID = "second"
			n.Mentions = []string{"@" + who, "U0SAM"}
			if ref := send(t, to, n); ref != "" {
				t.Errorf("%s took the place of the first message", e)
			}
			n.MaybeSent = true
			send(t, to, n)
			m := s.Messages()
			inThread := m[len(m)-1].ThreadTS == m[0].TS
			if !slices.Equal(pings(s), []string{"!" + who, "@U0SAM"}) || inThread != (e != alerting.Reminder) {
				t.Errorf("%s: %+v", e, m)
			}
		}
	}
}

func TestReplyThatIsRefusedIsPostedInTheChannel(t *testing.T) {
	once := func(code slacktest.Fault) func(*slacktest.Server) {
		return func(s *slacktest.Server) {
			s.SetFaults(func(string) slacktest.Fault {
				fault := code
				code = slacktest.None
				return fault
			})
		}
	}
	for name, refuse := range map[string]func(*slacktest.Server){
		"locked":     func(s *slacktest.Server) { s.Lock(s.Messages()[0].TS) },
		"archived":   (*slacktest.Server).Archive,
		"no threads": once("restricted_action_non_threadable_channel"),
		"unknown":    once("some_new_refusal"),
	} {
		s := slacktest.Start(t)
		to := botOf(s)
		ref := send(t, to, event(alerting.Opened, ""))
		refuse(s)
		replacement := send(t, to, event(alerting.Escalated, ref))
		if m := s.Messages(); len(m) != 2 || m[1].ThreadTS != "" || (replacement != "") != (name == "archived") {
			t.Errorf("%s: ref %q, %+v", name, replacement, m)
		}
	}
}

func TestMessageInAnArchivedChannelIsReplacedOnce(t *testing.T) {
	s := slacktest.Start(t)
	to := botOf(s)
	update := event(alerting.Updated, send(t, to, event(alerting.Opened, "")))
	s.Archive()
	replacement := send(t, to, update)
	update.MaybeSent = true
	if again := send(t, to, update); replacement == update.Ref || again != replacement || len(s.Messages()) != 2 {
		t.Errorf("refs %q and %q, messages %+v", replacement, again, s.Messages())
	}
}

func TestMessageGoesWithoutMetadataIfThatIsRefused(t *testing.T) {
	s := slacktest.Start(t)
	s.RefuseMetadata()
	to := botOf(s)
	send(t, to, event(alerting.Resolved, send(t, to, event(alerting.Opened, ""))))
	if m := s.Messages(); len(m) != 2 || m[0].Blocks == "" || m[1].ThreadTS != m[0].TS {
		t.Errorf("messages: %+v", m)
	}
}

func TestLongJapaneseTextFitsAnEditAndSaysHowMuchIsLeftOut(t *testing.T) {
	long := strings.Repeat("注文を処理できません。", 400)
	s := slacktest.Start(t)
	to := botOf(s)
	n := event(alerting.Updated, send(t, to, event(alerting.Opened, "")))
	i := &n.Incident
	i.Title = long
	i.Detail = long
	i.Cause = long
	i.Dashboard = "https://graphs.test/" + strings.Repeat("x", 1500)
	failing := alerting.Trouble{Journey: long, Outcome: checks.Fail, Failure: &checks.Failure{Message: long}}
	i.Journeys = slices.Repeat([]alerting.Trouble{failing}, 9)
	send(t, to, n)
	m := s.Messages()[0]
	if m.Edits != 1 || !strings.Contains(m.Blocks, "more characters") || !strings.Contains(m.Text, "more characters") ||
		!utf8.ValidString(m.Text) || !strings.Contains(m.Text, "|Dashboard>") {
		t.Errorf("message: %+v", m)
	}
}

func TestCutTextCountsWhatItLeavesOut(t *testing.T) {
	for limit := 100; limit < 130; limit++ {
		got := escape(strings.Repeat("注", 200), limit)
		want := fmt.Sprintf("… (%d more characters)", 200-strings.Count(got, "注"))
		if len(got) > limit || !strings.HasSuffix(got, want) {
			t.Errorf("limit %d: %d bytes, %q", limit, len(got), got)
		}
	}
}

func TestLargestDigestFitsAndNamesEveryIncident(t *testing.T) {
	var batch []alerting.Notification
	for i := range longestBatch {
		n := event(alerting.Opened, "")
		n.Incident.Subject = fmt.Sprintf("service-%02d", i)
		n.Incident.Title = n.Incident.Subject + " is failing" + strings.Repeat(" badly", 50)
		batch = append(batch, n)
	}
	for name, way := range ways {
		s := slacktest.Start(t)
		send(t, way(s), batch...)
		m := s.Messages()[0]
		left := strconv.Itoa(longestBatch - strings.Count(m.Blocks, "is failing"))
		if named := regexp.MustCompile(`service-\d\d`).FindAllString(m.Blocks, -1); len(named) != longestBatch ||
			!strings.Contains(m.Blocks, "And "+left+" more: ") {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func TestSocketModeConnectsAgainIfSlackHangs(t *testing.T) {
	s := slacktest.Start(t)
	next := slacktest.Hang
	s.SetFaults(func(string) slacktest.Fault {
		fault := next
		next = slacktest.None
		return fault
	})
	ctx, cancel := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel()
	listening.Go(func() { app(s).listen(ctx, 500*time.Millisecond, &clicks{}, slog.New(slog.DiscardHandler)) })
	probetest.Eventually(t, "a connection", s.Connected)
}

func TestMattermostGetsTheLinks(t *testing.T) {
	s := slacktest.Start(t)
	to := Webhook{URL: s.MattermostURL(), AdminURL: "https://probe.test"}
	n := event(alerting.Opened, "")
	send(t, to, n)
	send(t, to, n, n)
	m := s.Messages()
	if !strings.Contains(m[0].Text, "|Runbook>") || !strings.Contains(m[0].Text, "<https://probe.test/incident?id=a|") ||
		!strings.Contains(m[1].Text, "<https://probe.test|") {
		t.Errorf("messages: %+v", m)
	}
}

func TestPageWaitsForADeletedMattermostHook(t *testing.T) {
	s := slacktest.Start(t)
	s.SetHookDeleted(true)
	_, err := Webhook{URL: s.MattermostURL()}.Notify(t.Context(), []alerting.Notification{event(alerting.Opened, "")})
	failure, ok := errors.AsType[*alerting.DeliveryError](err)
	if !ok || failure.Rejected || !failure.Permanent || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %#v: %v", failure, err)
	}
}
