//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

const natsServers = "[nats-1.fleet.test, nats-2.fleet.test, nats-3.fleet.test]"

// natsNode is one server of a cluster that runs on the shipped config.
type natsNode struct {
	*machine
	config, data, monitor string
	kill                  func()
}

// tokenOf is the password of a location, or of the hubs.
func tokenOf(user string) string { return "password-of-" + user }

// startNATS must add the first machines, whose addresses testdata/hosts names.
func startNATS(t *testing.T, network *lan, ca *identity) (nodes []*natsNode) {
	t.Helper()
	folder, routeCA := t.TempDir(), issue(t, nil, "routes.test")
	server, route := issue(t, ca, "*.fleet.test"), issue(t, routeCA, "*.fleet.test")
	config := strings.NewReplacer("/etc/nats", folder, ".example.com", ".fleet.test").Replace(readFile(t, "../deploy/nats/cluster.conf"))
	for name, text := range map[string]string{
		"cluster.conf": config, "tls.crt": server.certPEM, "tls.key": server.keyPEM,
		"route.crt": route.certPEM, "route.key": route.keyPEM, "route-ca.pem": routeCA.certPEM,
	} {
		writeFile(t, filepath.Join(folder, name), text)
	}
	for i := range 3 {
		n := &natsNode{machine: network.add(fmt.Sprint("nats-", i+1)), config: filepath.Join(folder, "cluster.conf"), data: t.TempDir()}
		n.monitor = n.expose("127.0.0.1:8222")
		n.start()
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		awaitOK(t, http.DefaultClient, n.monitor+"/healthz")
	}
	return nodes
}

func (n *natsNode) start() {
	n.t.Helper()
	env := []string{"NATS_NAME=" + n.name, "NATS_DATA=" + n.data, "HUB_TOKEN=" + tokenOf("hub")}
	for _, location := range fleetLocations {
		env = append(env, strings.ToUpper(strings.ReplaceAll(location, "-", "_"))+"_TOKEN="+tokenOf(location))
	}
	n.do(func() { n.kill = start(n.t, env, "nats-server", "--config", n.config, "--http_port", "8222") })
}

// leads reports whether the server leads a stream, and both others have caught up with it.
func (n *natsNode) leads(stream string) bool {
	n.t.Helper()
	type report struct {
		Accounts []struct {
			Streams []struct {
				Name    string
				Cluster struct {
					Leader   string
					Replicas []struct{ Current bool }
				}
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	res, text := probetest.Fetch(n.t, http.MethodGet, n.monitor+"/jsz?streams=true", "")
	if res.StatusCode != http.StatusOK {
		return false
	}
	for _, account := range decode[report](n.t, text).Accounts {
		for _, s := range account.Streams {
			if others := s.Cluster.Replicas; s.Name == stream && s.Cluster.Leader == n.name {
				return len(others) == 2 && others[0].Current && others[1].Current
			}
		}
	}
	return false
}

func (f *fleet) leaderOf(stream string) (leader *natsNode) {
	f.t.Helper()
	f.await("a leader and two replicas of "+stream, func() bool {
		for _, leader = range f.nats {
			if leader.leads(stream) {
				return true
			}
		}
		return false
	})
	return leader
}
