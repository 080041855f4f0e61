package kubernetes

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/probe/probe/internal/testkit/kubetest"
)

// play sets the pods of the Service pay, step by step. A step is a duration to wait, or pods such as "4b 5c!": the pod b
// of revision 44444444, and an unready pod c of revision 55555555. "green:4b" belongs to another Deployment.
func (w *watching) play(steps string) {
	for step := range strings.SplitSeq(steps, ",") {
		if wait, err := time.ParseDuration(strings.TrimSpace(step)); err == nil {
			time.Sleep(wait)
			continue
		}
		var endpoints []string
		for pod := range strings.FieldsSeq(step) {
			workload := "pay"
			if other, rest, found := strings.Cut(pod, ":"); found {
				workload, pod = other, rest
			}
			conditions := ""
			if strings.HasSuffix(pod, "!") {
				conditions = `"ready":false`
			}
			endpoints = append(endpoints, endpoint(workload+"-"+strings.Repeat(pod[:1], 8)+"-"+strings.Repeat(pod[1:2], 5), conditions))
		}
		w.putSlice("shop", "pay", "pay", endpoints...)
		w.Sync([]Source{source("shop", "pay")})
		time.Sleep(10 * time.Second)
	}
}

func (w *watching) expectMarkers(want ...string) {
	w.t.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(w.markers, want) {
		w.t.Errorf("the markers are %q, want %q", w.markers, want)
	}
}

func TestEachRolloutIsMarkedOnceWithNoPermissionOnPods(t *testing.T) {
	for name, c := range map[string]struct{ steps, want string }{
		"rolling":                       {"4b 4c, 4b 4c 5d!, 4b 5d, 4b 5d 5f!, 5d 5f", "5"},
		"recreated":                     {"4b, , 5c!, 5c", "5"},
		"stuck":                         {"4b, 4b 5c!, 4b, 4b 5d!, 2h, 4b, 4b 5f!", "5"},
		"two in a row":                  {"4b, 4b 5c!, 4b 6d!, 6d", "56"},
		"rolled back, then forward":     {"4b, 4b 5c, 5c, 5c 4d, 4d, 4d 5f, 5f", "545"},
		"tried again the next day":      {"4b, 4b 5c!, 4b, 24h, 4b 5d!", "55"},
		"blue to green":                 {"4b, green:5c, 6d", "56"},
		"one of two workloads":          {"4b spot:5c, 4b 6d spot:5c, 6d spot:5c", "6"},
		"released while scaled to zero": {"4b, , 9h, 5c", "5"},
		"scaled":                        {"4b, 4b 4c 4d, 4c, , 9h, 4f", ""},
		"first seen at zero":            {", 4b!, 4b", ""},
		"another workload scaled up":    {"4b, 4b spot:5c, 4b, 2h, 4b spot:5d", ""},
		"rescheduled":                   {"4b, , 4c!, 4c", ""},
		"probe starts in a rollout":     {"4b 5c, 5c, 5c 5d", ""},
		"old pod moves in a rollout":    {"4b, 4b 5c, 5c, 5c 4d, 5c 5f", "5"},
		"a standing canary is drained":  {"4b, 4b 5c, 1h, 5c, 5c 4d, 4d, 4d 5f, 1h, 5f, 5f 4g, 4g", "5"},
		"two workloads are drained":     {"4b spot:5c, 4b, 4b spot:5d, spot:5d, 4f spot:5d", ""},
	} {
		t.Run(name, func(t *testing.T) {
			inVirtualTime(t, func(t *testing.T, w *watching) {
				w.api.SetFaults(func(r kubetest.Request) kubetest.Fault {
					return map[string]kubetest.Fault{"pods": kubetest.Refuse(http.StatusForbidden, 0, "")}[r.Resource]
				})
				w.play(c.steps)
				var want []string
				for _, revision := range c.want {
					want = append(want, strings.Repeat(string(revision), 8))
				}
				w.expectMarkers(want...)
				recent := w.api.Requests(time.Now().Add(-refusedFor))
				if refused := slices.DeleteFunc(recent, func(r kubetest.Request) bool { return r.Resource != "pods" }); len(refused) > 1 {
					t.Errorf("pods were asked for again after a refusal: %+v", refused)
				}
			})
		})
	}
}

func TestPodObjectsGiveTheVersionAndTheRolloutsOfAStatefulSet(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *watching) {
		pod := func(name, revision, version string) {
			w.api.Put("pods", "shop", name, labels.Set{"controller-revision-hash": revision, "version": version}, `"spec":{}`)
		}
		serve := func(first, second string) {
			w.putSlice("shop", "db", "db", endpoint(first, ""), endpoint(second, ""))
			w.Sync([]Source{source("shop", "db")})
			time.Sleep(time.Second)
		}
		pod("db-0", "db-a", "1.0")
		pod("db-1", "db-a", "1.0")
		serve("db-0", "db-1")
		serve("db-0#moved", "db-1")
		w.expectMarkers()
		pod("db-1", "db-b", "1.1")
		serve("db-0#moved", "db-1#new")
		pod("db-0", "db-b", "1.1")
		serve("db-0#new", "db-1#new")
		w.expectMarkers("1.1")
	})
}

func TestARolloutDuringALossOfContactGetsNoMarkerWithTheWrongTime(t *testing.T) {
	inVirtualTime(t, func(_ *testing.T, w *watching) {
		w.play("4b")
		w.api.SetFaults(func(kubetest.Request) kubetest.Fault { return kubetest.Hang })
		w.api.HangWatches("shop")
		w.play("5c, 20m")
		w.api.SetFaults(nil)
		w.play("1m, 5c 6d")
		w.expectMarkers("66666666")
	})
}
