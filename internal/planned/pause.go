// Package planned has what operators plan without touching the config: pauses of journeys, and maintenance windows.
// Each is a small document with an id. Its JSON form is what the store keeps, and what the API shows.
package planned

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Pause stops a journey, or every journey of a matrix, from Since to Until.
type Pause struct {
	ID string `json:"id"`
	// Journey names a journey or a matrix. Services are those that it belonged to when it was paused.
	Journey  string    `json:"journey"`
	Services []string  `json:"services"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until"`
	By       string    `json:"by"`
	Reason   string    `json:"reason"`
	// ResumedBy is set if somebody ended the pause early.
	ResumedBy string `json:"resumed_by,omitempty"`
}

// InForce reports whether the pause has not ended yet.
func (p Pause) InForce(now time.Time) bool { return now.Before(p.Until) }

// ID is the id of the pause or the window that has this name and this start.
func ID(name string, start time.Time) string {
	sum := sha256.Sum256([]byte(name + " " + start.UTC().Format(time.RFC3339Nano)))
	return hex.EncodeToString(sum[:5])
}
