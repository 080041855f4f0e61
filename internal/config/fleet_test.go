package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
)

const (
	agentBlock  = "location: eu\nfleet: {role: agent, url: \"nats://hub.example.com:4222\", token: \"${PASSWORD}\"}\n"
	hubBlock    = "fleet: {role: hub, listen: \"127.0.0.1:4222\", token: \"${PASSWORD}\", quorum: All}\n"
	homeJourney = "journeys: [{name: home, steps: [{url: https://shop.example.com/}]}]\n"
)

func TestAMistakeInTheFleetSaysWhatToDo(t *testing.T) {
	for text, want := range map[string]string{
		`fleet: {role: agent, url: hub, token: t}`:                          "an agent needs a location",
		`fleet: {role: boss, url: hub, token: t}`:                           "role must be one of agent, hub",
		`fleet: {url: hub, token: t}`:                                       "fleet has no role",
		`fleet: {role: hub, token: t}`:                                      "needs one of: listen, url",
		`fleet: {role: hub, url: hub}`:                                      "fleet has no token",
		`fleet: {role: hub, url: [], token: t}`:                             "url is empty",
		`fleet: {role: hub, url: "https://hub", token: t}`:                  "url must be a NATS server's address",
		`fleet: {role: hub, url: "nats://me:hunter2@hub", token: t}`:        "url must not hold credentials",
		`fleet: {role: hub, url: hub, token: t, creds: a.creds}`:            "has both token and creds",
		`fleet: {role: hub, url: hub, token: t, agents: {eu: u}}`:           "agents goes with listen",
		`fleet: {role: hub, url: hub, token: t, quorum: 0}`:                 "quorum must be majority, all, any, or a count",
		`fleet: {role: hub, url: hub, token: t, tls: {ca: no}}`:             "certificate",
		`fleet: {role: hub, listen: ":4222", token: t}`:                     "beyond loopback needs TLS",
		`fleet: {role: hub, listen: "4222", token: t}`:                      "listen must be a host and port",
		`fleet: {role: hub, listen: ":4222", token: t, tls: {ca: no}}`:      "fleet.tls has no cert",
		`fleet: {role: hub, listen: "localhost:1", agents: {eu: t, us: t}}`: "the token of us is not its own",

		"location: eu\nfleet: {role: agent, listen: \"localhost:1\", token: t}":       "only a hub can listen",
		"location: eu\nfleet: {role: agent, url: hub, token: t, locations: [us, ap]}": `leaves out this probe's own, "eu"`,
		"defaults: {locations: []}": "would run nowhere",
		"defaults: {locations: eu-wset}\nfleet: {role: hub, url: hub, token: t, locations: [eu-west]}": `did you mean "eu-west"`,
	} {
		_, err := parse(homeJourney + text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestServersCanBeWrittenAsNATSToolsTakeThem(t *testing.T) {
	c := mustParse(t, `fleet: {role: hub, token: t, url: ["a, tls://b:1/", "[::1]"]}`)
	if want := []string{"nats://a:4222", "tls://b:1", "nats://[::1]:4222"}; !slices.Equal(c.Fleet.Bus.URLs, want) {
		t.Errorf("got %q, want %q", c.Fleet.Bus.URLs, want)
	}
}

const journeysInPlaces = `
services: [{name: home, quorum: 2, depends_on: [iban]}]
journeys:
  - {name: home, steps: [{url: https://shop.example.com/}]}
  - {name: iban, locations: eu, steps: [{url: https://shop.example.com/iban}]}
  - {name: ach, service: home, locations: [us], steps: [{url: https://shop.example.com/ach}]}
  - {name: backup, every: 1h, check_in: {grace: 5m}}
`

func TestEachProbeKeepsTheJourneysThatAreItsOwn(t *testing.T) {
	hubAtUS := mustParse(t, journeysInPlaces+hubBlock+"location: us")
	for _, test := range []struct {
		who  string
		c    *Config
		want string
	}{
		{"an agent", mustParse(t, journeysInPlaces+agentBlock).ForShard(shard.Shard{}), "home: home; iban: iban"},
		{"a hub's own agent", hubAtUS.ForShard(shard.Shard{}).OwnAgent(), "home: home ach"},
		{"a hub", hubAtUS.ForShard(shard.Shard{}), "home: home ach; iban: iban; backup: backup"},
		{"a probe without a fleet", mustParse(t, journeysInPlaces+"location: ap").ForShard(shard.Shard{}), "home: home; backup: backup"},
	} {
		var services []string
		journeys := 0
		for _, s := range test.c.Services {
			line := s.Name + ":"
			for _, j := range s.Journeys {
				line += " " + j.Name
				journeys++
			}
			services = append(services, line)
		}
		if got := strings.Join(services, "; "); got != test.want || journeys != len(test.c.Journeys) {
			t.Errorf("%s has %q and %d journeys, want %q", test.who, got, len(test.c.Journeys), test.want)
		}
	}
}

func TestAServiceTakesTheFleetsQuorumUnlessItHasItsOwn(t *testing.T) {
	services := mustParse(t, journeysInPlaces+hubBlock).Services
	if services[0].Quorum != "2" || services[1].Quorum != alerting.AllLocations {
		t.Errorf("got %q and %q, want 2 and all", services[0].Quorum, services[1].Quorum)
	}
}

func TestAnAgentWarnsThatItDoesNotReadTheFleetsQuorum(t *testing.T) {
	c := mustParse(t, homeJourney+strings.Replace(agentBlock, "role:", "quorum: any, role:", 1))
	if got := fmt.Sprint(c.Warnings); !strings.Contains(got, "only a hub reads fleet.quorum") {
		t.Errorf("the warnings are %s", got)
	}
}

func TestAnAgentServesAStatusPageOnlyIfAsked(t *testing.T) {
	if got := mustParse(t, homeJourney+agentBlock).Listen.Public; got != "" {
		t.Errorf("it listens at %s", got)
	}
	if got := mustParse(t, homeJourney+agentBlock+`listen: {public: "localhost:1"}`).Listen.Public; got != "localhost:1" {
		t.Errorf("it listens at %q", got)
	}
}

func TestADigestFollowsWhatAJourneyDoesAndNoSecret(t *testing.T) {
	const written = `
defaults: {every: 10s}
shared_steps: [{name: enter, steps: [{url: https://shop.example.com/enter}]}]
journeys:
  - name: home
    auth: {basic: {user: probe, password: one}}
    headers: {X-Api-Key: abc}
    steps: [{use: enter}, {url: https://shop.example.com/, status: 200}]
`
	digest := func(text string) string { return mustParse(t, text+agentBlock).Journeys[0].Digest }
	for _, edit := range []struct {
		from, to string
		differs  bool
	}{
		{"\n", " # a remark\r\n", false},
		{"url: https://shop.example.com/, status: 200", `status: "200", url: 'https://shop.example.com/'`, false},
		{"password: one", "password: two", false},
		{"abc", "def", false},
		{"every: 10s", "every: 10s, proxy: http://proxy.example.com:3128", false},
		{"every: 10s", "every: 20s", true},
		{"/enter", "/door", true},
		{"200", "204", true},
	} {
		if differs := digest(written) != digest(strings.ReplaceAll(written, edit.from, edit.to)); differs != edit.differs {
			t.Errorf("with %q in place of %q, the digest differs: %v", edit.to, edit.from, differs)
		}
	}
}
