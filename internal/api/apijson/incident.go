package apijson

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// Incident is an [alerting.Incident] as other programs see it.
type Incident struct {
	ID          string            `json:"id"`
	Kind        alerting.Kind     `json:"kind"`
	Subject     string            `json:"subject"`
	Service     string            `json:"service"`
	Verdict     alerting.Verdict  `json:"verdict"`
	Severity    alerting.Severity `json:"severity"`
	Title       string            `json:"title"`
	Detail      string            `json:"detail,omitempty"`
	Location    string            `json:"location,omitempty"`
	Since       time.Time         `json:"since"`
	OpenedAt    time.Time         `json:"opened_at"`
	ResolvedAt  *time.Time        `json:"resolved_at"`
	Resolution  string            `json:"resolution,omitempty"`
	Superseded  bool              `json:"superseded,omitempty"`
	Recurrences int               `json:"recurrences"`
	// Episodes is empty until the outage recurs. HeldUntil is set while the incident is open only for that reason.
	Episodes  []Episode           `json:"episodes,omitempty"`
	HeldUntil *time.Time          `json:"held_until,omitempty"`
	Readiness *alerting.Readiness `json:"readiness,omitempty"`
	Journeys  []Trouble           `json:"journeys"`
	Evidence  *alerting.Evidence  `json:"evidence,omitempty"`
	// AlsoUnconfirmed has the journeys that are not in Journeys, but have sent dry runs that may have been real writes.
	AlsoUnconfirmed []alerting.UnconfirmedRuns `json:"also_unconfirmed,omitempty"`
	// Refusal is set while it may be only probe that is turned away. Withheld is the impact that waits for an operator.
	Refusal  checks.Refusal  `json:"refusal,omitempty"`
	Withheld alerting.Impact `json:"withheld,omitempty"`
	// Dependency names a service that this one depends on, and that is in trouble too.
	Dependency     string            `json:"troubled_dependency,omitempty"`
	Affected       []string          `json:"affected"`
	Labels         map[string]string `json:"labels,omitempty"`
	Runbook        string            `json:"runbook,omitempty"`
	Dashboard      string            `json:"dashboard,omitempty"`
	SuppressedBy   string            `json:"suppressed_by,omitempty"`
	AcknowledgedBy string            `json:"acknowledged_by,omitempty"`
	AcknowledgedAt *time.Time        `json:"acknowledged_at,omitempty"`
	// These are set on a hub. Minority marks a warning about trouble at fewer locations than the quorum.
	Locations []alerting.LocationVerdict `json:"locations,omitempty"`
	Quorum    alerting.Quorum            `json:"quorum,omitempty"`
	Minority  bool                       `json:"minority,omitempty"`
}

// Trouble is one journey's part in an incident.
type Trouble struct {
	Name       string          `json:"name"`
	Outcome    checks.Outcome  `json:"outcome"`
	BadRuns    int             `json:"bad_runs"`
	Runs       int             `json:"runs"`
	Since      time.Time       `json:"since"`
	DurationMS int64           `json:"duration_ms"`
	Failure    *checks.Failure `json:"failure"`
	// Unconfirmed counts dry runs that may have been real writes.
	Unconfirmed int `json:"unconfirmed_dry_runs"`
	// Addresses is set for a journey that takes its host's addresses in turn. Runs then leaves out those that pass.
	Addresses *alerting.Addresses `json:"addresses,omitempty"`
	// CheckIn marks a journey that awaits check-ins. Message is what its job said with a slow one.
	CheckIn bool   `json:"check_in,omitempty"`
	Message string `json:"message,omitempty"`
	// On a hub, Location is the one whose runs the counts and Failure come from.
	Location  string                     `json:"location,omitempty"`
	Locations []alerting.LocationVerdict `json:"locations,omitempty"`
}

// Episode is one stretch of an outage that recurs. EndedAt is null while it lasts.
type Episode struct {
	Number  int              `json:"number"`
	Since   time.Time        `json:"since"`
	EndedAt *time.Time       `json:"ended_at"`
	Verdict alerting.Verdict `json:"verdict"`
	Title   string           `json:"title"`
}

