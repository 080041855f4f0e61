package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
	"github.com/probe/probe/web"
)

// Shards gives each service's shard. Services stay together if one depends on the other, so that one page is sent for
// both, or if their dry runs share an endpoint or a written step, so that one quarantine stops both.
func (c *Config) Shards(count int) map[string]int {
	endpoints := map[string][]string{}
	for _, j := range c.Journeys {
		endpoints[j.Service] = append(endpoints[j.Service], j.DryRunKinds()...)
	}
	unitOf := c.shardUnits()
	var units []shard.Service
	for _, s := range c.Services {
		ties := slices.Concat([]string{unitOf(s.Name)}, endpoints[s.Name])
		for _, dependency := range s.DependsOn {
			ties = append(ties, unitOf(dependency))
			if unit := unitOf(dependency); unit != dependency { // so that nothing moves when its resource comes or goes
				units = append(units, shard.Service{Name: unit, Ties: []string{unit}})
			}
		}
		units = append(units, shard.Service{Name: unitOf(s.Name), Ties: ties})
	}
	assigned := shard.Assign(units, count)
	shards := make(map[string]int, len(c.Services))
	for _, s := range c.Services {
		shards[s.Name] = assigned[unitOf(s.Name)]
	}
	return shards
}

// shardUnits returns what gives the name by which a service is placed. A namespace is placed as a whole, whichever services it
// has: each shard has its own quarantines and debts, which a resource could otherwise leave behind by taking another name.
func (c *Config) shardUnits() func(service string) string {
	isCentral := map[string]bool{}
	for _, s := range c.Services {
		isCentral[s.Name] = s.Namespace == ""
	}
	return func(service string) string {
		if namespace := c.Cluster.namespaceOf(service); namespace != "" && !isCentral[service] {
			return namespace + "/\n" // no service has a line break in its name
		}
		return service
	}
}

// DryRunKinds has a name for each endpoint and each written step of the journey's dry runs. Journeys that share a name take
// turns and share a quarantine. It is empty for a journey without a dry run.
func (j Journey) DryRunKinds() []string {
	if len(j.dryRunGroups) == 0 {
		return nil
	}
	return slices.Concat(dryRunEndpoints(j.Journey), j.dryRunGroups)
}

// dryRunEndpoints asks a ledger what a quarantine of the journey would cover, since that is what must not be split.
func dryRunEndpoints(j *checks.Journey) []string {
	ledger := checks.NewLedger(checks.LedgerOptions{Quarantines: []checks.Quarantine{{Journey: j.Name()}}})
	ledger.Follow([]*checks.Journey{j})
	return ledger.Quarantines()[0].Endpoints
}

// ForShard returns the part of a whole config that is one shard's to watch. Routes and maintenance windows stay whole:
// taking another shard's services out of one could leave it with none, which means all.
//
// The split is of the whole config, so it is the same at every location. What this location does not run is left out afterwards.
func (c *Config) ForShard(own shard.Shard) *Config {
	part := c.share(own)
	part.keepOwnJourneys()
	return part
}

func (c *Config) share(own shard.Shard) *Config {
	part := *c
	part.Shard = own
	if c.Cluster.IsOn() {
		part.whole = c
	}
	index := strconv.Itoa(own.Index)
	part.Heartbeat.URL = strings.NewReplacer("{shard}", index, "%7Bshard%7D", index).Replace(c.Heartbeat.URL)
	if own.Count < 2 {
		return &part
	}
	shards := c.Shards(own.Count)
	foreign := func(service string) bool { return shards[service] != own.Index }
	part.Elsewhere = map[string][]alerting.Service{}
	for _, s := range c.Services {
		if foreign(s.Name) {
			other := shard.Shard{Index: shards[s.Name], Count: own.Count}.String()
			part.Elsewhere[other] = append(part.Elsewhere[other], s.Service)
		}
	}
	part.dropServices(foreign)

	if c.Heartbeat.URL != "" && part.Heartbeat.URL == c.Heartbeat.URL {
		part.ShardWarnings = append(part.ShardWarnings,
			"a heartbeat that all shards call stays quiet when one of them dies; put {shard} in its URL")
	}
	if c.Listen.Public != "" && len(part.Site.Components) < len(c.Site.Components) {
		part.ShardWarnings = append(part.ShardWarnings, "this shard's status page leaves out the public services of the other shards")
	}
	if c.Subscriptions != nil {
		part.ShardWarnings = append(part.ShardWarnings,
			"each shard has its own subscribers, so status_page.url must lead to this shard alone")
	}
	return &part
}

func (c *Config) dropServices(foreign func(service string) bool) {
	c.Services = without(c.Services, func(s Service) bool { return foreign(s.Name) })
	c.Journeys = without(c.Journeys, func(j Journey) bool { return foreign(j.Service) })
	c.Kubernetes = without(c.Kubernetes, func(s kubernetes.Source) bool { return foreign(s.Service) })
	c.Actuators = without(c.Actuators, func(s actuator.Source) bool { return foreign(s.Service) })
	c.Site.Components = without(c.Site.Components, func(s web.Component) bool { return foreign(s.Service) })
}

// Whole undoes [Config.ForShard], so that resources can be added. Only a config that takes resources keeps what it left out.
func (c *Config) Whole() *Config { return cmp.Or(c.whole, c) }

// without returns a new slice, so that what is left out can be freed.
func without[T any](all []T, unwanted func(T) bool) (kept []T) {
	for _, item := range all {
		if !unwanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
