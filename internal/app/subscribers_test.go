package app

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	cartIsDown = "Investigating: Cart is failing for some requests"
	cartIsBack = "Resolved: Cart is failing for some requests"
	// An outage shows, or clears, within aWhile.
	aWhile = 3 * time.Minute
)

func say(stage alerting.Stage, body string) func(*record.Entry) {
	return func(e *record.Entry) { e.Updates = append(e.Updates, record.Update{Stage: stage, Body: body}) }
}

func TestSubscribersHearOfAnOutageItsUpdatesAndItsEndOnceAcrossRestarts(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		const bo = "bo@example.com"
		m.subscribe(ann)
		m.subscribe(bo, "secret-search")
		m.breakFor(aWhile, "cart.test")
		m.expect(ann, cartIsDown)
		m.restart(subscriptions + twoComponents)
		m.change(say("identified", "A **disk** is <full>\\."))
		mail := m.expect(ann, "Identified: Cart is failing for some requests")[0]
		if !strings.Contains(mail.Text, "A **disk** is <full>.") || !strings.Contains(mail.HTML, "<strong>disk</strong> is &lt;full&gt;.") {
			t.Errorf("the update reads:\n%s\n%s", mail.Text, mail.HTML)
		}
		if page := m.visit(http.MethodGet, links.FindString(mail.Text), ""); !strings.Contains(page.Body.String(), "disk") {
			t.Errorf("the mail's link leads to %d", page.Code)
		}

		m.change(func(e *record.Entry) {
			e.Title = "Carts fail"
			e.Updates[1].Body = "Two disks are full."
			e.SetImpact(alerting.MajorOutage, time.Now())
		})
		m.breakFor(2*aWhile, "cart.test")
		m.breakFor(aWhile)
		m.expect(ann, "Resolved: Carts fail")
		m.change(func(e *record.Entry) { e.Postmortem = &record.Postmortem{Body: "# Why"} })
		m.restart(subscriptions + twoComponents)
		m.change(func(e *record.Entry) { e.Postmortem.Body = "# Why it happened" })
		m.expect(ann, "Post-mortem: Carts fail")
		m.expect(bo)
	})
}

func TestARecurringOutageSendsFourMailsAndTheLastIsTrue(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		m.subscribe(ann)
		for episode := range 6 {
			m.breakFor(aWhile, "cart.test")
			m.breakFor(2 * aWhile)
			if episode == 3 {
				m.restart(subscriptions + twoComponents)
			}
		}
		if episodes := len(m.PublicRecord().Entries()); episodes != 6 {
			t.Fatalf("the page has %d episodes", episodes)
		}
		if again := m.expect(ann, cartIsDown, cartIsBack, cartIsDown)[2]; !strings.Contains(again.Text, "come and gone") {
			t.Errorf("the third mail does not say what to expect:\n%s", again.Text)
		}
		time.Sleep(30 * time.Minute)
		m.expect(ann, cartIsBack)
	})
}

func TestAnOutageThatGetsWorseIsToldAgainButNotAtOnce(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(_ *testing.T, m *mailing) {
		m.subscribe(ann)
		m.breakFor(2*time.Minute, "cart.test")
		m.breakFor(aWhile, "pay.test", "cart.test")
		m.expect(ann, cartIsDown)
		time.Sleep(aWhile)
		m.expect(ann, "Investigating: Cart is unavailable")
	})
}

func TestOutagesThatComeTogetherShareAMail(t *testing.T) {
	yaml := subscriptions + "defaults: {every: 10s}\nservices:\n"
	journeys := "journeys:\n"
	for _, name := range strings.Fields("a b c d e f g h") {
		yaml += "  - {name: " + name + ", public: {name: Part-" + name + "}}\n"
		journeys += "  - {name: " + name + ", steps: [{url: 'http://all.test/'}]}\n"
	}
	withMail(t, yaml+journeys, func(t *testing.T, m *mailing) {
		m.subscribe(ann)
		m.breakFor(aWhile, "all.test")
		mails := m.relay.Mails()[1:]
		var texts string
		for _, mail := range mails {
			texts += mail.Text
		}
		if len(mails) > 3 || strings.Count(texts, "https://status.test/incidents/") != 8 {
			t.Errorf("%d mails:\n%s", len(mails), texts)
		}
	})
}

func TestAFalseAlarmIsTakenBackAndSoIsTakingItBack(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(_ *testing.T, m *mailing) {
		const late = "late@example.com"
		m.subscribe(ann)
		m.breakFor(aWhile, "cart.test")
		m.subscribe(late)
		m.correct("retract")
		m.expect(ann, cartIsDown, "False alarm: Cart is failing for some requests")
		m.expect(late)

		m.correct("unretract")
		const correction = "Correction: Cart is failing for some requests"
		m.expect(ann, correction)
		m.expect(late, correction)
	})
}

func TestUnsentMailFollowsEditsAndIsStoppedByARetractionOrAHide(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*record.Entry)
		want []string
	}{
		"retraction": {},
		"hide":       {func(e *record.Entry) { e.Hidden = true }, nil},
		"edit":       {func(e *record.Entry) { e.Title = "Carts fail" }, []string{"Investigating: Carts fail", "Identified: Carts fail"}},
		"deletion":   {func(e *record.Entry) { e.Updates[1].Deleted = true }, []string{cartIsDown}},
	} {
		t.Run(name, func(t *testing.T) {
			withMail(t, subscriptions+twoComponents, func(_ *testing.T, m *mailing) {
				m.subscribe(ann)
				m.refuseAll("451 4.3.0 try later")
				m.breakFor(aWhile, "cart.test")
				m.change(say("identified", "Oops."))
				if c.edit == nil {
					m.correct("retract")
				} else {
					m.change(c.edit)
				}
				m.refuseAll("")
				m.restart(subscriptions + twoComponents)
				m.expect(ann, c.want...)
			})
		})
	}
}

