//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// appTeam is a namespace that ships Journey resources.
type appTeam struct {
	*cluster
	name string
}

func (c *cluster) team(name string) appTeam {
	c.namespace(name)
	return appTeam{c, name}
}

func (m appTeam) journeys() string {
	return "/apis/probe.monitoring/v1alpha1/namespaces/" + m.name + "/journeys"
}
func (m appTeam) core() string { return "/api/v1/namespaces/" + m.name }

// ship makes a resource or replaces its spec. The spec is YAML.
func (m appTeam) ship(name, spec string) {
	m.t.Helper()
	m.send(http.MethodPatch, m.journeys()+"/"+name+"?fieldManager=team", "application/apply-patch+yaml",
		fmt.Sprintf("apiVersion: probe.monitoring/v1alpha1\nkind: Journey\nmetadata: {name: %s}\nspec: %s", name, spec))
}

func (m appTeam) shipSecret(token string, isMarked bool) {
	m.t.Helper()
	m.send(http.MethodPatch, m.core()+"/secrets/login?fieldManager=team", "application/apply-patch+yaml", fmt.Sprintf(
		"{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {probe.monitoring/secret: '%t'}}, stringData: {token: %s}}",
		isMarked, token))
}

// awaitStatus takes the observed and the running generation, the verdict, the pods, and the reason and message of Accepted.
func (m appTeam) awaitStatus(name, want string) {
	m.t.Helper()
	probetest.Eventually(m.t, "the status of "+name+" to begin with "+want, func() bool {
		s := decode[struct{ Status journeystatus.Status }](m.t, m.send(http.MethodGet, m.journeys()+"/"+name, "", "")).Status
		if len(s.Conditions) == 0 {
			return false
		}
		accepted := s.Conditions[0]
		got := fmt.Sprintln(s.ObservedGeneration, s.RunningGeneration, s.Verdict, s.PodsReady, accepted.Reason, accepted.Message)
		return strings.HasPrefix(got, want)
	})
}

func followingConfig(kubeconfig, origin, more string, namespaces ...string) string {
	return fmt.Sprintf("kubernetes: {journeys: true, kubeconfig: %q, allow_origins: [%q], namespaces: [%s], %s}\n",
		kubeconfig, origin, strings.Join(namespaces, ", "), more)
}

func installFor(c *cluster, home string, namespaces ...string) (kubeconfig string) {
	return c.installChart(home, "{rbac: {secrets: true}, kubernetes: {journeys: true, namespaces: ["+strings.Join(namespaces, ", ")+"]}}")
}

func awaitRequests(t *testing.T, target *probetest.Target, path string) {
	t.Helper()
	before := target.Requests(path)
	probetest.Eventually(t, "requests for "+path, func() bool { return target.Requests(path) >= before+2 })
}

func pagesIn(slack *slacktest.Server) (pages int) {
	for _, message := range slack.Messages() {
		if message.ThreadTS == "" {
			pages++
		}
	}
	return pages
}

