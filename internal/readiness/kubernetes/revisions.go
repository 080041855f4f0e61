package kubernetes

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/readiness"
)

const (
	// A revision that has had no pod for forgetAfter is new when it comes back.
	forgetAfter = time.Hour
	// Revisions or workloads that have run side by side for longMixed are no rollout in progress. For as long again, when
	// one of them is left alone, the other's pods may only be moving.
	longMixed = 30 * time.Minute
	// A workload without pods is remembered this long.
	keepWorkloads = 14 * 24 * time.Hour
)

// member is a pod of a known revision.
type member struct {
	readiness.Pod
	workload string
}

// The pods of a Deployment or an Argo Rollout are named WORKLOAD-REVISION-RANDOM, each part in an alphabet of its own.
var replicaName = lazyregexp.New(`^(.+)-([4-9bcdf]{6,10})-[2456789bcdfghjklmnpqrstvwxz]{5}$`)

// memberByName needs no permission on pods.
func memberByName(pod readiness.Pod) (m member, ok bool) {
	parts := replicaName.FindStringSubmatch(pod.Name)
	if parts == nil {
		return member{}, false
	}
	pod.Revision = parts[2]
	return member{Pod: pod, workload: parts[1]}, true
}

// memberOf is for a pod of a StatefulSet or a DaemonSet, whose name is WORKLOAD-SUFFIX.
func memberOf(pod readiness.Pod, revision string) member {
	pod.Revision = revision
	return member{Pod: pod, workload: pod.Name[:max(0, strings.LastIndex(pod.Name, "-"))]}
}

// history finds the rollouts among the changes of one Service's pods. What it sees first is no rollout.
type history struct {
	workloads succession
	revisions map[string]*succession // by workload
}

// observe returns a pod of the revision that is being rolled out, if this change shows a rollout.
func (h *history) observe(members []member, now time.Time) (first member, found bool) {
	if h.revisions == nil {
		h.revisions = map[string]*succession{}
	}
	byWorkload := map[string][]member{}
	for _, m := range members {
		byWorkload[m.workload] = append(byWorkload[m.workload], m)
		if h.revisions[m.workload] == nil {
			h.revisions[m.workload] = &succession{}
		}
	}
	// A workload that merely joins others may have been scaled up from nothing. One that replaces them is a release.
	h.workloads.note(members, workloadOf, now)
	first, found = h.workloads.takeover(members, workloadOf, now)
	for _, workload := range slices.Sorted(maps.Keys(h.revisions)) {
		revisions, own := h.revisions[workload], byWorkload[workload]
		if m, isNew := revisions.note(own, revisionOf, now); isNew {
			revisions.announced = m.Revision
			first, found = m, true
		}
		if m, isBack := revisions.takeover(own, revisionOf, now); isBack {
			first, found = m, true
		}
		if now.Sub(revisions.lastHadPods) > keepWorkloads {
			delete(h.revisions, workload)
		}
	}
	return first, found
}

func workloadOf(m member) string { return m.workload }
func revisionOf(m member) string { return m.Revision }

// succession follows the revisions of a workload, or the workloads of a Service, by their names.
type succession struct {
	present  map[string]bool
	lastSeen map[string]time.Time
	// settled is the last that served alone, and announced the last whose rollout was reported.
	settled, announced string

	lastHadPods, mixedSince, lastLongMixed time.Time
}

// note returns a member whose name is new beside, or after, others.
func (s *succession) note(members []member, nameOf func(member) string, now time.Time) (newcomer member, found bool) {
	if s.lastSeen == nil {
		s.lastSeen = map[string]time.Time{}
	}
	for name := range s.present {
		s.lastSeen[name] = now
		s.lastHadPods = now
	}
	maps.DeleteFunc(s.lastSeen, func(name string, at time.Time) bool { return name != s.settled && now.Sub(at) > forgetAfter })
	wasMixed, isFirstSight := len(s.present) > 1, len(s.lastSeen) == 0
	if wasMixed && now.Sub(s.mixedSince) >= longMixed {
		s.lastLongMixed = now
	}

	s.present = map[string]bool{}
	for _, m := range members {
		name := nameOf(m)
		if _, known := s.lastSeen[name]; !known && !isFirstSight {
			newcomer, found = m, true
		}
		s.present[name] = true
		s.lastSeen[name] = now
		s.lastHadPods = now
	}
	// How long they have been mixed is not known at first sight, so mixedSince then stays in the far past.
	if !wasMixed && !isFirstSight {
		s.mixedSince = now
	}
	return newcomer, found
}

// takeover returns a member of the one that now serves alone in place of another, unless its rollout was reported when it
// began. That is how a rollback shows: until then, the return of an old revision could be a pod that was rescheduled.
func (s *succession) takeover(members []member, nameOf func(member) string, now time.Time) (successor member, found bool) {
	at := slices.IndexFunc(members, func(m member) bool { return m.Ready })
	if len(s.present) != 1 || at < 0 {
		return member{}, false
	}
	name, former := nameOf(members[at]), s.settled
	s.settled = name
	if former == "" || name == former || name == s.announced || now.Sub(s.lastLongMixed) < longMixed {
		return member{}, false
	}
	s.announced = name
	return members[at], true
}
