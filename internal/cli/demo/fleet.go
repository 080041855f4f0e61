package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/host/loopback"
)

// regions are the locations of the agents.
var regions = []string{"ap-south", "eu-west", "us-east"}

// These are further documents of the config.
const (
	hubSection = `
---
fleet: {role: hub, listen: %q, token: %q, locations: [%s]}
`
	agentSection = `
---
location: %[3]s
fleet: {role: agent, url: %[1]q, token: %[2]q}
listen: {admin: "off"}
storage: {path: %[3]s.db}
`
)

func (s Scenario) hasFleet() bool { return s.conditions.BrokenRegion != "" }

// startMonitors starts one probe, or else a hub and its agents. Call stopMonitors even after an error.
func (s *stage) startMonitors(ctx context.Context, folder string) (err error) {
	launch := func(region, section string) (*app.Monitor, error) {
		c, err := s.config(folder, region, section)
		if err != nil {
			return nil, err
		}
		return start(ctx, c)
	}
	if !s.Scenario.hasFleet() {
		s.monitor, err = launch("local", "")
		return err
	}
	address, err := loopback.FreeAddress()
	if err != nil {
		return err
	}
	token := rand.Text()
	if s.monitor, err = launch("hub", fmt.Sprintf(hubSection, address, token, strings.Join(regions, ", "))); err != nil {
		return err
	}
	for _, region := range regions {
		agent, err := launch(region, fmt.Sprintf(agentSection, address, token, region))
		if err != nil {
			return err
		}
		s.agents = append(s.agents, agent)
	}
	return nil
}

// stopMonitors stops the hub last, since the agents' last reports go to it.
func (s *stage) stopMonitors(ctx context.Context) error {
	errs := make([]error, len(s.agents))
	var stopping sync.WaitGroup
	for i, agent := range s.agents {
		stopping.Go(func() { errs[i] = agent.Stop(ctx) })
	}
	stopping.Wait()
	if s.monitor != nil {
		errs = append(errs, s.monitor.Stop(ctx))
	}
	return errors.Join(errs...)
}
