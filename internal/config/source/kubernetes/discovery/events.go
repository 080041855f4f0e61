package discovery

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/humanize"
)

var coreEvents = cluster.Kind{Version: "v1", Resource: "events"}

// notice is what one event says.
type notice struct {
	about     Object
	isRefusal bool
	message   string
}

const (
	retryEventsAfter = time.Minute
	// Kubernetes drops an event after an hour, and a route has no status in which a refusal could stay.
	repeatRefusalsAfter = time.Hour
)

// events writes each notice once. It holds only those that are true now, so the routes bound its size.
type events struct {
	cluster *cluster.Cluster
	wanted  chan struct{}

	mu sync.Mutex
	// due has when each notice is to be written. One that needs no more writing has the zero time.
	due map[notice]time.Time
}

func newEvents(c *cluster.Cluster) *events {
	return &events{cluster: c, wanted: make(chan struct{}, 1)}
}

func (e *events) want(notices map[notice]bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	former := e.due
	e.due = make(map[notice]time.Time, len(notices))
	for n := range notices {
		due, isKnown := former[n]
		if !isKnown {
			due = time.Now()
		}
		e.due[n] = due
	}
	wakeup.Send(e.wanted)
}

func (e *events) run(ctx context.Context) {
	for ctx.Err() == nil {
		if n, isDue := e.next(); isDue {
			e.settle(n, e.write(ctx, n))
			continue
		}
		select {
		case <-e.wanted:
		case <-time.After(retryEventsAfter):
		case <-ctx.Done():
		}
	}
}

// next prefers a refusal.
func (e *events) next() (next notice, isDue bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for n, due := range e.due {
		if !due.IsZero() && time.Until(due) <= 0 && (!isDue || n.isRefusal) {
			next, isDue = n, true
		}
	}
	return next, isDue
}

func (e *events) settle(n notice, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, isWanted := e.due[n]; !isWanted {
		return
	}
	// With a conflict, a replica or an earlier start of probe has written it.
	isOver := err == nil || errors.Is(err, cluster.ErrConflict) || errors.Is(err, cluster.ErrForbidden)
	switch {
	case !isOver:
		e.due[n] = time.Now().Add(retryEventsAfter)
	case n.isRefusal:
		e.due[n] = time.Now().Add(repeatRefusalsAfter)
	default:
		e.due[n] = time.Time{}
	}
}

type event struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	About   Object `json:"involvedObject"`
	Type    string `json:"type"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Source  struct {
		Component string `json:"component"`
	} `json:"source"`
	Count int       `json:"count"`
	First time.Time `json:"firstTimestamp"`
	Last  time.Time `json:"lastTimestamp"`
}

func (e *events) write(ctx context.Context, n notice) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	now := time.Now().UTC().Truncate(time.Second)
	v := event{
		About: n.about, Type: "Normal", Reason: "Discovered", Message: humanize.Line(n.message, 1000),
		Count: 1, First: now, Last: now,
	}
	if n.isRefusal {
		v.Type, v.Reason = "Warning", "Refused"
	}
	v.Metadata.Name = "probe." + digest(n.about.UID + n.message + now.Truncate(repeatRefusalsAfter).String())[:20]
	v.Source.Component = "probe"
	return cluster.Create(ctx, e.cluster, coreEvents, n.about.Namespace, v)
}
