//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// paging is a real two-node Alertmanager cluster, and the receiver at its end.
type paging struct {
	t     *testing.T
	nodes [2]*alertmanagerNode

	mu     sync.Mutex
	pages  []string // such as "firing ProbeServiceUnhealthy checkout critical"
	sender string   // the node that sent the latest
}

type alertmanagerNode struct {
	address, gossip string
	flags           []string
	kill            func()
}

type labelled struct{ Labels map[string]string }

func (a labelled) String() string {
	labels := a.Labels["alertname"] + " " + a.Labels["service"] + " " + a.Labels["location"] + " " + a.Labels["severity"]
	return strings.Join(strings.Fields(labels), " ")
}

// longestFlush is the time that the second node may take to page: a group interval, and its wait for the first.
const longestFlush = 7 * time.Second

func startPaging(t *testing.T) *paging {
	t.Helper()
	p := &paging{t: t}
	receiver := httptest.NewServer(http.HandlerFunc(p.receive))
	t.Cleanup(receiver.Close)
	config := writeFile(t, filepath.Join(t.TempDir(), "alertmanager.yml"), fmt.Sprintf(`
route: {receiver: pager, group_by: ["..."], group_wait: 1s, group_interval: 2s}
receivers: [{name: pager, webhook_configs: [{url: %q}]}]
`, receiver.URL))
	for i := range p.nodes {
		p.nodes[i] = &alertmanagerNode{address: fmt.Sprint("127.0.0.1:", freePort()), gossip: fmt.Sprint("127.0.0.1:", freePort())}
	}
	for i, n := range p.nodes {
		n.flags = []string{
			"--config.file=" + config, "--storage.path=" + t.TempDir(),
			"--web.listen-address=" + n.address, "--web.external-url=http://" + n.address,
			"--cluster.listen-address=" + n.gossip, "--cluster.advertise-address=" + n.gossip, "--cluster.peer=" + p.nodes[1-i].gossip,
			"--cluster.peer-timeout=5s", "--cluster.settle-timeout=2s",
		}
		n.start(t)
	}
	p.awaitCluster()
	return p
}

func (n *alertmanagerNode) start(t *testing.T) {
	t.Helper()
	n.kill = start(t, nil, "prometheus-alertmanager", n.flags...)
	awaitOK(t, http.DefaultClient, "http://"+n.address+"/-/ready")
}

func (p *paging) awaitCluster() {
	p.t.Helper()
	type cluster struct {
		Status string
		Peers  []struct{ Name string }
	}
	for _, n := range p.nodes {
		probetest.Eventually(p.t, n.address+" to join the cluster", func() bool {
			_, text := probetest.Fetch(p.t, http.MethodGet, "http://"+n.address+"/api/v2/status", "")
			c := decode[struct{ Cluster cluster }](p.t, text).Cluster
			return c.Status == "ready" && len(c.Peers) >= 2
		})
	}
}

// firing lists what the node holds, in order.
func (n *alertmanagerNode) firing(t *testing.T) (alerts []string) {
	t.Helper()
	_, text := probetest.Fetch(t, http.MethodGet, "http://"+n.address+"/api/v2/alerts", "")
	for _, a := range decode[[]labelled](t, text) {
		alerts = append(alerts, a.String())
	}
	slices.Sort(alerts)
	return alerts
}

func (p *paging) receive(_ http.ResponseWriter, r *http.Request) {
	var message struct {
		Status, ExternalURL string
		Alerts              []labelled
	}
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		return // its sender was killed
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range message.Alerts {
		p.pages, p.sender = append(p.pages, message.Status+" "+a.String()), strings.TrimPrefix(message.ExternalURL, "http://")
	}
}

func (p *paging) sent() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.pages)
}

// byLatestPage returns the node that sent it, and the other.
func (p *paging) byLatestPage() (sender, other *alertmanagerNode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodes[0].address == p.sender {
		return p.nodes[0], p.nodes[1]
	}
	return p.nodes[1], p.nodes[0]
}

func (p *paging) notifier() string {
	return fmt.Sprintf(`notifiers: [{name: am, alertmanager: {urls: ["http://%s", "http://%s"]}}]`+"\n",
		p.nodes[0].address, p.nodes[1].address)
}

func (p *paging) await(status string, alerts ...string) {
	p.t.Helper()
	for _, alert := range alerts {
		probetest.Eventually(p.t, status+" "+alert, func() bool { return slices.Contains(p.sent(), status+" "+alert) })
	}
}

// expectOnly checks that each alert has been paged once, and that nothing else has been sent.
func (p *paging) expectOnly(alerts ...string) {
	p.t.Helper()
	var want []string
	for _, alert := range alerts {
		want = append(want, "firing "+alert)
	}
	if got := p.sent(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		p.t.Fatalf("the receiver got %q, want %q", got, want)
	}
}

// holds checks that the nodes have exactly these alerts throughout a time, since any gap could be paged as a resolution.
func (p *paging) holds(nodes []*alertmanagerNode, lasting time.Duration, alerts ...string) {
	p.t.Helper()
	alerts = slices.Sorted(slices.Values(alerts))
	for until := time.Now().Add(lasting); time.Now().Before(until); time.Sleep(200 * time.Millisecond) {
		for _, n := range nodes {
			if got := n.firing(p.t); !slices.Equal(got, alerts) {
				p.t.Fatalf("%s has %q, want %q", n.address, got, alerts)
			}
		}
	}
}

// awaitHeld waits until both nodes have so many alerts.
func (p *paging) awaitHeld(count int) {
	p.t.Helper()
	for _, n := range p.nodes {
		probetest.Eventually(p.t, fmt.Sprint(n.address, " to hold ", count, " alerts"), func() bool { return len(n.firing(p.t)) == count })
	}
}
