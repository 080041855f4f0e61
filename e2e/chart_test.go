//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	chart      = "../deploy/helm/probe"
	monitoring = "/api/v1/namespaces/monitoring"
)

// release is the chart, installed in a namespace that enforces the restricted Pod Security profile.
type release struct {
	*cluster
	target *probetest.Target
	values string
}

func TestChartInstallsAndRuns(t *testing.T) {
	t.Parallel()
	r := release{cluster: startCluster(t), target: probetest.NewTarget(t)}
	r.prepare()
	r.helm("install", "--set=replicas=2")
	pods := r.awaitPods("", "probe-0", "probe-1")
	r.checkAdmission(pods[0])
	r.checkPermissions(pods[0].Spec.ServiceAccountName)
	r.checkServices()
	takePodPorts(t)
	r.checkRunning(pods[1])

	r.helm("upgrade", "--set=replicas=2,shards=2,statusPage.pod=probe-1,"+
		"tls.adminSecretName=tls,tls.publicSecretName=tls,serviceMonitor.tlsConfig.serverName=localhost")
	r.checkShards(r.awaitPods("--shard=$(POD_NAME)/2", "probe-0", "probe-1", "probe-r1-0", "probe-r1-1"))
	r.checkHub()

	mustRun(t, "helm", append(r.helmFlags(), "uninstall", "probe")...)
	if len(get[corev1.PersistentVolumeClaimList](r.cluster, monitoring+"/persistentvolumeclaims").Items) != 4 ||
		strings.Contains(string(r.send(http.MethodGet, "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles", "", "")), "probe") {
		t.Error("uninstalling must keep the databases and remove the roles")
	}
}

