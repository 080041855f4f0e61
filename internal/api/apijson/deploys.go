package apijson

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// DeployLookBack is how long before an incident a deploy still has a place in its timeline.
const DeployLookBack = 30 * time.Minute

// DeploysOf picks the markers for an incident's timeline from those since [DeployLookBack] before it.
func DeploysOf(i alerting.Incident, deploys []alerting.Deploy) []alerting.Deploy {
	const most = 20
	end := cmp.Or(i.ResolvedAt, time.Now())
	deploys = slices.DeleteFunc(slices.Clone(deploys), func(d alerting.Deploy) bool { return d.At.After(end) })
	slices.SortStableFunc(deploys, func(a, b alerting.Deploy) int { return a.At.Compare(b.At) })
	if len(deploys) > most {
		// Those about the start may have caused the incident, and the last may have ended it.
		deploys = slices.Delete(deploys, most*3/4, len(deploys)-most/4)
	}
	return deploys
}

// DeployEntry is a marker as a line of a timeline.
func DeployEntry(d alerting.Deploy) alerting.Entry {
	return alerting.Entry{At: d.At, Text: fmt.Sprintf("%s %s, marked by %s", d.Service, d.Version, d.By)}
}
