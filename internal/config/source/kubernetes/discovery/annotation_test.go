package discovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/discovery"
	"github.com/probe/probe/internal/testkit/probetest"
)

// object is a kind, a namespace and YAML.
type object [3]string

func listingOf(t *testing.T, objects ...object) discovery.Listing {
	t.Helper()
	var m discovery.Manifests
	for _, o := range objects {
		text, err := yaml.YAMLToJSON([]byte(o[2]))
		probetest.Must(t, err)
		probetest.Must(t, m.Add(o[0], o[1], text))
	}
	return m.Listing()
}

// annotated is named web, in shop. path may go on with "origin=…".
func annotated(kind, path, spec string) object {
	path, origin, _ := strings.Cut(path, " origin=")
	return object{kind, "shop", fmt.Sprintf("{metadata: {name: web, annotations: {%s: %q, %s: %q}}, spec: %s}",
		discovery.PathAnnotation, path, discovery.OriginAnnotation, origin, spec)}
}

// host is a rule of an Ingress. Each path is "TYPE PATH SERVICE".
func host(name string, paths ...string) string {
	var written []string
	for _, p := range paths {
		f := strings.Fields(p)
		written = append(written, fmt.Sprintf("{pathType: %s, path: '%s', backend: %s}", f[0], f[1], to(f[2])))
	}
	return fmt.Sprintf("{host: %q, http: {paths: [%s]}}", name, strings.Join(written, ", "))
}

func to(service string) string { return "{service: {name: " + service + ", port: {number: 80}}}" }

func rules(hosts ...string) string { return "rules: [" + strings.Join(hosts, ", ") + "]" }

type annotationCase struct{ name, path, spec, want string }

// check also compiles each journey under the default rules of a tenant.
func (c annotationCase) check(t *testing.T, kind string, others ...object) {
	t.Helper()
	central, err := config.Parse("probe.yaml", []byte("kubernetes: {discover: true}"), func(string) (string, bool) { return "", false })
	probetest.Must(t, err)
	found := listingOf(t, append(others, annotated(kind, c.path, "{"+c.spec+"}"))...).Annotated("")["shop"]
	var got []string
	for _, j := range found.Journeys {
		got = append(got, j.URL+" "+j.Service)
		resource := config.Resource{Namespace: "shop", Name: j.Name, Spec: j.Spec, Hosts: found.Hosts}
		if _, err := central.CompileResource(resource); err != nil {
			got = []string{"refused: " + err.Error()}
		}
	}
	for _, r := range found.Refusals {
		got = append(got, "refused: "+r.Reason)
	}
	text := strings.Join(got, ", ")
	if reason, isRefusal := strings.CutPrefix(c.want, "refused: "); text != c.want && (!isRefusal || !strings.Contains(text, reason)) {
		t.Errorf("%s: got %q, want %q", c.name, text, c.want)
	}
}

