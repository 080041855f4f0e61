package notify

import (
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

const mostLocations = 8

// Locations gives "failing from eu-west, us-east; healthy from ap-south", worst first. It is empty without locations.
func Locations(i alerting.Incident) string {
	var parts []string
	for _, verdict := range alerting.Verdicts() {
		var names []string
		for _, l := range i.Locations {
			if l.Verdict == verdict {
				names = append(names, l.Name)
			}
		}
		if len(names) > 0 {
			parts = append(parts, strings.ReplaceAll(string(verdict), "_", " ")+" from "+humanize.List(names, mostLocations))
		}
	}
	return strings.Join(parts, "; ")
}

// PassesAgain follows the name of a journey that is no longer in trouble. It says where, unless that is everywhere.
func PassesAgain(t alerting.Trouble) string {
	if t.Votes == nil {
		return "passes again."
	}
	var passing []string
	for _, vote := range t.Votes.Locations {
		if vote.Verdict == alerting.Healthy || vote.Verdict == alerting.AtRisk {
			passing = append(passing, vote.Name)
		}
	}
	switch len(passing) {
	case len(t.Votes.Locations):
		return "passes again."
	case 0:
		return "has no verdict from any location."
	}
	return "passes from " + humanize.List(passing, mostLocations) + "."
}
