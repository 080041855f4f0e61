package webhook_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify/webhook"
)

type request struct {
	header  http.Header
	payload webhook.Payload
}

// receiver returns the address of a server that answers with a status, and the requests that reach it.
func receiver(t *testing.T, status int, header http.Header) (string, <-chan request) {
	requests := make(chan request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := request{header: r.Header}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &got.payload); err != nil {
			t.Errorf("%v in %s", err, body)
		}
		requests <- got
		for name, values := range header {
			w.Header()[name] = values
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func page() []alerting.Notification {
	incident := alerting.Incident{ID: "i1", Kind: alerting.Availability, Subject: "shop", Title: "shop is down"}
	return []alerting.Notification{{ID: "n1", Event: alerting.Opened, Incident: incident}}
}

func TestRequestCarriesTheEventItsLinkAndTheConfiguredHeaders(t *testing.T) {
	url, requests := receiver(t, http.StatusNoContent, nil)
	to := webhook.Notifier{URL: url, Header: http.Header{"X-Team": {"payments"}}, AdminURL: "https://probe.example.com/"}
	if _, err := to.Notify(t.Context(), page()); err != nil {
		t.Fatal(err)
	}
	got := <-requests
	p := got.payload
	if p.ID != "n1" || p.Event != alerting.Opened || p.Text != "shop is down" || p.Incident.ID != "i1" {
		t.Errorf("the payload is %+v", p)
	}
	if p.URL != "https://probe.example.com/incident?id=i1" {
		t.Errorf("the link is %q", p.URL)
	}
	if got.header.Get("X-Team") != "payments" || got.header.Get("X-Probe-Delivery") != "n1" {
		t.Errorf("the headers are %v", got.header)
	}
	if got.header.Get("X-Probe-Signature") != "" {
		t.Error("the request is signed without a secret")
	}
}

func TestTextCountsUnconfirmedDryRuns(t *testing.T) {
	url, requests := receiver(t, http.StatusOK, nil)
	batch := page()
	batch[0].Incident.Journeys = []alerting.Trouble{{Journey: "pay", Unconfirmed: 4}}
	if _, err := (webhook.Notifier{URL: url}).Notify(t.Context(), batch); err != nil {
		t.Fatal(err)
	}
	if text := (<-requests).payload.Text; !strings.Contains(text, "4 unconfirmed dry runs") {
		t.Errorf("not told: %s", text)
	}
}

func TestStatusDecidesWhetherToRetryWaitForAPersonOrGiveUp(t *testing.T) {
	for status, want := range map[int]alerting.DeliveryError{
		http.StatusTooManyRequests:       {},
		http.StatusServiceUnavailable:    {},
		http.StatusUnauthorized:          {Permanent: true},
		http.StatusNotFound:              {Permanent: true},
		http.StatusTemporaryRedirect:     {Permanent: true},
		http.StatusBadRequest:            {Rejected: true},
		http.StatusRequestEntityTooLarge: {Rejected: true},
	} {
		url, requests := receiver(t, status, http.Header{"Location": {"/elsewhere"}})
		_, err := webhook.Notifier{URL: url}.Notify(t.Context(), page())
		got, ok := errors.AsType[*alerting.DeliveryError](err)
		if !ok || got.Permanent != want.Permanent || got.Rejected != want.Rejected || len(requests) != 1 {
			t.Errorf("%d: %#v after %d requests", status, err, len(requests))
		}
	}
}

func TestRetryAfterIsHonouredForUpToAnHour(t *testing.T) {
	for value, want := range map[string]time.Duration{"30": 30 * time.Second, "86400": time.Hour, "soon": 0} {
		url, _ := receiver(t, http.StatusTooManyRequests, http.Header{"Retry-After": {value}})
		_, err := webhook.Notifier{URL: url}.Notify(t.Context(), page())
		if got, ok := errors.AsType[*alerting.DeliveryError](err); !ok || got.RetryAfter != want {
			t.Errorf("Retry-After: %s gives %#v", value, err)
		}
	}
}
