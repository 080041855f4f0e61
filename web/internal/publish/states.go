package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

func stateOf(impact alerting.Impact) public.State {
	switch impact {
	case alerting.Slowness:
		return public.Degraded
	case alerting.PartialOutage:
		return public.PartialOutage
	case alerting.MajorOutage:
		return public.MajorOutage
	default:
		return public.Operational
	}
}

// wholePage stands in for a component's id where an entry names none.
const wholePage = ""

func componentsOf(e record.Entry) []string {
	if len(e.Components) == 0 {
		return []string{wholePage}
	}
	ids, _ := affected(e.Components)
	return ids
}

// standing is what the record says of the present. Its maps are by the id of the component.
type standing struct {
	// told is the worst state among the ongoing incidents that customers see.
	told map[string]public.State
	// detected is the state of an outage that probe still sees, even if an operator has hidden or resolved its incident.
	detected    map[string]public.State
	maintenance map[string]bool
	// overrides has those that have not ended, the latest change last.
	overrides map[string][]record.Entry
	// banner is the least that the ongoing incidents let the banner say.
	banner public.State
}

// bannerOf is an ongoing incident's share in the banner. A major outage that probe has seen is one of a single component, and so
// a partial one of the page. An operator's word counts in full.
func bannerOf(e record.Entry) public.State {
	if e.PresentImpact() == alerting.MajorOutage && e.Impact != alerting.MajorOutage {
		return public.PartialOutage
	}
	return stateOf(e.PresentImpact())
}

func standingOf(entries []record.Entry, now time.Time) standing {
	s := standing{
		told: map[string]public.State{}, detected: map[string]public.State{},
		maintenance: map[string]bool{}, overrides: map[string][]record.Entry{},
	}
	for _, e := range entries {
		if e.IsDetecting() && e.Retraction == nil {
			id := e.Sources[len(e.Sources)-1].Component.ID
			s.detected[id] = public.Worst(s.detected[id], stateOf(e.PresentImpact()))
		}
		isInForce := e.IsOngoing() || e.MaintenanceStage() == record.InProgress || e.Kind == record.Override && now.Before(e.End)
		if !isInForce || !e.IsShown() {
			continue
		}
		for _, id := range componentsOf(e) {
			switch e.Kind {
			case record.Maintenance:
				s.maintenance[id] = true
			case record.Override:
				s.overrides[id] = append(s.overrides[id], e)
			default:
				s.told[id] = public.Worst(s.told[id], stateOf(e.PresentImpact()))
				s.banner = public.Worst(s.banner, bannerOf(e))
			}
		}
	}
	for _, overrides := range s.overrides {
		slices.SortStableFunc(overrides, func(a, b record.Entry) int { return a.ChangedAt.Compare(b.ChangedAt) })
	}
	return s
}

// stateOf is the one place that decides a component's state. The status adds only whether there is data, and whether an
// outage that customers are not being told of still lasts. Missing data is never operational.
func (s standing) stateOf(id string, status alerting.ServiceStatus, now time.Time) (state public.State, isByHand bool) {
	for _, e := range slices.Backward(s.overrides[id]) {
		if !now.Before(e.Start) && now.Before(e.End) {
			return public.State(e.State), true
		}
	}
	state = public.Operational
	switch {
	case s.maintenance[id] || s.maintenance[wholePage]:
		state = public.UnderMaintenance
	case status.Impact != "" && s.detected[id] != "":
		state = s.detected[id]
	case status.Impact == "" && record.LacksData(status):
		state = public.NoData
	}
	return public.Worst(state, s.told[id]), false
}
