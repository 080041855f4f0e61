package command

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// longestState is how long a state may be set by hand. One that is forgotten would go on telling customers what is not so.
const longestState = 30 * 24 * time.Hour

// SettableStates lists the states that an operator can give a component.
func SettableStates() []public.State {
	return []public.State{public.Operational, public.Degraded, public.PartialOutage, public.MajorOutage, public.UnderMaintenance}
}

// States lists the states that are set by hand now, newest first.
func (e *Editor) States(ctx context.Context) ([]record.Entry, error) {
	kept, err := e.records.Record(ctx)
	if err != nil {
		return nil, err
	}
	return statesIn(kept), nil
}

func statesIn(kept *record.Record) []record.Entry {
	now := time.Now()
	var inForce []record.Entry
	for _, entry := range kept.Entries() {
		if entry.Kind == record.Override && entry.IsShown() && entry.End.After(now) {
			inForce = append(inForce, entry)
		}
	}
	return inForce
}

// SetState sets a component's state by hand, in place of any that was set before.
func (e *Editor) SetState(ctx context.Context, request apijson.StateRequest, actor string) (record.Entry, error) {
	kept, err := e.correctable(ctx)
	if err != nil {
		return record.Entry{}, err
	}
	component, err := componentNamed("service", request.Service, e.components(kept))
	if err != nil {
		return record.Entry{}, err
	}
	if !slices.Contains(SettableStates(), public.State(request.State)) {
		const allowed = "operational, degraded_performance, partial_outage, major_outage or under_maintenance"
		return record.Entry{}, refusal.Invalid("state must be " + allowed + ", not " + quote(request.State))
	}
	end, err := endOfState(request)
	if err != nil {
		return record.Entry{}, err
	}

	e.settingState.Lock()
	defer e.settingState.Unlock()
	former := statesOf(kept, component)
	// The new state comes first, so that customers see no gap.
	set, err := kept.Change("", actOf("set-state", actor, request.ReasonRequest), func(entry *record.Entry, now time.Time) error {
		entry.Kind, entry.State, entry.Components = record.Override, request.State, []record.Component{component}
		entry.Start, entry.End = now, apijson.Time(end)
		return nil
	})
	if err != nil {
		return set, err
	}
	return set, endStates(kept, former, record.Act{What: "clear-state", By: actor, Reason: "replaced by a new state"})
}

func endOfState(request apijson.StateRequest) (time.Time, error) {
	field := "until"
	end, err := time.Parse(time.RFC3339, request.Until)
	switch {
	case (request.Duration == "") == (request.Until == ""):
		return end, refusal.Invalid("duration or until is needed, but not both; a state that is set by hand must end")
	case request.Duration != "":
		duration, err := humanize.ParseDuration(request.Duration)
		if err != nil {
			return end, refusal.Invalid(fmt.Sprintf("duration %s is not usable: %v", quote(request.Duration), err))
		}
		field, end = "duration", time.Now().Add(duration)
	case err != nil:
		return end, refusal.Invalid("until must be a time such as 2027-01-31T18:00:00Z, not " + quote(request.Until))
	}
	if left := time.Until(end); left <= 0 || left > longestState {
		return end, refusal.Invalid(field + " must end the state within the next 30 days")
	}
	return end, nil
}

// ClearState has a component show what probe sees again.
func (e *Editor) ClearState(ctx context.Context, request apijson.ClearStateRequest, actor string) error {
	kept, err := e.correctable(ctx)
	if err != nil {
		return err
	}
	// A service that has left the page can still have a state, which would return with it.
	var withState []record.Component
	for _, entry := range statesIn(kept) {
		withState = append(withState, entry.Components...)
	}
	component, err := componentNamed("service", request.Service, e.components(kept))
	if at := slices.IndexFunc(withState, func(c record.Component) bool { return c.Service == request.Service }); at >= 0 {
		component, err = withState[at], nil
	}
	if err != nil {
		return err
	}
	e.settingState.Lock()
	defer e.settingState.Unlock()
	return endStates(kept, statesOf(kept, component), actOf("clear-state", actor, request.ReasonRequest))
}

func statesOf(kept *record.Record, component record.Component) []record.Entry {
	return slices.DeleteFunc(statesIn(kept), func(entry record.Entry) bool {
		return !slices.ContainsFunc(entry.Components, func(c record.Component) bool { return c.ID == component.ID })
	})
}

func endStates(kept *record.Record, states []record.Entry, act record.Act) error {
	for _, state := range states {
		_, err := kept.Change(state.ID, act, func(entry *record.Entry, now time.Time) error {
			if entry.End.After(now) {
				entry.End = now
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
