package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/testkit/kubetest"
)

// watching is a watcher of a stand-in, in virtual time.
type watching struct {
	*Watcher
	t   *testing.T
	api *kubetest.Server

	mu      sync.Mutex
	reports map[string][]string // by service
	markers []string
}

func inVirtualTime(t *testing.T, test func(*testing.T, *watching)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &watching{t: t, api: &kubetest.Server{}, reports: map[string][]string{}}
		w.Watcher = NewWatcher(w.api.Cluster())
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		running.Go(func() { w.Run(ctx, w.noteReport, w.noteMarker, func(caught *panics.Panic) { t.Error(caught) }) })
		test(t, w)
	})
}

func (w *watching) noteReport(service string, o readiness.Observation) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reports[service] = append(w.reports[service], fmt.Sprintf("%s %d/%d %s", o.State, o.Ready, o.Total, o.Detail))
}

func (w *watching) noteMarker(_, version, _ string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.markers = append(w.markers, version)
}

func (w *watching) reportsOf(service string) []string {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.reports[service])
}

func (w *watching) expect(service, want string) {
	w.t.Helper()
	if got := w.reportsOf(service); len(got) == 0 || !strings.HasPrefix(got[len(got)-1], want) {
		w.t.Fatalf("the reports on %s are %q, want %q last", service, got, want)
	}
}

func (w *watching) putSlice(namespace, name, service string, endpoints ...string) {
	w.api.Put("endpointslices", namespace, name, labels.Set{"kubernetes.io/service-name": service},
		`"endpoints":[`+strings.Join(endpoints, ",")+`]`)
}

func endpoint(pod, conditions string) string {
	name, _, _ := strings.Cut(pod, "#") // what follows only sets the UID apart
	return fmt.Sprintf(`{"addresses":["10.0.0.1"],"targetRef":{"uid":%q,"name":%q},"conditions":{%s}}`, pod, name, conditions)
}

func source(namespace, name string) Source {
	return Source{Service: name, Name: name, Place: Place{Namespace: namespace}, MinReady: readiness.Threshold{Share: 0.5}}
}

func TestPodsAreCountedOnceAndChangesArriveAtOnce(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *watching) {
		w.putSlice("shop", "v4", "pay",
			endpoint("a", ``), endpoint("b", `"ready":true`), endpoint("z", `"serving":true,"terminating":true`))
		w.putSlice("shop", "v6", "pay",
			endpoint("a", ``), endpoint("published", `"ready":true,"serving":false`), endpoint("c", `"ready":false`))
		w.Sync([]Source{source("", "pay"), source("", "search")})
		w.expect("pay", "ready 2/4")
		w.expect("search", "unready 0/0 namespace shop has no EndpointSlice for a Service named search")
		w.api.Delete("endpointslices", "shop", "v4")
		w.expect("pay", "unready 1/3")
		w.putSlice("shop", "v6", "search", endpoint("a", ``))
		w.expect("pay", "unready 0/0")
		w.expect("search", "ready 1/1")
	})
}

func TestReadinessIsUnknownWithin30SecondsOfAnyLossOfContactAndRecovers(t *testing.T) {
	for name, c := range map[string]struct {
		fault     kubetest.Fault
		hangsOpen bool
		want      string
	}{
		"silence":    {kubetest.Hang, true, "no answer from the API server"},
		"permission": {kubetest.Refuse(http.StatusForbidden, 0, ""), false, "probe may not list endpointslices in namespace shop; grant"},
		"token":      {kubetest.Refuse(http.StatusUnauthorized, 0, ""), true, "the API server does not accept probe's credentials"},
	} {
		for lostAt := time.Minute; lostAt < 90*time.Second; lostAt += 3700 * time.Millisecond {
			inVirtualTime(t, func(t *testing.T, w *watching) {
				w.putSlice("shop", "a", "pay", endpoint("a", ``))
				w.putSlice("other", "a", "search", endpoint("a", ``))
				w.Sync([]Source{source("shop", "pay"), source("other", "search")})
				time.Sleep(lostAt)
				w.api.SetFaults(func(r kubetest.Request) kubetest.Fault {
					return map[string]kubetest.Fault{"shop": c.fault}[r.Namespace]
				})
				if c.hangsOpen {
					w.api.HangWatches("shop")
				}
				w.putSlice("shop", "a", "pay", endpoint("a", ``), endpoint("b", ``))
				time.Sleep(readiness.StaleAfter)
				w.expect("pay", "unknown 0/0 "+c.want)
				w.api.SetFaults(nil)
				time.Sleep(20 * time.Second)
				w.expect("pay", "ready 2/2")
				if got := w.reportsOf("search"); len(got) != 1 {
					t.Errorf("%s: the other namespace had the reports %q", name, got)
				}
			})
		}
	}
}

