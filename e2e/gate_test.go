//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const gateToken = "a-token-that-only-asks-the-gate"

// canaryRollout is a stable pod and a canary behind HAProxy, with their Services on the real API server, and a probe.
type canaryRollout struct {
	*probetest.Probe
	cluster        *cluster
	namespace      string
	port           int
	ingress        string
	stable, canary *probetest.Target
}

func startCanaryRollout(t *testing.T, namespace string) *canaryRollout {
	t.Helper()
	r := &canaryRollout{cluster: sharedCluster(t), namespace: namespace, port: freePort()}
	r.stable, r.canary = r.startPod(t, podIPs[0]), r.startPod(t, podIPs[1])
	r.cluster.namespace(namespace)
	r.selectPods("checkout", podIPs[0], podIPs[1])

	ingressPort := freePort()
	r.ingress = fmt.Sprint("http://127.0.0.1:", ingressPort)
	env := []string{fmt.Sprint("INGRESS_PORT=", ingressPort), "STABLE=" + r.address(podIPs[0]), "CANARY=" + r.address(podIPs[1])}
	start(t, env, "haproxy", "-db", "-f", "testdata/canary-haproxy.cfg")
	awaitOK(t, http.DefaultClient, r.ingress+"/ready")

	r.Probe = probetest.New(t, fmt.Sprintf(`
listen:
  admin: 127.0.0.1:0
  public: 127.0.0.1:0
  admin_token: the-token-of-an-admin
  tokens: [{name: ci, token: %s, role: automation}]
services:
  - {name: checkout, readiness: {kubernetes: {namespace: %s, kubeconfig: %q}}}
journeys:
  - name: order
    service: checkout
    every: 1h
    steps:
      - {name: pay, method: POST, url: "%s/checkout", dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
`, gateToken, namespace, r.sliceReader(), r.ingress))
	r.Token = "the-token-of-an-admin"
	r.Env = []string{"PROBE_ADMIN_TOKEN=" + gateToken}
	r.Start().AwaitVerdict("checkout", alerting.Healthy)
	return r
}

func (r *canaryRollout) address(ip string) string { return fmt.Sprint(ip, ":", r.port) }

func (r *canaryRollout) startPod(t *testing.T, ip string) *probetest.Target {
	t.Helper()
	target := probetest.NewTarget(t)
	listener, err := net.Listen("tcp", r.address(ip))
	probetest.Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: target}}
	server.Start()
	t.Cleanup(server.Close)
	return target
}

// sliceReader returns the kubeconfig of an account that may read the namespace's EndpointSlices, and nothing else.
func (r *canaryRollout) sliceReader() string {
	c, rbac := r.cluster, "/apis/rbac.authorization.k8s.io/v1/namespaces/"+r.namespace
	c.create("/api/v1/namespaces/"+r.namespace+"/serviceaccounts", `{"metadata":{"name":"probe"}}`)
	c.create(rbac+"/roles", `{"metadata":{"name":"probe"},`+
		`"rules":[{"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["list","watch"]}]}`)
	c.create(rbac+"/rolebindings", fmt.Sprintf(`{"metadata":{"name":"probe"},"roleRef":{"kind":"Role","name":"probe"},`+
		`"subjects":[{"kind":"ServiceAccount","name":"probe","namespace":%q}]}`, r.namespace))
	return c.kubeconfig(r.namespace, c.token(r.namespace, "probe"))
}

// selectPods gives a Service one more slice, of ready pods.
func (r *canaryRollout) selectPods(service string, ips ...string) {
	var endpoints []string
	for _, ip := range ips {
		endpoints = append(endpoints, fmt.Sprintf(`{"addresses":[%q],"conditions":{"ready":true}}`, ip))
	}
	r.cluster.create("/apis/discovery.k8s.io/v1/namespaces/"+r.namespace+"/endpointslices", fmt.Sprintf(
		`{"metadata":{"generateName":"%[1]s-","labels":{"kubernetes.io/service-name":%[1]q}},`+
			`"addressType":"IPv4","ports":[{"name":"http","port":%d}],"endpoints":[%s]}`, service, r.port, strings.Join(endpoints, ",")))
}

func TestGateRefusesACanaryThatIsReadyButFailsCheckout(t *testing.T) {
	t.Parallel()
	r := startCanaryRollout(t, "gate")
	gate := "gate checkout --runs 2 --addr " + r.Admin
	r.Expect(gate+" --canary checkout-canary", 5, "unknown", "checkout-canary")
	r.selectPods("checkout-canary", podIPs[1])
	r.selectPods("checkout-preview", podIPs[0], podIPs[1])
	r.selectPods("payments", podIPs[2])
	r.Expect(gate+" --canary checkout-preview", 5, "selects every pod")
	r.Expect(gate+" --canary payments", 2, "is not a canary of checkout")
	r.Expect(gate+" --address "+r.address(podIPs[2]), 2, "sends nothing there")

	r.canary.Set(probetest.Broken, "/checkout")
	answers := map[int]bool{}
	for range 4 {
		res, _ := probetest.Fetch(t, http.MethodGet, r.ingress+"/checkout", "")
		answers[res.StatusCode] = true
	}
	if !answers[http.StatusOK] || !answers[http.StatusServiceUnavailable] {
		t.Fatalf("HAProxy should take both pods for ready, but gave only %v", answers)
	}
	r.Expect(gate+" --canary checkout-canary", 1, "fail: order failed 1 of 1 run at the canary", "step pay", "503", "/run?id=")

	r.canary.Set(probetest.Up, "/checkout")
	before := r.canary.Requests("/checkout")
	r.Expect(gate+" --canary checkout-canary", 5, "an earlier dry run there got no proof")
	r.Expect("deploy checkout mended --addr "+r.Admin, 0)
	r.Expect(gate+" --canary checkout-canary", 0, "pass: order passed 2 runs")
	r.Expect(gate+" --address "+r.address(podIPs[1]), 0, "pass")
	if runs := r.canary.Requests("/checkout") - before; runs != 4 {
		t.Errorf("the canary had %d runs, want 4", runs)
	}
	if service := probetest.Get[apijson.Service](r.Probe, "/services/checkout"); service.Verdict != alerting.Healthy {
		t.Errorf("the gate made the service %s", service.Verdict)
	}
	if incidents := r.Incidents(); len(incidents) > 0 {
		t.Errorf("the gate opened %+v", incidents)
	}

	r.canary.Set(probetest.PlacesOrders, "/checkout")
	r.Expect(gate+" --canary checkout-canary", 1, "may have made a real write")
	r.Expect(gate+" --canary checkout-canary", 5, "quarantined")
	if r.canary.Orders() != 1 || r.stable.Orders() != 0 {
		t.Errorf("the canary made %d orders, and the stable pod %d", r.canary.Orders(), r.stable.Orders())
	}
}