func (r *release) prepare() {
	r.deploy(8080, 9091, podIPs...)
	r.create("/api/v1/namespaces", `{"metadata":{"name":"monitoring","labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	r.create(monitoring+"/serviceaccounts", `{"metadata":{"name":"bystander"}}`)
	r.create(monitoring+"/secrets",
		`{"metadata":{"name":"shop"},"stringData":{"admin":"s3cret-admin\n","path":"s3cret-path","key":"s3cret-key"}}`)
	r.create(monitoring+"/secrets", fmt.Sprintf(
		`{"metadata":{"name":"tls"},"type":"kubernetes.io/tls","stringData":{"tls.crt":%q,"tls.key":%q}}`,
		readFile(r.t, filepath.Join(r.folder, "apiserver.crt")), readFile(r.t, filepath.Join(r.folder, "apiserver.key"))))
	r.create(monitoring+"/configmaps", `{"metadata":{"name":"more"},`+
		`"data":{"more.yaml":"journeys: [{name: search, steps: [{url: /search}]}, {name: images, steps: [{url: /images}]}]"}}`)
	r.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `{"metadata":{"name":"servicemonitors.monitoring.coreos.com"},
		"spec":{"group":"monitoring.coreos.com","scope":"Namespaced","names":{"plural":"servicemonitors","kind":"ServiceMonitor"},
		"versions":[{"name":"v1","served":true,"storage":true,`+
		`"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`)
	awaitOK(r.t, r.admin, r.url+"/apis/monitoring.coreos.com/v1")
	r.values = r.write("values.yaml", fmt.Sprintf(`
image: {repository: probe, tag: test}
location: eu
adminToken: {secretName: shop, key: admin}
adminURL: "http://${POD_NAME}.example.com"
secrets: [shop]
env: [{name: SHOP_KEY, valueFrom: {secretKeyRef: {name: shop, key: key}}}]
existingConfigMap: more
ingress: {enabled: true, host: status.example.com, className: nginx, tlsSecretName: tls}
serviceMonitor: {enabled: true}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]
config:
  defaults: {base_url: %[1]q, every: 1s}
  notifiers: [{name: hook, webhook: {url: "%[1]s/${file:/secrets/shop/path}"}}]
  services: [{name: checkout, public: true, readiness: {kubernetes: {namespace: shop}}}]
  journeys:
    - {name: pay, service: checkout, steps: [{url: "/pay?key=${SHOP_KEY}"}]}
    - name: order
      service: checkout
      timeout: 30s
      steps: [{method: POST, url: /order, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`, r.target.URL))
}

func (r *release) helmFlags() []string {
	return []string{"--kubeconfig=" + r.kubeconfig("helm", adminToken), "--namespace=monitoring"}
}

func (r *release) helm(command string, flags ...string) {
	r.t.Helper()
	args := slices.Concat(r.helmFlags(), []string{command, "probe", chart, "--values=" + r.values}, flags)
	if output := mustRun(r.t, "helm", args...); strings.Contains(output, "arning") {
		r.t.Error(output)
	}
}

// awaitPods waits for the StatefulSet controller's pods. With no kubelet an update would never roll, so it deletes
// those that lack an argument.
func (r *release) awaitPods(argument string, names ...string) (pods []corev1.Pod) {
	r.t.Helper()
	probetest.Eventually(r.t, fmt.Sprint("the pods ", names), func() bool {
		var found []string
		pods = get[corev1.PodList](r.cluster, monitoring+"/pods").Items
		for _, pod := range pods {
			if argument == "" || slices.Contains(pod.Spec.Containers[0].Args, argument) {
				found = append(found, pod.Name)
			} else {
				r.sendAs(adminToken, http.MethodDelete, monitoring+"/pods/"+pod.Name, "", "")
			}
		}
		return slices.Equal(found, names)
	})
	return pods
}

// checkAdmission shows that the pods were not admitted for want of a check.
func (r *release) checkAdmission(pod corev1.Pod) {
	laxer := strings.ReplaceAll(string(r.send(http.MethodGet, monitoring+"/pods/"+pod.Name, "", "")),
		`"allowPrivilegeEscalation":false`, `"allowPrivilegeEscalation":true`)
	status, answer := r.sendAs(adminToken, http.MethodPost, monitoring+"/pods?dryRun=All", "application/json", laxer)
	if status != http.StatusForbidden || !strings.Contains(string(answer), `violates PodSecurity \"restricted`) {
		r.t.Errorf("a laxer pod gets %d: %s", status, answer)
	}
}

func (r *release) bystander() string { return r.token("monitoring", "bystander") }

// permissions is the API server's own list of what a token may do in a namespace.
func (r *release) permissions(token, namespace string) (rules []string) {
	type rule struct{ Verbs, APIGroups, Resources, NonResourceURLs []string }
	type review struct{ ResourceRules, NonResourceRules []rule }
	status, answer := r.sendAs(token, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "application/json",
		fmt.Sprintf(`{"spec":{"namespace":%q}}`, namespace))
	if status != http.StatusCreated {
		r.t.Fatalf("%s", answer)
	}
	found := decode[struct{ Status review }](r.t, answer).Status
	for _, rule := range slices.Concat(found.ResourceRules, found.NonResourceRules) {
		rules = append(rules, fmt.Sprint(rule.Verbs, slices.Concat(rule.Resources, rule.NonResourceURLs), rule.APIGroups))
	}
	slices.Sort(rules)
	return rules
}

func (r *release) checkPermissions(account string) {
	token := r.token("monitoring", account)
	for namespace, want := range map[string][]string{
		"shop":       {"[list watch] [endpointslices] [discovery.k8s.io]", "[list] [pods] []"},
		"monitoring": nil, "default": nil, "kube-system": nil,
	} {
		anyones := r.permissions(r.bystander(), namespace)
		got := slices.DeleteFunc(r.permissions(token, namespace), func(rule string) bool { return slices.Contains(anyones, rule) })
		if !slices.Equal(got, want) {
			r.t.Errorf("in %s it may do %q beyond what any account may, want %q", namespace, got, want)
		}
	}
	for _, request := range []string{
		"GET " + shop + "/secrets", "GET " + monitoring + "/secrets/shop",
		"GET " + shop + "/pods/checkout-0/log", "DELETE " + shop + "/pods/checkout-0",
		"GET /api/v1/pods", "GET /apis/discovery.k8s.io/v1/endpointslices",
		"DELETE /apis/discovery.k8s.io/v1/namespaces/shop/endpointslices",
	} {
		method, path, _ := strings.Cut(request, " ")
		if status, _ := r.sendAs(token, method, path, "", ""); status != http.StatusForbidden {
			r.t.Errorf("%s: got %d", request, status)
		}
	}
}

// behind lists the pods and ports that a Service leads to.
func (r *release) behind(service corev1.Service) (found []string) {
	selector := url.QueryEscape(labels.Set(service.Spec.Selector).String())
	for _, pod := range get[corev1.PodList](r.cluster, monitoring+"/pods?labelSelector="+selector).Items {
		for _, port := range service.Spec.Ports {
			found = append(found, pod.Name+":"+port.TargetPort.StrVal)
		}
	}
	return found
}

func (r *release) checkServices() {
	type backend struct{ Service struct{ Name string } }
	type rule struct {
		HTTP struct{ Paths []struct{ Backend backend } }
	}
	var exposed, scraped []string
	const ingress = "/apis/networking.k8s.io/v1/namespaces/monitoring/ingresses/probe-status"
	for _, rule := range get[struct{ Spec struct{ Rules []rule } }](r.cluster, ingress).Spec.Rules {
		for _, path := range rule.HTTP.Paths {
			exposed = append(exposed, r.behind(get[corev1.Service](r.cluster, monitoring+"/services/"+path.Backend.Service.Name))...)
		}
	}
	type spec struct {
		Selector struct{ MatchLabels labels.Set }
	}
	const serviceMonitor = "/apis/monitoring.coreos.com/v1/namespaces/monitoring/servicemonitors/probe"
	selector := get[struct{ Spec spec }](r.cluster, serviceMonitor).Spec.Selector.MatchLabels
	selected := get[corev1.ServiceList](r.cluster, monitoring+"/services?labelSelector="+url.QueryEscape(selector.String()))
	for _, service := range selected.Items {
		scraped = append(scraped, r.behind(service)...)
	}
	if fmt.Sprint(exposed, scraped) != "[probe-0:public] [probe-0:admin probe-1:admin]" {
		r.t.Errorf("the Ingress leads to %q, and the ServiceMonitor to %q", exposed, scraped)
	}
	if manifest := mustRun(r.t, "helm", append(r.helmFlags(), "get", "all", "probe")...); strings.Contains(manifest, "s3cret") {
		r.t.Errorf("the release holds a secret:\n%s", manifest)
	}
}

func (r *release) checkRunning(pod corev1.Pod) {
	t, k := r.t, r.runPod(pod)
	r.target.Set(probetest.Broken, "/pay")
	probetest.Eventually(t, "an incident that draws on both permissions", func() bool {
		_, text := k.fetch("http", "admin", "/api/v1/incidents", "s3cret-admin")
		incidents := decode[apijson.IncidentList](t, text).Incidents
		if len(incidents) == 0 || incidents[0].Verdict != alerting.ReadyButFailing {
			return false
		}
		_, text = k.fetch("http", "admin", "/api/v1/incidents/"+incidents[0].ID, "s3cret-admin")
		return strings.Contains(text, "no restarts") // only the Pod objects tell
	})
	probetest.Eventually(t, "a notification", func() bool { return r.target.Requests("/s3cret-path") > 0 })
	if status := k.exec("status"); !strings.Contains(status, "3/3") || !strings.Contains(status, "search") {
		t.Errorf("probe status says:\n%s", status)
	}
	k.exec("backup", "/data/backup.db")
	_, metrics := k.fetch("http", "admin", "/metrics", "")
	_, page := k.fetch("http", "public", "/api/v2/summary.json", "")
	locked, _ := k.fetch("http", "admin", "/api/v1/services", "")
	if locked != http.StatusUnauthorized || !strings.Contains(metrics, `location="eu"`) || !strings.Contains(page, "checkout") {
		t.Errorf("without a token the API gives %d, the status page %s, and the metrics:\n%s", locked, page, metrics)
	}

	// The slowest shutdown: a dry run that hangs, and then a notifier that does.
	r.target.Set(probetest.Hangs, "/order", "/s3cret-path")
	r.target.Set(probetest.Broken, "/search")
	probetest.Eventually(t, "a notification to hang", func() bool {
		return strings.Contains(k.log.String(), "search: its journey is failing")
	})
	wait, spec := k.terminate(), pod.Spec.Containers[0]
	probetest.Eventually(t, "readiness to fail", func() bool { return k.check(spec.ReadinessProbe) == http.StatusServiceUnavailable })
	if status := k.check(spec.LivenessProbe); status != http.StatusOK {
		t.Errorf("while it shuts down, liveness gets %d", status)
	}
	wait()
	r.target.Set(probetest.Up, "/order", "/s3cret-path", "/search", "/pay")
}

func (r *release) checkShards(pods []corev1.Pod) {
	var watched []string
	// One shard of each replica: between them they must have every service once.
	for i, pod := range []corev1.Pod{pods[0], pods[3]} {
		k := r.runPod(pod)
		_, metrics := k.fetch("https", "admin", "/metrics", "")
		status, _ := k.fetch("https", "public", "/", "")
		if status != http.StatusOK || !strings.Contains(metrics, fmt.Sprintf(`shard="%d",shards="2"} 1`, i)) {
			r.t.Errorf("%s: the status page gives %d, and the metrics:\n%s", pod.Name, status, metrics)
		}
		for _, s := range decode[apijson.ServiceList](r.t, k.exec("status", "--format=json")).Services {
			watched = append(watched, s.Name)
		}
		k.terminate()()
	}
	slices.Sort(watched)
	page := r.behind(get[corev1.Service](r.cluster, monitoring+"/services/probe-status"))
	if fmt.Sprint(watched, page) != "[checkout images search] [probe-1:public]" {
		r.t.Errorf("the shards watch %q, and the status page is at %q", watched, page)
	}
}
