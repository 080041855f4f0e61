package diagnosis

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/difference"
	"github.com/probe/probe/internal/humanize"
)

// The rules in this file say where the time went.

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

// troubledStep returns the step at fault in the newest bad run as it usually is, and the bad runs in which it is at fault.
func (f Facts) troubledStep() (usual checks.StepResult, runs []checks.Result) {
	if len(f.Bad) == 0 {
		return usual, nil
	}
	usual, known := f.usualStep(culprit(f.Bad[len(f.Bad)-1]).Name)
	if !known {
		return usual, nil
	}
	return usual, where(f.Bad, func(r checks.Result) bool { return culprit(r).Name == usual.Name })
}

// phaseGrew finds the phases that have grown, and take at least a third of the step.
func phaseGrew(f Facts) []statement {
	usual, runs := f.troubledStep()
	if len(runs) == 0 {
		return nil
	}
	var statements []statement
	for _, phase := range phases {
		now := median(runs, func(r checks.Result) time.Duration { return phase.of(culprit(r).Timings) })
		before := phase.of(usual.Timings)
		if !grew(now, before) || 3*now < median(runs, culpritDuration) {
			continue
		}
		text := fmt.Sprintf("in %s, %s takes %s (was %s)",
			humanize.Step(usual.Name), phase.words, humanize.Duration(now), humanize.Duration(before))
		if phase.code == "slow_first_byte" {
			statements = append(statements, splitWait(text, runs, now, before)...)
		} else {
			statements = append(statements, found(phase.code, text)...)
		}
	}
	return causesOfDelay(runs, statements)
}

// causesOfDelay lets findings about time be causes only if most of the runs took too long. An error often closes its
// connection, so the next run is slower for it.
func causesOfDelay(runs []checks.Result, statements []statement) []statement {
	if 2*len(where(runs, isAboutTime)) < len(runs) {
		for i := range statements {
			statements[i].kind = description
		}
	}
	return statements
}

// timeHeaders give the time that was spent behind a proxy, or in the application. The outermost come first.
var timeHeaders = []struct {
	name string
	unit time.Duration
}{
	{"x-envoy-upstream-service-time", time.Millisecond}, {"x-kong-upstream-latency", time.Millisecond},
	{"x-upstream-response-time", time.Second}, {"x-runtime", time.Second}, {"x-process-time", time.Second},
	{"x-response-time", 0}, // its value has a unit
}

// serviceTime returns the shortest time that an answer gives for the whole of the service's work, and who gives it.
func serviceTime(r checks.Result) (took time.Duration, source string) {
	note := func(d time.Duration, name string) {
		if d >= 0 && (source == "" || d < took) {
			took = d
			source = name
		}
	}
	a := answerOf(r)
	for _, header := range timeHeaders {
		if d, err := time.ParseDuration(a.Headers[header.name]); err == nil {
			note(d, header.name)
		} else if n, err := strconv.ParseFloat(a.Headers[header.name], 64); err == nil && header.unit > 0 && n < 1e6 {
			note(time.Duration(n*float64(header.unit)), header.name)
		}
	}
	for _, t := range culprit(r).ServerTimings {
		if strings.EqualFold(t.Name, "total") {
			note(t.Duration, "server-timing")
		}
	}
	return took, source
}