func fromEpisode(e alerting.Episode) Episode {
	return Episode{Number: e.Number, Since: Time(e.Since), EndedAt: OptionalTime(e.EndedAt), Verdict: e.Verdict, Title: e.Title}
}

func fromTrouble(t alerting.Trouble) Trouble {
	return Trouble{
		Name:        t.Journey,
		Outcome:     t.Outcome,
		BadRuns:     t.Bad,
		Runs:        t.Runs,
		Since:       Time(t.Since),
		DurationMS:  wholeMilliseconds(t.Duration),
		Failure:     t.Failure,
		Unconfirmed: t.Unconfirmed,
		Addresses:   t.Addresses,
		CheckIn:     t.CheckIn,
		Message:     t.Message,
		Location:    t.Location,
		Locations:   LocationsOf(t.Votes),
	}
}

// FromIncident converts an incident.
func FromIncident(i alerting.Incident) Incident {
	out := Incident{
		ID:              i.ID,
		AlsoUnconfirmed: i.AlsoUnconfirmed,
		Kind:            i.Kind,
		Subject:         i.Subject,
		Service:         i.Service,
		Verdict:         i.Verdict,
		Severity:        i.Severity,
		Title:           i.Title,
		Detail:          i.Detail,
		Location:        i.Location,
		Since:           Time(i.Since),
		OpenedAt:        Time(i.OpenedAt),
		ResolvedAt:      OptionalTime(i.ResolvedAt),
		Resolution:      i.Resolution,
		Superseded:      i.Superseded,
		Recurrences:     i.Recurrences,
		Episodes:        Each(i.Episodes, fromEpisode),
		HeldUntil:       OptionalTime(i.HeldUntil),
		Journeys:        Each(i.Journeys, fromTrouble),
		Evidence:        i.Evidence,
		Refusal:         i.Refusal,
		Withheld:        i.Withheld,
		Dependency:      i.Cause,
		Affected:        List(i.Affected),
		Labels:          i.Labels,
		Runbook:         i.Runbook,
		Dashboard:       i.Dashboard,
		SuppressedBy:    i.SuppressedBy,
		AcknowledgedBy:  i.AcknowledgedBy,
		AcknowledgedAt:  OptionalTime(i.AcknowledgedAt),
		Locations:       i.Locations,
		Quorum:          i.Quorum,
		Minority:        i.Minority,
	}
	if i.Kind == alerting.Availability {
		out.Readiness = &i.Readiness
	}
	return out
}

// IncidentInFull adds what a list leaves out.
type IncidentInFull struct {
	Incident
	Timeline   []alerting.Entry `json:"timeline"`
	Deliveries []Delivery       `json:"deliveries"`
	// Deploys has the markers from shortly before the incident up to its end.
	Deploys []alerting.Deploy `json:"deploys,omitempty"`
	// AnsweredRuns has the ids of the first and the latest runs whose answers are kept, for a few of the journeys.
	AnsweredRuns []int64 `json:"answered_runs,omitempty"`
}

// Delivery is one notification of an incident. EndedAt is null while it waits; Error says why it was given up.
type Delivery struct {
	Notifier string         `json:"notifier"`
	Event    alerting.Event `json:"event"`
	EndedAt  *time.Time     `json:"ended_at"`
	Attempts int            `json:"attempts"`
	Error    string         `json:"error,omitempty"`
}

// FromIncidentInFull converts an incident and its deliveries.
func FromIncidentInFull(i alerting.Incident, deliveries []alerting.Receipt) IncidentInFull {
	return IncidentInFull{Incident: FromIncident(i), Timeline: List(i.Timeline), Deliveries: Each(deliveries, fromReceipt)}
}

func fromReceipt(r alerting.Receipt) Delivery {
	return Delivery{Notifier: r.Destination, Event: r.Event, EndedAt: OptionalTime(r.At), Attempts: r.Attempts, Error: r.Error}
}