func TestAHiddenOutageEndsWithWhatThePageShows(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(_ *testing.T, m *mailing) {
		m.subscribe(ann)
		m.breakFor(aWhile, "cart.test")
		m.change(func(e *record.Entry) { e.Hidden = true })
		m.change(func(e *record.Entry) { e.Hidden = false })
		m.change(func(e *record.Entry) { e.Hidden = true })
		time.Sleep(11 * time.Minute)
		m.expect(ann, cartIsDown)
		m.breakFor(aWhile)
		m.expect(ann, "Operational: Cart")
	})
}

func TestDeletingAnAllClearCorrectsIt(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(_ *testing.T, m *mailing) {
		m.subscribe(ann)
		m.breakFor(aWhile, "cart.test")
		m.change(say(alerting.Over, "Fixed."))
		m.change(func(e *record.Entry) { e.Updates[1].Deleted = true })
		m.expect(ann, cartIsDown, cartIsBack, cartIsDown)
	})
}

func TestTurningSubscriptionsOnAgainMailsNoHistory(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		m.subscribe(ann)
		m.reload(twoComponents)
		for _, path := range []string{"/subscribe", "/confirm", "/subscription", "/unsubscribe"} {
			code := m.visit(http.MethodPost, path, "email="+ann).Code
			if code != http.StatusMethodNotAllowed && code != http.StatusNotFound {
				t.Errorf("without subscriptions, POST %s gets %d", path, code)
			}
		}
		if strings.Contains(m.visit(http.MethodGet, "/subscribe", "").Body.String(), "<form") {
			t.Error("without subscriptions, there is a form")
		}
		m.breakFor(aWhile, "cart.test")
		m.change(say("identified", "A disk is full."))
		m.breakFor(aWhile, "search.test")
		m.reload(subscriptions + twoComponents)
		m.expect(ann, "Investigating: Search is unavailable")
	})
}

func TestMaintenanceIsToldWhenScheduledBegunChangedAndEnded(t *testing.T) {
	planned := func(start, duration string) string {
		return subscriptions + twoComponents +
			"maintenance: [{name: Upgrade, services: secret-cart, start: '2000-01-01T" + start + "Z', duration: " + duration + "}]"
	}
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		m.subscribe(ann)
		m.reload(planned("00:30", "5m"))
		m.expect(ann, "Maintenance scheduled: Upgrade")
		m.reload(planned("00:05", "5m"))
		m.expect(ann, "Maintenance cancelled: Upgrade", "Maintenance scheduled: Upgrade")
		sleepUntil("00:06:00")
		m.reload(planned("00:05", "10m"))
		longer := m.expect(ann, "Maintenance in progress: Upgrade", "Maintenance in progress: Upgrade")[1]
		if !strings.Contains(longer.Text, "Until: 1 Jan 2000, 00:15 UTC") {
			t.Errorf("the change reads:\n%s", longer.Text)
		}
		sleepUntil("00:16:00")
		m.expect(ann, "Maintenance completed: Upgrade")
	})
}

func TestARoutineWindowIsToldOnceAndWhenItsPlanChanges(t *testing.T) {
	routine := func(duration string) string {
		return subscriptions + twoComponents + "maintenance: [{name: Backup, cron: '*/10 * * * *', duration: " + duration + "}]"
	}
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		m.subscribe(ann)
		sleepUntil("00:05:00")
		m.reload(routine("2m"))
		sleepUntil("00:25:00")
		m.restart(routine("2m"))
		sleepUntil("00:31:00")
		if first := m.expect(ann, "Maintenance scheduled: Backup")[0]; !strings.Contains(first.Text, "repeats") {
			t.Errorf("the mail reads:\n%s", first.Text)
		}
		m.reload(routine("4m"))
		sleepUntil("00:45:00")
		m.expect(ann, "Maintenance in progress: Backup", "Maintenance completed: Backup")
		m.reload(subscriptions + twoComponents)
		m.expect(ann, "Maintenance cancelled: Backup")
	})
}

func TestOperatorsLearnThatMailIsStuck(t *testing.T) {
	withMail(t, subscriptions+twoComponents, func(t *testing.T, m *mailing) {
		shows := func(path, text string) bool {
			return strings.Contains(m.admin(http.MethodGet, path, "").Body.String(), text)
		}
		const warning = "mail is not reaching"
		m.subscribe(ann)
		m.refuseAll("550 5.7.1 <status@shop.test> may not send")
		m.breakFor(aWhile, "cart.test")
		if !shows("/metrics", "probe_subscriber_mail_stuck 1") || !shows("/subscribers", "may not send") || shows("/", warning) {
			t.Error("after a moment, only the metric and the subscribers' page should say that mail is stuck")
		}
		time.Sleep(subscribersPatience)
		m.restart(subscriptions + twoComponents)
		time.Sleep(time.Minute)
		incidents, err := m.store.Incidents(t.Context(), alerting.IncidentQuery{Kind: alerting.Monitor, Limit: 10})
		probetest.Must(t, err)
		if len(incidents) != 1 || !shows("/", warning) {
			t.Errorf("there should be one warning, and there are %d", len(incidents))
		}
		m.refuseAll("")
		time.Sleep(2 * aWhile)
		m.expect(ann, cartIsDown)
		if !shows("/metrics", "probe_subscriber_mail_stuck 0") || shows("/", warning) {
			t.Error("the warning outlasts the fault")
		}
	})
}
