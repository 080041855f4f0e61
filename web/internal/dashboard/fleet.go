package dashboard

import (
	"net/http"
	"slices"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

type fleetPage struct {
	frame
	Headline string
	// Agents has those that need attention first.
	Agents []agentRow
}

type agentRow struct {
	census.AgentStatus
	Label   string
	Remarks []string
}

func (d *Dashboard) fleetPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	page := fleetPage{frame: d.newFrame(r, who, "fleet", "Fleet")}
	if page.Fleet == nil {
		return refusal.NotFound("this probe is in no fleet, since its config has no key fleet")
	}
	page.Headline = fleetHeadline(page.Fleet)
	for _, l := range page.Fleet.Locations {
		for _, a := range l.Agents {
			page.Agents = append(page.Agents, agentRow{AgentStatus: a, Label: l.Label(a), Remarks: l.Remarks(a)})
		}
	}
	slices.SortStableFunc(page.Agents, func(a, b agentRow) int { return a.rank() - b.rank() })
	return writePage(w, http.StatusOK, "fleet", page)
}

func (a agentRow) rank() int {
	return slices.Index([]bool{a.Presence != census.Heard, a.Remarks != nil || a.ClockErrorMS != 0 || a.Backlog > 0, true}, true)
}

func fleetHeadline(fleet *census.Report) string {
	switch {
	case fleet.IsInContact():
		return "A hub hears this agent"
	case fleet.IsAgent():
		return "No hub hears this agent"
	case fleet.Problem != "":
		return "This hub is cut off"
	case len(fleet.Locations) == 0:
		return "No agent has been heard yet"
	case !slices.ContainsFunc(fleet.Hubs, func(h census.HubStatus) bool { return h.IsNotifying }):
		return "No hub notifies"
	case fleet.Unheard() != nil:
		return "Not heard: " + humanize.List(fleet.Unheard(), namesShown)
	}
	return "Every location is heard"
}

var presenceTones = map[census.Presence]string{census.Heard: "ok", census.Silent: "bad", census.Awaited: "none"}

func presenceBadge(p census.Presence) badge {
	return badge{render.Capitalise(string(p)), presenceTones[p]}
}

func dutyBadge(h census.HubStatus) badge {
	tone := presenceTones[h.Presence]
	if h.Presence == census.Heard && !h.IsNotifying {
		tone = "planned"
	}
	return badge{render.Capitalise(h.Duty()), tone}
}

// fleetNotice stands above every page of an agent, and of a hub whose state is not current.
type fleetNotice struct{ Tone, Text, Problem string }

// FleetNotice is called by the layout.
func (f frame) FleetNotice() *fleetNotice {
	caveat := f.Fleet.Caveat()
	switch {
	case caveat == "":
		return nil
	case f.Fleet.IsInContact():
		return &fleetNotice{Tone: "planned", Text: caveat}
	case f.Fleet.Problem != "" || f.Fleet.IsAgent() && f.Fleet.Contact.Alone:
		return &fleetNotice{Tone: "bad", Text: caveat, Problem: f.Fleet.Problem}
	}
	return &fleetNotice{Tone: "warn", Text: caveat}
}

// isLeftToHub reports whether an agent would refuse a form's action. One that no hub hears lets a person stop harm or noise.
func isLeftToHub(fleet *census.Report, action string) bool {
	if !fleet.IsAgent() {
		return false
	}
	switch action {
	case "run-now", "release", "reload", "resume":
		return false
	case "acknowledge", "silence", "unsilence", "pause":
		return fleet.IsInContact()
	}
	return true
}

// pauseObeyer is Actions that know which pauses a hub has made.
type pauseObeyer interface{ IsHubsPause(id string) bool }

// MayEndPause is false, on an agent, for a hub's pause.
func (f frame) MayEndPause(id string) bool { return f.obeyer == nil || !f.obeyer.IsHubsPause(id) }