func TestAShortOutageOfTheAPIServerDoesNotShow(t *testing.T) {
	for lostAt := time.Minute; lostAt < 90*time.Second; lostAt += 1700 * time.Millisecond {
		inVirtualTime(t, func(t *testing.T, w *watching) {
			w.putSlice("shop", "a", "pay", endpoint("a", ``))
			w.Sync([]Source{source("shop", "pay")})
			time.Sleep(lostAt)
			w.api.SetFaults(func(kubetest.Request) kubetest.Fault { return kubetest.Refuse(http.StatusBadGateway, 0, "") })
			w.api.HangWatches("shop")
			time.Sleep(15 * time.Second)
			w.api.SetFaults(nil)
			time.Sleep(time.Minute)
			if got := slices.Compact(w.reportsOf("pay")); len(got) != 1 {
				t.Errorf("after an outage at %s, the reports are %q", lostAt, got)
			}
		})
	}
}

func TestAWatchThatHangsAloneIsReplacedBeforeReadinessIsStale(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *watching) {
		w.putSlice("shop", "a", "pay", endpoint("a", ``))
		w.Sync([]Source{source("shop", "pay")})
		time.Sleep(time.Minute)
		w.api.HangWatches("shop")
		w.putSlice("shop", "a", "pay", endpoint("a", `"ready":false`))
		time.Sleep(readiness.StaleAfter)
		if got := w.reportsOf("pay"); !slices.Equal(got, []string{"ready 1/1 ", "unready 0/1 "}) {
			t.Errorf("the reports are %q", got)
		}
	})
}

func TestSourcesComeAndGoWithoutDisturbingOthers(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, w *watching) {
		w.putSlice("shop", "a", "pay", endpoint("a", ``))
		w.putSlice("shop", "b", "cart", endpoint("b", ``))
		w.putSlice("other", "c", "search", endpoint("c", ``))
		pay := source("shop", "pay")
		w.Sync([]Source{pay})
		w.expect("pay", "ready 1/1")
		time.Sleep(time.Millisecond)
		since := time.Now()

		reload := func(sources ...Source) {
			w.DropOutdated(sources)
			w.Sync(sources)
		}
		reload(pay, source("shop", "cart"), source("other", "search"))
		w.expect("cart", "ready 1/1")
		w.expect("search", "ready 1/1")
		reload(pay)
		w.putSlice("shop", "b", "cart")
		w.putSlice("other", "c", "search")
		for _, service := range []string{"pay", "cart", "search"} {
			if got := w.reportsOf(service); len(got) != 1 {
				t.Errorf("the reports on %s are %q", service, got)
			}
		}
		for _, r := range w.api.Requests(since) {
			if r.Namespace == "shop" && r.Resource == "endpointslices" {
				t.Errorf("the namespace that stayed was asked again: %+v", r)
			}
		}
		time.Sleep(time.Millisecond)
		since = time.Now()
		time.Sleep(time.Minute)
		if slices.ContainsFunc(w.api.Requests(since), func(r kubetest.Request) bool { return r.Namespace == "other" }) {
			t.Error("the namespace that went is still followed")
		}
	})
}
