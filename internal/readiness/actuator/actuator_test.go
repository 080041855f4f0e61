package actuator

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/readiness"
)

// pod answers "STATUS BODY", or refuses connections if answer is empty.
func pod(t *testing.T, answer string) *url.URL {
	t.Helper()
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status, _ := strconv.Atoi(answer[:3])
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer[3:])
	}))
	t.Cleanup(s.Close)
	if answer == "" {
		s.Close()
	}
	u, _ := url.Parse(s.URL + "/ready?token=s3cret")
	return u
}

func TestReadinessFromBodiesAndStatuses(t *testing.T) {
	const up = `200 {"status":"UP"}`
	for want, answers := range map[string][]string{
		"ready 3/3":   {up, `200 ok`, `200 {"status":"healthy"}`},
		"ready 2/3":   {up, up, ""},
		"unready 1/3": {up, `503 {"status":"OUT_OF_SERVICE"}`, `200 {"status":"UNKNOWN"}`},
		"unready 0/2": {`200 {"status":"DOWN"}`, `500 oops`},
		"unknown 0/0": {"", `200 {"status":"UNKNOWN"}`, `404 no`},
	} {
		source := Source{Service: "s", Every: time.Hour, Timeout: time.Minute, MinReady: readiness.Threshold{Share: 0.5}}
		for _, answer := range answers {
			source.URLs = append(source.URLs, pod(t, answer))
		}
		ctx, cancel := context.WithCancel(t.Context())
		var got alerting.Readiness
		source.Watch(ctx, 1, func(_ string, o readiness.Observation) { got = o.Readiness; cancel() })
		text := string(got.State) + " " + strconv.Itoa(got.Ready) + "/" + strconv.Itoa(got.Total)
		if text != want || strings.Contains(got.Detail, "s3cret") {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
