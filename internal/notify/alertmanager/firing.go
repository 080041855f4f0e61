package alertmanager

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/probe/probe/internal/outbound"
)

// firing is the identities of probe's alerts at an instance, silenced and inhibited ones too. It is nil if the
// instance would not say, and then neither has nor lacks any.
type firing map[string]bool

func (f firing) has(a alert) bool   { return f[a.identity()] }
func (f firing) lacks(a alert) bool { return f != nil && !f.has(a) }

// firing reports no error: a proxy may allow only posts, and an instance that is down fails the post that follows.
func (n Notifier) firing(ctx context.Context) firing {
	const patience, largestAnswer = 3 * time.Second, 64 << 20
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	res, err := outbound.Get(ctx, n.address()+"?filter="+url.QueryEscape(`alertname=~"Probe.+"`), n.Header, "application/json")
	if err != nil {
		return nil
	}
	defer func() { _ = res.Body.Close() }()
	var listed []struct {
		Labels map[string]string `json:"labels"`
	}
	if res.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(res.Body, largestAnswer)).Decode(&listed) != nil {
		return nil
	}
	found := make(firing, len(listed))
	for _, a := range listed {
		found[alert{Labels: a.Labels}.identity()] = true
	}
	return found
}
