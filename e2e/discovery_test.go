//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	// outsideIP stands for a load balancer. Only this test has it.
	outsideIP   = "10.244.19.1"
	foundHome   = "found-probe"
	foundCore   = "/api/v1/namespaces/found"
	foundRoutes = "/apis/gateway.networking.k8s.io/v1/namespaces/found/httproutes"
	foundWeb    = "/apis/networking.k8s.io/v1/namespaces/found/ingresses"
)

// discovering is the chart in found-probe, a team in found, and its Gateway in found-edge.
type discovering struct {
	*cluster
	target   *probetest.Target
	pod      *container
	adminKey string
}

func TestOneInstallAndOneAnnotationGiveAVerdict(t *testing.T) {
	t.Parallel()
	d := &discovering{cluster: sharedCluster(t), target: probetest.NewTarget(t)}
	d.expose()
	// The load balancer is on probe's own machine here, which is closed to tenants by default.
	d.installChart(foundHome, "kubernetes: {discover: true, allow_networks: "+outsideIP+"}")
	takePodPorts(t)
	d.startPod()
	d.target.Set(probetest.Broken, "/cart/view")
	began := time.Now()
	d.annotate(foundWeb+"/web", "/cart/view")
	if s := d.awaitVerdict("found/cart", alerting.ReadyButFailing); s.Journeys[0].Name != "found/ingress/web/shop.found.test" {
		t.Errorf("got %+v", s)
	}
	if d.target.Requests("/cart/view") == 0 {
		t.Fatal("the journey failed without reaching its host")
	}
	t.Logf("the first verdict came %s after the annotation", time.Since(began).Round(100*time.Millisecond))
	d.annotate(foundRoutes+"/api", "/search")
	d.awaitVerdict("found/search", alerting.Healthy)

	d.annotate(foundWeb+"/web", "cart")
	d.awaitEvent("Refused", "write one path")
	d.awaitEvent("Discovered", "gets http://api.found.test:8080/search, beside the readiness of the Service search")
	d.awaitVerdict("found/cart", alerting.ReadyButFailing)
	role := get[rbacv1.ClusterRole](d.cluster, "/apis/rbac.authorization.k8s.io/v1/clusterroles/found-probe:probe")
	d.checkEachPermissionIsUsed(role.Rules)
	d.checkCommands()
	d.checkWithResources()
}

func (d *discovering) expose() {
	t := d.t
	mustRun(t, "ip", "address", "add", outsideIP+"/32", "dev", "lo")
	for _, port := range []string{"80", "8080"} {
		listener, err := net.Listen("tcp", net.JoinHostPort(outsideIP, port))
		probetest.Must(t, err)
		server := &http.Server{Handler: d.target, ReadHeaderTimeout: time.Minute}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
	}
	d.installGatewayAPI()
	d.namespace("found")
	d.namespace("found-edge")
	for i, name := range []string{"cart", "search", "home"} {
		d.create(foundCore+"/services",
			fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"selector":{"app":%[1]q},"ports":[{"port":80}]}}`, name))
		d.create(foundCore+"/pods", fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"app":%[1]q}},
			"spec":{"nodeName":"node-1","containers":[{"name":"app","image":"none","readinessProbe":{"tcpSocket":{"port":80}}}]}}`, name))
		d.send(http.MethodPatch, foundCore+"/pods/"+name+"/status", "application/merge-patch+json", fmt.Sprintf(
			`{"status":{"phase":"Running","podIP":%[1]q,"podIPs":[{"ip":%[1]q}],"conditions":[{"type":"Ready","status":"True"}]}}`,
			podIPs[i]))
	}
	d.create(foundWeb, `{"metadata":{"name":"web"},"spec":{"rules":[{"host":"shop.found.test","http":{"paths":[
		{"path":"/","pathType":"Prefix","backend":{"service":{"name":"home","port":{"number":80}}}},
		{"path":"/cart","pathType":"Prefix","backend":{"service":{"name":"cart","port":{"number":80}}}}]}}]}}`)
	const versioned = `"apiVersion":"gateway.networking.k8s.io/v1",`
	d.create("/apis/gateway.networking.k8s.io/v1/namespaces/found-edge/gateways",
		`{`+versioned+`"kind":"Gateway","metadata":{"name":"edge"},
		"spec":{"listeners":[{"name":"web","protocol":"HTTP","port":8080,"allowedRoutes":{"namespaces":{"from":"All"}}}]}}`)
	d.create(foundRoutes, `{`+versioned+`"kind":"HTTPRoute","metadata":{"name":"api"},
		"spec":{"parentRefs":[{"namespace":"found-edge","name":"edge"}],"hostnames":["api.found.test"],
		"rules":[{"backendRefs":[{"name":"home","port":80,"weight":1},{"name":"search","port":80,"weight":9}]}]}}`)
}

