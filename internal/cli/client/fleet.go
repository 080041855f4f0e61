package client

import (
	"strings"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/humanize"
)

// printCaveat comes before the verdicts that it is about.
func printCaveat(out *terminal.Printer, fleet *census.Report) {
	caveat := fleet.Caveat()
	if caveat == "" {
		return
	}
	if !fleet.IsInContact() {
		caveat = out.Paint(terminal.Red, caveat)
	}
	out.Line(caveat)
	if fleet.Problem != "" {
		printIndented(out, fleet.Problem)
	}
	out.Line("")
}

func printFleet(out *terminal.Printer, fleet *census.Report) {
	if !fleet.IsHub() {
		return
	}
	var rows [][]string
	for _, l := range fleet.Locations {
		for _, a := range l.Agents {
			rows = append(rows, []string{l.Label(a), describePresence(out, a), a.Release, strings.Join(remarksOn(l, a), " ")})
		}
	}
	if len(rows) > 0 {
		out.Line("")
		out.Table([]string{"LOCATION", "STATE", "RELEASE", "REMARKS"}, rows)
	}
	if len(fleet.Hubs) == 0 || fleet.Hubs[0].Name == "" {
		return // there can be no other
	}
	rows = nil
	for _, h := range fleet.Hubs {
		if h.IsThis {
			h.Name += " (this one)"
		}
		rows = append(rows, []string{h.Name, h.Duty(), h.Unfit})
	}
	out.Line("")
	out.Table([]string{"HUB", "STATE", "REMARKS"}, rows)
}

func describePresence(out *terminal.Printer, a census.AgentStatus) string {
	switch {
	case a.Presence == census.Heard:
		return "heard for " + since(a.Since)
	case a.Since.IsZero():
		return out.Paint(terminal.Yellow, "never heard")
	}
	return out.Paint(terminal.Red, string(a.Presence)) + ", last heard " + since(a.Since) + " ago"
}

func remarksOn(l census.Location, a census.AgentStatus) []string {
	remarks := l.Remarks(a)
	if wrong := a.ClockError(); wrong != "" {
		remarks = append(remarks, "Its clock is "+wrong+".")
	}
	if a.Backlog > 0 {
		remarks = append(remarks, humanize.Count(a.Backlog, "run")+" still to send.")
	}
	return remarks
}
