package diagnosis

import (
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/readiness"
)

// goCPU is a Go process with a GOMAXPROCS of 2 that uses so many cores, in pods with these limits.
func goCPU(cores float64, limits ...float64) Facts {
	f := signal("go", "CPU", 0, 0, cores/2)
	f.Signals.Series[0].Points[2].Used, f.Signals.Series[0].Points[2].Limit = cores, 2
	for _, limit := range limits {
		f.Inspected = true
		f.Pods = append(f.Pods, readiness.Pod{CreatedAt: began.Add(-time.Hour), CPULimit: limit})
	}
	return f
}

func threadsWith(change func(*signals.Series)) Facts {
	f := signal("spring-boot", "request threads", 0.06, 0.06, 0.06)
	change(&f.Signals.Series[0])
	return f
}

func TestNothingIsRuledOutByAMeasureThatCannotRuleItOut(t *testing.T) {
	const nothing, calmPods = "No cause found.", "no restarts, no rollout"
	const hiddenLimit = "Not known: CPU is 25% of GOMAXPROCS, but a container's limit may be lower"
	sample := deployed(48 * time.Hour)
	sample.Pods = append(sample.Pods, readiness.Pod{Name: "not read"})
	killedInSample := deployed(48 * time.Hour)
	killedInSample.Pods = append(killedInSample.Pods, readiness.Pod{Name: "not read"})
	killedInSample.Pods[0].RestartedAt, killedInSample.Pods[0].RestartReason = began, "OOMKilled"
	longAgo := deployed(48 * time.Hour)
	longAgo.Bad = answered(500, 5)
	longAgo.Pods[0].InspectedAt = began.Add(-2 * time.Minute)

	for name, c := range map[string]struct {
		facts Facts
		want  []string
	}{
		"pinned at 500m": {
			goCPU(0.5, 0.5), []string{"Likely cause: the processor is saturated: CPU 100% of its limit of 500m", "Ruled out: " + calmPods},
		},
		"well within 500m":    {goCPU(0.1, 0.5), []string{nothing, "Ruled out: CPU 20% of its limit of 500m, " + calmPods}},
		"no limit":            {goCPU(0.5, 0), []string{nothing, "Ruled out: CPU 25%, " + calmPods}},
		"the limit is unseen": {goCPU(0.5), []string{nothing, hiddenLimit}},
		"the limits differ":   {goCPU(0.5, 0.5, 2), []string{nothing, "Ruled out: " + calmPods, hiddenLimit}},

		"a pod could not be read": {threadsWith(func(s *signals.Series) { s.MissedAt = began }), []string{nothing}},
		"the metric has gone":     {threadsWith(func(s *signals.Series) { s.Stale = true }), []string{nothing}},
		"a read failed before": {
			threadsWith(func(s *signals.Series) { s.MissedAt = began.Add(-time.Minute) }),
			[]string{nothing, "Ruled out: request threads 12/200"},
		},
		"a sample of pages": {
			threadsWith(func(s *signals.Series) { s.Points[2].Pods, s.Points[2].Unasked = 10, 30 }),
			[]string{nothing, "Ruled out: request threads 12/200 in a sample of 10 of 40 pods"},
		},
		"goroutines have tripled": {signal("go", "goroutines", 400, 400, 1200), []string{nothing}},
		"latency has doubled":     {signal("go", "latency", 2, 2, 5, 5, 5), []string{nothing}},

		"a sample of pods": {sample, []string{
			nothing, "Ruled out: no restarts in a sample of 1 of 2 pods, no rollout in a sample of 1 of 2 pods",
		}},
		"a restart in a sample": {killedInSample, []string{
			"Likely cause: 1 restarted in a sample of 1 of 2 pods, such as p (OOMKilled)",
			"Ruled out: no rollout in a sample of 1 of 2 pods",
		}},
		"no pod was found":   {Facts{Inspected: true, Pods: []readiness.Pod{{Name: "gone"}}}, []string{nothing}},
		"pods read long ago": {longAgo, []string{nothing, "Ruled out: no restarts until 11:58:00 UTC, no rollout"}},
	} {
		c.facts.Since = began
		if got := notify.Why(Explain(c.facts)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
