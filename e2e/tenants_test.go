//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/testkit/probetest"
)

// tenantServer notes the path and the headers of each request. /moved and /page lead to the URL in their query.
type tenantServer struct {
	port string

	mu   sync.Mutex
	seen []string
}

func serveTenant(t *testing.T, address string) *tenantServer {
	listener, err := net.Listen("tcp", address)
	probetest.Must(t, err)
	s := &tenantServer{}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s}}
	server.Start()
	t.Cleanup(server.Close)
	return s
}

func (s *tenantServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.seen = append(s.seen, fmt.Sprint(r.URL.Path, " ", r.Header))
	s.mu.Unlock()
	to := r.URL.Query().Get("to")
	switch r.URL.Path {
	case "/moved":
		http.Redirect(w, r, to, http.StatusFound)
	case "/page":
		w.Header().Set("Content-Type", "text/html")
		_, _ = fmt.Fprintf(w, `<img src=%q onerror="document.body.append('kept out')">`, to)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"next": %q}`, to)
	}
}

func (s *tenantServer) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.seen, "\n")
}

func (m appTeam) awaitRefusal(name, words string) {
	m.t.Helper()
	probetest.Eventually(m.t, name+" to be refused with: "+words, func() bool {
		s := decode[struct{ Status journeystatus.Status }](m.t, m.send(http.MethodGet, m.journeys()+"/"+name, "", "")).Status
		return len(s.Conditions) > 0 && s.RunningGeneration == 0 && strings.Contains(s.Conditions[0].Message, words)
	})
}

func (m appTeam) claim(host string) {
	m.t.Helper()
	m.create("/apis/networking.k8s.io/v1/namespaces/"+m.name+"/ingresses",
		fmt.Sprintf(`{"metadata":{"name":%[1]q},"spec":{"rules":[{"host":%[1]q}]}}`, host))
}

// The names are in testdata/hosts. Both teams' addresses are open, so it is their names that keep them apart.
func TestEachReachAcrossNamespacesIsRefused(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	shop, bank := c.team("reach-shop"), c.team("reach-bank")
	own, others, ingress := serveTenant(t, "10.244.0.2:0"), serveTenant(t, "10.244.0.3:0"), serveTenant(t, "10.244.0.4:80")
	proxy, local, central := serveTenant(t, "127.0.0.1:0"), serveTenant(t, "127.0.0.1:0"), probetest.NewTarget(t)
	p := newBrowsingProbe(t, fmt.Sprintf(`
kubernetes:
  journeys: true
  kubeconfig: %q
  namespaces: [reach-shop, reach-bank]
  limits: {every: 1s, browsers: true}
  allow_networks: [10.244.0.0/24]
defaults: {every: 1s, headers: {X-Central: "${CENTRAL_TOKEN}"}, auth: {bearer: "${CENTRAL_TOKEN}"}}
shared_steps: [{name: login, steps: [{url: %[2]q}]}]
journeys: [{name: reach-shop/central, steps: [{use: login}]}]
`, installFor(c, "reach-probe", shop.name, bank.name), central.URL))
	p.Env = append(p.Env, "CENTRAL_TOKEN=central-word", "HTTP_PROXY=http://127.0.0.1:"+proxy.port)
	p.Start()
	bank.shipSecret("bank-word", true)
	bank.claim("reach-bank.example.test")
	shop.claim("reach-shop.example.test")
	shop.claim("web.reach-bank.svc.cluster.local")

	home, theirs := "http://web:"+own.port, "http://web.reach-bank.svc:"+others.port
	get := func(address, more string) string { return fmt.Sprintf("{steps: [{url: '%s'}], %s}", address, more) }
	const outside = "is not among the Services and routes of reach-shop"
	refused := map[string]struct{ spec, words string }{
		"service":      {get(theirs, ""), outside},
		"address":      {get("http://10.244.0.3:"+others.port, ""), outside},
		"route":        {get("http://reach-bank.example.test", ""), outside},
		"claim":        {get("http://web.reach-bank.svc.cluster.local", ""), outside},
		"token":        {get(home, "auth: {oauth2: {client_id: a, token_url: '"+theirs+"'}}"), outside},
		"cleanup":      {get(home, "cleanup: [{url: '"+theirs+"'}]"), outside},
		"tcp":          {"{steps: [{tcp: {address: 'web.reach-bank:" + others.port + "'}}]}", outside},
		"resolve":      {get(home, "resolve: {web: 10.244.0.3}"), "cannot have resolve"},
		"proxy":        {get(home, "proxy: '"+theirs+"'"), "cannot have proxy"},
		"secret":       {get(home+"/${secret:login/token}", ""), "reach-shop has no Secret named login"},
		"their-secret": {get(home+"/${secret:reach-bank/login/token}", ""), "always one of reach-shop"},
		"environment":  {get(home+"/${CENTRAL_TOKEN}", ""), "cannot read probe's environment"},
		"file":         {get(home+"/${file:probe.yaml}", ""), "cannot read probe's files"},
		"shared":       {"{steps: [{use: login}]}", "cannot have use"},
		"join":         {get(home, "service: reach-bank/web"), "can join no other"},
		"join-central": {get(home, "service: central"), "belongs to probe's own config"},
		"central":      {get(home, "service: web"), "own config has a journey named reach-shop/central"},
	}
	lead := "?to=" + url.QueryEscape(theirs+"/")
	running := map[string]struct{ spec, words string }{
		"own":       {get(home+"/own", ""), `"outcome":"pass"`},
		"own-route": {get("http://reach-shop.example.test/own", ""), `"outcome":"pass"`},
		"redirect":  {get(home+"/moved"+lead, ""), `"outcome":"fail"`},
		"link":      {"{steps: [{url: '" + home + lead + "', capture: {next: json.next}}, {url: '{{ vars.next }}'}]}", `"outcome":"fail"`},
		"alias":     {get("http://alias:"+local.port, ""), "the address 127.0.0.1 is closed to the journeys of reach-shop"},
		"page": {
			"{every: 10s, timeout: 30s, steps: [{browser: {url: '" + home + "/page" + lead + "', do: [{see: kept out}]}}]}",
			`"outcome":"pass"`,
		},
	}
	for name, r := range refused {
		shop.ship(name, r.spec)
	}
	for name, r := range running {
		shop.ship(name, r.spec)
	}
	bank.ship("own", get("http://web:"+others.port+"/bank/${secret:login/token}", ""))

	for name, r := range refused {
		shop.awaitRefusal(name, r.words)
	}
	for name, r := range running {
		probetest.Eventually(t, name+" to have a run with "+r.words, func() bool {
			_, runs := probetest.Fetch(t, http.MethodGet, p.Admin+"/api/v1/journeys/reach-shop%2F"+name+"/runs", "")
			return strings.Contains(strings.ReplaceAll(runs, `": "`, `":"`), r.words)
		})
	}
	probetest.Eventually(t, "the bank's own journey", func() bool { return others.requests() != "" })
	for line := range strings.Lines(others.requests()) {
		if !strings.HasPrefix(line, "/bank/bank-word ") {
			t.Errorf("the bank's server got %s", line)
		}
	}
	if got := own.requests() + ingress.requests(); strings.Contains(got, "-word") {
		t.Errorf("the shop's servers got a secret:\n%s", got)
	}
	if got := proxy.requests() + local.requests(); got != "" {
		t.Errorf("probe's proxy or its own machine got:\n%s", got)
	}
}