func TestAResourceIsMadeBrokenMendedAndDeletedInMidIncident(t *testing.T) {
	t.Parallel()
	c, target, slack := sharedCluster(t), probetest.NewTarget(t), slacktest.Start(t)
	m := c.team("lifecycle")
	central := followingConfig(installFor(c, "lifecycle-probe", m.name), target.URL, "limits: {every: 1s}", m.name) + slackNotifier(slack)
	p := probetest.New(t, central).Start()
	c.create("/apis/discovery.k8s.io/v1/namespaces/lifecycle/endpointslices", `{"addressType":"IPv4",
		"metadata":{"name":"checkout","labels":{"kubernetes.io/service-name":"checkout"}},"endpoints":[{"addresses":["10.244.0.2"]}]}`)
	spec := func(path, more string) string {
		return fmt.Sprintf("{service: checkout, every: 1s, steps: [{url: '%s%s'}], %s}", target.URL, path, more)
	}

	m.ship("buy", spec("/pay", ""))
	m.awaitStatus("buy", "1 1 healthy 1/1 Running")
	target.Set(probetest.Broken, "/pay", "/pay2")
	awaitMessage(t, slack, "lifecycle/checkout: 1/1 pods ready, but lifecycle/buy is failing")

	// Neither a refused file nor a refused resource holds up the other.
	p.Configure(central + "locaton: here")
	probetest.Eventually(t, "the file to be refused", func() bool { return strings.Contains(p.Log.String(), "was not reloaded") })
	m.ship("buy", spec("/pay2", "timout: 1s"))
	m.awaitStatus("buy", `2 1 ready_but_failing 1/1 Refused spec.timout: unknown key`)
	p.Configure(central + "location: here")
	probetest.Eventually(t, "the file to be taken", func() bool { return strings.Contains(p.Log.String(), "was reloaded") })
	awaitRequests(t, target, "/pay")
	p.Expect("status --addr "+p.Admin, 0, "lifecycle/buy was refused, and its last good version goes on", `did you mean "timeout"`)

	m.ship("buy", spec("/pay2", ""))
	m.awaitStatus("buy", "3 3 ready_but_failing 1/1 Running")
	type event struct{ Type, Reason, Message string }
	listed := c.send(http.MethodGet, m.core()+"/events?fieldSelector=involvedObject.name=buy", "", "")
	events := decode[struct{ Items []event }](t, listed).Items
	if len(events) != 1 || events[0].Reason != "Refused" || !strings.Contains(events[0].Message, "spec.timout") {
		t.Errorf("the events are %+v", events)
	}

	c.send(http.MethodDelete, m.journeys()+"/buy", "", "")
	changes := strings.Count(p.Log.String(), "resources have changed")
	probetest.Eventually(t, "the deletion", func() bool { return strings.Count(p.Log.String(), "resources have changed") > changes })
	m.ship("buy", spec("/pay2", ""))
	awaitRequests(t, target, "/pay2")
	c.send(http.MethodDelete, m.journeys()+"/buy", "", "")
	awaitMessage(t, slack, "lifecycle/checkout is no longer in the config")
	if incidents := p.Incidents(); len(incidents) != 1 || pagesIn(slack) != 1 {
		t.Errorf("there were %d pages, for these incidents: %+v", pagesIn(slack), incidents)
	}
}

// cuttableLine passes connections on to the API server while it is not cut.
type cuttableLine struct {
	address string

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func startCuttableLine(t *testing.T, to string) *cuttableLine {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	probetest.Must(t, err)
	line := &cuttableLine{address: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		line.setCut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			line.join(client, to)
		}
	}()
	return line
}