// installGatewayAPI defines its two kinds, without their schemas. Another test may have done so.
func (c *cluster) installGatewayAPI() {
	c.t.Helper()
	for plural, kind := range map[string]string{"gateways": "Gateway", "httproutes": "HTTPRoute"} {
		status, answer := c.sendAs(adminToken, http.MethodPost,
			"/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "application/json",
			fmt.Sprintf(`{"metadata":{"name":"%s.gateway.networking.k8s.io",`+
				`"annotations":{"api-approved.kubernetes.io":"unapproved, a test"}},
			"spec":{"group":"gateway.networking.k8s.io","scope":"Namespaced","names":{"plural":%[1]q,"kind":%q},
			"versions":[{"name":"v1","served":true,"storage":true,
			"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`, plural, kind))
		if status != http.StatusCreated && status != http.StatusConflict {
			c.t.Fatalf("%s", answer)
		}
		c.awaitServed("/apis/gateway.networking.k8s.io/v1/" + plural)
	}
}

// startPod runs the StatefulSet's pod as it is now defined, with the token that the chart has made up.
func (d *discovering) startPod() {
	type statefulSet struct {
		Spec struct{ Template corev1.PodTemplateSpec }
	}
	template := get[statefulSet](d.cluster, "/apis/apps/v1/namespaces/"+foundHome+"/statefulsets/probe").Spec.Template
	pod := corev1.Pod{Spec: template.Spec}
	pod.Namespace, pod.Name = foundHome, "probe-0"
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data"})
	pod.Spec.HostAliases = []corev1.HostAlias{{IP: outsideIP, Hostnames: []string{"shop.found.test", "api.found.test"}}}
	d.pod = d.runPod(pod)
	token := d.pod.secret("probe-admin-token")["token"]
	if len(token) < 32 || d.adminKey != "" && token != d.adminKey {
		d.t.Error("the token is weak, or an upgrade has changed it")
	}
	d.adminKey = token
}

func (d *discovering) annotate(route, path string) {
	d.send(http.MethodPatch, route, "application/merge-patch+json",
		fmt.Sprintf(`{"metadata":{"annotations":{"probe.monitoring/path":%q}}}`, path))
}

func (d *discovering) awaitVerdict(service string, verdict alerting.Verdict) (found apijson.Service) {
	d.t.Helper()
	probetest.Eventually(d.t, fmt.Sprint(service, " to be ", verdict), func() bool {
		_, text := d.pod.fetch("http", "admin", "/api/v1/services", d.adminKey)
		return slices.ContainsFunc(decode[apijson.ServiceList](d.t, text).Services, func(s apijson.Service) bool {
			found = s
			return s.Name == service && s.Verdict == verdict
		})
	})
	return found
}

func (d *discovering) awaitEvent(reason, text string) {
	d.t.Helper()
	probetest.Eventually(d.t, "an event with "+text, func() bool {
		return slices.ContainsFunc(get[corev1.EventList](d.cluster, foundCore+"/events").Items, func(e corev1.Event) bool {
			return e.Reason == reason && strings.Contains(e.Message, text) && e.InvolvedObject.UID != ""
		})
	})
}

