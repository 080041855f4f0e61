package checks

import (
	"cmp"
	"context"
	"net"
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
	dialer *dialer
	conns  *connections
	to     origin
}

func (r *run) routeFor(step *httpStep, to origin) route {
	if r.pod == nil || to != step.target.origin || !slices.Contains(r.pod.Steps, step.name) {
		return route{r.journey.dialer, r.conns, to}
	}
	return route{r.podDialer, &r.podConns, origin{cmp.Or(r.pod.Scheme, to.scheme), to.address}}
}

// pinnedTo returns a dialer that connects to address, past any proxy, whichever host it is asked for.
func (d *dialer) pinnedTo(address string) *dialer {
	pinned := *d
	pinned.pinned, pinned.transport = address, d.newTransport()
	connect := pinned.transport.DialContext
	pinned.transport.Proxy = nil
	pinned.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) { return connect(ctx, network, address) }
	return &pinned
}

// PlannedStep describes a step without running it.
type PlannedStep struct {
	Name, Method string
	// URL is as a result shows it. Origin is its scheme, host and port.
	URL, Origin string
	DryRun      bool
	// ReadOnly is the reason that was given.
	ReadOnly string
}

// Plan describes the journey's steps.
func (j *Journey) Plan() []PlannedStep {
	plan := make([]PlannedStep, len(j.steps))
	for i, s := range j.steps {
		plan[i] = PlannedStep{Name: s.name, Method: s.method, URL: s.shownURL, DryRun: s.permit == markedDryRun, ReadOnly: s.readOnly}
		if !s.target.link {
			plan[i].Origin = s.target.origin.scheme + "://" + s.target.origin.address
		}
	}
	return plan
}
