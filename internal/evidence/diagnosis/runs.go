package diagnosis

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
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
		return failedOnContent(r) && !failedOnDuration(r) && (lastStep(r).Status/100 == 2 || !lastStep(r).IsHTTP())
	})
	if len(runs) == 0 {
		return nil
	}
	last := runs[len(runs)-1]
	if answerOf(last).Error != "" { // it is an error, whatever its status
		return nil
	}
	return found("wrong_answer", fmt.Sprintf("the service is reached, and its wrong answer comes%s in %s%s",
		withStatus(lastStep(last)), humanize.Duration(median(runs, culpritDuration)), f.howMany(runs)))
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

var overloadWords = lazyregexp.New(`(?i)overload|overflow|shed|too busy|(at|over) capacity|concurren|too many|slow down`)

// shedding finds quick refusals. They are a cause only if the server says that it is overloaded, since a 503 is as quick
// when the service is in maintenance, or has lost its database.
func shedding(f Facts) []statement {
	const fast = 500 * time.Millisecond
	latest := f.latestBad()
	runs := where(latest, func(r checks.Result) bool {
		status := lastStep(r).Status
		refused := status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
		return refused && classOf(r) == checks.ClassStatus && culpritDuration(r) < fast && !madeByProxy(r)
	})
	if len(runs) == 0 || 3*len(runs) < len(latest) {
		return nil
	}
	last := runs[len(runs)-1]
	text := fmt.Sprintf("requests are turned away, not left hanging: %d after %s (%d of %d failures)",
		lastStep(last).Status, humanize.Duration(median(runs, culpritDuration)), len(runs), len(latest))
	if lastStep(last).Status == http.StatusTooManyRequests || overloadWords.MatchString(wordsOfServer(last)) {
		return found("load_shedding", text+", as when a service sheds load")
	}
	return described("load_shedding", text)
}
