package census

import (
	"time"

	"github.com/probe/probe/internal/humanize"
)

// Caveat says what a reader must know before believing the probe's verdicts. It is empty for a single probe, and for a sound hub.
func (r *Report) Caveat() string {
	switch {
	case r == nil:
		return ""
	case r.IsHub():
		return r.Stale
	case r.IsInContact():
		return "This probe is an agent, and shows only what it sees itself. A hub hears it, and has the fleet's verdicts."
	case r.Contact.Alone:
		return "This agent is alone: no hub hears it. It pages by itself, on only what it sees."
	}
	return "No hub is hearing this agent. It shows only what it sees itself, and pages by itself once that has lasted two minutes."
}

// Label names an agent, as in "eu-west (shard 0/3)".
func (l Location) Label(a AgentStatus) string {
	if a.Shard == "" {
		return l.Name
	}
	return humanize.Isolate(l.Name) + " (shard " + a.Shard + ")"
}

// ClockError gives "3s ahead", or "" if the clock is right.
func (a AgentStatus) ClockError() string {
	ahead := time.Duration(a.ClockErrorMS) * time.Millisecond
	switch {
	case ahead > 0:
		return humanize.Duration(ahead) + " ahead"
	case ahead < 0:
		return humanize.Duration(-ahead) + " behind"
	}
	return ""
}

// Remarks has a sentence for each thing that is amiss with an agent's config.
func (l Location) Remarks(a AgentStatus) (remarks []string) {
	const journeysShown = 5
	if l.Unlisted {
		remarks = append(remarks, "No vote: fleet.locations leaves it out.")
	}
	if a.Spare {
		remarks = append(remarks, "No vote: another agent has the same location and shard.")
	}
	add := func(lead string, journeys []string) {
		if len(journeys) > 0 {
			remarks = append(remarks, lead+humanize.List(journeys, journeysShown)+".")
		}
	}
	add("Differs from the hub in ", a.Different)
	add("Lacks ", a.Missing)
	add("Also runs ", a.Extra)
	return remarks
}

// Unheard names the agents with a vote that are not heard.
func (r *Report) Unheard() (labels []string) {
	for _, l := range r.Locations {
		for _, a := range l.Agents {
			if a.Presence != Heard && !l.Unlisted {
				labels = append(labels, l.Label(a))
			}
		}
	}
	return labels
}

// Duty says whether a hub notifies.
func (h HubStatus) Duty() string {
	switch {
	case h.IsNotifying:
		return "notifies"
	case h.Presence == Silent:
		return "silent"
	case h.Presence == Awaited:
		return "not known"
	}
	return "stands by"
}