func (l *cuttableLine) join(client net.Conn, to string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isCut {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", to)
	if err != nil {
		_ = client.Close()
		return
	}
	l.open = append(l.open, client, server)
	go func() { _, _ = io.Copy(client, server) }()
	go func() { _, _ = io.Copy(server, client) }()
}

func (l *cuttableLine) setCut(isCut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isCut = isCut
	for _, conn := range l.open {
		_ = conn.Close()
	}
	l.open = nil
}

func TestResourcesGoOnAcrossARestartWithTheAPIServerAway(t *testing.T) {
	t.Parallel()
	c, target, slack := sharedCluster(t), probetest.NewTarget(t), slacktest.Start(t)
	m := c.team("away")
	server := strings.TrimPrefix(c.url, "https://")
	line := startCuttableLine(t, server)
	kubeconfig := c.write("away.line", strings.Replace(readFile(t, installFor(c, "away-probe", m.name)), server, line.address, 1))
	p := probetest.New(t, followingConfig(kubeconfig, target.URL, "limits: {every: 1s}, secret_cache: cache", m.name)+slackNotifier(slack))
	p.Start()

	m.shipSecret("first-word", true)
	m.ship("find", fmt.Sprintf("{every: 1s, steps: [{url: '%s/find/${secret:login/token}'}]}", target.URL))
	m.ship("pay", fmt.Sprintf("{every: 1s, steps: [{url: '%s/pay'}]}", target.URL))
	awaitRequests(t, target, "/find/first-word")
	m.shipSecret("second-word", true)
	awaitRequests(t, target, "/find/second-word")
	target.Set(probetest.Broken, "/pay")
	awaitMessage(t, slack, "away/pay")

	line.setCut(true)
	p.Stop()
	p.Start()
	awaitRequests(t, target, "/find/second-word")
	awaitRequests(t, target, "/pay")
	p.Expect("status --addr "+p.Admin, 0, "probe cannot follow its resources in Kubernetes", "cannot reach the API server")

	// What changed meanwhile takes effect once there is contact again.
	m.shipSecret("second-word", false)
	line.setCut(false)
	m.awaitStatus("find", "1 0  unknown Refused spec.steps[0].url: away has no Secret named login")
	m.shipSecret("third-word", true)
	awaitRequests(t, target, "/find/third-word")
	m.shipSecret("third-word", false)
	probetest.Eventually(t, "the unmarked Secret to be given up", func() bool {
		return strings.Contains(p.Text("/metrics"), `probe_resource_refused{resource="away/find"} 1`)
	})
	if kept := readFile(t, p.Folder+"/cache/secrets.json"); kept != "{}" {
		t.Errorf("the cache still has %s", kept)
	}
	if incidents := p.Incidents(); len(incidents) != 1 || incidents[0].ResolvedAt != nil || pagesIn(slack) != 1 {
		t.Errorf("there were %d pages, for these incidents: %+v", pagesIn(slack), incidents)
	}
}

func TestAThousandResourcesAreTakenOnAndAChangeToOneDisturbsNoOther(t *testing.T) {
	t.Parallel()
	var tokens, connections atomic.Int64
	target := probetest.NewTarget(t)
	witnessed := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			tokens.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"issued","token_type":"Bearer","expires_in":3600}`)
	}))
	witnessed.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	witnessed.Start()
	t.Cleanup(witnessed.Close)

	c := sharedCluster(t)
	var teams []appTeam
	var namespaces []string
	for i := range 4 {
		teams = append(teams, c.team(fmt.Sprint("thousand-", i)))
		namespaces = append(namespaces, teams[i].name)
	}
	// Other tests share the API server.
	t.Cleanup(func() {
		for _, m := range teams {
			m.sendAs(adminToken, http.MethodDelete, m.journeys(), "", "")
		}
	})
	origins := fmt.Sprintf("limits: {every: 1s, journeys: 300}, tenants: [{namespaces: [thousand-0], allow_origins: [%q]}]", witnessed.URL)
	p := probetest.New(t, followingConfig(installFor(c, "thousand-probe", namespaces...), target.URL, origins, namespaces...)).Start()
	teams[0].ship("witness", fmt.Sprintf(`{every: 1s, connections: reuse, steps: [{url: '%s/'}],
  auth: {oauth2: {token_url: '%[1]s/token', client_id: witness}}}`, witnessed.URL))
	teams[0].awaitStatus("witness", "1 1 healthy")
	tokensBefore, connectionsBefore := tokens.Load(), connections.Load()
	changes := func() int { return strings.Count(p.Log.String(), "resources have changed") }

	began := time.Now()
	var shipping sync.WaitGroup
	for _, m := range teams {
		shipping.Go(func() {
			for i := range 250 {
				m.ship(fmt.Sprint("j", i), fmt.Sprintf("{every: 1m, steps: [{url: '%s/many'}]}", target.URL))
			}
		})
	}
	shipping.Wait()
	shipped := time.Now()
	probetest.Eventually(t, "all to run", func() bool {
		return probetest.Get[apijson.ServiceList](p, "/services?limit=1").Resources.Running == 1001
	})
	t.Logf("1,000 resources were made in %s, and all were in force %s later, after %d changes",
		shipped.Sub(began).Round(time.Millisecond), time.Since(shipped).Round(time.Millisecond), changes())
	if most := 3*int(time.Since(began).Seconds()) + 5; changes() > most {
		t.Errorf("there were %d changes, and at most %d fit the time", changes(), most)
	}

	var waits []time.Duration
	for i := range 5 {
		before, path := changes(), fmt.Sprint("/changed/", i)
		teams[0].ship("j0", fmt.Sprintf("{every: 1s, steps: [{url: '%s%s'}]}", target.URL, path))
		accepted := time.Now()
		probetest.Eventually(t, "the change", func() bool { return changes() > before })
		waits = append(waits, time.Since(accepted).Round(time.Millisecond))
		probetest.Eventually(t, "its run", func() bool { return target.Requests(path) > 0 })
	}
	slices.Sort(waits)
	t.Logf("among them, five changes were in force after %v", waits)
	if median := waits[len(waits)/2]; median > 2*time.Second {
		t.Errorf("a change took %s", median)
	}
	p.AwaitVerdict(url.PathEscape("thousand-0/witness"), alerting.Healthy)
	if tokens.Load() != tokensBefore || connections.Load() != connectionsBefore || len(p.Incidents()) > 0 {
		t.Errorf("the witness took %d more tokens and %d more connections, and the incidents are %+v",
			tokens.Load()-tokensBefore, connections.Load()-connectionsBefore, p.Incidents())
	}
}
