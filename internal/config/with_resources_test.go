package config

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/fleet/shard"
)

const getsWeb = "steps: [{url: http://web/}]"

func TestAResourceCannotTakeACentralNameOrServiceOrGoBeyondItsNamespacesCount(t *testing.T) {
	c := central(t, `
kubernetes: {journeys: true, limits: {journeys: 2}, tenants: [{namespaces: bank, limits: {journeys: 3}}]}
journeys:
  - {name: shop/home, service: front, steps: [{url: https://example.com/}]}
  - {name: shop/zones (eu), service: shop/central, steps: [{url: https://example.com/}]}
`)
	var all []*CompiledResource
	var wanted []string
	for _, test := range []struct{ name, spec, refusal string }{
		{"shop/home", "", "own config has a journey named shop/home"},
		{"shop/zones", "matrix: {zone: [eu]},", "own config has a journey named"},
		{"shop/joiner", "service: central,", "belongs to probe's own config"},
		{"shop/a", "", ""},
		{"shop/a", "", "another resource already runs as shop/a"},
		{"shop/b", "matrix: {zone: [eu, us]},", "would have 3 journeys, and the limit in shop is 2"},
		{"shop/c", "service: a,", ""},
		{"bank/a", "matrix: {zone: [eu, us, za]},", ""},
	} {
		all = append(all, compiled(t, c, test.name, "{"+test.spec+getsWeb+"}"))
		wanted = append(wanted, test.refusal)
	}
	whole, refused := c.WithResources(all)
	for i, r := range all {
		if got := refused[r].Error(); !strings.Contains(got, wanted[i]) || wanted[i] == "" && got != "" {
			t.Errorf("%s: got %q, want %q", r.FullName(), got, wanted[i])
		}
	}
	var services []string
	for _, s := range whole.Services {
		services = append(services, fmt.Sprint(s.Name, ":", len(s.Journeys), ":", s.Namespace))
	}
	if got := strings.Join(services, " "); got != "front:1: shop/central:1: shop/a:2:shop bank/a:3:bank" {
		t.Errorf("the services are %s", got)
	}
}

