package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/readiness"
)

// MarkRollout receives each rollout of a service once. Without a version label to read, version is the revision.
type MarkRollout func(service, version, revision string)

const (
	lookUpFor = 5 * time.Second
	// A namespace in which probe may not list pods is not asked again for refusedFor.
	refusedFor = time.Hour
)

// rollouts looks for rollouts on a goroutine of its own, because reading Pod objects must not hold up readiness.
type rollouts struct {
	cluster *cluster.Cluster
	wake    chan struct{}

	mu       sync.Mutex
	services map[string]*rolling // by probe's name for them
	queue    []*rolling          // has each at most once

	refusedAt map[string]time.Time // by namespace; it belongs to run
}

// rolling is one service.
type rolling struct {
	source Source
	// These are guarded by the lock of rollouts.
	pods     []readiness.Pod
	isQueued bool
	// These belong to run. revisions has those that were read from Pod objects, by UID.
	history   history
	revisions map[string]string
}

func newRollouts(c *cluster.Cluster) *rollouts {
	return &rollouts{cluster: c, wake: make(chan struct{}, 1), services: map[string]*rolling{}, refusedAt: map[string]time.Time{}}
}

func (r *rollouts) notePods(source Source, pods []readiness.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.services[source.Service]
	if s == nil {
		s = &rolling{source: source}
		r.services[source.Service] = s
	}
	s.pods = pods
	if !s.isQueued {
		s.isQueued = true
		r.queue = append(r.queue, s)
	}
	wakeup.Send(r.wake)
}

// forget starts afresh after a loss of contact. A marker for what happened meanwhile would have the wrong time.
func (r *rollouts) forget(source Source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.services, source.Service)
}

func (r *rollouts) keepOnly(sources []Source) {
	wanted := make(map[Source]bool, len(sources))
	for _, source := range sources {
		wanted[source] = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.services, func(_ string, s *rolling) bool { return !wanted[s.source] })
}

func (r *rollouts) run(ctx context.Context, mark MarkRollout, notePanic func(*panics.Panic)) {
	for ctx.Err() == nil {
		s, pods := r.next()
		if s == nil {
			select {
			case <-r.wake:
			case <-ctx.Done():
			}
			continue
		}
		if caught := panics.Call(func() { r.examine(ctx, s, pods, mark) }); caught != nil {
			notePanic(caught)
		}
	}
}

// next returns nil if no service has changed.
func (r *rollouts) next() (*rolling, []readiness.Pod) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		s := r.queue[0]
		r.queue = r.queue[1:]
		s.isQueued = false
		if r.services[s.source.Service] == s {
			return s, s.pods
		}
	}
	return nil, nil
}

func (r *rollouts) examine(ctx context.Context, s *rolling, pods []readiness.Pod, mark MarkRollout) {
	members, err := r.membersOf(ctx, s, pods)
	if err != nil {
		s.history = history{} // a revision that was missed now would pass for a new one later
		return
	}
	first, found := s.history.observe(members, time.Now())
	if !found {
		return
	}
	described, _ := r.lookUp(ctx, s.source, []readiness.Pod{first.Pod}) // the revision will do for a version
	if ctx.Err() == nil {
		mark(s.source.Service, cmp.Or(described[0].Version, first.Revision), first.Revision)
	}
}

// membersOf leaves out the pods that have no revision, or whose revision probe may not read.
func (r *rollouts) membersOf(ctx context.Context, s *rolling, pods []readiness.Pod) ([]member, error) {
	var members []member
	var others, unread []readiness.Pod
	revisions := map[string]string{}
	for _, pod := range pods {
		if m, ok := memberByName(pod); ok {
			members = append(members, m)
			continue
		}
		others = append(others, pod)
		if revision, known := s.revisions[pod.UID]; known {
			revisions[pod.UID] = revision
		} else if pod.UID != "" {
			unread = append(unread, pod)
		}
	}
	described, err := r.lookUp(ctx, s.source, unread)
	if err != nil && !errors.Is(err, cluster.ErrForbidden) {
		return nil, err
	}
	for _, pod := range described {
		if !pod.InspectedAt.IsZero() {
			revisions[pod.UID] = pod.Revision
		}
	}
	s.revisions = revisions
	for _, pod := range others {
		if revision := revisions[pod.UID]; revision != "" {
			members = append(members, memberOf(pod, revision))
		}
	}
	return members, nil
}

// lookUp returns all the pods, whether or not it could describe them.
func (r *rollouts) lookUp(ctx context.Context, source Source, pods []readiness.Pod) ([]readiness.Pod, error) {
	if time.Since(r.refusedAt[source.Namespace]) < refusedFor {
		return slices.Clone(pods), cluster.ErrForbidden
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpFor)
	defer cancel()
	described, err := inspect(ctx, r.cluster, source.Namespace, pods)
	if errors.Is(err, cluster.ErrForbidden) {
		r.refusedAt[source.Namespace] = time.Now()
	}
	return described, err
}
