package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/app/checkins"
	"github.com/probe/probe/internal/app/operator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/database"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/telemetry/metrics"
)

const (
	// sharedFor is how long plans and actions stay in a bucket, for a hub that has been away.
	sharedFor = 30 * 24 * time.Hour
	// briefWait is how long a visitor waits for a change to be shared, so that their next request finds it on either hub.
	briefWait = 500 * time.Millisecond
)

// documents shares what operators and customers do with the rest of the fleet.
//
// It stands in for the store. What is saved goes on a shelf first, and then into the database. What another probe has put on
// a shelf is adopted: it goes into memory and straight into the database.
type documents struct {
	database.Store
	m       *Monitor
	isAgent bool
	// followers begin when the parts that adopt are there.
	followers []func(context.Context)
	problems  []func() error
	// failingSince belongs to checkDocuments.
	failingSince time.Time

	pauses  *shelf.Shelf[planned.Pause]
	windows *shelf.Shelf[planned.Window]
	deploys *shelf.Shelf[alerting.Deploy]

	// The rest is nil unless there may be other hubs.
	actions     *shelf.Shelf[alerting.Action]
	signIns     *shelf.Shelf[sharedSignIn]
	checkIns    *shelf.Shelf[[]checkins.Arrival]
	entries     *shelf.Shelf[record.Entry]
	listings    *shelf.Shelf[[]record.Listing]
	retractions *shelf.Shelf[sharedRetraction]
	// owesCatchUp says that the record has not been compared with the stored incidents since this hub began to notify.
	owesCatchUp atomic.Bool
	// unfinished has when each retraction was adopted, until the record has been compared with it. mu guards it.
	mu         sync.Mutex
	unfinished map[string]time.Time
}

// doings is where the things that operators and customers do are saved.
type doings interface {
	operator.Store
	access.Store
	record.Store
}

func (m *Monitor) doings() doings {
	if m.documents == nil {
		return m.store.Internal(insider.Key{})
	}
	return m.documents
}

// openDocuments returns nil for a probe that works by itself.
func (m *Monitor) openDocuments(ctx context.Context, c *config.Config) (*documents, error) {
	if m.fleet == nil {
		return nil, nil
	}
	d := &documents{Store: m.store.Internal(insider.Key{}), m: m, isAgent: c.IsAgent()}
	steps := []func(context.Context) error{d.openPauses, d.openWindows, d.openDeploys}
	if c.MayHaveOtherHubs() {
		steps = append(steps, d.openActions, d.openSignIns, d.openCheckIns, d.openRecord, d.openRetractions)
	}
	for _, open := range steps {
		if err := open(ctx); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// hasPeers reports whether there may be other hubs. d may be nil.
func (d *documents) hasPeers() bool { return d != nil && d.entries != nil }

// begin does nothing if d is nil.
func (d *documents) begin() {
	if d == nil {
		return
	}
	if d.isAgent {
		d.m.record.Forbid(operator.UseTheHub("change the status page"))
		d.m.plans.ObeyHub(func(id string) bool {
			_, isFromHub := d.pauses.Get(id)
			return isFromHub
		})
	}
	for _, follow := range d.followers {
		d.m.fleet.team.Go(follow)
	}
}

// loadShelf returns a shelf whose copies are kept in the database.
func loadShelf[T any](ctx context.Context, d *documents, bucket bus.BucketName, kind shelf.Kind[T]) (*shelf.Shelf[T], error) {
	db, keptAs := d.Store, "shelf "+kind.Name
	stored, err := db.Documents(ctx, keptAs)
	if err != nil {
		return nil, fmt.Errorf("read the fleet's %s: %w", kind.Name, err)
	}
	kept := make(map[string][]byte, len(stored))
	for _, document := range stored {
		kept[document.ID] = document.JSON
	}
	return shelf.New(kind, shelf.Options{
		Bucket: d.m.fleet.bus.Bucket(bucket), ReadOnly: d.isAgent, Kept: kept, Logger: d.m.logger,
		Keep: func(key string, data []byte) { db.SaveDocuments(runlog.Document{Kind: keptAs, ID: key, JSON: data}) },
	}), nil
}

// openShelf is loadShelf for a kind whose documents are never deleted. It is followed from begin on.
func openShelf[T any](
	ctx context.Context, d *documents, bucket bus.BucketName, kind shelf.Kind[T], adopt func(id string, value T),
) (*shelf.Shelf[T], error) {
	s, err := loadShelf(ctx, d, bucket, kind)
	if err != nil {
		return nil, err
	}
	d.problems = append(d.problems, s.Problem)
	d.followers = append(d.followers, func(ctx context.Context) {
		s.Run(ctx, func(change shelf.Change[T]) {
			if !change.Deleted {
				_ = d.m.faults.Contain(metrics.Web, func() { adopt(change.ID, change.Value) }) // Contain has logged and counted it
			}
		})
	})
	return s, nil
}

// afterBriefWait returns a channel that is closed when a change is stored, and has either been shared or had its brief wait.
func (d *documents) afterBriefWait(stored, shared <-chan struct{}) <-chan struct{} {
	if shared == nil || isClosed(shared) || d.m.fleet.bus.Problem() != nil {
		return stored
	}
	both := make(chan struct{})
	ended := d.m.fleet.team.Context().Done()
	go func() {
		select {
		case <-shared:
		case <-time.After(briefWait):
		case <-ended:
		}
		select {
		case <-stored:
			close(both)
		case <-ended:
		}
	}()
	return both
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// checkDocuments warns when the bus is there, and yet what was done on this probe does not reach the others.
func (m *Monitor) checkDocuments(found conditions) {
	d := m.documents
	if d == nil {
		return
	}
	var problems []error
	for _, problem := range d.problems {
		problems = append(problems, problem())
	}
	if peers := m.subscriberPeers.Load(); peers != nil {
		problems = append(problems, peers.problem())
	}
	problem := errors.Join(problems...)
	if problem == nil || m.fleet.bus.Problem() != nil {
		d.failingSince = time.Time{}
		return
	}
	if d.failingSince.IsZero() {
		d.failingSince = time.Now()
	}
	if time.Since(d.failingSince) >= notifierPatience {
		found["sharing"] = alerting.Condition{
			Severity: alerting.Warning,
			Title:    "probe: not all that operators and customers do is shared in the fleet",
			Detail:   problem.Error() + ".",
		}
	}
}

// isOutOfContact reports whether probe is an agent that an operator cannot reach through a hub.
func (m *Monitor) isOutOfContact() bool {
	status := m.AgentStatus()
	return status != nil && (status.Alone || !status.Heard || status.Problem != "")
}
