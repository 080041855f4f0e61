package alerting

import (
	"maps"
	"strings"

	"github.com/probe/probe/internal/fleet/voters"
)

// company says whether somebody else pages for an engine's incidents.
type company int

const (
	noFleet company = iota
	withHub
	withoutHub
)

// SetAlone is for the engine of an agent in a fleet. Unless it is alone, it pages nobody and reminds nobody, since its hub
// does. It follows to their end the incidents that it has paged. Each of its notifications says that it speaks for one location.
func (e internalEngine) SetAlone(isAlone bool) {
	e.company = withHub
	if isAlone {
		e.company = withoutHub
	}
}

// asSeenAlone marks an incident that an agent sends. The label keeps its alert apart from the hub's in Alertmanager.
func (e *Engine) asSeenAlone(i Incident) Incident {
	if e.company == noFleet {
		return i
	}
	labels := map[string]string{}
	maps.Copy(labels, i.Labels)
	labels["alone"] = "true"
	i.Labels = labels
	if i.Kind == Monitor && i.Subject == voters.AloneSubject {
		return i
	}
	mark := " (seen by " + e.location + " alone)"
	i.Title += mark
	if i.Resolved() {
		i.Resolution += mark
	}
	why := e.location + " is alone: no hub hears it, so it pages by itself."
	if e.company == withHub {
		why = e.location + " paged this while it was alone, and follows it to its end."
	}
	i.Detail = strings.TrimSpace(why + " Only this location was asked. " + i.Detail)
	return i
}
