package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
)

// justBefore is how shortly before the trouble an event must lie to count as a possible cause.
const justBefore = 5 * time.Minute

// podsDropping finds pods that turned unready. A deploy does not set it off: replaced pods leave without turning unready.
func podsDropping(f Facts) []statement {
	changes := where(f.Changes, func(c PodChange) bool { return c.At.After(f.Since.Add(-justBefore)) })
	var dropped []string
	var first, last time.Time
	returns := 0
	for _, c := range changes {
		known := slices.Contains(dropped, c.Pod)
		switch {
		case c.Ready && known:
			returns++
		case !c.Ready && !known:
			dropped = append(dropped, c.Pod)
			first = cmp.Or(first, c.At)
			last = c.At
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
	text := fmt.Sprintf("pods are taking themselves out: %s turned unready within %s%s",
		humanize.List(dropped, 4), humanize.Duration(last.Sub(first).Round(time.Second)+time.Second), back)
	if slices.ContainsFunc(serverSays(f), statement.isCause) {
		return described("pods_dropping", text) // they leave for a reason, and the server has given it
	}
	return found("pods_dropping", text)
}

func restarts(f Facts) []statement {
	known := f.inspectedPods()
	restarted := where(f.Pods, func(p readiness.Pod) bool { return p.RestartedAt.After(f.Since.Add(-justBefore)) })
	if len(restarted) > 0 {
		p := restarted[0]
		count := fmt.Sprintf("%d of %s restarted", len(restarted), humanize.Count(len(f.Pods), "pod"))
		if len(known) > 0 && len(known) < len(f.Pods) {
			count = fmt.Sprintf("%d restarted%s", len(restarted), inSample(len(known), len(f.Pods)))
		}
		return found("restarts", fmt.Sprintf("%s, such as %s (%s)", count, p.Name, cmp.Or(p.RestartReason, "no reason given")))
	}
	if len(known) == 0 {
		return nil
	}
	return excluded("restarts", "no restarts"+inSample(len(known), len(f.Pods))+f.untilInspection(known[0]))
}

// inspectedPods leaves out the pods whose objects were not read.
func (f Facts) inspectedPods() []readiness.Pod {
	return where(f.Pods, func(p readiness.Pod) bool { return f.Inspected && !p.CreatedAt.IsZero() })
}

// untilInspection dates a statement about pods that were read long before the latest bad run. It is empty otherwise.
func (f Facts) untilInspection(p readiness.Pod) string {
	if p.InspectedAt.IsZero() || len(f.Bad) == 0 || f.Bad[len(f.Bad)-1].StartedAt.Sub(p.InspectedAt) < time.Minute {
		return ""
	}
	return " until " + p.InspectedAt.UTC().Format("15:04:05 UTC")
}

// rollout finds a new revision beside an older one. New pods alone could as well come from scaling or eviction.
func rollout(f Facts) []statement {
	known := f.inspectedPods()
	if len(known) == 0 {
		return nil
	}
	sample := inSample(len(known), len(f.Pods))
	recent := func(p readiness.Pod) bool { return p.CreatedAt.After(f.Since.Add(-lookBack)) }
	if !slices.ContainsFunc(known, recent) {
		return excluded("rollout", "no rollout"+sample)
	}
	revision := func(p readiness.Pod) string { return cmp.Or(p.Revision, p.Version) }
	slices.SortFunc(known, func(a, b readiness.Pod) int { return a.CreatedAt.Compare(b.CreatedAt) })
	newest := revision(known[len(known)-1])
	fresh := where(known, func(p readiness.Pod) bool { return revision(p) == newest })
	firstFresh := fresh[0]
	before := humanize.Duration(f.Since.Sub(firstFresh.CreatedAt).Round(time.Second))
	switch {
	case !recent(firstFresh) || firstFresh.CreatedAt.After(f.Since):
		return nil
	case len(fresh) < len(known):
		return found("rollout", fmt.Sprintf("a rollout of %s began %s before the first failure, and is on %d of %d pods%s",
			firstFresh.Version, before, len(fresh), len(known), sample))
	}
	return found("new_pods", fmt.Sprintf("every pod%s is new: the oldest was created %s before the first failure", sample, before))
}

// readinessAnswered finds a readiness endpoint that answers quickly while customers wait.
func readinessAnswered(f Facts) []statement {
	asked := where(f.Pods, func(p readiness.Pod) bool { return p.Ready && p.Answered > 0 })
	// A step in which probe itself stalled has no timings, and its duration is not what customers wait.
	timed := where(f.Bad, func(r checks.Result) bool {
		return culprit(r).Timings != checks.Timings{} || classOf(r) == checks.ClassTimeout
	})
	if len(asked) == 0 || len(timed) == 0 {
		return nil
	}
	answered := median(asked, func(p readiness.Pod) time.Duration { return p.Answered })
	waited := median(timed, culpritDuration)
	if waited < time.Second || waited < 10*answered {
		return nil
	}
	text := fmt.Sprintf("readiness answers UP in %s while customers wait %s", humanize.Duration(answered), humanize.Duration(waited))
	readinessPort := readiness.PortOf(asked[0].ReadinessURL)
	customerPort := readiness.PortOf("//" + asked[0].Address)
	if readinessPort != "" && customerPort != "" && readinessPort != customerPort {
		text += fmt.Sprintf(": it is served on port %s, and customers on %s", readinessPort, customerPort)
	}
	return found("readiness_blind", text)
}
