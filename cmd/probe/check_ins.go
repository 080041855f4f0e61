package main

import (
	"fmt"
	"os"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// withoutCheckIns leaves out the journeys that probe check cannot run. It refuses one that was asked for by name, and a
// config that has no other, since a gate must not pass on what nobody has tried.
func withoutCheckIns(journeys []config.Journey, named bool) ([]config.Journey, error) {
	var runnable []config.Journey
	var left []string
	for _, j := range journeys {
		if j.AwaitsCheckIns() {
			left = append(left, j.Name())
		} else {
			runnable = append(runnable, j)
		}
	}
	names := humanize.List(left, 8)
	switch {
	case len(left) == 0:
	case named || len(runnable) == 0:
		return nil, usagef("a journey with check_in has no steps to run (%s); see where its job reports with probe check --plan, "+
			"and how it stands with probe status", names)
	default:
		fmt.Fprintln(os.Stderr, "Left out, since a journey with check_in has no steps to run:", names)
	}
	return runnable, nil
}
