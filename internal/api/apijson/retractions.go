package apijson

import (
	"fmt"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/retractions"
)

// ReasonRequest says why something is done. The reason is for operators, and customers never see it.
type ReasonRequest struct {
	Reason string `json:"reason,omitempty"`
}

// Retraction is an episode of an incident that an operator has called a false alarm.
type Retraction struct {
	// ID names the episode, as in k3x9q2m7ab-1.
	ID       string    `json:"id"`
	Incident string    `json:"incident"`
	Episode  int       `json:"episode"`
	Service  string    `json:"service"`
	Journeys []string  `json:"journeys"`
	From     time.Time `json:"from"`
	Until    time.Time `json:"until,omitzero"`
	At       time.Time `json:"at"`
	By       string    `json:"by"`
	Reason   string    `json:"reason,omitempty"`
	// Runs and Uncertain are as in [retractions.Counted].
	Runs      int64 `json:"runs"`
	Uncertain int64 `json:"uncertain,omitempty"`
}

// RetractionList is a page of retractions, or those that a request has made or undone.
type RetractionList struct {
	Retractions []Retraction `json:"retractions"`
	NextCursor  string       `json:"next_cursor,omitempty"`
}

// FromRetraction converts a retraction.
func FromRetraction(r retractions.Counted) Retraction {
	return Retraction{
		ID: r.ID(), Incident: r.Incident, Episode: r.Episode, Service: r.Service, Journeys: List(r.Journeys),
		From: Time(r.From), Until: Time(r.Until), At: Time(r.At), By: r.By, Reason: r.Reason, Runs: r.Runs, Uncertain: r.Uncertain,
	}
}

// RetractedInWords describes an incident by how many of its episodes are retracted. It is "" for none.
func RetractedInWords(retracted, episodes int) string {
	switch {
	case retracted == 0:
		return ""
	case retracted < episodes:
		return "partly retracted"
	}
	return "retracted"
}

// EffectOf says in sentences what some retractions do to uptime.
func EffectOf(all ...Retraction) []string {
	var runs, uncertain int
	var goesOn bool
	for _, r := range all {
		runs += int(r.Runs)
		uncertain += int(r.Uncertain)
		goesOn = goesOn || r.Until.IsZero()
	}
	effect := []string{fmt.Sprintf("Uptime and the SLO leave out %s.", humanize.Count(runs, "bad run"))}
	if uncertain > 0 {
		const format = "They still count %s near its ends: those runs have been pruned, and may have been real failures."
		effect = append(effect, fmt.Sprintf(format, humanize.Count(uncertain, "failure")))
	}
	if goesOn {
		effect = append(effect, "The incident stays open for on-call. Later runs that fail in the same way are left out too, "+
			"but any other trouble is published and pages again.")
	}
	return effect
}
