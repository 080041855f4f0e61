package app

import "github.com/probe/probe/internal/fleet/hub"

// Roster reports on the locations of the fleet. It is nil unless probe is a hub.
func (v *View) Roster() *hub.Roster {
	if !v.runner.Config().IsHub() {
		return nil
	}
	return &hub.Roster{}
}
