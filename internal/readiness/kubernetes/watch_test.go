package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/readiness"
)

// These tests script the API server's side to reach states that a real one is hard to put in. The e2e tests use a real one.

func slice(name string, endpoints ...string) string {
	return fmt.Sprintf(`{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice","addressType":"IPv4",
		"metadata":{"name":%q,"labels":{"kubernetes.io/service-name":"checkout"}},"endpoints":[%s]}`, name, strings.Join(endpoints, ","))
}

func endpoint(uid, conditions string) string {
	return fmt.Sprintf(`{"addresses":["10.0.0.1"],"targetRef":{"uid":%q,"name":%q},"conditions":{%s}}`, uid, uid, conditions)
}

func writeList(w http.ResponseWriter, slices ...string) {
	_, _ = fmt.Fprintf(w, `{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSliceList",`+
		`"metadata":{"resourceVersion":"1"},"items":[%s]}`, strings.Join(slices, ","))
}

// writeKubeconfig returns the path of a file named kubeconfig.
func writeKubeconfig(t *testing.T, server string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "kubeconfig"), fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config","current-context":"c",
		"clusters":[{"name":"c","cluster":{"server":%q}}],`+
		`"contexts":[{"name":"c","context":{"cluster":"c","namespace":"shop"}}]}`, server), 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, "kubeconfig")
}

// watching returns a function that waits until readiness reads as wanted.
func watching(t *testing.T, kubeconfig string, api http.HandlerFunc) func(want string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		api(w, r)
	}))
	t.Cleanup(server.Close)
	folder := filepath.Dir(writeKubeconfig(t, server.URL))
	reports := make(chan string)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() { cancel(); running.Wait() })
	running.Go(func() {
		source := Source{
			Service: "s", Name: "checkout",
			Place:    Place{Kubeconfig: filepath.Join(folder, kubeconfig)},
			MinReady: readiness.Threshold{Share: 0.5},
		}
		watchAll(ctx, []Source{source}, func(_ string, o readiness.Observation) {
			select {
			case reports <- fmt.Sprintf("%s %d/%d %s", o.State, o.Ready, o.Total, o.Detail):
			case <-ctx.Done():
			}
		}, timing{relist: 500 * time.Millisecond, retry: 50 * time.Millisecond, stale: time.Second})
	})
	return func(want string) {
		t.Helper()
		last := ""
		deadline := time.After(30 * time.Second)
		for !strings.HasPrefix(last, want) {
			select {
			case last = <-reports:
			case <-deadline:
				t.Fatalf("readiness is %q, want %q", last, want)
			}
		}
	}
}

func TestPodsAreCountedOnceAndChangesArriveByWatch(t *testing.T) {
	await := watching(t, "kubeconfig", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			_, _ = fmt.Fprintf(w, `{"type":"DELETED","object":%s}`, slice("v4"))
			return
		}
		writeList(w,
			slice("v4", endpoint("a", ``), endpoint("b", `"ready":true`), endpoint("leaving", `"serving":true,"terminating":true`)),
			slice("v6", endpoint("a", ``), endpoint("published", `"ready":true,"serving":false`), endpoint("c", `"ready":false`)))
	})
	await("ready 2/4")
	await("unready 1/3")
}

func TestSilentAPIServerGivesUnknownAndRecovers(t *testing.T) {
	var silent atomic.Bool
	await := watching(t, "kubeconfig", func(w http.ResponseWriter, r *http.Request) {
		if silent.Load() || r.URL.Query().Has("watch") {
			<-r.Context().Done()
			return
		}
		writeList(w, slice("v4", endpoint("a", ``)))
	})
	await("ready 1/1")
	silent.Store(true)
	await("unknown 0/0")
	silent.Store(false)
	await("ready 1/1")
}

func TestSetupMistakesSayWhatToDo(t *testing.T) {
	empty := func(w http.ResponseWriter, _ *http.Request) { writeList(w) }
	watching(t, "kubeconfig", empty)("unready 0/0 namespace shop has no EndpointSlice for a Service named checkout")
	watching(t, "missing", empty)("unknown 0/0 load the kubeconfig")
	watching(t, "kubeconfig", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })(
		"unknown 0/0 probe may not list endpointslices in namespace shop; grant")
}
