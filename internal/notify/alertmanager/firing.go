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

// firing is the set of probe's alerts at an instance, by identity, including silenced and inhibited ones. It is nil if
// the instance did not answer. Then has and lacks are both false.
type firing map[string]bool

func (f firing) has(a alert) bool   { return f[a.identity()] }
func (f firing) lacks(a alert) bool { return f != nil && !f.has(a) }

// firing lists the instance's alerts. A failure is no error: a proxy may allow only posts, and if the instance is
// down, the post that follows fails too.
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