func TestTheConfigAddressesANamespacesServiceWhetherOrNotItsResourceIsThere(t *testing.T) {
	c := central(t, `
kubernetes: {journeys: true, context: prod}
services:
  - {name: shop/checkout, public: {name: Checkout}, slo: {target: 99.9%}, labels: {tier: one}, pods: {sample: 2}}
  - {name: shop/cart, readiness: {min_ready: 2, kubernetes: {}}, depends_on: bank/pay}
notifiers: [{name: team, webhook: {url: "https://hooks.example.com/"}}]
routes:
  - {notifiers: team, services: [bank/pay]}
  - {notifiers: team, labels: {namespace: bank}}
maintenance: [{name: upgrade, services: bank/pay, cron: "0 3 * * SUN", duration: 1h}]
`)
	if len(c.Warnings) > 0 || len(c.Site.Components) != 1 {
		t.Errorf("warnings %v, components %v", c.Warnings, c.Site.Components)
	}
	buy := compiled(t, c, "shop/buy", "{service: checkout, "+getsWeb+"}")
	for range 2 { // the first must leave nothing behind in c
		whole, _ := c.WithResources([]*CompiledResource{buy})
		s := whole.Services[0]
		got := fmt.Sprintln(len(whole.Services), len(s.Journeys), s.SLO.Window, s.Public.Name, s.Labels, s.Pods.Sample, s.IsFenced)
		for _, source := range whole.Kubernetes {
			got += fmt.Sprintln(source.Context, source.Namespace, source.Name, source.MinReady.Count)
		}
		if want := "2 1 720h0m0s Checkout map[namespace:shop tier:one] 2 true\nprod shop cart 2\nprod shop checkout 0\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestWhatANamespaceMayReach(t *testing.T) {
	c := central(t, `
kubernetes:
  journeys: true
  cluster_domain: k8s.test
  allow_origins: [https://login.example.com, "*.{namespace}.apps.example.com"]
  tenants:
    - {namespaces: [bank], allow_origins: ["db.example.com:5432"], route_hosts: "*.bank.example.com"}
    - {namespaces: [lab], route_hosts: off}
`)
	claims := []string{
		"www.example.com", "www.bank.example.com", "gateway.example.com:8443", "*.example.org", "pay.vault.svc", "pay.vault.svc.k8s.test",
		"10-0-0-7.vault.pod.k8s.test", "10.0.0.7",
	}
	for address, want := range map[string]string{
		"web:80":                          "shop bank lab",
		"web.shop:80":                     "shop",
		"web-0.web.shop.svc:80":           "shop",
		"web.shop.svc.k8s.test.:80":       "shop",
		"web.shop.svc.cluster.local:80":   "",
		"web.workshop.svc:80":             "",
		"login.example.com:443":           "shop bank lab",
		"login.example.com:80":            "",
		"a.lab.apps.example.com:9":        "lab",
		"db.example.com:5432":             "bank",
		"www.example.com:443":             "shop",
		"www.bank.example.com:80":         "shop bank",
		"gateway.example.com:8443":        "shop",
		"gateway.example.com:443":         "",
		"a.example.org:443":               "",
		"pay.vault.svc:80":                "",
		"pay.vault.svc.k8s.test:80":       "",
		"10-0-0-7.vault.pod.k8s.test:443": "",
		"10.0.0.7:80":                     "",
	} {
		var allowed []string
		for _, namespace := range []string{"shop", "bank", "lab"} {
			r := resourceOf(t, namespace+"/a", fmt.Sprintf("steps: [{tcp: {address: %q}}]", address))
			r.Hosts = claims
			if _, err := c.CompileResource(r); err == nil {
				allowed = append(allowed, namespace)
			}
		}
		if got := strings.Join(allowed, " "); got != want {
			t.Errorf("%s is open to %q, want %q", address, got, want)
		}
	}
}

func TestMistakesUnderKubernetesSayWhatToWrite(t *testing.T) {
	for settings, want := range map[string]string{
		"allow_origins: https://example.com/path":                   "is not an origin or a host",
		"allow_origins: '*'":                                        "is not an origin or a host",
		"allow_origins: 'db.example.com:0'":                         "is not an origin or a host",
		"deny_networks: 10.0.0.0/40":                                "like 10.20.0.0/16",
		"namespaces: []":                                            "remove it to follow all",
		"namespaces: Shop":                                          "not a Kubernetes name",
		"tenants: [{namespaces: shop}, {namespaces: [bank, shop]}]": `another tenant is also named "shop"`,
		"limits: {dry_run: false}":                                  `did you mean "dry_runs"`,
	} {
		_, err := Parse("probe.yaml", []byte("kubernetes: {journeys: true, "+settings+"}"), os.LookupEnv)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestAResourceCannotGrowWithoutBound(t *testing.T) {
	c := central(t, followsResources)
	many := func(text string, count int) string { return "[" + strings.Repeat(text+",", count) + "]" }
	for _, spec := range []string{
		"{vars: {a: " + many(`"${secret:big/text}"`, 2000) + "}, " + getsWeb + "}",
		"{matrix: {a: [" + many("1", 20_000) + "]}, vars: {a: " + many(`"${matrix.a}"`, 5000) + "}, " + getsWeb + "}",
		"{vars: {a: " + strings.Repeat("a", 300<<10) + "}, " + getsWeb + "}",
	} {
		r := resourceOf(t, "shop/a", spec)
		r.Secrets["big"] = map[string][]byte{"text": []byte(strings.Repeat("a", 1<<20))}
		if _, err := c.CompileResource(r); err == nil || !strings.Contains(err.Error(), "large") {
			t.Errorf("%.60s: got %v", spec, err)
		}
	}
}

func TestANamespaceStaysOnItsShardWhateverResourcesComeAndGo(t *testing.T) {
	c := central(t, followsResources+`
services: [{name: front, depends_on: shop/s3}]
journeys: [{name: front, steps: [{url: https://example.com/}]}]
`)
	const count = 7
	home := c.Shards(count)["front"]
	used := map[int]bool{}
	for i := range 20 {
		name := fmt.Sprint("s", i)
		whole, _ := c.WithResources([]*CompiledResource{compiled(t, c, "shop/"+name, getsWeb), compiled(t, c, name+"/web", getsWeb)})
		shards := whole.Shards(count)
		part := whole.ForShard(shard.Shard{Index: home, Count: count})
		if shards["front"] != home || !slices.ContainsFunc(part.Journeys, func(j Journey) bool { return j.Name() == "shop/"+name }) {
			t.Fatalf("with %s, the shards are %v, and front was on %d", name, shards, home)
		}
		used[shards[name+"/web"]] = true
	}
	if len(used) < count-2 {
		t.Errorf("20 namespaces are only on the shards %v", slices.Sorted(maps.Keys(used)))
	}
}

func FuzzCompileResource(f *testing.F) {
	f.Add(`{"service":"web","matrix":{"a":["x",{"name":"y"}]},"steps":[{"url":"http://web/${matrix.a}","json":{"a":"${secret:a/b}"}}]}`)
	f.Add(`{"steps":[null,{"use":"x"},[],{"browser":{"do":[{}]}}],"check_in":null,"matrix":null,"<<":{"proxy":"http://web"}}`)
	f.Add(`{"steps":{"url":"http://web/"},"every":1e9,"service":[],"matrix":{"a":[]}} {}`)
	c, err := Parse("probe.yaml", []byte("kubernetes: {journeys: true, limits: {browsers: true, undo: true}}"), os.LookupEnv)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		secrets := map[string]map[string][]byte{"a": {"b": []byte("open-sesame")}}
		r, err := c.CompileResource(Resource{Namespace: "shop", Name: "a", Spec: []byte(spec), Secrets: secrets})
		if err != nil {
			if strings.Contains(err.Error(), "open-sesame") || !strings.HasPrefix(err.Error(), "spec") {
				t.Fatalf("the refusal shows the Secret, or names no field: %v", err)
			}
			return
		}
		for _, j := range r.Journeys {
			if !strings.HasPrefix(j.Name(), "shop/a") || !strings.HasPrefix(j.Service, "shop/") {
				t.Fatalf("it runs as %s in %s", j.Name(), j.Service)
			}
		}
	})
}
