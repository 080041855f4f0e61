package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/kubetest"
	"github.com/probe/probe/internal/testkit/probetest"
)

// exposingCluster has an HTTPRoute that leads to the target, with a path for each of several Services.
func exposingCluster(t *testing.T, target *probetest.Target) (api *kubetest.Server, p *probetest.Probe) {
	t.Helper()
	api = &kubetest.Server{}
	address, err := url.Parse(target.URL)
	probetest.Must(t, err)
	api.Put("gateways", "shop", "edge", nil, `"spec":{"listeners":[{"protocol":"HTTP","port":`+address.Port()+`}]}`)
	var rules []string
	for _, service := range []string{"cart", "search", "pay", "static", "public", "inner", "wild"} {
		container := `{"readinessProbe":{"exec":{}}}`
		if service == "static" {
			container = "{}"
		}
		api.Put("pods", "shop", service+"-0", nil, `"spec":{"containers":[`+container+`]}`)
		api.Put("endpointslices", "shop", service, map[string]string{"kubernetes.io/service-name": service},
			`"endpoints":[{"targetRef":{"name":"`+service+`-0"}}]`)
		rules = append(rules, fmt.Sprintf(`{"matches":[{"path":{"value":"/%s"}}],"backendRefs":[{"name":%[1]q}]}`, service))
	}
	api.Put("httproutes", "shop", "web", nil,
		`"spec":{"parentRefs":[{"name":"edge"}],"hostnames":["`+address.Hostname()+`"],"rules":[`+strings.Join(rules[:4], ",")+`]}`)
	api.Put("ingresses", "shop", "any", nil,
		`"spec":{"rules":[{"host":"*.a.test","http":{"paths":[{"pathType":"Prefix","path":"/","backend":{"service":{"name":"wild"}}}]}}]}`)
	api.Put("services", "shop", "public", nil, `"spec":{"type":"LoadBalancer"}`)
	api.Put("services", "shop", "inner", nil, `"spec":{"type":"ClusterIP"}`)
	api.Put("journeys", "shop", "pay", nil, `"spec":{}`)
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	p = probetest.New(t, "")
	p.Env = []string{"KUBECONFIG=" + kubetest.Kubeconfig(t, server.URL, "{}")}
	return api, p
}

func TestInitWritesAConfigFromAClusterAndSendsNothingToItsHosts(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	_, p := exposingCluster(t, target)
	p.Expect("init --from-cluster", 2, "exists, and is left as it is")
	p.Expect("init --from-cluster -n empty -c new.yaml", 2, "found no URL in the namespace empty")
	p.Expect("init --from-cluster -c new.yaml", 0, "with 4 journeys")
	text, err := os.ReadFile(filepath.Join(p.Folder, "new.yaml"))
	probetest.Must(t, err)
	for _, want := range []string{`kubernetes: {namespace: "shop", service: "cart"}`, "No journey for wild, behind Ingress any"} {
		if !strings.Contains(string(text), want) {
			t.Errorf("it lacks %q:\n%s", want, text)
		}
	}
	before := target.Requests("/cart") + target.Requests("/")
	p.Expect("check -c new.yaml", 0)
	if after := target.Requests("/cart"); before != 0 || after != 1 {
		t.Errorf("init sent %d requests, and check %d", before, after)
	}
}

func TestAuditListsExposedServicesWithAReadinessProbeAndNoJourney(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	api, p := exposingCluster(t, target)
	p.Configure(fmt.Sprintf("kubernetes: {journeys: true}\n"+
		"journeys: [{name: find, every: 10s, steps: [{url: '%s/search?q=a'}]}]", target.URL))
	output := p.Expect("audit", 0, "The HTTPRoute web exposes it", "It is a LoadBalancer")
	if listed := fmt.Sprint(regexp.MustCompile(`shop/\w+`).FindAllString(output, -1)); listed != "[shop/cart shop/public shop/wild]" {
		t.Errorf("it lists %s:\n%s", listed, output)
	}
	api.SetFaults(func(r kubetest.Request) kubetest.Fault {
		if r.Resource == "services" {
			return kubetest.Refuse(http.StatusForbidden, 0, "no")
		}
		return nil
	})
	probetest.Must(t, os.Remove(filepath.Join(p.Folder, "probe.yaml")))
	p.Expect("audit -n shop", 0, "service shop/search", "Not checked: exposed Services in shop: those of type LoadBalancer")
}