// checkEachPermissionIsUsed compares the rules with the API server's own log.
func (d *discovering) checkEachPermissionIsUsed(rules []rbacv1.PolicyRule) {
	d.t.Helper()
	for _, rule := range rules {
		resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
		for _, verb := range rule.Verbs {
			probetest.Eventually(d.t, fmt.Sprint("probe to ", verb, rule.Resources), func() bool {
				return slices.ContainsFunc(d.requestsOf(foundHome, "probe", time.Time{}), func(r auditedRequest) bool {
					address, _ := url.Parse(r.RequestURI)
					return r.Verb == verb && strings.Contains(address.Path, "/"+resource) && strings.HasSuffix(address.Path, subresource)
				})
			})
		}
	}
}

func (d *discovering) checkCommands() {
	p := probetest.New(d.t, "")
	probetest.Must(d.t, os.Remove(filepath.Join(p.Folder, "probe.yaml")))
	p.Env = []string{"KUBECONFIG=" + d.kubeconfig("found-admin", adminToken)}
	// The annotation that led to cart is now a bad one.
	if output := p.Expect("audit -n found", 0, "service found/cart"); strings.Contains(output, "found/search") {
		d.t.Error(output)
	}
	p.Expect("init --from-cluster -n found", 0, "with 4 journeys")
	p.Expect("check --plan", 0, "http://shop.found.test/cart", "http://api.found.test:8080/search")
}

// checkWithResources turns on all the rest, for one namespace.
func (d *discovering) checkWithResources() {
	d.pod.terminate()()
	installing.Lock()
	defer installing.Unlock()
	d.helmIn(foundHome, "upgrade", "probe", chart, "--reuse-values",
		"--set=kubernetes.journeys=true,kubernetes.namespaces={found},rbac.secrets=true,rbac.gatewayNamespaces={found-edge}")
	const journeys = "/apis/probe.monitoring/v1alpha1/namespaces/found/journeys"
	d.awaitServed(journeys)
	d.create(foundCore+"/secrets",
		`{"metadata":{"name":"home","labels":{"probe.monitoring/secret":"true"}},"stringData":{"path":"s3cret"}}`)
	d.create(journeys, `{"apiVersion":"probe.monitoring/v1alpha1","kind":"Journey","metadata":{"name":"home"},
		"spec":{"steps":[{"url":"http://api.found.test:8080/${secret:home/path}"}]}}`)
	d.startPod()
	d.awaitVerdict("found/home", alerting.Healthy)
	d.awaitVerdict("found/search", alerting.Healthy)

	const rbac = "/apis/rbac.authorization.k8s.io/v1/"
	d.checkEachPermissionIsUsed(get[rbacv1.Role](d.cluster, rbac+"namespaces/found/roles/found-probe:probe").Rules)
	token := d.token(foundHome, "probe")
	for _, path := range []string{"/api/v1/secrets", "/api/v1/namespaces/found-edge/secrets", "/apis/networking.k8s.io/v1/ingresses"} {
		if status, _ := d.sendAs(token, http.MethodGet, path, "", ""); status != http.StatusForbidden {
			d.t.Errorf("%s: got %d", path, status)
		}
	}
	probetest.Eventually(d.t, "the columns of kubectl get", func() bool {
		return strings.Contains(d.table(journeys), "[Name Verdict Pods ready Accepted Age Message] [home healthy 1/1 True")
	})
}

// table is what kubectl get would show.
func (c *cluster) table(path string) string {
	req, err := http.NewRequest(http.MethodGet, c.url+path, nil)
	probetest.Must(c.t, err)
	req.Header.Set("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
	res, err := c.admin.Do(req)
	probetest.Must(c.t, err)
	defer func() { _ = res.Body.Close() }()
	var table struct {
		ColumnDefinitions []struct{ Name string }
		Rows              []struct{ Cells []string }
	}
	probetest.Must(c.t, json.NewDecoder(res.Body).Decode(&table))
	var columns []string
	for _, column := range table.ColumnDefinitions {
		columns = append(columns, column.Name)
	}
	text := fmt.Sprint(columns)
	for _, row := range table.Rows {
		text += fmt.Sprint(" ", row.Cells)
	}
	return text
}
