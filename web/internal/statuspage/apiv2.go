package statuspage

import (
	"time"

	"github.com/probe/probe/web/internal/public"
)

// These types are Atlassian Statuspage's public API v2, so that its clients work unchanged.

// v2Time has milliseconds, and is null when zero.
type v2Time time.Time

func (t v2Time) MarshalJSON() ([]byte, error) {
	if time.Time(t).IsZero() {
		return []byte("null"), nil
	}
	return []byte(time.Time(t).UTC().Format(`"2006-01-02T15:04:05.000Z"`)), nil
}

// v2Document is any of the answers. A list that belongs in it is empty, never nil.
type v2Document struct {
	Page         v2Page        `json:"page"`
	Status       v2Status      `json:"status,omitzero"`
	Components   []v2Component `json:"components,omitzero"`
	Incidents    []v2Incident  `json:"incidents,omitzero"`
	Maintenances []v2Incident  `json:"scheduled_maintenances,omitzero"`
}

type v2Page struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	URL       string `json:"url"`
	TimeZone  string `json:"time_zone"`
	UpdatedAt v2Time `json:"updated_at"`
}

type v2Status struct {
	Indicator   string `json:"indicator"`
	Description string `json:"description"`
}

type v2Component struct {
	ID                 string       `json:"id"`
	Name               string       `json:"name"`
	Status             public.State `json:"status"`
	Description        *string      `json:"description"`
	Position           int          `json:"position"`
	Group              bool         `json:"group"`
	GroupID            *string      `json:"group_id"`
	Members            []string     `json:"components,omitempty"`
	PageID             string       `json:"page_id"`
	Showcase           bool         `json:"showcase"`
	OnlyShowIfDegraded bool         `json:"only_show_if_degraded"`
	StartDate          *string      `json:"start_date"`
	CreatedAt          v2Time       `json:"created_at"`
	UpdatedAt          v2Time       `json:"updated_at"`
	// NoData is probe's own. The format has no unknown state, so such a component reads as degraded,
	// unless it is [public.Component.Undecided].
	NoData bool `json:"no_data,omitempty"`
}

type v2Incident struct {
	ID             string        `json:"id"`
	Name           string        `json:"name"`
	Status         string        `json:"status"`
	Impact         string        `json:"impact"`
	Shortlink      string        `json:"shortlink"`
	PageID         string        `json:"page_id"`
	CreatedAt      v2Time        `json:"created_at"`
	UpdatedAt      v2Time        `json:"updated_at"`
	StartedAt      v2Time        `json:"started_at"`
	MonitoringAt   v2Time        `json:"monitoring_at"`
	ResolvedAt     v2Time        `json:"resolved_at"`
	ScheduledFor   v2Time        `json:"scheduled_for,omitzero"`
	ScheduledUntil v2Time        `json:"scheduled_until,omitzero"`
	Components     []v2Component `json:"components"`
	Updates        []v2Update    `json:"incident_updates"`
}

type v2Update struct {
	ID         string       `json:"id"`
	IncidentID string       `json:"incident_id"`
	Status     string       `json:"status"`
	Body       string       `json:"body"`
	CreatedAt  v2Time       `json:"created_at"`
	UpdatedAt  v2Time       `json:"updated_at"`
	DisplayAt  v2Time       `json:"display_at"`
	Affected   []v2Affected `json:"affected_components"`
}

type v2Affected struct {
	Code      string       `json:"code"`
	Name      string       `json:"name"`
	OldStatus public.State `json:"old_status"`
	NewStatus public.State `json:"new_status"`
}
