package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify/pagerduty"
	"github.com/probe/probe/internal/notify/webhook"
)

var openedAt = time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)

func event(e alerting.Event) []alerting.Notification {
	n := alerting.Notification{ID: "n1", Event: e, At: openedAt.Add(time.Minute), Incident: alerting.Incident{
		ID: "i1", Kind: alerting.Availability, Subject: "checkout", Service: "checkout",
		Severity: alerting.Critical, Verdict: alerting.Down,
		Title: strings.Repeat("é", 2000), OpenedAt: openedAt,
	}}
	if e == alerting.Resolved {
		n.Incident.ResolvedAt = n.At
	}
	return []alerting.Notification{n}
}

type request struct {
	*http.Request
	body []byte
}

// deliver decodes what a notifier posts for an event.
func deliver[T any](t *testing.T, to func(url string) alerting.Notifier, e alerting.Event) (payload T, sent request) {
	t.Helper()
	requests := make(chan request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{r, body}
	}))
	defer server.Close()
	if _, err := to(server.URL).Notify(t.Context(), event(e)); err != nil {
		t.Fatal(err)
	}
	sent = <-requests
	if err := json.Unmarshal(sent.body, &payload); err != nil || sent.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("%v in %s", err, sent.body)
	}
	return payload, sent
}

func TestWebhookIsSignedOverItsTimeAndBody(t *testing.T) {
	to := func(url string) alerting.Notifier { return webhook.Notifier{URL: url, Secret: "key"} }
	payload, sent := deliver[webhook.Payload](t, to, alerting.Resolved)
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(sent.Header.Get("X-Probe-Timestamp") + "." + string(sent.body)))
	signed := sent.Header.Get("X-Probe-Signature") == fmt.Sprintf("sha256=%x", mac.Sum(nil))
	if !signed || payload.ID != "n1" || payload.Event != "resolved" || !payload.Incident.ResolvedAt.Equal(openedAt.Add(time.Minute)) {
		t.Errorf("%v: %s", sent.Header, sent.body)
	}
}

func TestPagerDutyEventsShareTheirKey(t *testing.T) {
	actions := map[alerting.Event]string{alerting.Opened: "trigger", alerting.Acknowledged: "acknowledge", alerting.Resolved: "resolve"}
	for e, action := range actions {
		got, _ := deliver[struct {
			RoutingKey string `json:"routing_key"`
			Action     string `json:"event_action"`
			DedupKey   string `json:"dedup_key"`
			Payload    struct{ Summary, Source, Severity string }
		}](t, func(url string) alerting.Notifier { return pagerduty.Notifier{URL: url, RoutingKey: "key"} }, e)
		p := got.Payload
		if got.RoutingKey != "key" || got.Action != action || got.DedupKey != "probe-i1" ||
			e == alerting.Opened && (p.Summary == "" || len(p.Summary) > 1024 || p.Source != "checkout" || p.Severity != "critical") {
			t.Errorf("%s: %+v", e, got)
		}
	}
}

func TestRefusalsNameNoSecret(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "cannot POST "+r.RequestURI+" as "+r.Header.Get("Authorization"), http.StatusForbidden)
	}))
	to := webhook.Notifier{URL: server.URL + "/hook?token=s3cret", Header: http.Header{"Authorization": {"Bearer s3cret-too"}}}
	_, refused := to.Notify(t.Context(), event(alerting.Opened))
	server.Close()
	_, unreachable := to.Notify(t.Context(), event(alerting.Opened))
	failure, ok := errors.AsType[*alerting.DeliveryError](refused)
	if !ok || !failure.Permanent || unreachable == nil || strings.Contains(fmt.Sprint(refused, unreachable), "s3cret") {
		t.Errorf("got %v and %v", refused, unreachable)
	}
}
