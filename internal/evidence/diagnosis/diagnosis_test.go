package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/readiness"
)

var began = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func run(class checks.Class, status int, ms int) checks.Result {
	d := time.Duration(ms) * time.Millisecond
	step := checks.StepResult{Name: "pay", Status: status, Duration: d, Timings: checks.Timings{FirstByte: d}}
	r := checks.Result{StartedAt: began, Outcome: checks.Pass, Duration: d, Steps: []checks.StepResult{step}}
	if class != "" {
		r.Outcome, r.Failure = checks.Fail, &checks.Failure{Step: "pay", Class: class, Message: "message"}
	}
	return r
}

func answered(status int, ms ...int) (runs []checks.Result) {
	for _, d := range ms {
		runs = append(runs, run(checks.ClassStatus, status, d))
	}
	return runs
}

// surveyed takes "node:runs" for each pod: . passes, S passes in 5.5 s, F is a 500, C cannot connect, N is a 404,
// L fails at the login, which is not sent to the pod, and W is slow with a 202.
func surveyed(ready int, bad []checks.Result, pods ...string) Facts {
	runOf := map[rune]checks.Result{
		'.': run("", 200, 80),
		'S': run("", 200, 5500),
		'F': run(checks.ClassStatus, 500, 5),
		'C': run(checks.ClassConnect, 0, 1),
		'N': run(checks.ClassStatus, 404, 1),
		'L': {Outcome: checks.Fail, Failure: &checks.Failure{Step: "login", Class: checks.ClassTimeout}},
		'W': {Outcome: checks.Slow, Steps: []checks.StepResult{{Status: 202}}},
	}
	f := Facts{Bad: bad, Runs: len(bad), Survey: Survey{StartedAt: began, Done: true, Ready: ready}}
	for i, text := range pods {
		node, runs, _ := strings.Cut(text, ":")
		p := SurveyedPod{Pod: readiness.Pod{Name: fmt.Sprint("p", i), Node: node}, Steps: []string{"pay"}}
		for _, c := range runs {
			p.Runs = append(p.Runs, runOf[c])
		}
		f.Survey.Pods = append(f.Survey.Pods, p)
	}
	return f
}

// signal has readings 10 s apart; the third is the first of the trouble.
func signal(preset, name string, values ...float64) Facts {
	all := signals.Presets[preset].Signals
	s := signals.Series{Signal: all[slices.IndexFunc(all, func(s signals.Signal) bool { return s.Name == name })]}
	for i, v := range values {
		p := signals.Point{At: began.Add(time.Duration(i-2) * 10 * time.Second), Value: v, Used: v * 200, Limit: 200, Pods: 1}
		if s.Above != nil && v >= *s.Above {
			p.Beyond = 1
		}
		s.Points = append(s.Points, p)
	}
	return Facts{Bad: answered(500, 5, 5), Signals: signals.Snapshot{Series: []signals.Series{s}}}
}

func deployed(ages ...time.Duration) Facts {
	f := Facts{Inspected: true}
	for _, age := range ages {
		version := "1.4"
		if age < time.Hour {
			version = "1.5"
		}
		f.Pods = append(f.Pods, readiness.Pod{Name: "p", CreatedAt: began.Add(-age), Version: version})
	}
	return f
}

