package diagnosis

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// The rules in this file read what an answer says of its own age.

var (
	maxAge    = lazyregexp.New(`(?:s-maxage|max-age)=(\d{1,9})`)
	cacheHit  = lazyregexp.New(`(?i)\bhit\b|_hit|stale`)
	cacheWord = []string{"cache-status", "cf-cache-status", "x-cache-status", "x-cache", "x-vercel-cache"}
)

func ageOf(a *checks.Answer) time.Duration {
	seconds, _ := strconv.ParseInt(a.Headers["age"], 10, 32)
	return time.Duration(max(0, seconds)) * time.Second
}

func cacheStatus(a *checks.Answer) string { return a.Headers[firstHeader(a, cacheWord...)] }

// isStale reports whether a cache says that its copy is out of date, or the copy is far older than it may be.
func isStale(a *checks.Answer) bool {
	var allowed time.Duration
	limits := maxAge.FindAllStringSubmatch(a.Headers["cache-control"], -1)
	for _, limit := range limits {
		seconds, _ := strconv.Atoi(limit[1])
		allowed = max(allowed, time.Duration(seconds)*time.Second)
	}
	isOverdue := allowed > 0 && ageOf(a) > 2*allowed+time.Minute
	return isOverdue || strings.Contains(strings.ToLower(cacheStatus(a)), "stale") || strings.HasPrefix(a.Headers["warning"], "110")
}

// cached finds an error that a cache has kept, or a wrong answer that is far older than usual.
func cached(f Facts) []statement {
	return f.commonest(func(r checks.Result) []statement {
		a := answerOf(r)
		pass := passOf(r)
		age := ""
		if ageOf(a) > 0 {
			age = ", " + humanize.Duration(ageOf(a)) + " old"
		}
		switch {
		// CDNs keep an error for some seconds in any case.
		case hasErrorStatus(r) && ageOf(a) >= time.Minute:
			return found("cached", "the error is a copy from a cache"+age+", and the service may have recovered since")
		case hasErrorStatus(r) && cacheHit.MatchString(cacheStatus(a)):
			return described("cached", "the error is a copy from a cache"+age)
		case !failedOnContent(r) || failedOnDuration(r) || pass == nil || isStale(&pass.Answer):
		case isStale(a), ageOf(a) >= max(time.Hour, 10*ageOf(&pass.Answer)):
			return found("cached", "a cache serves a stale copy"+age)
		}
		return nil
	})
}

// clockOff finds a server whose Date header has jumped away from probe's clock.
func clockOff(f Facts) []statement {
	const tolerated = 2 * time.Minute
	offset := func(a *checks.Answer, at time.Time) (time.Duration, bool) {
		date, err := http.ParseTime(a.Headers["date"])
		isFresh := a.Headers["age"] == "" && !cacheHit.MatchString(cacheStatus(a))
		return date.Sub(at), err == nil && isFresh
	}
	if f.dateStandsStill() {
		return nil
	}
	return f.commonest(func(r checks.Result) []statement {
		pass := passOf(r)
		if pass == nil || r.Failure == nil {
			return nil
		}
		now, known := offset(answerOf(r), r.StartedAt)
		before, wasKnown := offset(&pass.Answer, pass.At)
		if !known || !wasKnown || now.Abs() < tolerated+r.Duration || before.Abs() >= tolerated {
			return nil
		}
		way := "ahead of"
		if now < 0 {
			way = "behind"
		}
		text := fmt.Sprintf("the server's clock is %s %s probe's, and the two agreed at the last pass",
			humanize.Duration(now.Abs().Round(time.Minute)), way)
		// Tokens and signatures are what a wrong clock breaks.
		if answerOf(r).Status/100 == 5 {
			return described("clock_off", text)
		}
		return found("clock_off", text)
	})
}

// dateStandsStill reports that the latest bad runs got one Date, as from a cache that does not say that it is one.
func (f Facts) dateStandsStill() bool {
	runs := f.latestBad()
	if len(runs) == 0 {
		return false
	}
	first, last := runs[0], runs[len(runs)-1]
	return last.StartedAt.Sub(first.StartedAt) > 2*time.Second && answerOf(first).Headers["date"] == answerOf(last).Headers["date"]
}
