//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	asAgent = "location: eu\nfleet: {role: agent, url: hub.example.com, token: '${T}'}\n"
	asHub   = "tls: {fleetSecretName: tls}\nfleet: {role: hub, listen: ':4222', token: '${T}'}\n"
	asHubs  = "replicas: 2\nfleet: {role: hub, url: nats.example.com, token: '${T}'}\n"
)

func TestChartRefusesAFleetThatCannotWork(t *testing.T) {
	t.Parallel()
	for values, wants := range map[string][]string{
		asHub + "replicas: 2\nshards: 2\npersistence: {size: 2G}": {"a fleet of their own", "cannot have shards", "2Gi or more"},
		asHubs + "location: eu\nfleetService: {type: NodePort}":   {"the agent of one location", "fleetService has no effect"},
		asAgent + "replicas: 2\ningress: {enabled: true}":         {"replicas of an agent", "an agent serves no status page"},

		asAgent + "config: {fleet: {role: hub}}":      {"both in config and beside it", "either fleet.listen", "no credentials"},
		asAgent + "terminationGracePeriodSeconds: 25": {"may need 30"},

		"fleet: {role: agent, listen: ':4222', token: hunter2}":      {"needs a location", "dials out", "fleet.token would be readable"},
		"fleet: {role: hub, listen: '127.0.0.1:4222'}":               {"no Service can lead", "needs TLS"},
		"fleet: {role: hub, listen: ':9470', agents: {eu: hunter2}}": {"the port 9470", "fleet.agents.eu would be readable"},

		"{fleet: {role: hub, tls: {cert: a}}, tls: {fleetSecretName: tls}}": {"both give a certificate"},
		"{config: {fleet: {role: '${ROLE}'}}, tls: {fleetSecretName: tls}}": {"agent or hub", "needs fleet beside config"},
	} {
		output, err := render(t, values, "")
		for _, want := range wants {
			if err == nil || !strings.Contains(output, want) || strings.Contains(output, "hunter2") {
				t.Errorf("%s: want a failure with %q, got:\n%s", values, want, output)
			}
		}
	}
}

func TestChartGivesEachRoleWhatItNeedsAndNoMore(t *testing.T) {
	t.Parallel()
	const shared = `
kubernetes: {journeys: true, namespaces: [teams]}
services: [{name: a, readiness: {kubernetes: {namespace: shop}}}]
`
	facts := regexp.MustCompile(`(?m)^kind: (PodDisruptionBudget|CustomResourceDefinition)$|` +
		`^kind: Role\nmetadata:\n.*\n  namespace: "(.*)"|` +
		`^kind: Service\nmetadata:\n  name: probe(-.*)|(pod-name): |containerPort: (\d+)|` +
		`      automountServiceAccountToken: (.*)|GracePeriodSeconds: (.*)|(--shard)`)
	for _, c := range []struct{ values, more, want string }{
		{asAgent + "shards: 2", "", "CustomResourceDefinition shop teams true 80 --shard 9470"},
		{asHub, "journeys: [{name: b, steps: [{browser: {}}]}]", "-hub -fleet -status false 25 9470 9471 4222"},
		{asHub + "location: eu", "", "CustomResourceDefinition shop teams -hub -fleet -status true 95 9470 9471 4222"},
		{asHubs + "rbac: {create: false}", "", "PodDisruptionBudget -hub -status false 25 9470 9471"},
		{"statusPage: {pod: probe-0}", "fleet: {role: hub, listen: ':7422', token: '${T}', tls: {cert: '${C}', key: '${K}'}}",
			"-hub -fleet -status pod-name false 25 9470 9471 7422"},
	} {
		output, err := render(t, c.values, shared+c.more)
		var got []string
		for _, m := range facts.FindAllStringSubmatch(output, -1) {
			got = append(got, strings.Join(m[1:], ""))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s%s: got %q, want %q (%v)", c.values, c.more, got, c.want, err)
		}
	}
}

