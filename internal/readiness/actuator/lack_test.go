package actuator

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/readiness"
)

func podThatAnswers(status string) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = http.ReadRequest(bufio.NewReader(far))
		_, _ = io.WriteString(far, "HTTP/1.1 "+status+"\r\nContent-Length: 0\r\n\r\n")
		_ = far.Close()
	}()
	return near
}

func TestAPodThatCouldNotBeAskedIsNeverUnready(t *testing.T) {
	for lack, fail := range map[string]func(context.Context, *host.Host) error{
		"file descriptors": func(context.Context, *host.Host) error { return syscall.EMFILE },
		"CPU time": func(ctx context.Context, h *host.Host) error {
			h.Pause(2 * time.Second)
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			shortFrom := time.Now().Add(20 * time.Second)
			var h *host.Host
			h = host.New(host.Machine{Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
				if address == "b.test:80" && time.Now().After(shortFrom) {
					return nil, fail(ctx, h)
				}
				return podThatAnswers("200 OK"), nil
			}})
			ctx, cancel := context.WithTimeout(host.With(t.Context(), h), 2*time.Minute)
			defer cancel()
			source := Source{
				Service: "shop", Every: 5 * time.Second, Timeout: 2 * time.Second, MinReady: readiness.Threshold{Count: 2},
				URLs: []*url.URL{{Scheme: "http", Host: "a.test"}, {Scheme: "http", Host: "b.test"}},
			}
			var states []alerting.ReadinessState
			source.Watch(ctx, 1, func(_ string, o readiness.Observation) {
				states = append(states, o.State)
				if o.State == alerting.Unknown &&
					(time.Since(shortFrom) < 20*time.Second || !strings.Contains(o.Detail, "short of "+lack)) {
					t.Errorf("%s into the shortage: %+v", time.Since(shortFrom), o.Readiness)
				}
			})
			if got := slices.Compact(states); !slices.Equal(got, []alerting.ReadinessState{alerting.Ready, alerting.Unknown}) {
				t.Errorf("short of %s, readiness was %v", lack, got)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestAPodThatTurnsUnreadyDuringAShortageEndsTheClaimThatAllAreReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shortFrom := time.Now().Add(20 * time.Second)
		h := host.New(host.Machine{Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			switch {
			case time.Now().Before(shortFrom):
				return podThatAnswers("200 OK"), nil
			case address == "c.test:80":
				return podThatAnswers("503 Service Unavailable"), nil
			}
			return nil, syscall.ENOBUFS
		}})
		ctx, cancel := context.WithTimeout(host.With(t.Context(), h), 30*time.Second)
		defer cancel()
		source := Source{
			Service: "shop", Every: 5 * time.Second, Timeout: 2 * time.Second,
			URLs: []*url.URL{{Scheme: "http", Host: "c.test"}, {Scheme: "http", Host: "d.test"}},
		}
		var last alerting.Readiness
		source.Watch(ctx, 1, func(_ string, o readiness.Observation) { last = o.Readiness })
		if last.State != alerting.Unknown || !strings.Contains(last.Detail, "c.test is not ready") {
			t.Errorf("10 s into the shortage, readiness is %+v", last)
		}
		time.Sleep(time.Minute)
	})
}
