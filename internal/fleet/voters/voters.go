// Package voters has the terms in which an engine and the rest of a fleet speak of its locations.
package voters

// Standing says whether a location is being heard.
type Standing uint8

// The standings.
const (
	Absent  Standing = iota // it does not run the journey
	Awaited                 // it is expected, and for a short while the others cannot decide without it
	Voting
	Silent
)

// Look asks a location for an extra run of a journey.
type Look struct{ Location, Journey string }

// AloneSubject is the subject of the condition with which an agent warns that no hub hears it.
const AloneSubject = "alone"
