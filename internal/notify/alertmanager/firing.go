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

// firing has how long each of probe's alerts at an instance has left, by identity, including silenced and inhibited ones.
// It is nil if the instance did not answer. Then all its methods are false.
type firing map[string]time.Duration

func (f firing) has(a alert) bool {
	_, found := f[a.identity()]
	return found
}

func (f firing) lacks(a alert) bool { return f != nil && !f.has(a) }

// isEnding reports an alert that is over, or that another probe has left to run out. It allows for their clocks.
func (f firing) isEnding(a alert) bool { return f != nil && f[a.identity()] <= validFor/5 }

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
		EndsAt time.Time         `json:"endsAt"`
	}
	if res.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(res.Body, largestAnswer)).Decode(&listed) != nil {
		return nil
	}
	found := make(firing, len(listed))
	for _, a := range listed {
		found[alert{Labels: a.Labels}.identity()] = time.Until(a.EndsAt)
	}
	return found
}
