package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/testkit/kubetest"
)

type thing struct {
	Size int `json:"size"`
}

const prompt = 30 * time.Second

func kind(resource string) cluster.Kind {
	return cluster.Kind{Group: "example.test", Version: "v1", Resource: resource}
}

// follow must be called in a bubble, which waits for the follower to end.
func follow(t *testing.T, c *cluster.Cluster, resource string, staleAfter time.Duration, namespaces ...string) *cluster.Follower[thing] {
	t.Helper()
	query := cluster.Query{Kind: kind(resource), Labels: "!hidden"}
	f := cluster.NewFollower(c, cluster.Following[thing]{Query: query, StaleAfter: staleAfter, Eager: resource == "endpointslices"})
	f.SetNamespaces(namespaces...)
	go f.Run(t.Context())
	return f
}

func hundredNamespaces() (names []string) {
	for i := range 100 {
		names = append(names, fmt.Sprint("team-", i))
	}
	return names
}

func failing(resource string, fault kubetest.Fault) func(kubetest.Request) kubetest.Fault {
	return func(r kubetest.Request) kubetest.Fault { return map[string]kubetest.Fault{resource: fault}[r.Resource] }
}

// requestsIn lets time pass, and returns what was asked meanwhile.
func requestsIn(api *kubetest.Server, span time.Duration) []kubetest.Request {
	since := time.Now()
	time.Sleep(span)
	return api.Requests(since)
}

func TestListsArePagedAndAnObjectThatDoesNotFitCostsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &kubetest.Server{}
		for i := range 1200 {
			api.Put("things", fmt.Sprint("team-", i%3), fmt.Sprint(i), nil, `"size":1`)
		}
		api.Put("things", "shop", "hidden", labels.Set{"hidden": "yes"}, `"size":1`)
		api.Put("things", "shop", "odd", nil, `"size":"large"`)
		f := follow(t, api.Cluster(), "things", 0, cluster.AllNamespaces)
		synctest.Wait()
		view := f.All()
		if !view.Whole || view.Err != nil || len(view.Objects) != 1200 || view.Unreadable["shop/odd"] == nil {
			t.Errorf("%+v, with %d objects and %v", view.State, len(view.Objects), view.Unreadable)
		}
		if got := api.Requests(time.Time{}); len(got) != 4 {
			t.Errorf("want three pages and a watch, got %+v", got)
		}
		api.Put("things", "shop", "odd", nil, `"size":7`)
		synctest.Wait()
		if view := f.All(); view.Objects[0].Size != 7 || len(view.Unreadable) > 0 {
			t.Errorf("once it is mended: %v and %v", view.Objects[0], view.Unreadable)
		}
	})
}

func TestAHundredNamespacesAndFiveKindsCostUnderFiveRequestsASecondAtRest(t *testing.T) {
	for name, routes := range map[string]kubetest.Fault{
		"all is well":             nil,
		"a kind is not installed": kubetest.Refuse(http.StatusNotFound, 0, ""),
		"a kind is forbidden":     kubetest.Refuse(http.StatusForbidden, 0, ""),
	} {
		synctest.Test(t, func(t *testing.T) {
			api := &kubetest.Server{}
			api.SetFaults(failing("httproutes", routes))
			c := api.Cluster()
			follow(t, c, "endpointslices", prompt, hundredNamespaces()...)
			for _, resource := range []string{"journeys", "secrets", "ingresses", "httproutes"} {
				follow(t, c, resource, 0, hundredNamespaces()...)
			}
			time.Sleep(time.Minute)
			const span = 3 * time.Minute
			for range 3 {
				requests := requestsIn(api, span)
				rate := float64(len(requests)) / span.Seconds()
				hasList := slices.ContainsFunc(requests, func(r kubetest.Request) bool {
					return r.Verb == "list" && r.Resource != "httproutes"
				})
				if rate > 5 || hasList {
					t.Errorf("%s: %.2f requests a second; lists among them: %t", name, rate, hasList)
				}
			}
		})
	}
}

func TestAnEagerFollowerNeverCostsMoreThanAHundredNamespaces(t *testing.T) {
	for _, count := range []int{38, 60} {
		synctest.Test(t, func(t *testing.T) {
			api := &kubetest.Server{}
			follow(t, api.Cluster(), "endpointslices", prompt, hundredNamespaces()[:count]...)
			time.Sleep(time.Minute)
			if requests := len(requestsIn(api, 100*time.Second)); requests > 400 {
				t.Errorf("%d namespaces made %d requests in 100 s", count, requests)
			}
		})
	}
}

