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
	// Outline is nil unless the version runs, waits to, or has only just stopped.
	Outline *Outline `json:"outline,omitempty"`
	// Deleted marks one that is kept only for a moment, in case it is made again.
	Deleted bool `json:"deleted,omitempty"`
	// LastVerdict is how it stood when it stopped. It is empty while it runs.
	LastVerdict alerting.Verdict `json:"last_verdict,omitempty"`
}

// Key is NAMESPACE/NAME.
func (v Version) Key() string { return v.Namespace + "/" + v.Name }

// Outline is enough of a resource to keep its incidents as they are, while it cannot be compiled.
type Outline struct {
	Service  string    `json:"service"`
	Journeys []Journey `json:"journeys"`
}

// Journey is one journey of an outline. A matrix makes several.
type Journey struct {
	Name     string        `json:"name"`
	Interval time.Duration `json:"interval"`
	Timeout  time.Duration `json:"timeout"`
	Rule     alerting.Rule `json:"rule"`
	Writes   bool          `json:"writes,omitempty"`
}
