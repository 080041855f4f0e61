package apijson

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// Service is the current state of a service.
type Service struct {
	Name         string             `json:"name"`
	Verdict      alerting.Verdict   `json:"verdict"`
	Readiness    alerting.Readiness `json:"readiness"`
	Journeys     []Journey          `json:"journeys"`
	IncidentID   string             `json:"incident_id,omitempty"`
	SuppressedBy string             `json:"suppressed_by,omitempty"`
	Labels       map[string]string  `json:"labels,omitempty"`
	DependsOn    []string           `json:"depends_on,omitempty"`
	SLO          *Budget            `json:"slo,omitempty"`
	// Locations is set on a hub.
	Locations []alerting.LocationVerdict `json:"locations,omitempty"`
}

// Journey is the current state of a journey.
type Journey struct {
	Name        string           `json:"name"`
	Verdict     alerting.Verdict `json:"verdict"`
	Quarantined bool             `json:"quarantined"`
	LastRun     *LastRun         `json:"last_run"`
	CheckIn     *CheckIn         `json:"check_in,omitempty"`
	// PausedUntil is set while it is paused.
	PausedUntil *time.Time `json:"paused_until,omitempty"`
	// Debt is the oldest, if it has any.
	Debt *Debt `json:"debt,omitempty"`
	// Locations is set on a hub.
	Locations []alerting.LocationVerdict `json:"locations,omitempty"`
}

// Debt is what a journey may have left in production.
type Debt struct {
	Since    time.Time `json:"since"`
	Writes   []Write   `json:"writes"`
	Attempts int       `json:"attempts"`
	Reason   string    `json:"reason"`
}

// Write is a request that a cleanup step must undo.
type Write struct {
	Step     string `json:"step"`
	Method   string `json:"method"`
	URL      string `json:"url"`
	UndoneBy string `json:"undone_by"`
}

// FromDebt converts a debt.
func FromDebt(d checks.Debt) Debt {
	writes := Each(d.Writes, func(w checks.Write) Write { return Write{w.Step, w.Method, w.URL, w.UndoneBy} })
	return Debt{Since: Time(d.Since), Writes: writes, Attempts: d.Attempts, Reason: d.Reason}
}

// CheckIn is where a journey that awaits check-ins stands. DueAt and LateAt are null if none is ever due.
type CheckIn struct {
	DueAt  *time.Time `json:"due_at"`
	LateAt *time.Time `json:"late_at"`
	// LastAt and Message are those of the last check-in that came.
	LastAt  *time.Time `json:"last_at"`
	Message string     `json:"message,omitempty"`
}

// LastRun is a summary of a journey's latest run.
type LastRun struct {
	StartedAt  time.Time       `json:"started_at"`
	Outcome    checks.Outcome  `json:"outcome"`
	DurationMS int64           `json:"duration_ms"`
	Failure    *checks.Failure `json:"failure"`
}

// Budget is where a service stands against its SLO.
type Budget struct {
	Target        float64 `json:"target"`
	WindowSeconds int64   `json:"window_seconds"`
	Runs          int64   `json:"runs"`
	Failed        int64   `json:"failed"`
	BudgetLeft    float64 `json:"budget_left"`
}

// FromService converts a service's status.
func FromService(s alerting.ServiceStatus) Service {
	out := Service{
		Name:         s.Name,
		Verdict:      s.Verdict,
		Readiness:    s.Readiness,
		Journeys:     Each(s.Journeys, fromJourney),
		IncidentID:   s.IncidentID,
		SuppressedBy: s.SuppressedBy,
		Labels:       s.Labels,
		DependsOn:    s.DependsOn,
		Locations:    s.Locations,
	}
	if b := s.Budget; b != nil {
		out.SLO = &Budget{
			Target:        b.Target,
			WindowSeconds: int64(b.Window / time.Second),
			Runs:          b.Runs,
			Failed:        b.Failed,
			BudgetLeft:    b.Left,
		}
	}
	return out
}

func fromJourney(j alerting.JourneyStatus) Journey {
	out := Journey{Name: j.Name, Verdict: j.Verdict, Quarantined: j.Quarantined, PausedUntil: OptionalTime(j.PausedUntil)}
	out.Locations = LocationsOf(j.Votes)
	if j.Debt != nil {
		out.Debt = new(FromDebt(*j.Debt))
	}
	if c := j.CheckIn; c != nil {
		out.CheckIn = &CheckIn{OptionalTime(c.DueAt), OptionalTime(c.LateAt), OptionalTime(c.LastAt), c.Message}
	}
	if last := j.Last; last.Outcome != "" {
		out.LastRun = &LastRun{
			StartedAt:  Time(last.StartedAt),
			Outcome:    last.Outcome,
			DurationMS: wholeMilliseconds(last.Duration),
			Failure:    last.Failure,
		}
	}
	return out
}

// LocationsOf gives each location's verdict. votes may be nil.
func LocationsOf(votes *alerting.Votes) []alerting.LocationVerdict {
	if votes == nil {
		return nil
	}
	return Each(votes.Locations, func(v alerting.Vote) alerting.LocationVerdict { return v.LocationVerdict })
}
