package alerting

import "time"

// Deploy marks when a version of a service was deployed. Its JSON form is what the store keeps and the API shows.
type Deploy struct {
	Service string    `json:"service"`
	Version string    `json:"version"`
	At      time.Time `json:"at"`
	By      string    `json:"by"`
}
