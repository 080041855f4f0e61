package app

import (
	"fmt"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web"
)

// onOtherShard is the error for a service or journey that another shard has, and otherwise nil.
func (g *generation) onOtherShard(kind, name string) error {
	for shard, services := range g.Elsewhere {
		for _, s := range services {
			if kind == "service" && s.Name == name ||
				kind == "journey" && slices.ContainsFunc(s.Journeys, func(j alerting.Journey) bool { return j.Name == name }) {
				return web.NotFound(fmt.Sprintf("%s %q is on shard %s, and this is shard %s; ask that one", kind, name, shard, g.Shard))
			}
		}
	}
	return nil
}
