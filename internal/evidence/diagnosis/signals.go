package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/readiness"
)

// lookBack is how far before the trouble rules look.
const lookBack = 15 * time.Minute

// reading is a signal at its worst during the trouble, beside its median before.
type reading struct {
	signals.Series
	worst, usual signals.Point
	hasUsual     bool
}

func (r reading) String() string {
	text := r.Name + " " + r.Format(r.worst)
	if r.hasUsual && r.Format(r.usual) != r.Format(r.worst) {
		text = r.Name + " " + r.Change(r.worst, r.usual)
	}
	if r.worst.Beyond > 0 && r.worst.Pods > 1 {
		text += fmt.Sprintf(" on %d of %d pods", r.worst.Beyond, r.worst.Pods)
	}
	return text
}

// readings has one for each matching signal that has been read since the trouble began. An older value rules nothing out.
func (f Facts) readings(match func(signals.Series) bool) []reading {
	// The trouble began some time before the first run that met it, but after the last that did not.
	calm := f.Since
	if at := f.Usual.StartedAt; !at.IsZero() && at.Before(calm) {
		calm = at
	}
	var all []reading
	for _, s := range where(f.Signals.Series, match) {
		during := where(s.Points, func(p signals.Point) bool { return !p.At.Before(f.Since) })
		before := where(s.Points, func(p signals.Point) bool { return p.At.Before(calm) && p.At.After(calm.Add(-lookBack)) })
		if len(during) == 0 {
			continue
		}
		r := reading{Series: s, worst: during[0], hasUsual: len(before) > 0}
		for _, p := range during {
			if s.Worse(p.Value, r.worst.Value) || p.Value == r.worst.Value && p.Beyond > r.worst.Beyond {
				r.worst = p
			}
		}
		if r.hasUsual {
			slices.SortFunc(before, func(a, b signals.Point) int { return cmp.Compare(a.Value, b.Value) })
			r.usual = before[(len(before)-1)/2]
		}
		all = append(all, r)
	}
	return all
}

func (f Facts) readingsOf(role signals.Role) []reading {
	return f.readings(func(s signals.Series) bool { return s.Role == role })
}

// atLimit says what it means when a signal of each role reaches its limit.
var atLimit = map[signals.Role]struct{ code, meaning string }{
	signals.Threads:     {"threads_exhausted", "threads are exhausted: "},
	signals.Pool:        {"pool_exhausted", "database connections are exhausted: "},
	signals.Descriptors: {"descriptors_exhausted", "sockets are running out: "},
	signals.Bulkhead:    {"bulkhead_full", "a bulkhead is full: "},
	signals.Breaker:     {"breaker_open", "calls to a dependency are cut off: "},
	signals.CPU:         {"cpu_saturated", "the processor is saturated: "},
	signals.Custom:      {"signal", ""},
}

func limits(f Facts) []statement {
	var statements []statement
	for _, r := range f.readings(func(s signals.Series) bool { return s.Above != nil || s.Below != nil }) {
		role := atLimit[r.Role]
		switch {
		case r.worst.Beyond > 0:
			statements = append(statements, found(role.code, role.meaning+r.String())...)
		case r.InCores:
			statements = append(statements, f.againstCPULimit(r)...)
		default:
			statements = append(statements, f.ruleOut(role.code, r, r.Format(r.worst))...)
		}
	}
	return statements
}

// ruleOut says nothing if a read has failed during the trouble: the pod that cannot answer may be the one at its limit.
func (f Facts) ruleOut(code string, r reading, value string) []statement {
	hasVanished := r.Stale && !r.Rate // a rate has no reading while nothing happens
	if hasVanished || !r.MissedAt.IsZero() && !r.MissedAt.Before(f.Since) {
		return nil
	}
	text := r.Name + " " + value
	if r.worst.Unasked > 0 {
		text += inSample(r.worst.Pods, r.worst.Pods+r.worst.Unasked)
	}
	return excluded(code, text)
}

// inSample is empty if all the pods were looked at.
func inSample(seen, all int) string {
	if seen == all {
		return ""
	}
	return fmt.Sprintf(" in a sample of %d of %d pods", seen, all)
}

