package app

import "github.com/probe/probe/internal/app/gate"

func (m *Monitor) newGate() *gate.Gate {
	return gate.New(gate.Options{
		Runner: m.runner, Store: m.store, ReadyPods: m.investigator.ReadyPods, Deploys: m.deploys.Recent, ClusterAt: m.clusterAt,
		Resources: m.resources.Report, Team: m.surveys, Faults: m.faults, Logger: m.logger,
	})
}
