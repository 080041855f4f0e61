package natsbus

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/probe/probe/internal/fleet/bus"
)

// recipe is three servers with deploy/nats/cluster.conf, moved to loopback.
type recipe struct {
	t       *testing.T
	files   [3]string
	servers [3]*server.Server
	trust   *x509.CertPool
}

func newRecipe(t *testing.T) *recipe {
	r, folder := &recipe{t: t}, t.TempDir()
	var own tls.Certificate
	own, r.trust = certificate()
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(own.PrivateKey))}),
	)
	for _, name := range []string{"tls.crt", "tls.key", "route.crt", "route.key", "route-ca.pem"} {
		check(t, os.WriteFile(folder+"/"+name, both, 0o600))
	}
	text, routes := string(must(os.ReadFile("../../../deploy/nats/cluster.conf"))), []string{freeAddress(), freeAddress(), freeAddress()}
	for i := range r.files {
		moved := strings.NewReplacer(
			"/etc/nats", folder, "0.0.0.0:4222", freeAddress(), "0.0.0.0:6222", routes[i],
			"nats-1.example.com:6222", routes[0], "nats-2.example.com:6222", routes[1], "nats-3.example.com:6222", routes[2],
			"$NATS_NAME", fmt.Sprint("n", i), "$NATS_DATA", fmt.Sprintf("%q", t.TempDir()),
			"$HUB_TOKEN", "hubs", "$EU_WEST_TOKEN", "eu", "$US_EAST_TOKEN", "us", "$AP_SOUTH_TOKEN", "ap",
		).Replace(text)
		if strings.Contains(moved, "example.com") || strings.Contains(moved, "0.0.0.0") {
			t.Fatal("the recipe has an address that this test does not move to loopback")
		}
		r.files[i] = fmt.Sprintf("%s/%d.conf", folder, i)
		check(t, os.WriteFile(r.files[i], []byte(moved), 0o600))
	}
	return r
}

func (r *recipe) start(nodes ...int) {
	for _, i := range nodes {
		r.servers[i] = startServer(r.t, must(server.ProcessConfigFile(r.files[i])))
	}
}

// open names one server only, so the probe has to learn of the others.
func (r *recipe) open(node int, options bus.Options) bus.Bus {
	options.URLs, options.TLS = []string{r.servers[node].ClientURL()}, fixed(&tls.Config{RootCAs: r.trust})
	return ready(r.t, open(r.t, options))
}

func TestTheRecipeGivesEachLocationAnAgentsRights(t *testing.T) {
	for _, user := range must(server.ProcessConfigFile(newRecipe(t).files[0])).Users {
		location, isAgent := strings.CutPrefix(user.Username, agentPrefix)
		if !isAgent {
			continue
		}
		publish, subscribe := agentRights(location)
		got := user.Permissions
		if !slices.Equal(slices.Sorted(slices.Values(got.Publish.Allow)), slices.Sorted(slices.Values(publish))) ||
			!slices.Equal(got.Subscribe.Allow, subscribe) {
			t.Errorf("%s may publish %v and hear %v", user.Username, got.Publish.Allow, got.Subscribe.Allow)
		}
	}
}

func TestAClusterLosesNothingWithItsLeader(t *testing.T) {
	t.Parallel()
	r := newRecipe(t)
	r.start(0, 1, 2)
	hub := r.open(0, bus.Options{IsHub: true, Token: "hubs"})
	s := must(hub.(*client).current())
	leader := 0
	eventually(t, func() error {
		for _, config := range streamConfigs() {
			stream, err := s.stream(t.Context(), config.Name)
			if err != nil || len(stream.CachedInfo().Cluster.Replicas) != 2 {
				return errors.Join(errors.New(config.Name+" lacks replicas"), err, s.grow(config.Name))
			}
			if config.Name == laneStream(bus.Fresh) {
				leader = int(stream.CachedInfo().Cluster.Leader[1] - '0')
			}
		}
		return nil
	})
	wantAgentRightsOnly(t, r.open(0, bus.Options{Location: "eu-west", Token: "eu"}))
	r.open(0, bus.Options{IsInsideHub: true, Location: "anywhere", Token: "hubs"})

	agent := r.open(leader, bus.Options{Location: "us-east", Token: "us"})
	revision := must(agent.Bucket(bus.Safety).Swap(t.Context(), "turn", []byte("1"), 0))
	reports, sights := reading(t, hub, bus.Fresh, bus.Position{}), watching(t, agent.Bucket(bus.Safety), "")
	wantSight(t, sights, "all turn=1")
	publish(t, agent, "1")
	wantReport(t, reports, "us-east", "1")

	r.servers[leader].Shutdown()
	lost := time.Now()
	publish(t, agent, "1")
	publish(t, agent, "2")
	wantReport(t, reports, "us-east", "2")
	wantSight(t, sights, "all turn=1")
	t.Log("back after", time.Since(lost))
	if e := must(ready(t, agent).Bucket(bus.Safety).Get(t.Context(), "turn")); e.Revision != revision {
		t.Errorf("the turn is at revision %d, and was at %d", e.Revision, revision)
	}
}
