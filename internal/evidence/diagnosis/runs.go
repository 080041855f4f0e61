package diagnosis

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// The rules in this file read only the failed and slow runs.

func dryRunIgnored(f Facts) []statement {
	for _, r := range f.Bad {
		step := lastStep(r)
		if classOf(r) != checks.ClassProof || len(step.Checks) == 0 {
			continue
		}
		if !step.Checks[0].Proof {
			return found("dry_run_ignored", humanize.Step(step.Name)+
				" found a write: the server ignored the marker of an earlier dry run, or something else writes what verify looks for")
		}
		return found("dry_run_ignored", fmt.Sprintf(
			"%s accepted %s%s, but did not confirm the dry run (%s): it ignores the marker, or its answer has changed",
			cmp.Or(r.Target, "the server"), humanize.Step(step.Name), withStatus(step), step.Checks[0].Seen))
	}
	return nil
}

func withStatus(step checks.StepResult) string {
	if step.Status == 0 {
		return ""
	}
	return fmt.Sprint(" with status ", step.Status)
}

func wrongAnswer(f Facts) []statement {
	runs := f.mostly(func(r checks.Result) bool {
		return slices.Contains([]checks.Class{checks.ClassExpect, checks.ClassBody, checks.ClassCapture}, classOf(r)) &&
			(lastStep(r).Status/100 == 2 || !lastStep(r).IsHTTP())
	})
	if len(runs) == 0 {
		return nil
	}
	last := runs[len(runs)-1]
	return found("wrong_answer", fmt.Sprintf("the answer is wrong, though it comes%s in %s: %s",
		withStatus(lastStep(last)), humanize.Duration(median(runs, culpritDuration)), last.Failure.Message))
}

// cutoff finds a duration after which most slow errors arrive, and counts them. Real work varies, so such a cluster
// points to a timer. runs is 0 if there is no cluster.
func (f Facts) cutoff() (at time.Duration, runs int) {
	const (
		shortest = 250 * time.Millisecond
		spread   = 0.04
	)
	// A proxy's timer starts with the request, so the time taken to connect is left out.
	waited := func(r checks.Result) time.Duration {
		t := lastStep(r).Timings
		return lastStep(r).Duration - t.DNS - t.Connect - t.TLS
	}
	errored := where(f.Bad, func(r checks.Result) bool {
		usual, _ := f.usualStep(lastStep(r).Name)
		isError := lastStep(r).Status >= 500 || classOf(r) == checks.ClassConnection
		wasTimed := lastStep(r).Timings != checks.Timings{} // not if probe itself stalled during the step
		return isError && wasTimed && waited(r) >= max(shortest, 2*usual.Duration)
	})
	for _, r := range errored {
		low := waited(r)
		near := where(errored, func(other checks.Result) bool {
			return waited(other) >= low && float64(waited(other)) <= float64(low)*(1+spread)
		})
		if len(near) > runs && len(near) >= 2 && 2*len(near) > len(errored) {
			at = low
			runs = len(near)
		}
	}
	return at, runs
}

func deadline(f Facts) []statement {
	if at, runs := f.cutoff(); runs > 0 {
		return found("deadline", fmt.Sprintf("cut off at %s: a deadline upstream (%d of %d failures)",
			humanize.Duration(at), runs, len(f.Bad)))
	}
	if runs := f.mostly(func(r checks.Result) bool { return classOf(r) == checks.ClassTimeout }); len(runs) > 0 {
		return found("hanging", "requests hang: connected, but no complete answer before probe gave up after "+
			humanize.Duration(runs[0].Duration))
	}
	return nil
}

// These phrases come from proxies' error pages. Operators can replace those pages, so their absence means nothing.
var (
	noUpstream = []string{"no healthy upstream", "no server is available", "no available server"}
	badGateway = []string{"upstream connect error", "invalid or incomplete response"}
)

// says reports whether a run failed on its status, with one of the phrases in the answer.
func says(r checks.Result, phrases ...string) bool {
	return classOf(r) == checks.ClassStatus && slices.ContainsFunc(phrases, func(p string) bool {
		return strings.Contains(strings.ToLower(r.Failure.Message), p)
	})
}

