package humanize

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/lazyregexp"
)

var (
	durationPart = lazyregexp.New(`^(\d+(?:\.\d+)?|\.\d+)[\s\x{a0}]*([a-zA-Zµ]+)[\s\x{a0}]*`)
	units        = map[time.Duration][]string{
		time.Microsecond:   {"us", "µs"},
		time.Millisecond:   {"ms", "msec", "millisecond", "milliseconds"},
		time.Second:        {"s", "sec", "secs", "second", "seconds"},
		time.Minute:        {"m", "min", "mins", "minute", "minutes"},
		time.Hour:          {"h", "hr", "hrs", "hour", "hours"},
		24 * time.Hour:     {"d", "day", "days"},
		7 * 24 * time.Hour: {"w", "week", "weeks"},
	}
	errNotADuration = errors.New("write a number and a unit, such as 500ms, 10s, 1.5h or 90d")
)

// ParseDuration reads 10s, 10 s, 1.5h, 1h30m or 90d. Only zero may go without a unit. Its errors say what to write.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	n, err := strconv.ParseFloat(rest, 64)
	if err == nil && n == 0 {
		return 0, nil
	}
	if err == nil && n > 0 && !math.IsInf(n, 0) {
		return 0, fmt.Errorf("it has no unit; write %ss for seconds or %sms for milliseconds", rest, rest)
	}
	var total float64
	for first := true; first || rest != ""; first = false {
		m := durationPart.FindStringSubmatch(rest)
		if m == nil || m[2] == "M" || unitOf(m[2]) == 0 { // M could be minutes or months
			return 0, errNotADuration
		}
		n, _ := strconv.ParseFloat(m[1], 64) // the pattern has checked it
		total += n * float64(unitOf(m[2]))
		rest = rest[len(m[0]):]
	}
	if century := 100 * 365 * 24 * time.Hour; total > float64(century) {
		return 0, errors.New("it is more than 100 years")
	}
	return time.Duration(math.Round(total)), nil
}

func unitOf(name string) time.Duration {
	for unit, names := range units {
		if slices.Contains(names, strings.ToLower(name)) {
			return unit
		}
	}
	return 0
}

// IsOn reports whether text is one of the words that turn a setting on: on, true or yes.
func IsOn(text string) bool { return isOneOf(text, "on", "true", "yes") }

// IsOff reports whether text is one of the words that turn a setting off: off, false, no or none.
func IsOff(text string) bool { return isOneOf(text, "off", "false", "no", "none") }

func isOneOf(text string, words ...string) bool {
	return slices.Contains(words, strings.ToLower(strings.TrimSpace(text)))
}

var withoutSeparators = strings.NewReplacer("-", "", "_", "", " ", "")

// Closest returns the option of which text is most likely a misspelling, or "".
func Closest(text string, options []string) string {
	plain := func(s string) []rune {
		return []rune(withoutSeparators.Replace(strings.ToLower(s)))
	}
	typed := plain(text)
	best := ""
	bestDistance := min(2, len(typed)/3) + 1
	for _, option := range options {
		if d := distance(typed, plain(option)); d < bestDistance {
			best = option
			bestDistance = d
		}
	}
	return best
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b []rune) int {
	if gap := max(len(a)-len(b), len(b)-len(a)); gap > 2 {
		return gap
	}
	rows := make([][]int, len(a)+1)
	for i := range rows {
		rows[i] = make([]int, len(b)+1)
		for j := range rows[i] {
			if i == 0 || j == 0 {
				rows[i][j] = i + j
				continue
			}
			substitution := rows[i-1][j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			rows[i][j] = min(rows[i-1][j]+1, rows[i][j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				rows[i][j] = min(rows[i][j], rows[i-2][j-2]+1)
			}
		}
	}
	return rows[len(a)][len(b)]
}

// DidYouMean is "; did you mean X?" if an option is close, and otherwise the fallback.
func DidYouMean(text string, options []string, fallback string) string {
	if closest := Closest(text, options); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return fallback
}
