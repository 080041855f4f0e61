package httpstep

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/lazyregexp"
)

var (
	quotedParameter = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)
	timingName      = lazyregexp.New(`^[\w.-]{1,40}$`)
)

func serverTimings(res *http.Response) []report.ServerTiming {
	const most = 16
	lines := slices.Concat(res.Header["Server-Timing"], res.Trailer["Server-Timing"])
	if len(lines) == 0 {
		return nil
	}
	// A quoted description can hold commas and semicolons; a quoted number is still wanted.
	text := quotedParameter.ReplaceAllStringFunc(strings.Join(lines, ","), strings.NewReplacer(`"`, "", ",", "", ";", "").Replace)
	var timings []report.ServerTiming
	for metric := range strings.SplitSeq(text, ",") {
		if timing, ok := parseTiming(metric); ok && len(timings) < most {
			timings = append(timings, timing)
		}
	}
	return timings
}

// parseTiming reads one metric, such as db;dur=12.5. The first of a repeated parameter counts.
func parseTiming(metric string) (report.ServerTiming, bool) {
	const mostMilliseconds = 1e8
	parts := strings.Split(metric, ";")
	name := strings.TrimSpace(parts[0])
	for _, parameter := range parts[1:] {
		key, value, _ := strings.Cut(parameter, "=")
		if !strings.EqualFold(strings.TrimSpace(key), "dur") {
			continue
		}
		ms, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		isUsable := err == nil && ms >= 0 && ms < mostMilliseconds && timingName.MatchString(name)
		return report.ServerTiming{Name: name, Duration: time.Duration(ms * float64(time.Millisecond))}, isUsable
	}
	return report.ServerTiming{}, false
}
