package public

import "slices"

// State is how a component is doing.
type State string

// The states have Atlassian Statuspage's names, except for NoData, which it lacks.
const (
	Operational      State = "operational"
	UnderMaintenance State = "under_maintenance"
	NoData           State = "no_data"
	Degraded         State = "degraded_performance"
	PartialOutage    State = "partial_outage"
	MajorOutage      State = "major_outage"
)

var statesBestFirst = []State{Operational, UnderMaintenance, NoData, Degraded, PartialOutage, MajorOutage}

var wordings = map[State]struct{ label, tone, headline string }{
	Operational:      {"Operational", "ok", "All systems operational"},
	UnderMaintenance: {"Under maintenance", "planned", "Maintenance in progress"},
	NoData:           {"No data", "none", "Some systems have no recent data"},
	Degraded:         {"Degraded performance", "warn", "Some systems are slow"},
	PartialOutage:    {"Partial outage", "partial", "Partial outage"},
	MajorOutage:      {"Major outage", "bad", "Major outage"},
}

// Label is the state in words.
func (s State) Label() string { return wordings[s].label }

// Tone is the CSS class that picks the state's colour and icon.
func (s State) Tone() string { return wordings[s].tone }

// Worst returns the worse of two states.
func Worst(a, b State) State {
	if slices.Index(statesBestFirst, b) > slices.Index(statesBestFirst, a) {
		return b
	}
	return a
}

// Overall is the worst state of the components, but it is a major outage only if most of them have one.
func Overall(components []Component) State {
	if len(components) == 0 {
		return NoData
	}
	worst := Operational
	majorOutages := 0
	for _, c := range components {
		worst = Worst(worst, c.State)
		if c.State == MajorOutage {
			majorOutages++
		}
	}
	if worst == MajorOutage && 2*majorOutages <= len(components) {
		return PartialOutage
	}
	return worst
}
