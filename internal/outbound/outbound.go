// Package outbound makes probe's own HTTP requests: everything but journeys. Its errors never quote a URL, since a
// URL can be a secret.
package outbound

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/secret"
	"github.com/probe/probe/internal/version"
)

// transport dials afresh for every request, so that a connection which died silently cannot swallow the next page.
var transport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         dial,
	TLSHandshakeTimeout: 5 * time.Second,
	DisableKeepAlives:   true,
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	return host.Dial(ctx, &net.Dialer{Timeout: 5 * time.Second}, network, address)
}

// Client follows no redirect, and leaves the deadline to the request's context.
type Client struct{}

// Do sends a request.
func (Client) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("User-Agent", version.UserAgent)
	if user := req.URL.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	res, err := transport.RoundTrip(req)
	if err == nil || host.IsLack(err) {
		return res, err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("no answer in time")
	}
	// net/http quotes a malformed header line, which can be a cookie.
	if shown := secret.HideQuotedHeaders(err.Error()); shown != err.Error() {
		return nil, errors.New(shown)
	}
	return nil, err
}

// Get fetches a URL. header may be nil.
func Get(ctx context.Context, address string, header http.Header, accept string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, WithoutURL(err)
	}
	if header != nil {
		req.Header = header.Clone()
	}
	req.Header.Set("Accept", accept)
	req.Header.Set("X-Synthetic", "probe")
	return Client{}.Do(req)
}

// WithoutURL strips the URL that net/url puts into its errors.
func WithoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}
