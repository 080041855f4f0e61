package checkins

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/pick"
)

// likeness is all that a journey with check-ins has besides its name. service is empty if it goes by the journey's name.
type likeness struct {
	service, schedule string
	grace             time.Duration
}

func likenessOf(journey, service, schedule string, grace time.Duration) likeness {
	if service == journey {
		service = ""
	}
	return likeness{service, schedule, grace}
}

// inherit gives the state with which each new journey begins, if it can be one that has gone under another name.
//
// It gets the deadline, so that a rename puts no page off. It does not get the verdict or the last check-in, since it may
// just as well be another job. If several are alike, they all get the last of the deadlines, which is early for none.
func inherit(added []*config.Journey, gone []database.CheckIn) map[string]database.CheckIn {
	formers := map[likeness][]database.CheckIn{}
	for _, s := range gone {
		like := likenessOf(s.Journey, s.Service, s.Schedule, s.Grace)
		formers[like] = append(formers[like], s)
	}
	heirs := map[likeness][]string{}
	for _, j := range added {
		like := likenessOf(j.Name(), j.Service, scheduleOf(j), j.CheckIn.Grace)
		heirs[like] = append(heirs[like], j.Name())
	}
	states := map[string]database.CheckIn{}
	for like, names := range heirs {
		candidates := formers[like]
		if len(candidates) < len(names) {
			continue // one of them is new, and must have its full period
		}
		state := candidates[0]
		state.LastAt, state.Message, state.Latest = time.Time{}, "", alerting.LastRun{}
		for _, other := range candidates[1:] {
			state = database.CheckIn{Schedule: like.schedule, SettledAt: pick.Later(state.SettledAt, other.SettledAt)}
		}
		for _, name := range names {
			states[name] = state
		}
	}
	return states
}
