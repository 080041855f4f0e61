package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
)

// justBefore is how close to the trouble an event must be to be held against it.
const justBefore = 5 * time.Minute

// podsDropping is not set off by a deploy: pods that are replaced leave, and do not turn unready.
func podsDropping(f Facts) []verdict {
	changes := where(f.Changes, func(c PodChange) bool { return c.At.After(f.Since.Add(-justBefore)) })
	var dropped []string
	var first, last time.Time
	returns := 0
	for _, c := range changes {
		switch known := slices.Contains(dropped, c.Pod); {
		case c.Ready && known:
			returns++
		case !c.Ready && !known:
			dropped, first, last = append(dropped, c.Pod), cmp.Or(first, c.At), c.At
		}
	}
	back := ""
	if returns > 0 {
		back = ", and came back " + humanize.Count(returns, "time")
	}
	switch len(dropped) {
	case 0:
		return nil
	case 1:
		return found("pod_dropped", dropped[0]+" turned unready"+back)
	}
	return found("pods_dropping", fmt.Sprintf("pods are taking themselves out: %s turned unready within %s%s",
		humanize.List(dropped, 4), humanize.Duration(last.Sub(first).Round(time.Second)+time.Second), back))
}

func restarts(f Facts) []verdict {
	restarted := where(f.Pods, func(p readiness.Pod) bool { return p.RestartedAt.After(f.Since.Add(-justBefore)) })
	if len(restarted) > 0 {
		p := restarted[0]
		return found("restarts", fmt.Sprintf("%d of %s restarted, such as %s (%s)", len(restarted), humanize.Count(len(f.Pods), "pod"), p.Name, cmp.Or(p.RestartReason, "no reason given")))
	}
	if f.Inspected {
		return excluded("restarts", "no restarts")
	}
	return nil
}

// rollout needs an older revision beside the new one. New pods alone could as well be scaling or eviction.
func rollout(f Facts) []verdict {
	if !f.Inspected {
		return nil
	}
	known := where(f.Pods, func(p readiness.Pod) bool { return !p.CreatedAt.IsZero() })
	recent := func(p readiness.Pod) bool { return p.CreatedAt.After(f.Since.Add(-lookBack)) }
	if !slices.ContainsFunc(known, recent) {
		return excluded("rollout", "no rollout")
	}
	revision := func(p readiness.Pod) string { return cmp.Or(p.Revision, p.Version) }
	slices.SortFunc(known, func(a, b readiness.Pod) int { return a.CreatedAt.Compare(b.CreatedAt) })
	fresh := where(known, func(p readiness.Pod) bool { return revision(p) == revision(known[len(known)-1]) })
	began := fresh[0]
	before := humanize.Duration(f.Since.Sub(began.CreatedAt).Round(time.Second))
	switch {
	case !recent(began) || began.CreatedAt.After(f.Since):
		return nil
	case len(fresh) < len(known):
		return found("rollout", fmt.Sprintf("a rollout of %s began %s before the first failure, and is on %d of %d pods", began.Version, before, len(fresh), len(known)))
	}
	return found("new_pods", fmt.Sprintf("every pod is new: the oldest was created %s before the first failure", before))
}

// readinessAnswered says why readiness missed it, when customers waited and it did not.
func readinessAnswered(f Facts) []verdict {
	asked := where(f.Pods, func(p readiness.Pod) bool { return p.Ready && p.Answered > 0 })
	if len(asked) == 0 || len(f.Bad) == 0 {
		return nil
	}
	answered, waited := median(asked, func(p readiness.Pod) time.Duration { return p.Answered }), median(f.Bad, culpritDuration)
	if waited < time.Second || waited < 10*answered {
		return nil
	}
	text := fmt.Sprintf("readiness answers UP in %s while customers wait %s", humanize.Duration(answered), humanize.Duration(waited))
	if own, customers := readiness.PortOf(asked[0].ReadinessURL), readiness.PortOf("//"+asked[0].Address); own != "" && customers != "" && own != customers {
		text += fmt.Sprintf(": it is served on port %s, and customers on %s", own, customers)
	}
	return found("readiness_blind", text)
}
