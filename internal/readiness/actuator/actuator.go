// Package actuator reads readiness from HTTP endpoints, one for each pod, and understands Spring Actuator's body.
package actuator

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

// Source is the readiness endpoints of one service.
type Source struct {
	Service string
	URLs    []*url.URL
	// Names holds the pods' names, in the order of URLs. A pod without one goes by its URL's host.
	Names          []string
	Header         http.Header
	Every, Timeout time.Duration
	MinReady       readiness.Threshold
}

// Watch polls the source until ctx ends. among is how many sources there are in all: a large config spreads its first
// polls, and a small one answers at once.
func (s Source) Watch(ctx context.Context, among int, report readiness.Report) {
	spread := min(s.Every, time.Duration(max(among, 1))*5*time.Millisecond)
	if sleep.Jittered(ctx, rand.N(spread)) {
		s.watch(ctx, report)
	}
}

func (s Source) watch(ctx context.Context, report readiness.Report) {
	var unreadyAt, readAt time.Time
	for {
		var o readiness.Observation
		var lack error
		if caught := panics.Call(func() { o, lack = s.poll(ctx) }); caught != nil {
			o = readiness.Panicked(caught)
		}
		if ctx.Err() != nil {
			return
		}
		// If probe's own host is short of something, o is empty as a rule, so the last report stands until it is stale.
		if lack == nil {
			readAt = time.Now()
		} else if time.Since(readAt) > readiness.StaleAfter {
			o = readiness.Unknown(lack.Error())
		}
		// When unready pods stop answering, they have not recovered, so the service stays unready until that is stale.
		staysUnready := o.State == alerting.Unknown && o.Panic == nil && time.Since(unreadyAt) <= readiness.StaleAfter-s.Every
		if o.State != "" && !staysUnready {
			report(s.Service, o)
		}
		switch o.State {
		case alerting.Unready:
			unreadyAt = time.Now()
		case alerting.Ready:
			unreadyAt = time.Time{}
		default:
		}
		if !sleep.Jittered(ctx, s.Every) {
			return
		}
	}
}

// poll counts a pod that says nothing as not ready, as the kubelet does. If none says anything, the fault may as
// well be on probe's side, and readiness is unknown. The error is a [host.Lack]: then not every pod was asked.
func (s Source) poll(ctx context.Context) (readiness.Observation, error) {
	pods := make([]readiness.Pod, len(s.URLs))
	silences := make([]error, len(s.URLs))
	var asking panics.Group
	for i, u := range s.URLs {
		pods[i] = readiness.Pod{Name: u.Host, ReadinessURL: u.String()}
		if i < len(s.Names) && s.Names[i] != "" {
			pods[i].Name = s.Names[i]
		}
		asking.Go(func() {
			silences[i] = host.Ask(ctx, s.Service, s.Timeout, func(ctx context.Context) error { return s.ask(ctx, &pods[i]) })
		})
	}
	asking.Wait()
	if at := slices.IndexFunc(silences, host.IsLack); at >= 0 {
		return partlyRead(pods, silences, silences[at]), silences[at]
	}
	if slices.Contains(silences, nil) {
		return s.MinReady.Judge(pods), nil
	}
	return readiness.Unknown(pods[0].Name + ": " + silences[0].Error()), nil
}

// partlyRead is what a poll shows that could not ask every pod: nothing, unless a pod has said that it is not ready.
// Then the last report, which may claim that all are, must not stand.
func partlyRead(pods []readiness.Pod, silences []error, lack error) readiness.Observation {
	for i, p := range pods {
		if silences[i] == nil && !p.Ready {
			return readiness.Unknown(p.Name + " is not ready, and not every pod could be asked: " + lack.Error())
		}
	}
	return readiness.Observation{}
}

// ask fills in the pod's readiness. It returns an error if the pod gave no answer that can be judged.
func (s Source) ask(ctx context.Context, pod *readiness.Pod) error {
	const longestBody = 256 << 10
	start := time.Now()
	res, err := outbound.Get(ctx, pod.ReadinessURL, s.Header, "application/json")
	if err != nil {
		return err
	}
	defer func() { _ = res.Body.Close() }()
	var health struct {
		Status string `json:"status"`
	}
	_ = json.NewDecoder(io.LimitReader(res.Body, longestBody)).Decode(&health) // any other body leaves it to the status code
	pod.Answered = time.Since(start)

	// Actuator answers 200 for UNKNOWN, and for DOWN too once its status mapping has been customised.
	status := strings.ToUpper(health.Status)
	switch {
	case status == "UNKNOWN":
		return errors.New("its status is UNKNOWN")
	case res.StatusCode == http.StatusUnauthorized, res.StatusCode == http.StatusForbidden, res.StatusCode == http.StatusNotFound:
		return errors.New("it answers " + res.Status + "; check the URL and its credentials")
	case status == "DOWN", status == "OUT_OF_SERVICE", status == "FATAL", status == "FAIL":
		return nil
	}
	pod.Ready = res.StatusCode < http.StatusBadRequest
	return nil
}