func TestAnOverloadedServerGetsFewerRequestsFromEveryone(t *testing.T) {
	for _, retryAfter := range []int{0, 1, 30, 120} {
		synctest.Test(t, func(t *testing.T) {
			api := &kubetest.Server{}
			c := api.Cluster()
			f := follow(t, c, "things", prompt, hundredNamespaces()...)
			time.Sleep(time.Minute)
			api.SetFaults(func(kubetest.Request) kubetest.Fault {
				return kubetest.Refuse(http.StatusTooManyRequests, retryAfter, "")
			})
			go func() {
				for t.Context().Err() == nil {
					_ = cluster.Create(t.Context(), c, kind("events"), "shop", thing{}) // a writer that never learns
				}
			}()
			requests := requestsIn(api, 5*time.Minute)
			if len(requests) > 25 {
				t.Errorf("Retry-After %d: %d requests in five minutes", retryAfter, len(requests))
			}
			for i := 1; i < len(requests); i++ {
				if gap := requests[i].At.Sub(requests[i-1].At); gap > 0 && gap < time.Duration(retryAfter)*time.Second {
					t.Errorf("Retry-After %d: a request came after %s", retryAfter, gap)
				}
			}
			if err := f.All().Err; !errors.Is(err, cluster.ErrThrottled) {
				t.Errorf("Retry-After %d: the reason is %v", retryAfter, err)
			}
			api.SetFaults(nil)
			time.Sleep(time.Duration(max(retryAfter, 30)+15) * time.Second)
			if err := f.All().Err; err != nil {
				t.Errorf("Retry-After %d: afterwards, %v", retryAfter, err)
			}
		})
	}
}

func TestNeitherWritesNorABrokenKindHoldUpAPromptFollower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &kubetest.Server{}
		api.SetFaults(failing("httproutes", kubetest.Refuse(http.StatusTooManyRequests, 30, "storage is (re)initializing")))
		c := api.Cluster()
		f := follow(t, c, "things", prompt, hundredNamespaces()...)
		follow(t, c, "httproutes", 0, "shop")
		for i := range 3000 {
			go func() { _ = cluster.PatchStatus(t.Context(), c, kind("journeys"), "shop", fmt.Sprint(i), thing{}) }()
		}
		time.Sleep(10 * time.Second)
		for range 60 {
			if got := len(requestsIn(api, time.Second)); got > 52 {
				t.Fatalf("%d requests in a second", got)
			}
			if state := f.All().State; !state.Whole || state.Err != nil {
				t.Fatalf("%+v", state)
			}
		}
	})
}

func TestAKindThatIsNotInstalledIsEmptyUntilItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &kubetest.Server{}
		api.SetFaults(failing("things", kubetest.Refuse(http.StatusNotFound, 0, "")))
		f := follow(t, api.Cluster(), "things", 0, hundredNamespaces()...)
		time.Sleep(time.Hour)
		if state := f.All().State; !state.Whole || !errors.Is(state.Err, cluster.ErrNotInstalled) {
			t.Fatalf("%+v", state)
		}
		api.SetFaults(nil)
		api.Put("things", "team-77", "a", nil, `"size":1`)
		time.Sleep(35 * time.Second)
		if view := f.All(); view.Err != nil || len(view.Objects) != 1 {
			t.Fatalf("%+v", view)
		}
	})
}

func TestObjectsOutlastAnswersThatAreNotTheAPIServers(t *testing.T) {
	for name, fault := range map[string]kubetest.Fault{
		"a balancer's 404": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Del("Audit-Id")
			http.NotFound(w, r)
		},
		"some other JSON": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
	} {
		synctest.Test(t, func(t *testing.T) {
			api := &kubetest.Server{}
			api.Put("things", "shop", "a", nil, `"size":1`)
			f := follow(t, api.Cluster(), "things", prompt, "shop")
			synctest.Wait()
			api.SetFaults(failing("things", fault))
			time.Sleep(2 * time.Minute)
			if view := f.All(); view.Err == nil || errors.Is(view.Err, cluster.ErrNotInstalled) || len(view.Objects) != 1 {
				t.Errorf("%s: %+v", name, view)
			}
		})
	}
}

func TestListsStandInForWatchesThatDoNotWork(t *testing.T) {
	for name, fault := range map[string]kubetest.Fault{
		"forbidden":  kubetest.Refuse(http.StatusForbidden, 0, ""),
		"unanswered": kubetest.Hang,
		"cut short":  func(http.ResponseWriter, *http.Request) {},
		"expired": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(`{"type":"ERROR","object":{"code":410}}`))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			api := &kubetest.Server{}
			api.SetFaults(func(r kubetest.Request) kubetest.Fault { return map[string]kubetest.Fault{"watch": fault}[r.Verb] })
			f := follow(t, api.Cluster(), "things", prompt, "shop")
			for size := range 5 {
				api.Put("things", "shop", "a", nil, fmt.Sprint(`"size":`, size))
				requests := requestsIn(api, prompt)
				if view := f.All(); view.Err != nil || view.Objects[0].Size != size || len(requests) > 32 {
					t.Fatalf("%s: %+v after %d requests", name, view, len(requests))
				}
			}
		})
	}
}

func TestAWatchWhoseBookmarksStopIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := &kubetest.Server{}
		api.SetFaults(func(r kubetest.Request) kubetest.Fault {
			return map[string]kubetest.Fault{"watch": func(w http.ResponseWriter, r *http.Request) {
				_, _ = w.Write([]byte(`{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"1"}}}`))
				kubetest.Hang(w, r)
			}}[r.Verb]
		})
		f := follow(t, api.Cluster(), "things", 0, "shop")
		synctest.Wait()
		api.Put("things", "shop", "a", nil, `"size":1`)
		time.Sleep(3 * time.Minute)
		if view := f.All(); len(view.Objects) != 1 {
			t.Errorf("%+v", view)
		}
	})
}
