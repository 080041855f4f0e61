//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const rbacAPI = "/apis/rbac.authorization.k8s.io/v1"

// confinedAccount returns the kubeconfig of a service account in default, to which the rules apply only in the namespaces.
// It makes those too.
func (c *cluster) confinedAccount(name string, namespaces []string, rules ...string) string {
	c.t.Helper()
	c.create("/api/v1/namespaces/default/serviceaccounts", fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	c.create(rbacAPI+"/clusterroles", fmt.Sprintf(`{"metadata":{"name":%q},"rules":[%s]}`, name, strings.Join(rules, ",")))
	for _, namespace := range namespaces {
		c.namespace(namespace)
		c.bindAccount(name, namespace)
	}
	return c.kubeconfig(name, c.token("default", name))
}

func (c *cluster) bindAccount(name, namespace string) {
	c.t.Helper()
	c.create(rbacAPI+"/namespaces/"+namespace+"/rolebindings", fmt.Sprintf(`{"metadata":{"name":%[1]q},
		"roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"ClusterRole","name":%[1]q},
		"subjects":[{"kind":"ServiceAccount","name":%[1]q,"namespace":"default"}]}`, name))
}

// serveOnePod writes a Service's slice by hand, and returns the service's and its journey's lines of a config.
func (c *cluster) serveOnePod(namespace, name, kubeconfig, url string) (service, journey string) {
	c.t.Helper()
	c.create("/apis/discovery.k8s.io/v1/namespaces/"+namespace+"/endpointslices", fmt.Sprintf(
		`{"metadata":{"name":%[1]q,"labels":{"kubernetes.io/service-name":%[1]q}},
		"addressType":"IPv4","endpoints":[{"addresses":[%[2]q]}]}`,
		name, podIPs[0]))
	return fmt.Sprintf("  - {name: %s, readiness: {kubernetes: {namespace: %s, kubeconfig: %q}}}\n", name, namespace, kubeconfig),
		fmt.Sprintf("  - {name: %s, every: 1h, steps: [{url: %q}]}\n", name, url)
}

func awaitReadiness(t *testing.T, p *probetest.Probe, service string, state alerting.ReadinessState) (detail string) {
	t.Helper()
	probetest.Eventually(t, service+" to be "+string(state), func() bool {
		r := probetest.Get[apijson.Service](p, "/services/"+service).Readiness
		detail = r.Detail
		return r.State == state
	})
	return detail
}

// isWork is true of a request that has no place while nothing changes. HTTPRoutes may not be installed, and are then asked for.
func isWork(r auditedRequest) bool {
	return r.Verb != "watch" && !strings.Contains(r.RequestURI, "/httproutes")
}

func TestFiveHundredServicesCostUnderFiveRequestsASecond(t *testing.T) {
	t.Parallel()
	c, target := sharedCluster(t), probetest.NewTarget(t)
	var namespaces []string
	for i := range 100 {
		namespaces = append(namespaces, fmt.Sprint("fleet-", i))
		c.namespace(namespaces[i])
	}
	// A list of namespaces costs the most, since each kind then needs a watch in each.
	follows := "journeys: true, discover: true, namespaces: [" + strings.Join(namespaces, ", ") + "]"
	kubeconfig := c.installChart("fleet", "{kubernetes: {"+follows+"}, rbac: {secrets: true}}")
	services, journeys := "services:\n", "journeys:\n"
	var names []string
	for i := range 500 {
		namespace, name := namespaces[i%100], fmt.Sprint("app-", i)
		service, journey := c.serveOnePod(namespace, name, kubeconfig, target.URL)
		if i >= 100 {
			services, journeys, names = services+service, journeys+journey, append(names, name)
			continue
		}
		// Each namespace's first service is a resource's, and has a Secret.
		c.create("/api/v1/namespaces/"+namespace+"/secrets",
			`{"metadata":{"name":"login","labels":{"probe.monitoring/secret":"true"}},"stringData":{"key":"open-sesame"}}`)
		c.create("/apis/probe.monitoring/v1alpha1/namespaces/"+namespace+"/journeys", fmt.Sprintf(
			`{"apiVersion":"probe.monitoring/v1alpha1","kind":"Journey","metadata":{"name":%q},
			"spec":{"every":"10s","steps":[{"url":%q,"headers":{"X-Key":"${secret:login/key}"}}]}}`, name, target.URL))
	}
	settings := fmt.Sprintf("kubernetes: {%s, kubeconfig: %q, allow_origins: [%q], allow_networks: [127.0.0.1/32]}\n",
		follows, kubeconfig, target.URL)
	p := probetest.New(t, settings+services+journeys).Start()
	for _, name := range names {
		awaitReadiness(t, p, name, alerting.Ready)
	}
	probetest.Eventually(t, "every resource to be healthy, and the start to be over", func() bool {
		since := time.Now()
		time.Sleep(time.Second)
		statuses := c.send(http.MethodGet, "/apis/probe.monitoring/v1alpha1/journeys", "", "")
		type journey struct {
			Metadata struct{ Namespace string }
			Status   struct{ Verdict, PodsReady string }
		}
		healthy := slices.DeleteFunc(decode[struct{ Items []journey }](t, statuses).Items, func(j journey) bool {
			return !slices.Contains(namespaces, j.Metadata.Namespace) || j.Status.Verdict != "healthy" || j.Status.PodsReady != "1/1"
		})
		return len(healthy) == 100 && !slices.ContainsFunc(c.requestsOf("fleet", "probe", since), isWork)
	})

	// This is one round of the watches of readiness.
	const span = 26 * time.Second
	since := time.Now()
	time.Sleep(span)
	requests := c.requestsOf("fleet", "probe", since)
	rate := float64(len(requests)) / time.Since(since).Seconds()
	t.Logf("%d requests, or %.2f a second", len(requests), rate)
	if len(requests) < 95 || rate > 5 {
		t.Errorf("want about one request for each namespace, and 5 a second at most")
	}
	if at := slices.IndexFunc(requests, isWork); at >= 0 {
		t.Errorf("at rest, probe sent %+v", requests[at])
	}
	if log := p.Log.String(); strings.Contains(log, "readiness is") {
		t.Errorf("readiness has changed:\n%s", log)
	}
}

func TestAPermissionThatIsTakenAwayCostsOnlyItsNamespace(t *testing.T) {
	t.Parallel()
	c, target := sharedCluster(t), probetest.NewTarget(t)
	kubeconfig := c.confinedAccount("revoked", []string{"revoked", "retained"}, slicesRule)
	lost, lostJourney := c.serveOnePod("revoked", "lost", kubeconfig, target.URL)
	kept, keptJourney := c.serveOnePod("retained", "kept", kubeconfig, target.URL)
	p := probetest.New(t, "services:\n"+lost+kept+"journeys:\n"+lostJourney+keptJourney).Start()
	awaitReadiness(t, p, "lost", alerting.Ready)
	awaitReadiness(t, p, "kept", alerting.Ready)

	c.send(http.MethodDelete, rbacAPI+"/namespaces/revoked/rolebindings/revoked", "", "")
	revoked := time.Now()
	detail := awaitReadiness(t, p, "lost", alerting.Unknown)
	if took := time.Since(revoked); took > 30*time.Second || !strings.Contains(detail, "grant it list and watch") {
		t.Errorf("after %s, readiness says %q", took, detail)
	}
	c.bindAccount("revoked", "revoked")
	awaitReadiness(t, p, "lost", alerting.Ready)
	if log := p.Log.String(); strings.Contains(log, "service=kept") || !strings.Contains(log, "service=lost") {
		t.Errorf("want word of lost alone:\n%s", log)
	}
}

func TestARolloutOfARealDeploymentIsMarkedOnce(t *testing.T) {
	t.Parallel()
	c, target := sharedCluster(t), probetest.NewTarget(t)
	const core, deployments = "/api/v1/namespaces/rolling", "/apis/apps/v1/namespaces/rolling/deployments"
	config := func(kubeconfig string) string {
		return fmt.Sprintf("services: [{name: web, readiness: {kubernetes: {namespace: rolling, kubeconfig: %q}}}]\n"+
			"journeys: [{name: web, steps: [{url: %q}]}]", kubeconfig, target.URL)
	}
	withPods := probetest.New(t, config(c.confinedAccount("rolling", []string{"rolling"}, slicesRule, podsRule))).Start()
	slicesOnly := c.confinedAccount("rolling-slices", nil, slicesRule)
	c.bindAccount("rolling-slices", "rolling")
	withoutPods := probetest.New(t, config(slicesOnly)).Start()

	// settle does the kubelet's work until the Deployment has its pods, and both probes know.
	settle := func(version string, replicas int) (onePod string) {
		t.Helper()
		type pod struct {
			Metadata struct {
				Name   string
				Labels map[string]string
			}
			Status struct{ PodIP string }
		}
		probetest.Eventually(t, fmt.Sprint(replicas, " pods of ", version), func() bool {
			pods := decode[struct{ Items []pod }](t, c.send(http.MethodGet, core+"/pods", "", "")).Items
			isDone := len(pods) == replicas
			for _, p := range pods {
				onePod = core + "/pods/" + p.Metadata.Name
				isDone = isDone && p.Status.PodIP != "" && p.Metadata.Labels["version"] == version
				if p.Status.PodIP == "" {
					c.sendAs(adminToken, http.MethodPatch, onePod+"/status", "application/merge-patch+json", fmt.Sprintf(
						`{"status":{"phase":"Running","podIP":%q,"conditions":[{"type":"Ready","status":"True"}]}}`, podIPs[0]))
				}
			}
			return isDone
		})
		for _, p := range []*probetest.Probe{withPods, withoutPods} {
			probetest.Eventually(t, "probe to count the pods", func() bool {
				return probetest.Get[apijson.Service](p, "/services/web").Readiness.String() == fmt.Sprintf("%d/%[1]d pods ready", replicas)
			})
		}
		return onePod
	}
	change := func(spec string) {
		c.send(http.MethodPatch, deployments+"/web", "application/merge-patch+json", `{"spec":`+spec+`}`)
	}
	c.create(core+"/services", `{"metadata":{"name":"web"},"spec":{"selector":{"app":"web"},"ports":[{"port":80}]}}`)
	c.create(deployments, `{"metadata":{"name":"web"},"spec":{"replicas":2,"selector":{"matchLabels":{"app":"web"}},
		"template":{"metadata":{"labels":{"app":"web","version":"1.0"}},
		"spec":{"nodeName":"node-1","terminationGracePeriodSeconds":0,"containers":[{"name":"app","image":"none"}]}}}}`)
	settle("1.0", 2)
	change(`{"replicas":3}`)
	c.send(http.MethodDelete, settle("1.0", 3), "", "")
	settle("1.0", 3)
	change(`{"template":{"metadata":{"labels":{"version":"1.1"}}}}`)
	settle("1.1", 3)
	change(`{"replicas":2}`)
	settle("1.1", 2)
	withPods.Stop()
	withPods.Start()
	settle("1.1", 2)
	change(`{"template":{"metadata":{"labels":{"version":"1.0"}}}}`)
	settle("1.0", 2)

	markersOf := func(p *probetest.Probe) (markers []alerting.Deploy) {
		probetest.Eventually(t, "two markers", func() bool {
			markers = probetest.Get[struct{ Deploys []alerting.Deploy }](p, "/deploys").Deploys
			return len(markers) >= 2
		})
		return markers
	}
	if got := markersOf(withPods); len(got) != 2 || got[0].Version != "1.0" || got[1].Version != "1.1" || got[0].By != "Kubernetes" {
		t.Errorf("with a permission on pods, the markers are %+v", got)
	}
	if got := markersOf(withoutPods); len(got) != 2 || got[0].Version == got[1].Version {
		t.Errorf("without it, the markers are %+v", got)
	}
}
