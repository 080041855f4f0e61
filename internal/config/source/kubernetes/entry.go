package kubernetes

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
)

const (
	// A resource in trouble that is deleted keeps its incident for so long, in case it is about to be made again.
	remakeGrace = 30 * time.Second
	// After a burst of new specs, a resource gets one each changeEvery. That is well within remakeGrace.
	changeBurst = 10
	changeEvery = 10 * time.Second
)

// entry is all that probe knows under one NAMESPACE/NAME.
type entry struct {
	namespace, name string
	isDiscovered    bool

	// object is what the cluster has. It is nil once that is deleted, and after a restart until it is seen.
	object *object
	// latest is the newest spec that was let in, and good the newest that has run. They are often the same.
	latest, good *version
	// isDeleted says that the object from which good came is gone.
	isDeleted bool
	changes   *rate.Limiter
	// conflict is why latest cannot run beside the others, though it compiles.
	conflict error

	// chosen is the version that runs, or nil.
	chosen *version
	// outline is what the engine knows of the resource. It outlasts chosen while the resource waits or is in trouble, and
	// for remakeGrace at most once that is deleted.
	outline  *lastgood.Outline
	outlined *config.CompiledResource
	leavesAt time.Time // zero unless it was deleted in trouble
	// lastVerdict is how it stood when it stopped.
	lastVerdict alerting.Verdict
	// remakeBy is until when a new object counts as the same resource, once the deleted one has left.
	remakeBy time.Time

	saved *lastgood.Version
}

func newEntry(v lastgood.Version) *entry {
	return &entry{
		namespace: v.Namespace, name: v.Name, isDiscovered: v.Discovered, changes: rate.NewLimiter(rate.Every(changeEvery), changeBurst),
	}
}

func resumeEntry(stored lastgood.Version) *entry {
	e := newEntry(stored)
	e.good, e.outline, e.isDeleted, e.saved = newVersion(stored), stored.Outline, stored.Deleted, &stored
	e.lastVerdict = stored.LastVerdict
	return e
}

func (e *entry) noteDeleted() {
	e.object, e.latest, e.conflict = nil, nil, nil
	e.isDeleted = true
}

func (e *entry) noteSeen(o *object) {
	if e.good != nil && e.good.UID != o.UID {
		e.isDeleted = true
	}
	if e.latest != nil && e.latest.UID != o.UID {
		e.latest = nil
	}
	e.object = o
	e.isDiscovered = o.Discovered
}

// admit takes the object's spec as the latest, unless the resource has changed too often.
func (e *entry) admit(now time.Time) {
	switch {
	case e.object == nil:
	case e.latest.hasSpecOf(e.object.Version):
		e.latest.Generation = e.object.Generation
	case !e.changes.AllowN(now, 1):
	case e.good.hasSpecOf(e.object.Version):
		e.latest = e.good
		e.latest.Generation = e.object.Generation
	default:
		e.latest = newVersion(e.object.Version)
	}
}

func (e *entry) compile(central *config.Config, all secrets, seen *sight) {
	for _, v := range []*version{e.latest, e.good} {
		if v != nil {
			v.compile(central, all, seen)
		}
	}
}

// candidates lists the versions that may run, the best first.
func (e *entry) candidates() (versions []*version) {
	if e.latest != nil && e.latest.compiled != nil {
		versions = append(versions, e.latest)
	}
	if e.good != nil && e.good != e.latest && e.good.compiled != nil && !e.isDeleted {
		versions = append(versions, e.good)
	}
	return versions
}

// settle follows the choice of a version.
func (e *entry) settle(now time.Time, options Options) {
	if e.chosen == nil && e.outline != nil && e.lastVerdict == "" {
		e.lastVerdict, _ = worstOf(*e.outline, options.Service(e.outline.Service))
	}
	isDue := !e.leavesAt.IsZero() && !now.Before(e.leavesAt)
	switch {
	case e.chosen != nil:
		e.good, e.isDeleted, e.leavesAt = e.chosen, false, time.Time{}
		e.lastVerdict = ""
		if e.outlined != e.good.compiled {
			e.outline, e.outlined = outlineOf(e.good.compiled), e.good.compiled
		}
		return
	case e.outline == nil:
	case e.good.waits && !e.isDeleted:
	case isDue && e.latest != nil:
		e.noteRemade()
	case isDue, !options.InTrouble(*e.outline):
		e.outline, e.outlined, e.leavesAt = nil, nil, time.Time{}
	case e.isDeleted && e.leavesAt.IsZero():
		e.leavesAt = now.Add(remakeGrace)
	}
	if e.outline == nil && e.isDeleted && e.good != nil {
		e.good, e.remakeBy = nil, now.Add(remakeGrace)
	}
	if e.good == nil && e.latest != nil && now.Before(e.remakeBy) {
		e.noteRemade()
	}
}

// noteRemade makes a refused object the heir of the deleted one. So the resource has stopped, and has not left.
func (e *entry) noteRemade() {
	e.good, e.isDeleted, e.leavesAt = e.latest, false, time.Time{}
}

// services lists those that lack a journey while the resource is refused: the one that it asks for, and the one that it had.
func (e *entry) services() (names []string) {
	for _, v := range []*version{e.latest, e.good} {
		if v != nil {
			names = append(names, v.service())
		}
	}
	if e.outline != nil {
		names = append(names, e.outline.Service)
	}
	return names
}

func (e *entry) isPending() bool {
	isPutOff := e.object != nil && !e.latest.hasSpecOf(e.object.Version)
	return isPutOff || !e.leavesAt.IsZero()
}

// isForgettable waits for the limiter, so that deleting a resource does not buy it more changes.
func (e *entry) isForgettable(now time.Time) bool {
	return e.object == nil && e.good == nil && !now.Before(e.remakeBy) && e.changes.TokensAt(now) >= changeBurst
}

// stored is nil if there is nothing to carry over a restart.
func (e *entry) stored() *lastgood.Version {
	if e.good == nil {
		return nil
	}
	v := e.good.Version
	v.Outline, v.Deleted, v.LastVerdict = e.outline, e.isDeleted, e.lastVerdict
	return &v
}