// againstCPULimit judges a share of GOMAXPROCS, which is at least 2. A pod that is pinned at half a core reads 25%.
func (f Facts) againstCPULimit(r reading) []statement {
	known := f.inspectedPods()
	differs := func(p readiness.Pod) bool { return p.CPULimit != known[0].CPULimit }
	if len(known) == 0 || known[0].CPULimit == readiness.UnknownLimit || slices.ContainsFunc(known, differs) {
		return notKnown(fmt.Sprintf("%s is %s of GOMAXPROCS, but a container's limit may be lower", r.Name, r.Format(r.worst)))
	}
	role := atLimit[r.Role]
	cores := known[0].CPULimit
	if cores == 0 || cores >= r.worst.Limit {
		return f.ruleOut(role.code, r, r.Format(r.worst))
	}
	share := r.worst.Used / cores
	value := fmt.Sprintf("%s of its limit of %.0fm", r.Format(signals.Point{Value: share}), cores*1000)
	if share >= *r.Above {
		return found(role.code, role.meaning+r.Name+" "+value)
	}
	return f.ruleOut(role.code, r, value)
}

func seconds(p signals.Point) time.Duration { return time.Duration(p.Value * float64(time.Second)) }

func slowDependencies(f Facts) []statement {
	var statements []statement
	for _, r := range f.readingsOf(signals.Dependency) {
		switch {
		case f.isSlowDependency(r):
			statements = append(statements, found("slow_dependency", "a dependency is slow: "+r.String())...)
		case r.hasUsual && f.isStillRead(r.Series) && !r.mayBeSlowDependency():
			statements = append(statements, f.ruleOut("slow_dependency", r, r.Format(r.worst))...)
		}
	}
	return statements
}

// isSlowDependency compares a latency with its usual value. If there is none, the dependency must take at least a
// second, and at least half of a failing step.
func (f Facts) isSlowDependency(r reading) bool {
	latency := seconds(r.worst)
	if r.hasUsual {
		return grew(latency, seconds(r.usual)) && (latency >= time.Second || f.sustained(r))
	}
	return len(f.Bad) > 0 && latency >= max(time.Second, median(f.Bad, culpritDuration)/2)
}

// mayBeSlowDependency reports a rise that is too small a factor to be called the cause, and too long to be ruled out.
func (r reading) mayBeSlowDependency() bool {
	return seconds(r.worst)-seconds(r.usual) >= time.Second
}

// sustained tells a lasting rise from one spike.
func (f Facts) sustained(r reading) bool {
	during := where(r.Points, func(p signals.Point) bool { return !p.At.Before(f.Since) })
	raised := where(during, func(p signals.Point) bool { return grew(seconds(p), seconds(r.usual)) })
	return 3*len(raised) >= len(during)
}

// isStillRead reports whether a latency has been read well into the trouble. Latency is known only for calls that end,
// so a dependency that hangs gives no new readings, and its last good one must not rule it out.
func (f Facts) isStillRead(s signals.Series) bool {
	if len(f.Bad) == 0 {
		return false
	}
	secondBadRun := f.Bad[min(1, len(f.Bad)-1)]
	newest := s.Points[len(s.Points)-1]
	return newest.At.After(secondBadRun.StartedAt.Add(f.Bad[0].Duration))
}

func goroutinePileUp(f Facts) []statement {
	const (
		leastFactor = 5
		leastRise   = 100
	)
	for _, r := range f.readingsOf(signals.Goroutines) {
		if !r.hasUsual {
			continue
		}
		if r.worst.Value >= leastFactor*r.usual.Value && r.worst.Value-r.usual.Value >= leastRise {
			return found("goroutines_piling_up", "requests are piling up: "+r.String())
		}
		if r.worst.Value >= 2*r.usual.Value && r.worst.Value-r.usual.Value >= leastRise {
			return nil // too few to blame, and too many to rule out
		}
		return f.ruleOut("goroutines_piling_up", r, r.Format(r.worst))
	}
	return nil
}
