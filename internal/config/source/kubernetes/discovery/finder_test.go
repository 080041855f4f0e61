package discovery_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/testkit/kubetest"
)

type finding struct {
	*discovery.Finder
	api *kubetest.Server
}

func startFinding(t *testing.T, api *kubetest.Server) finding {
	f := discovery.New(api.Cluster(), discovery.Options{Namespaces: []string{"shop"}, Annotations: true, Changed: func() {}})
	ctx, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	go f.Run(ctx)
	return finding{f, api}
}

// after surveys once a second, as each change would have it done.
func (f finding) after(wait time.Duration) discovery.Found {
	for range wait / time.Second {
		f.Tell(f.Survey(), func(discovery.Journey) string { return "" })
		time.Sleep(time.Second)
	}
	return f.Survey().In("shop")
}

func (f finding) events() int {
	return len(slices.DeleteFunc(f.api.Requests(time.Time{}), func(r kubetest.Request) bool { return r.Resource != "events" }))
}

func putRoute(api *kubetest.Server, name, path, gatewayNamespace string) {
	api.Put("httproutes", "shop", name, nil, fmt.Sprintf(`"metadata":{"annotations":{%q:%q}},
		"spec":{"parentRefs":[{"namespace":%q,"name":"edge"}],"hostnames":["%s.test"],"rules":[{"backendRefs":[{"name":"home"}]}]}`,
		discovery.PathAnnotation, path, gatewayNamespace, name))
}

func withGateway() *kubetest.Server {
	api := &kubetest.Server{}
	api.Put("gateways", "shop", "edge", nil, `"spec":{"listeners":[{"protocol":"HTTPS","port":443}]}`)
	return api
}

func TestABadAnnotationCostsOnlyItselfAndIsToldOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := startFinding(t, withGateway())
		putRoute(f.api, "a", "/", "shop")
		putRoute(f.api, "b", "/", "shop")
		if found := f.after(5 * time.Second); len(found.Journeys) != 2 || !found.Whole || f.events() != 2 {
			t.Fatalf("%d events for %+v", f.events(), found)
		}
		putRoute(f.api, "b", "oops", "shop")
		found := f.after(5 * time.Minute)
		if len(found.Journeys) != 1 || !found.Keeps("httproute/b/b.test") || found.Keeps("httproute/c/c.test") || f.events() != 3 {
			t.Errorf("%d events for %+v", f.events(), found)
		}
		f.api.Delete("httproutes", "shop", "b")
		if found := f.after(time.Second); found.Keeps("httproute/b/b.test") || fmt.Sprint(found.Hosts) != "[a.test:443]" {
			t.Errorf("after a deletion: %+v", found)
		}
	})
}

func TestAGatewayThatCannotBeReadEndsNoJourney(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api := withGateway()
		api.SetFaults(func(r kubetest.Request) kubetest.Fault {
			switch {
			case r.Namespace == "infra":
				return kubetest.Refuse(http.StatusForbidden, 0, "no")
			case r.Resource == "gateways":
				return kubetest.Refuse(http.StatusInternalServerError, 0, "etcd is away")
			}
			return nil
		})
		putRoute(api, "a", "/", "shop")
		putRoute(api, "b", "/", "infra")
		f := startFinding(t, api)
		found := f.after(10 * time.Second)
		if found.Whole || found.Err == nil || !found.Keeps("httproute/a/a.test") ||
			len(found.Refusals) != 1 || !strings.Contains(found.Refusals[0].Reason, "may not list gateways in namespace infra") {
			t.Errorf("got %+v", found)
		}
		api.SetFaults(nil)
		if found := f.after(time.Minute); !found.Whole || found.Err != nil || len(found.Journeys) != 1 {
			t.Errorf("once it is mended: %+v", found)
		}
	})
}