func TestChartRestartsAFleetOnlyForWhatCannotBeReloaded(t *testing.T) {
	t.Parallel()
	checksum := func(old, changed string) string {
		output, err := render(t, strings.Replace(asAgent, old, changed, 1), "")
		probetest.Must(t, err)
		return regexp.MustCompile(`checksum/restart: .*`).FindString(output)
	}
	before := checksum("", "")
	if checksum("role:", "quorum: all, role:") != before || checksum("hub.", "other.") == before || checksum("eu", "us") == before {
		t.Error("a new url or location must restart the pods, and a new quorum must not")
	}
}

// examples runs the chart's example values outside a cluster, with a folder in place of the volumes.
type examples struct {
	t      *testing.T
	config string
	// moves has pairs of what the chart writes, and what stands for it here.
	moves []string
}

func newExamples(t *testing.T, config string) examples {
	// This server's certificate is its own authority, and names the loopback address.
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	probetest.Must(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	root := t.TempDir()
	for path, text := range map[string]string{
		"secrets/fleet/token":         "0123456789abcdef-fleet",
		"secrets/fleet/ca.crt":        certificate,
		"run/probe/admin-token/token": "0123456789abcdef-admin",
		"run/probe/fleet-tls/tls.crt": certificate,
		"run/probe/fleet-tls/tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	} {
		probetest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700))
		writeFile(t, filepath.Join(root, path), text)
	}
	address := fmt.Sprint("127.0.0.1:", freePort())
	return examples{t, writeFile(t, filepath.Join(root, "probe.yaml"), config), []string{
		"${file:/", "${file:" + root + "/",
		"hub.example.com:4222", address, ":4222", address, ":9470", "127.0.0.1:0", ":9471", "127.0.0.1:0",
	}}
}

func (e examples) load(name string) *probetest.Probe {
	output := mustRun(e.t, "helm", "template", "probe", chart, "--values=../deploy/helm/examples/"+name, "--set-file=config="+e.config)
	var files []string
	for document := range strings.SplitSeq(output, "\n---\n") {
		var object struct{ Data map[string]string }
		probetest.Must(e.t, yaml.Unmarshal([]byte(document), &object))
		if text := object.Data["probe-chart.yaml"]; text != "" {
			files = append(files, strings.NewReplacer(e.moves...).Replace(text), object.Data["probe-values.yaml"])
		}
	}
	p := probetest.New(e.t, strings.Join(files, "\n---\n"))
	p.Token = "0123456789abcdef-admin"
	p.Expect("validate", 0)
	return p
}

func TestChartExamplesMakeAFleetFromOneConfig(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	e := newExamples(t, fmt.Sprintf(`
services: [{name: shop, public: true}]
journeys: [{name: home, service: shop, every: 1s, locations: [eu-west], steps: [{url: %q}]}]
`, target.URL))
	e.load("two-hubs.yaml")
	hub := e.load("hub.yaml").Start()
	agent := e.load("agent.yaml").Start()
	hub.AwaitVerdict("shop", alerting.Healthy)
	agent.Stop()
	hub.Stop()
}

// checkHub turns the release into a hub, whose pod must keep its streams on the volume and take agents at its Service.
func (r *release) checkHub() {
	const isHub = "--log-level=debug" // by which its pod is told from the earlier ones
	r.helm("upgrade", "--set=log.level=debug,location=,tls.fleetSecretName=tls,fleetService.type=NodePort",
		`--set-json=fleet={"role":"hub","listen":":7422","token":"${file:/secrets/shop/key}"}`)
	pod := r.awaitPods(isHub, "probe-0")[0]
	k := r.runPod(pod)
	_, errStreams := os.Stat(filepath.Join(k.root, "data/probe.db-nats/jetstream"))
	conn, errDial := net.DialTimeout("tcp", net.JoinHostPort(podIPs[0], "7422"), probetest.Patience)
	if errStreams != nil || errDial != nil {
		r.t.Fatal(errStreams, errDial)
	}
	probetest.Must(r.t, conn.Close())
	k.terminate()()

	agents := r.behind(get[corev1.Service](r.cluster, monitoring+"/services/probe-fleet"))
	rights := r.permissions(r.token("monitoring", pod.Spec.ServiceAccountName), "shop")
	if fmt.Sprint(agents) != "[probe-0:fleet]" || !slices.Equal(rights, r.permissions(r.bystander(), "shop")) {
		r.t.Errorf("agents reach %q, and the hub may %q", agents, rights)
	}
}