func shedding(f Facts) []statement {
	const fast = 500 * time.Millisecond
	runs := where(f.Bad, func(r checks.Result) bool {
		status := lastStep(r).Status
		refused := status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
		fromBrokenProxy := says(r, noUpstream...) || says(r, badGateway...) && !says(r, "overflow")
		return refused && culpritDuration(r) < fast && !fromBrokenProxy
	})
	if len(runs) == 0 || 3*len(runs) < len(f.Bad) {
		return nil
	}
	return found("load_shedding", fmt.Sprintf(
		"requests are turned away, not left hanging: %d after %s (%d of %d failures), as when a service sheds load",
		lastStep(runs[len(runs)-1]).Status, humanize.Duration(median(runs, culpritDuration)), len(runs), len(f.Bad)))
}

func proxyAnswer(f Facts) []statement {
	if runs := where(f.Bad, func(r checks.Result) bool { return says(r, noUpstream...) }); len(runs) > 0 {
		return found("no_healthy_upstream",
			fmt.Sprintf("the proxy has no healthy pod to send requests to (%d of %d failures)", len(runs), len(f.Bad)))
	}
	isBadGateway := func(r checks.Result) bool {
		return lastStep(r).Status == http.StatusBadGateway || says(r, badGateway...)
	}
	if len(f.mostly(isBadGateway)) > 0 {
		return found("proxy_error", "the error comes from a proxy, which could not connect to the service or got no valid answer from it")
	}
	// When the 504s cluster at one duration, the deadline rule says more than this would.
	isGatewayTimeout := func(r checks.Result) bool { return lastStep(r).Status == http.StatusGatewayTimeout }
	if _, clustered := f.cutoff(); clustered == 0 && len(f.mostly(isGatewayTimeout)) > 0 {
		return found("proxy_error", "the 504 comes from a proxy, which gave up waiting for the service")
	}
	return nil
}

// phases are the parts of a request that are timed.
var phases = []struct {
	code, words string
	of          func(checks.Timings) time.Duration
}{
	{"slow_network", "the name lookup", func(t checks.Timings) time.Duration { return t.DNS }},
	{"slow_network", "connecting", func(t checks.Timings) time.Duration { return t.Connect }},
	{"slow_network", "the TLS handshake", func(t checks.Timings) time.Duration { return t.TLS }},
	{"slow_first_byte", "the wait for the server's answer", func(t checks.Timings) time.Duration { return t.FirstByte }},
}

// phaseGrew finds the phases that have grown, and take at least a third of the step.
func phaseGrew(f Facts) []statement {
	if len(f.Bad) == 0 {
		return nil
	}
	name := culprit(f.Bad[len(f.Bad)-1]).Name
	usual, known := f.usualStep(name)
	if !known {
		return nil
	}
	runs := where(f.Bad, func(r checks.Result) bool { return culprit(r).Name == name })
	var statements []statement
	for _, phase := range phases {
		now := median(runs, func(r checks.Result) time.Duration { return phase.of(culprit(r).Timings) })
		before := phase.of(usual.Timings)
		if grew(now, before) && 3*now >= median(runs, culpritDuration) {
			text := fmt.Sprintf("in %s, %s takes %s (was %s)",
				humanize.Step(name), phase.words, humanize.Duration(now), humanize.Duration(before))
			statements = append(statements, found(phase.code, text)...)
		}
	}
	return statements
}

// serverTiming reads the newest Server-Timing header, and names a part that has grown to half of the step or more.
func serverTiming(f Facts) []statement {
	for _, r := range slices.Backward(f.Bad) {
		step := culprit(r)
		parts := where(step.ServerTimings, func(t checks.ServerTiming) bool { return !strings.EqualFold(t.Name, "total") })
		if len(parts) == 0 {
			continue
		}
		longest := slices.MaxFunc(parts, func(a, b checks.ServerTiming) int { return cmp.Compare(a.Duration, b.Duration) })
		text := fmt.Sprintf("by the server's own timing, %s takes %s", longest.Name, humanize.Duration(longest.Duration))
		var before time.Duration
		usual, _ := f.usualStep(step.Name)
		if i := slices.IndexFunc(usual.ServerTimings, func(t checks.ServerTiming) bool { return t.Name == longest.Name }); i >= 0 {
			before = usual.ServerTimings[i].Duration
			text += " (was " + humanize.Duration(before) + ")"
		}
		if 2*longest.Duration >= step.Duration && grew(longest.Duration, before) {
			return found("server_timing", text)
		}
		return nil
	}
	return nil
}