// splitWait divides a long wait between the service and what is in front of it.
func splitWait(text string, runs []checks.Result, wait, usualWait time.Duration) []statement {
	// The wait is summed over redirects and polls, and a cache repeats the time of an earlier request.
	timed := where(runs, func(r checks.Result) bool {
		_, source := serviceTime(r)
		polled := culprit(r).Duration > 2*culprit(r).Timings.FirstByte
		return source != "" && culprit(r).Redirects == 0 && !polled && ageOf(answerOf(r)) == 0
	})
	if 2*len(timed) <= len(runs) {
		return found("slow_first_byte", text)
	}
	_, source := serviceTime(timed[len(timed)-1])
	inside := median(timed, func(r checks.Result) time.Duration {
		took, _ := serviceTime(r)
		return took
	})
	if 4*inside <= wait && grew(wait-inside, usualWait) {
		const format = "the time is lost in front of the service, in a queue, a proxy or the network: %s, but by %s the service takes %s"
		return found("slow_in_front", fmt.Sprintf(format, text, source, humanize.Duration(inside)))
	}
	return found("slow_first_byte", fmt.Sprintf("%s; by %s, %s of it is spent in the service", text, source, humanize.Duration(inside)))
}

// bodyGrew finds that the time goes after the answer has begun.
func bodyGrew(f Facts) []statement {
	usual, runs := f.troubledStep()
	rest := func(s checks.StepResult) time.Duration {
		return s.Duration - s.Timings.DNS - s.Timings.Connect - s.Timings.TLS - s.Timings.FirstByte
	}
	timed := where(runs, func(r checks.Result) bool {
		return culprit(r).IsHTTP() && culprit(r).Timings.FirstByte > 0 && answerOf(r).Status/100 == 2 && passOf(r) != nil
	})
	if 2*len(timed) <= len(runs) {
		return nil
	}
	now := median(timed, func(r checks.Result) time.Duration { return rest(culprit(r)) })
	if !grew(now, rest(usual)) || 2*now < median(timed, culpritDuration) {
		return nil
	}
	last := timed[len(timed)-1]
	a := answerOf(last)
	pass := passOf(last)
	text := fmt.Sprintf("%s goes on for %s after its answer begins (was %s)",
		humanize.Step(usual.Name), humanize.Duration(now), humanize.Duration(rest(usual)))
	switch {
	case a.Size >= max(3*pass.Size, 50_000):
		text = fmt.Sprintf("the body has grown to %s (was %s): %s", difference.Bytes(a.Size), difference.Bytes(pass.Size), text)
	case pass.Headers["content-encoding"] != "" && a.Headers["content-encoding"] == "":
		text = "the body is no longer compressed: " + text
	default:
		return described("slow_download", text)
	}
	return causesOfDelay(timed, found("slow_download", text))
}

// wholeOfService are names in Server-Timing that stand for all of the service's work, and so point to no part of it.
var wholeOfService = []string{"total", "app", "application", "origin", "cforigin", "upstream", "backend", "server", "handler", "request"}

// serverTiming names the part that, by the Server-Timing header, has grown to half of the step or more.
func serverTiming(f Facts) []statement {
	return f.commonest(func(r checks.Result) []statement {
		step := culprit(r)
		usual, _ := f.usualStep(step.Name)
		before := map[string]time.Duration{}
		for _, t := range usual.ServerTimings {
			before[t.Name] = max(before[t.Name], t.Duration)
		}
		grown := where(step.ServerTimings, func(t checks.ServerTiming) bool {
			isPart := !slices.Contains(wholeOfService, strings.ToLower(t.Name))
			return isPart && 2*t.Duration >= step.Duration && t.Duration <= 2*step.Duration && grew(t.Duration, before[t.Name])
		})
		if len(grown) == 0 {
			return nil
		}
		// Parts that each take half of the step lie within each other, and the shortest is the innermost.
		part := slices.MinFunc(grown, func(a, b checks.ServerTiming) int { return cmp.Compare(a.Duration, b.Duration) })
		text := fmt.Sprintf("by the server's own timing, %s takes %s", brief(part.Name, 60), humanize.Duration(part.Duration))
		if was, known := before[part.Name]; known {
			text += " (was " + humanize.Duration(was) + ")"
		}
		// A service may give up on a slow part with an error, but slowness explains no wrong answer.
		if !isAboutTime(r) && step.Status < http.StatusInternalServerError {
			return described("server_timing", text)
		}
		return found("server_timing", text)
	})
}
