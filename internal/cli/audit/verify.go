package audit

import (
	"cmp"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// missingVerifies names each dry run without a verify, once for a whole matrix.
func missingVerifies(journeys []config.Journey) []Finding {
	type written struct{ journey, step string }
	suggestions := []Finding{}
	seen := map[written]bool{}
	for _, j := range journeys {
		plan := j.Plan()
		for i, step := range plan {
			verified := i > 0 && plan[i-1].Verify
			place := written{cmp.Or(j.Matrix, j.Name()), step.Name}
			if !step.DryRun || verified || seen[place] {
				continue
			}
			seen[place] = true
			suggestions = append(suggestions, Finding{
				Code: "dry_run_without_verify", Service: j.Service, Journey: place.journey,
				Reason: "The dry run in " + humanize.Step(step.Name) + " has no verify. " +
					"A server that writes and then times out, or that claims a dry run and writes, would go unnoticed.",
				Fix: "under dry_run, add a step that looks for the write, " +
					`such as verify: {url: "/orders?customer=probe", expect: size(json.orders) == 0}`,
			})
		}
	}
	return suggestions
}
