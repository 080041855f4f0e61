// Package client talks to a running probe on behalf of the command line.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/outbound"
)

// Client calls one probe's admin listener.
type Client struct {
	base  *url.URL
	token string
	do    func(*http.Request) (*http.Response, error)
	// extraTime is for a request that is meant to take long.
	extraTime time.Duration
}

// New takes a URL, or a listen address such as :9470, which is taken to speak TLS if trust is set.
func New(address, token string, trust Trust) (*Client, error) {
	if !strings.Contains(address, "://") {
		if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
			address = "127.0.0.1:" + port
		}
		if trust.isSet() {
			address = "https://" + address
		} else {
			address = "http://" + address
		}
	}
	base, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("write a host and port such as 127.0.0.1:9470, or a URL")
	}
	c := &Client{base: base, token: token, do: outbound.Client{}.Do}
	if trust.isSet() {
		c.do = trust.transport(base.Hostname()).RoundTrip
	}
	return c, nil
}

// ErrNoAnswer means that nothing listens at the address.
var ErrNoAnswer = errors.New("no probe answers")

// Refusal is an error that probe answered with.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// IsCallersMistake reports whether the request was at fault, not probe.
func (r *Refusal) IsCallersMistake() bool { return r.Status < http.StatusInternalServerError }

func (c *Client) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	const largestAnswer = 256 << 20
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second+c.extraTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, outbound.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Probe-User", humanize.Line(cmp.Or(os.Getenv("USER"), "the command line"), 80))
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	res, err := c.do(req)
	if err != nil {
		return nil, c.explainFailure(err)
	}
	defer func() { _ = res.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(res.Body, largestAnswer))
	if err != nil || res.StatusCode/100 == 2 {
		return answer, err
	}
	return nil, &Refusal{res.StatusCode, c.explainRefusal(res, answer)}
}

// explainFailure says what to do about a request that got no answer.
func (c *Client) explainFailure(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("the certificate at %s is not trusted (%w); "+
			"name its authority's PEM file in PROBE_ADMIN_CA, or probe's config with --config", c.base.Host, untrusted.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("%s does not speak TLS; write --addr http://%[1]s", c.base.Host)
	}
	return fmt.Errorf("%w at %s (%w); start probe run, or name its admin address with --addr", ErrNoAnswer, c.base.Host, err)
}

func (c *Client) explainRefusal(res *http.Response, answer []byte) string {
	if res.StatusCode == http.StatusUnauthorized {
		return "the token is missing or wrong; set PROBE_ADMIN_TOKEN to yours, or name a config that has admin_token with --config"
	}
	if bytes.Contains(answer, []byte("HTTP request to an HTTPS server")) {
		return fmt.Sprintf("%s speaks TLS; write --addr https://%[1]s", c.base.Host)
	}
	var problem apijson.Error
	if json.Unmarshal(answer, &problem) == nil && problem.Error.Message != "" {
		return problem.Error.Message
	}
	return fmt.Sprintf("%s answered %s: %s", c.base.Host, res.Status, humanize.Line(string(answer), 100))
}

func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (T, error) {
	var value T
	answer, err := c.send(ctx, method, "/api/v1"+path, body)
	if err == nil && json.Unmarshal(answer, &value) != nil {
		err = fmt.Errorf("what answers at %s is not probe's admin listener", c.base.Host)
	}
	return value, err
}

// Health returns nil if the scheduler and the evaluation loop are running.
func (c *Client) Health(ctx context.Context) error {
	_, err := c.send(ctx, http.MethodGet, "/healthz", nil)
	return err
}

// Silence makes a silence.
func (c *Client) Silence(ctx context.Context, request apijson.SilenceRequest) (alerting.Silence, error) {
	return call[alerting.Silence](ctx, c, http.MethodPost, "/silences", notify.Encode(request))
}

// MarkDeploy marks a deploy.
func (c *Client) MarkDeploy(ctx context.Context, request apijson.DeployRequest) (alerting.Deploy, error) {
	return call[alerting.Deploy](ctx, c, http.MethodPost, "/deploys", notify.Encode(request))
}

// Unsilence ends a silence.
func (c *Client) Unsilence(ctx context.Context, id string) error {
	_, err := call[apijson.Done](ctx, c, http.MethodDelete, "/silences/"+url.PathEscape(id), nil)
	return err
}

// Silences lists the silences in force.
func (c *Client) Silences(ctx context.Context) ([]alerting.Silence, error) {
	list, err := call[apijson.SilenceList](ctx, c, http.MethodGet, "/silences", nil)
	return list.Silences, err
}

// Incident fetches an incident or, if id is empty, the newest that is open, or else the newest. found is false if there is none.
func (c *Client) Incident(ctx context.Context, id string) (incident apijson.IncidentInFull, found bool, err error) {
	if id == "" {
		id, err = c.newestIncident(ctx)
	}
	if id == "" {
		return incident, false, err
	}
	incident, err = call[apijson.IncidentInFull](ctx, c, http.MethodGet, "/incidents/"+url.PathEscape(id), nil)
	return incident, err == nil, err
}

// Timeline fetches an incident's timeline as Markdown.
func (c *Client) Timeline(ctx context.Context, id string) ([]byte, error) {
	return c.send(ctx, http.MethodGet, "/api/v1/incidents/"+url.PathEscape(id)+"/timeline.md", nil)
}

// Runs fetches runs with their answers. It leaves out any that is no longer kept.
func (c *Client) Runs(ctx context.Context, ids []int64) ([]apijson.Run, error) {
	var runs []apijson.Run
	for _, id := range ids {
		run, err := call[apijson.Run](ctx, c, http.MethodGet, fmt.Sprint("/runs/", id), nil)
		if refusal, refused := errors.AsType[*Refusal](err); refused && refusal.Status == http.StatusNotFound {
			continue
		}
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// newestIncident returns "" if there is none.
func (c *Client) newestIncident(ctx context.Context) (id string, err error) {
	for _, state := range []string{"open", "resolved"} {
		list, err := call[apijson.IncidentList](ctx, c, http.MethodGet, "/incidents?limit=1&state="+state, nil)
		if err != nil {
			return "", err
		}
		if len(list.Incidents) > 0 {
			return list.Incidents[0].ID, nil
		}
	}
	return "", nil
}
