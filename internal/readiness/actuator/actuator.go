// Package actuator reads readiness from HTTP endpoints, one for each pod, and understands Spring Actuator's body.
package actuator

import (
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/contain"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

// Source is the readiness endpoints of one service.
type Source struct {
	Service string
	URLs    []*url.URL
	// Names has a pod's name for each URL, or is empty, or has "" for one that goes by its host.
	Names          []string
	Header         http.Header
	Every, Timeout time.Duration
	MinReady       readiness.Threshold
}

// Watch polls the sources until ctx ends.
func Watch(ctx context.Context, sources []Source, report readiness.Report) {
	var polling sync.WaitGroup
	for _, s := range sources {
		polling.Go(func() {
			// A large config spreads its first polls, a small one answers at once.
			if readiness.Pause(ctx, rand.N(min(s.Every, time.Duration(len(sources))*5*time.Millisecond))) {
				s.watch(ctx, report)
			}
		})
	}
	polling.Wait()
}

func (s Source) watch(ctx context.Context, report readiness.Report) {
	var unreadyAt time.Time
	for {
		var o readiness.Observation
		if caught := contain.Call(func() { o = s.poll(ctx) }); caught != nil {
			o = readiness.Panicked(caught)
		}
		if ctx.Err() != nil {
			return
		}
		// Pods that fall silent are no longer known to be ready, but unready ones get no better by it.
		if o.State != alerting.Unknown || o.Panic != nil || time.Since(unreadyAt) > readiness.StaleAfter-s.Every {
			report(s.Service, o)
		}
		switch o.State {
		case alerting.Unready:
			unreadyAt = time.Now()
		case alerting.Ready:
			unreadyAt = time.Time{}
		default:
		}
		if !readiness.Pause(ctx, s.Every) {
			return
		}
	}
}

// poll counts a pod that says nothing as not ready, as the kubelet does. If none says anything, the fault may as
// well be on probe's side, and readiness is unknown.
func (s Source) poll(ctx context.Context) readiness.Observation {
	pods := make([]readiness.Pod, len(s.URLs))
	silences := make([]string, len(s.URLs))
	var asking contain.Group
	for i, u := range s.URLs {
		asking.Go(func() {
			if pods[i], silences[i] = s.ask(ctx, u); i < len(s.Names) && s.Names[i] != "" {
				pods[i].Name = s.Names[i]
			}
		})
	}
	asking.Wait()
	for _, silence := range silences {
		if silence == "" {
			return s.MinReady.Judge(pods)
		}
	}
	return readiness.Unknown(pods[0].Name + ": " + silences[0])
}

// ask also returns why the pod said nothing, if it did not.
func (s Source) ask(ctx context.Context, u *url.URL) (pod readiness.Pod, silence string) {
	const longestBody = 256 << 10
	pod.Name, pod.ReadinessURL = u.Host, u.String()
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	start := time.Now()
	res, err := outbound.Get(ctx, u.String(), s.Header, "application/json")
	if err != nil {
		return pod, err.Error()
	}
	defer func() { _ = res.Body.Close() }()
	var health struct {
		Status string `json:"status"`
	}
	_ = json.NewDecoder(io.LimitReader(res.Body, longestBody)).Decode(&health) // any other body leaves it to the status code
	pod.Answered = time.Since(start)

	// Actuator answers 200 for UNKNOWN, and for DOWN too once its status mapping has been customised.
	switch status := strings.ToUpper(health.Status); {
	case status == "UNKNOWN":
		return pod, "its status is UNKNOWN"
	case res.StatusCode == http.StatusUnauthorized, res.StatusCode == http.StatusForbidden, res.StatusCode == http.StatusNotFound:
		return pod, "it answers " + res.Status + "; check the URL and its credentials"
	case status == "DOWN", status == "OUT_OF_SERVICE", status == "FATAL", status == "FAIL":
		return pod, ""
	}
	pod.Ready = res.StatusCode < http.StatusBadRequest
	return pod, ""
}
