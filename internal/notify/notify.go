// Package notify holds what the notifiers have in common: posting JSON, and describing an incident in plain text.
//
// Each notifier is a package below this one, with a type that implements [alerting.Notifier] and has a Destination
// method. Package webhook is the smallest example. The config loader is the only other code that must know of it.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/formats/retryafter"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/secret"
)

// Request is a JSON body and where to post it.
type Request struct {
	URL    string
	Header http.Header
	Body   []byte
	// Secrets are hidden if the answer repeats them, as are the URL's path and the headers.
	Secrets []string
}

// Encode is json.Marshal for the notifiers' plain structs, which cannot fail.
func Encode[T any](payload T) []byte {
	body, _ := json.Marshal(payload)
	return body
}

// Post sends the request. Any answer but a 2xx is an [*alerting.DeliveryError].
func Post(ctx context.Context, r Request) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return &alerting.DeliveryError{Err: outbound.WithoutURL(err), Permanent: true}
	}
	if r.Header != nil {
		req.Header = r.Header.Clone()
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := outbound.Client{}.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode/100 == 2 {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(res.Body, 4096)) // the status says enough if this fails
	message := fmt.Sprintf("answered %d", res.StatusCode)
	if reason := humanize.Line(r.hide(string(answer), req.URL), 200); reason != "" {
		message += ": " + reason
	}
	return ForStatus(res.StatusCode, retryafter.Wait(res.Header, LongestRetryAfter), errors.New(message))
}

// hide removes the request's secrets from an answer that repeats them.
func (r Request) hide(text string, u *url.URL) string {
	const shortestKey = 16
	password, _ := u.User.Password()
	secrets := append([]string{u.RequestURI(), u.RawQuery, u.Path, password}, r.Secrets...)
	// A webhook's key is the end of its path, and some servers quote that alone.
	if key := path.Base(u.Path); len(key) >= shortestKey {
		secrets = append(secrets, key)
	}
	for _, values := range u.Query() {
		secrets = append(secrets, slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestKey })...)
	}
	for _, values := range r.Header {
		secrets = append(secrets, strings.Fields(strings.Join(values, " "))...)
	}
	for _, value := range secrets {
		if len(value) >= secret.Shortest {
			text = strings.ReplaceAll(text, value, secret.Hidden)
		}
	}
	return text
}

// ForStatus says how to treat an HTTP status that is not a success.
func ForStatus(status int, retryAfter time.Duration, err error) *alerting.DeliveryError {
	failure := &alerting.DeliveryError{Err: err, RetryAfter: retryAfter}
	switch {
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		// These pass by themselves, and are retried.
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		failure.Rejected = true
	default:
		failure.Permanent = true
	}
	return failure
}

// LongestRetryAfter keeps a mistaken header from switching a destination off for a day.
const LongestRetryAfter = time.Hour

// ScreenshotURL links to a failing run that has a screenshot, or is empty.
func ScreenshotURL(adminURL string, i alerting.Incident) string {
	if i.Evidence == nil || !i.Evidence.Screenshot {
		return ""
	}
	return strings.Replace(IncidentURL(adminURL, i), "/incident?id=", "/screenshot?incident=", 1)
}

// IncidentURL links to an incident's page. It is empty if probe does not know its own address.
func IncidentURL(adminURL string, i alerting.Incident) string {
	if adminURL == "" {
		return ""
	}
	return strings.TrimSuffix(adminURL, "/") + "/incident?id=" + i.ID
}

// EarlierURL links to the earlier incident that the evidence names. It is empty if there is none.
func EarlierURL(adminURL string, i alerting.Incident) string {
	if i.Evidence == nil {
		return ""
	}
	for _, f := range i.Evidence.Findings {
		if f.IncidentID != "" {
			return IncidentURL(adminURL, alerting.Incident{ID: f.IncidentID})
		}
	}
	return ""
}