func TestAnIngressGivesAJourneyToTheServiceThatServesThePath(t *testing.T) {
	shop := rules(host("a.test", "Prefix / home", "Prefix /cart/ cart", "Exact /cart/pay pay", "Prefix /cart/pay/ later"))
	wildcard := rules(host("*.a.test", "Prefix / home"))
	var many []string
	for i := range 11 {
		many = append(many, host(fmt.Sprintf("h%d.test", i), "Prefix / home"))
	}
	for _, c := range []annotationCase{
		{"the longest prefix", "/cart?sku=A1", shop, "http://a.test/cart?sku=A1 cart"},
		{"whole segments", "/carton", shop, "http://a.test/carton home"},
		{"exact first", "/cart/pay", shop, "http://a.test/cart/pay pay"},
		{"a pattern", "/api/v1", rules(host("a.test", "Prefix / home", "ImplementationSpecific /api(/|$)(.*) api")),
			"http://a.test/api/v1 api"},
		{"a glob", "/x", rules(host("a.test", "ImplementationSpecific /* home")), "http://a.test/x home"},
		{"a host in two rules", "/b", rules(host("a.test", "Prefix / a"), host("a.test", "Prefix /b b")), "http://a.test/b b"},
		{
			"each host that serves it", "/b",
			"tls: [{hosts: ['*.a.test']}], " +
				rules(host("x.a.test", "Prefix / x"), host("y.x.a.test", "Prefix /b yy"), host("z.test", "Prefix /z z")),
			"https://x.a.test/b x, http://y.x.a.test/b yy",
		},
		{"the default backend", "/x", "defaultBackend: " + to("rest") + ", " + rules(host("a.test", "Prefix /a a")),
			"http://a.test/x rest"},
		{"a host that only tls names", "/", "tls: [{hosts: [a.test]}], defaultBackend: " + to("rest"), "https://a.test/ rest"},
		{"a bucket", "/", "defaultBackend: {resource: {kind: Bucket}}, rules: [{host: a.test}]", "http://a.test/ "},
		{"no host", "/", "defaultBackend: " + to("rest"), "http://rest.shop.svc.cluster.local:80/ rest"},
		{"a wildcard", "/", wildcard, "http://home.shop.svc.cluster.local:80/ home"},
		{"a wildcard and an origin", "/ origin=https://x.a.test", wildcard, "https://x.a.test/ home"},
		{"a reference stays text", "/${secret:a/b}{{x}}", shop, "http://a.test/$%7Bsecret:a/b%7D%7B%7Bx%7D%7D home"},
		{"the longest names", "/", rules(host(strings.Repeat("abcdefghi.", 24)+"test", "Prefix / a")),
			"http://" + strings.Repeat("abcdefghi.", 24) + "test/ a"},

		{"a named port", "/", "defaultBackend: {service: {name: a, port: {name: http}}}", "refused: name one in the annotation"},
		{"a foreign origin", "/ origin=https://b.test", shop, "refused: b.test, which is no host of this Ingress"},
		{"an origin with a path", "/ origin=https://a.test/x", shop, "refused: with no path"},
		{"an origin opens no port", "/ origin=http://a.test:5432", shop, "refused: a.test:5432"},
		{"another namespace's Service", "/", rules(host("db.bank.svc", "Prefix / a")), "refused: db.bank.svc"},
		{"no rule", "/b", rules(host("a.test", "Prefix /a a")), "refused: no rule of this Ingress takes a plain GET of /b"},
		{"too many hosts", "/", rules(many...), "refused: 11 hosts serve /"},
	} {
		c.check(t, "Ingress")
	}
	for _, path := range []string{"", "true", "cart", "https://b.test/", "//b.test/", "/a b", "/a\n/b", "/a#b", "/%zz", "/a/../b"} {
		annotationCase{path, path, shop, "refused: write one path"}.check(t, "Ingress")
	}
}

func TestAnotherIngressMayTakeThePath(t *testing.T) {
	other := func(namespace, class, path string) object {
		spec := class + rules(host("a.test", "Prefix "+path+" other"))
		return object{"Ingress", namespace, "{metadata: {name: other}, spec: {" + spec + "}}"}
	}
	for want, rival := range map[string]object{
		"other": other("shop", "", "/cart"),
		"":      other("bank", "", "/cart"),
		"home":  other("shop", "ingressClassName: internal, ", "/cart"),
	} {
		annotationCase{rival[2], "/cart", rules(host("a.test", "Prefix / home")), "http://a.test/cart " + want}.check(t, "Ingress", rival)
	}
}

