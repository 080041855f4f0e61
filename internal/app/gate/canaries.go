package gate

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/readiness"
)

// A canary that no gate has asked about for this long is forgotten.
const canaryMemory = 7 * 24 * time.Hour

// canaries remembers what became of the dry runs at each canary. An error or a timeout may hide a real write, and Argo
// Rollouts and Flagger ask again and again. So a canary that has left its first dry run unconfirmed gets no second one.
type canaries struct {
	mu   sync.Mutex
	pods map[canaryPod]*canaryPast
}

// canaryPod is a pod of one release. An address outlasts its releases, so only the latest deploy marker tells them apart.
type canaryPod struct{ service, version, uid, address string }

type canaryPast struct {
	askedAt time.Time
	// proven names the journeys that have passed there.
	proven []string
	// unconfirmed describes the dry run that got no proof, if there was one.
	unconfirmed string
}

// canary is the pods that one hearing judges. They share one release, so what one has done counts for all.
// Only the hearing that has the service's turn may use it.
type canary struct {
	pasts []*canaryPast
	// mayBeReplaced says that there could be another release by the next gate, with nothing to show for it.
	mayBeReplaced bool
}

func (c *canaries) find(service, version string, pods []readiness.Pod) (found canary) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pods == nil {
		c.pods = map[canaryPod]*canaryPast{}
	}
	maps.DeleteFunc(c.pods, func(_ canaryPod, past *canaryPast) bool { return time.Since(past.askedAt) > canaryMemory })
	for _, p := range pods {
		key := canaryPod{service, version, p.UID, p.Address}
		if c.pods[key] == nil {
			c.pods[key] = &canaryPast{}
		}
		c.pods[key].askedAt = time.Now()
		found.pasts = append(found.pasts, c.pods[key])
		found.mayBeReplaced = found.mayBeReplaced || p.UID == ""
	}
	return found
}

// unconfirmed is empty if the canary may have a dry run.
func (c canary) unconfirmed() string {
	for _, past := range c.pasts {
		if past.unconfirmed != "" {
			return past.unconfirmed
		}
	}
	return ""
}

// note takes a run at the canary. Once a pod has proven a dry run, an error is only an error, as it is on the schedule.
func (c canary) note(r checks.Result) {
	hasProven := func(past *canaryPast) bool { return slices.Contains(past.proven, r.Journey) }
	isTrusted := !c.mayBeReplaced && !slices.ContainsFunc(c.pasts, func(past *canaryPast) bool { return !hasProven(past) })
	for _, past := range c.pasts {
		switch f := r.Failure; {
		case r.Outcome == "": // there was no run
		case f == nil && !hasProven(past):
			past.proven = append(past.proven, r.Journey)
		case f != nil && f.Unconfirmed && slices.Contains(r.AtPod, f.Step) && !isTrusted:
			past.unconfirmed = r.Journey + " at " + describe(f)
		}
	}
}