func TestRulesStateOnlyWhatWasObserved(t *testing.T) {
	const nothing = "No cause found."
	errors := answered(500, 5, 5, 5)
	slowLookup, timed := run("", 200, 2100), run("", 200, 3000)
	slowLookup.Steps[0].Timings = checks.Timings{DNS: 2 * time.Second}
	timed.Steps[0].ServerTimings = []checks.ServerTiming{
		{Name: "total", Duration: 3 * time.Second},
		{Name: "db", Duration: 2900 * time.Millisecond},
	}
	recovered := surveyed(2, errors, "a:...", "b:...")
	recovered.Survey.StartedAt = began.Add(time.Second)

	for name, c := range map[string]struct {
		facts Facts
		want  string
	}{
		"no facts":     {Facts{}, nothing},
		"plain errors": {Facts{Bad: errors}, nothing},
		"latencies pile up": {
			Facts{Bad: answered(504, 5002, 5061, 5004)},
			nothing + "|• cut off at 5.0 s: a deadline upstream (3 of 3 failures)",
		},
		"latencies scatter": {Facts{Bad: answered(500, 1200, 3100, 4400)}, nothing},
		"probe's own timeout": {
			Facts{Bad: []checks.Result{run(checks.ClassTimeout, 0, 6000), run(checks.ClassTimeout, 0, 6000)}},
			nothing + "|• requests hang: …",
		},
		"fast 429s": {
			Facts{Bad: answered(429, 3, 4)},
			"Likely cause: requests are turned away, not left hanging: 429 after 4.0 ms…",
		},
		"slow lookups": {
			Facts{Bad: []checks.Result{slowLookup}, Usual: run("", 200, 80)},
			"Likely cause: in step pay, the name lookup takes 2.0 s (was 0 ms)",
		},
		"the server's timing": {Facts{Bad: []checks.Result{timed}}, "Likely cause: by the server's own timing, db takes 2.9 s"},
		"threads": {
			signal("spring-boot", "request threads", 0.06, 0.06, 1),
			"Likely cause: threads are exhausted: request threads 200/200 (was 12)",
		},
		"CPU":                {signal("spring-boot", "CPU", 0.3, 0.3, 0.41), nothing + "|Ruled out: CPU 41%"},
		"CPU not read since": {signal("spring-boot", "CPU", 0.3, 0.3), nothing},
		"slow dependency": {
			signal("spring-boot", "latency", 0.08, 0.08, 12),
			"Likely cause: a dependency is slow: latency 12 s (was 80 ms)",
		},
		"one spike": {
			signal("spring-boot", "latency", 0.08, 0.08, 0.08, 0.4, 0.08, 0.08),
			nothing + "|Ruled out: latency 400 ms",
		},
		"dependency is silent": {signal("spring-boot", "latency", 0.08, 0.08, 0.08), nothing},
		"goroutines": {
			signal("go", "goroutines", 40, 40, 9000),
			"Likely cause: requests are piling up: goroutines 9000 (was 40)",
		},

		"one node": {
			surveyed(3, errors, "a:FFF", "a:FFF", "b:..."),
			"Likely cause: only node a fails: direct runs always fail on p0, p1, and always pass on p2",
		},
		"nothing in common":   {surveyed(3, errors, "a:FFF", "b:FFF", "b:..."), nothing + "|• some pods fail, with no version…"},
		"bad luck on one pod": {surveyed(2, errors, "a:F.F", "b:..."), nothing + "|• direct runs fail on p0, with no clear pattern…"},
		"too few runs":        {surveyed(2, errors, "a:F", "b:."), nothing + "|• direct runs fail on p0, with no clear pattern…"},
		"pods out of reach":   {surveyed(2, errors, "a:C", "b:C"), nothing + "|Not known: probe cannot ask the pods directly…"},
		"path is rewritten":   {surveyed(2, errors, "a:N", "b:N"), nothing + "|Not known: probe cannot ask the pods directly…"},
		"past the deadline":   {surveyed(1, answered(504, 5000, 5000), "a:S"), nothing + "|• cut off…|• every pod fails…"},
		"never got that far": {
			surveyed(2, errors, "a:L", "b:L"),
			nothing + "|Not known: nothing is known of the pods: the journey fails at step login…",
		},
		"one judged run":      {surveyed(2, errors, "a:FFF", "b:.CC"), nothing + "|• direct runs fail on p0, with no clear pattern…"},
		"slow in another way": {surveyed(1, nil, "a:W"), nothing + "|• every pod fails…"},
		"in front":            {surveyed(2, errors, "a:...", "b:..."), "Likely cause: the fault is in front of the pods…"},
		"sample too small":    {surveyed(50, errors, "a:...", "b:..."), nothing},
		"over by then":        {recovered, nothing},

		"a rollout": {
			deployed(48*time.Hour, 2*time.Minute),
			"Likely cause: a rollout of 1.5 began 2 min before the first failure, and is on 1 of 2 pods|Ruled out: no restarts",
		},
		"old pods": {deployed(48 * time.Hour), nothing + "|Ruled out: no restarts, no rollout"},
		"a restart": {
			Facts{Pods: []readiness.Pod{{Name: "p", RestartedAt: began, RestartReason: "OOMKilled"}}},
			"Likely cause: 1 of 1 pod restarted, such as p (OOMKilled)",
		},
		"pods bounce": {
			Facts{Changes: []PodChange{{began, "a", false}, {began, "b", false}, {began, "a", true}}},
			"Likely cause: pods are taking themselves out: a, b turned unready within 1.0 s, and came back 1 time",
		},
	} {
		c.facts.Since = began
		evidence := Explain(c.facts)
		got, want := notify.Why(evidence), strings.Split(c.want, "|")
		if !slices.EqualFunc(got, want, func(got, want string) bool {
			start, open := strings.CutSuffix(want, "…")
			return got == want || open && strings.HasPrefix(got, start)
		}) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		for _, f := range evidence.Findings {
			if rank(f.Code) < 0 {
				t.Errorf("%s has no rank", f.Code)
			}
		}
	}
}

func TestErrorsThatSpannedAStallOfProbeAreNoDeadline(t *testing.T) {
	facts := Facts{Bad: answered(500, 831, 835, 840)}
	if _, runs := facts.cutoff(); runs != 3 {
		t.Fatalf("%d of three errors that took as long are put down to a deadline", runs)
	}
	for _, r := range facts.Bad {
		r.Steps[0].Timings = checks.Timings{}
	}
	if at, runs := facts.cutoff(); runs > 0 {
		t.Errorf("probe's own stall was taken for a deadline at %s", at)
	}
}
