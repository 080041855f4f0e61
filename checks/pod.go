package checks

import (
	"cmp"
	"slices"
)

// Pod sends some of a run's steps straight to one instance of a service. They keep their URL, Host and SNI, and pass
// the same guard.
type Pod struct {
	// Name becomes the result's Target. Address is a host and port.
	Name, Address string
	// Scheme is how the pod is spoken to, if not as the URL says: an ingress often ends TLS.
	Scheme string
	// Steps names the steps that go to the pod. The others take their usual way.
	Steps []string
}

// route is a way to reach an origin.
type route struct {
	connectionKey
	dialer     *dialer
	conns      *connections
	serverName string // if it is not the origin's host
}

func (r *run) routeTo(to origin) route {
	way := route{connectionKey: connectionKey{to: to}, dialer: r.journey.dialer, conns: r.conns}
	if to.address == r.journey.home {
		way.serverName = r.journey.serverName
	}
	return way
}

func (r *run) routeFor(step *httpStep, to origin) route {
	way := r.routeTo(to)
	way.http2Only = step.isGRPC
	if r.pod != nil && to == step.target.origin && slices.Contains(r.pod.Steps, step.name) {
		way.dialer, way.conns, way.to.scheme = r.podDialer, &r.podConns, cmp.Or(r.pod.Scheme, to.scheme)
	}
	return way
}

// pinnedTo returns a dialer that connects to address, past any proxy, whichever host it is asked for.
func (d *dialer) pinnedTo(address string) *dialer {
	pinned := *d
	pinned.pinned = address
	return &pinned
}

// PlannedStep describes a step without running it.
type PlannedStep struct {
	Name, Method string
	// URL is as a result shows it. Origin is its scheme, host and port; it is empty for a link, and for TCP, TLS and DNS.
	URL, Origin string
	DryRun      bool
	// Verify marks the step that looks for the writes of the dry run after it.
	Verify bool
	// ReadOnly is the reason that was given.
	ReadOnly string
}

// Plan describes the journey's steps.
func (j *Journey) Plan() []PlannedStep {
	plan := make([]PlannedStep, len(j.steps))
	for i, s := range j.steps {
		plan[i] = PlannedStep{Name: s.name, Method: s.method, URL: s.shownURL, DryRun: s.permit == markedDryRun, ReadOnly: s.readOnly}
		plan[i].Verify = s.verifies != nil
		if s.origin != (origin{}) {
			plan[i].Origin = s.origin.scheme + "://" + s.origin.address
		}
	}
	return plan
}