func TestAnHTTPRouteTakesItsOriginFromTheGatewaysListeners(t *testing.T) {
	const open = "allowedRoutes: {namespaces: {from: All}}"
	edge := object{"Gateway", "infra", `{metadata: {name: edge}, spec: {listeners: [
		{name: plain, protocol: HTTP, port: 80, ` + open + `},
		{name: secure, protocol: HTTPS, port: 8443, hostname: "*.a.test", ` + open + `},
		{name: one, protocol: HTTPS, port: 443, hostname: one.test, ` + open + `},
		{name: own, protocol: HTTP, port: 81}, {name: raw, protocol: TCP, port: 82, ` + open + `}]}}`}
	edge[2] = strings.ReplaceAll(edge[2], "\t", " ")
	on := func(more string) string { return "parentRefs: [{name: edge, namespace: infra, " + more + "}], " }
	const home = "rules: [{backendRefs: [{name: home, port: 80}]}]"
	at := on("") + "hostnames: [b.test], "
	matching := at + `rules: [{backendRefs: [{name: home}]},
 {matches: [{path: {value: /a}, headers: [{name: X}]}, {path: {value: /a}, method: POST}], backendRefs: [{name: special}]},
 {matches: [{queryParams: [{name: v, value: "2"}]}], backendRefs: [{name: second}]},
 {matches: [{path: {type: RegularExpression, value: "/item/[0-9]+"}}], backendRefs: [{name: item}]}]`
	for _, c := range []annotationCase{
		{"HTTPS first", "/", on("") + "hostnames: [x.y.a.test, b.test], " + home, "https://x.y.a.test:8443/ home, http://b.test/ home"},
		{"a section", "/", on("sectionName: plain") + "hostnames: [x.a.test], " + home, "http://x.a.test/ home"},
		{"the listener's host", "/", on("port: 443") + home, "https://one.test/ home"},
		{"a wildcard of the route", "/", on("") + "hostnames: ['*.test'], " + home, "https://one.test/ home"},
		{"weights", "/", at + "rules: [{backendRefs: [{name: idle, weight: 0}, {name: new}, {name: old, weight: 9}]}]",
			"http://b.test/ old"},
		{"another namespace's backend", "/", at + "rules: [{backendRefs: [{name: db, namespace: bank}]}]", "http://b.test/ "},
		{"a redirect", "/", at + "rules: [{filters: [{type: RequestRedirect}]}]", "http://b.test/ "},
		{"headers and methods", "/a", matching, "http://b.test/a home"},
		{"a query", "/?v=2", matching, "http://b.test/?v=2 second"},
		{"a pattern", "/item/7", matching, "http://b.test/item/7 item"},
		{"an origin alone", "/ origin=https://b.test", "parentRefs: [{name: gone}], hostnames: [b.test], " + home, "https://b.test/ home"},

		{"a closed listener", "/", on("sectionName: own") + home, "refused: no HTTP or HTTPS listener that takes this route"},
		{"a listener for TCP", "/", on("sectionName: raw") + home, "refused: no HTTP or HTTPS listener that takes this route"},
		{"no Gateway", "/", "parentRefs: [{name: gone}], " + home, "refused: shop/gone: there is none"},
		{"no parent", "/", home, "refused: give it parentRefs"},
	} {
		c.check(t, "HTTPRoute", edge)
	}
}

func TestAJourneyKeepsItsNameWhenAHostIsAdded(t *testing.T) {
	names := func(hosts ...string) (names []string) {
		for _, j := range listingOf(t, annotated("Ingress", "/", "{"+rules(hosts...)+"}")).Annotated("")["shop"].Journeys {
			names = append(names, j.Name)
		}
		return names
	}
	a, b := host("a.test", "Prefix / a"), host("b.test", "Prefix / a")
	if one, two := names(a), names(b, a); fmt.Sprint(one) != "[ingress/web/a.test]" || !slices.Contains(two, one[0]) {
		t.Errorf("got %q, and then %q", one, two)
	}
}

func TestAnAnnotationThatWouldDoNothingIsRefused(t *testing.T) {
	for _, c := range []struct {
		key, want string
		keeps     bool
	}{
		{"probe.monitoring/paths", `did you mean "probe.monitoring/path"`, true},
		{"probe.monitorng/path", `did you mean "probe.monitoring/path"`, true},
		{"probe.monitoring/every", "it reads probe.monitoring/path and", true},
		{"probe.monitoring/origin", "add probe.monitoring/path", false},
	} {
		written := fmt.Sprintf("{metadata: {name: web, annotations: {%s: x, other.io/path: x}}}", c.key)
		found := listingOf(t, object{"Ingress", "shop", written}).Annotated("")["shop"]
		if len(found.Refusals) != 1 || !strings.Contains(found.Refusals[0].Reason, c.want) || found.Keeps("ingress/web/a.test") != c.keeps {
			t.Errorf("%s gives %+v", c.key, found)
		}
	}
}
