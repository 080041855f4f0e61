package diagnosis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/evidence/signals"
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

// readings leaves out a signal that has not been read since the trouble began: an old value rules nothing out.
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

// What it means when a signal of each role reaches its limit.
var atLimit = map[signals.Role]struct{ code, meaning string }{
	signals.Threads:     {"threads_exhausted", "threads are exhausted: "},
	signals.Pool:        {"pool_exhausted", "database connections are exhausted: "},
	signals.Descriptors: {"descriptors_exhausted", "sockets are running out: "},
	signals.Bulkhead:    {"bulkhead_full", "a bulkhead is full: "},
	signals.Breaker:     {"breaker_open", "calls to a dependency are cut off: "},
	signals.CPU:         {"cpu_saturated", "the processor is saturated: "},
	signals.Custom:      {"signal", ""},
}

func limits(f Facts) []verdict {
	var verdicts []verdict
	for _, r := range f.readings(func(s signals.Series) bool { return s.Above != nil || s.Below != nil }) {
		role := atLimit[r.Role]
		if r.worst.Beyond > 0 {
			verdicts = append(verdicts, found(role.code, role.meaning+r.String())...)
		} else {
			verdicts = append(verdicts, excluded(role.code, r.Name+" "+r.Format(r.worst))...)
		}
	}
	return verdicts
}

func seconds(p signals.Point) time.Duration { return time.Duration(p.Value * float64(time.Second)) }

// slowDependencies needs an earlier value to compare with, unless the dependency alone takes longer than a second
// and most of a failing step.
func slowDependencies(f Facts) []verdict {
	var verdicts []verdict
	for _, r := range f.readingsOf(signals.Dependency) {
		now := seconds(r.worst)
		switch {
		case r.hasUsual && grew(now, seconds(r.usual)) && (now >= time.Second || f.sustained(r)), !r.hasUsual && len(f.Bad) > 0 && now >= max(time.Second, median(f.Bad, culpritDuration)/2):
			verdicts = append(verdicts, found("slow_dependency", "a dependency is slow: "+r.String())...)
		case r.hasUsual && f.isStillRead(r.Series):
			verdicts = append(verdicts, excluded("slow_dependency", r.Name+" "+r.Format(r.worst))...)
		}
	}
	return verdicts
}

// sustained tells a lasting rise from one spike.
func (f Facts) sustained(r reading) bool {
	during := where(r.Points, func(p signals.Point) bool { return !p.At.Before(f.Since) })
	return 3*len(where(during, func(p signals.Point) bool { return grew(seconds(p), seconds(r.usual)) })) >= len(during)
}

// isStillRead guards against latency, which is only known of calls that end: a dependency that hangs goes quiet, and
// its last good figure must not clear it.
func (f Facts) isStillRead(s signals.Series) bool {
	newest := func(s signals.Series) time.Time { return s.Points[len(s.Points)-1].At }
	return len(f.Bad) > 0 && newest(s).After(f.Bad[min(1, len(f.Bad)-1)].StartedAt.Add(f.Bad[0].Duration))
}

func goroutinePileUp(f Facts) []verdict {
	const factor, least = 5, 100
	for _, r := range f.readingsOf(signals.Goroutines) {
		if r.hasUsual && r.worst.Value >= factor*r.usual.Value && r.worst.Value-r.usual.Value >= least {
			return found("goroutines_piling_up", "requests are piling up: "+r.String())
		} else if r.hasUsual {
			return excluded("goroutines_piling_up", r.Name+" "+r.Format(r.worst))
		}
	}
	return nil
}
