package checks

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TraceID is the W3C trace id that all of a run's requests carry.
type TraceID [16]byte

// String is the id in hex, or "" for the zero id.
func (id TraceID) String() string {
	if id == (TraceID{}) {
		return ""
	}
	return hex.EncodeToString(id[:])
}

// SpanID returns the parent id that a step's requests carry. Step 0 is the first; -1 is the run as a whole.
func (id TraceID) SpanID(step int) (span [8]byte) {
	const topBit = 1 << 63 // keeps it from ever being zero, which is invalid
	binary.BigEndian.PutUint64(span[:], (binary.BigEndian.Uint64(id[:8])+uint64(step+1))|topBit)
	return span
}

func newTraceID() (id TraceID) {
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

// traceparent is always sampled: the run that fails is the one whose trace is needed.
func (id TraceID) traceparent(step int) string {
	span := id.SpanID(step)
	text := make([]byte, 0, 55)
	text = append(hex.AppendEncode(append(text, "00-"...), id[:]), '-')
	return string(append(hex.AppendEncode(text, span[:]), "-01"...))
}

// ServerTiming is a duration that the server reported in a Server-Timing header or trailer.
type ServerTiming struct {
	Name     string
	Duration time.Duration
}

var (
	quotedParameter = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	timingName      = regexp.MustCompile(`^[\w.-]{1,40}$`)
)

func serverTimings(res *http.Response) []ServerTiming {
	const most, longest = 16, 1e8
	lines := slices.Concat(res.Header["Server-Timing"], res.Trailer["Server-Timing"])
	if len(lines) == 0 {
		return nil
	}
	// A quoted description can hold commas and semicolons; a quoted number is still wanted.
	text := quotedParameter.ReplaceAllStringFunc(strings.Join(lines, ","), strings.NewReplacer(`"`, "", ",", "", ";", "").Replace)
	var timings []ServerTiming
	for metric := range strings.SplitSeq(text, ",") {
		parts := strings.Split(metric, ";")
		name := strings.TrimSpace(parts[0])
		for _, parameter := range parts[1:] {
			key, value, _ := strings.Cut(parameter, "=")
			if !strings.EqualFold(strings.TrimSpace(key), "dur") {
				continue
			}
			if ms, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil && ms >= 0 && ms < longest && timingName.MatchString(name) && len(timings) < most {
				timings = append(timings, ServerTiming{name, time.Duration(ms * float64(time.Millisecond))})
			}
			break // the first of a repeated parameter counts
		}
	}
	return timings
}
