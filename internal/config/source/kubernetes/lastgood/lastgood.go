// Package lastgood is the stored form of a resource's last good version, from which a restart carries on.
package lastgood

import (
	"encoding/json"
	"time"

	"github.com/probe/probe/alerting"
)

// Version names Secrets, and holds none of their values.
type Version struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Discovered marks a journey that comes from an annotation, and not from a Journey resource.
	Discovered bool            `json:"discovered,omitempty"`
	UID        string          `json:"uid,omitempty"`
	Generation int64           `json:"generation,omitempty"`
	Spec       json.RawMessage `json:"spec"`
	// Hosts are those that its namespace exposed.
	Hosts []string `json:"hosts,omitempty"`
	// Outline is nil unless this probe runs the version, or has only just stopped.
	Outline *Outline `json:"outline,omitempty"`
	// Deleted marks one that is kept only for a moment, in case it is made again.
	Deleted bool `json:"deleted,omitempty"`
}

// Key is NAMESPACE/NAME.
func (v Version) Key() string { return v.Namespace + "/" + v.Name }

// Outline is enough of a service to keep its incidents as they are, while its journeys cannot be compiled.
type Outline struct {
	Service      string            `json:"service"`
	Labels       map[string]string `json:"labels,omitempty"`
	Runbook      string            `json:"runbook,omitempty"`
	Dashboard    string            `json:"dashboard,omitempty"`
	SLO          *alerting.SLO     `json:"slo,omitempty"`
	HasReadiness bool              `json:"has_readiness,omitempty"`
	Journeys     []Journey         `json:"journeys"`
}

// Journey is one journey of an outline. A matrix makes several.
type Journey struct {
	Name     string        `json:"name"`
	Interval time.Duration `json:"interval"`
	Timeout  time.Duration `json:"timeout"`
	Rule     alerting.Rule `json:"rule"`
	CheckIn  bool          `json:"check_in,omitempty"`
}
