package retractions

import "context"

// Request asks for a retraction, or for its end. ID is that of an incident, of one episode (as in ID-2), or of an entry
// on the status page.
type Request struct {
	ID, By, Reason string
	Undo           bool
}

// Retractor makes retractions and undoes them. Asking for what is so already succeeds, and changes nothing.
type Retractor interface {
	// Retract returns the retractions that the request has made or undone. An incident that was posted by hand has none.
	Retract(ctx context.Context, request Request) ([]Counted, error)
}
