// Package readings has the form in which the latest readings of signals are stored, so that a restart leaves the charts whole.
package readings

import "time"

// Kept is how long single readings are stored: a little longer than the longest range that draws them.
const Kept = 7 * time.Hour

// Batch is some readings of one signal of a service, oldest first.
type Batch struct {
	Service, Name string
	Points        []Point
}

// Point is a reading.
type Point struct {
	At    time.Time
	Value float64
}
