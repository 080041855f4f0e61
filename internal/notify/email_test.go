package notify_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

func mailTo(t *testing.T, relay *smtptest.Relay, to string) []alerting.Destination {
	t.Helper()
	const yaml = "notifiers: [{name: mail, email: {host: 127.0.0.1, port: %d, from: probe@example.com, to: %s}}]"
	c, err := loadNotifiers(fmt.Sprintf(yaml, relay.Server.Port, to))
	probetest.Must(t, err)
	return c.Destinations
}

func TestMailsAboutAnIncidentReplyToTheFirst(t *testing.T) {
	relay := smtptest.Start(t, smtptest.Options{})
	to := mailTo(t, relay, "ann@example.com")[0].Notifier
	opened := outage("checkout", "<script>alert(1)</script>")
	refs, err := to.Notify(t.Context(), []alerting.Notification{opened})
	probetest.Must(t, err)
	resolved := opened
	resolved.ID, resolved.Event, resolved.Ref = "later", alerting.Resolved, refs[0]
	resolved.Incident.ResolvedAt = resolved.At
	for _, batch := range [][]alerting.Notification{{resolved}, {opened}, {opened, outage("search", "")}} {
		_, err = to.Notify(t.Context(), batch)
		probetest.Must(t, err)
	}

	mails := relay.Mails()
	first, end, repeat, digest := mails[0], mails[1], mails[2], mails[3]
	id := first.Header.Get("Message-Id")
	if first.Subject != "[CRITICAL] checkout is down" || end.Subject != "[RESOLVED] checkout is down" ||
		end.Header.Get("In-Reply-To") != id {
		t.Errorf("the thread is %v and %v", first.Header, end.Header)
	}
	if repeat.Header.Get("Message-Id") != id || digest.Header.Get("Message-Id") == id || end.Header.Get("Message-Id") == id {
		t.Error("only an exact repeat may have the id of an earlier mail, since a mailbox drops it")
	}
	for _, body := range []string{first.Text, first.HTML} {
		if !strings.Contains(body, "Likely cause: the pool is full") || !strings.Contains(body, "/incident?id=of-checkout") {
			t.Errorf("the mail is %s", body)
		}
	}
	if strings.Contains(first.HTML, "<script>") {
		t.Errorf("the server's text is live in %s", first.HTML)
	}
}

func TestARefusedAddressIsNamedAndStopsNoOther(t *testing.T) {
	relay := smtptest.Start(t, smtptest.Options{Refuse: func(_, address string) string {
		return map[string]string{"gone@example.com": "550 5.1.1 no such user"}[address]
	}})
	destinations := mailTo(t, relay, "[gone@example.com, Ann <ann@example.com>, ANN@example.com]")
	batch := []alerting.Notification{outage("checkout", "")}
	_, refused := destinations[0].Notifier.Notify(t.Context(), batch)
	_, err := destinations[1].Notifier.Notify(t.Context(), batch)
	failure, ok := errors.AsType[*alerting.DeliveryError](refused)
	if !ok || !failure.Permanent || !strings.Contains(refused.Error(), "gone@") {
		t.Errorf("got %v", refused)
	}
	if err != nil || len(destinations) != 2 || len(relay.Mails()) != 1 {
		t.Errorf("%v, with %d destinations and %d mails", err, len(destinations), len(relay.Mails()))
	}
}
