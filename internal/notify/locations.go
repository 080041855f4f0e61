package notify

import (
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

const mostLocations = 8

// LocationGroup is the locations that give one verdict.
type LocationGroup struct {
	Verdict alerting.Verdict
	Names   []string
}

// GroupLocations returns the worst verdict first.
func GroupLocations(locations []alerting.LocationVerdict) (groups []LocationGroup) {
	for _, verdict := range alerting.Verdicts() {
		var names []string
		for _, l := range locations {
			if l.Verdict == verdict {
				names = append(names, l.Name)
			}
		}
		if len(names) > 0 {
			groups = append(groups, LocationGroup{verdict, names})
		}
	}
	return groups
}

// Dissenters are the locations that vote for something else than the verdict.
func Dissenters(locations []alerting.LocationVerdict, verdict alerting.Verdict) []alerting.LocationVerdict {
	return slices.DeleteFunc(slices.Clone(locations), func(l alerting.LocationVerdict) bool {
		return l.Verdict == verdict || l.Verdict == alerting.NoData
	})
}

// Locations is [DescribeLocations] for an incident.
func Locations(i alerting.Incident) string { return DescribeLocations(i.Locations) }

// DescribeLocations gives "failing from eu-west, us-east; healthy from ap-south", worst first. It is empty without locations.
func DescribeLocations(locations []alerting.LocationVerdict) string {
	var parts []string
	for _, g := range GroupLocations(locations) {
		parts = append(parts, strings.ReplaceAll(string(g.Verdict), "_", " ")+" from "+humanize.List(g.Names, mostLocations))
	}
	return strings.Join(parts, "; ")
}

// Quorum says in a sentence how many locations make a quorum.
func Quorum(q alerting.Quorum) string {
	switch q {
	case alerting.Majority, "":
		return "The quorum is more than half of the locations that have a vote."
	case alerting.AllLocations:
		return "The quorum is all the locations that have a vote."
	case alerting.AnyLocation, "1":
		return "The quorum is any one location."
	}
	return "The quorum is " + string(q) + " locations, or all that have a vote if those are fewer."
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
