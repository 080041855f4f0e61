// Package humanize reads and writes durations, counts and text in the forms that people use.
package humanize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Duration gives "80 ms", "5.0 s", "23 min" or "2 h 5 min".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(big, small time.Duration, bigUnit, smallUnit string) string {
		rounded := d.Round(small)
		if rest := rounded % big / small; rest != 0 {
			return fmt.Sprintf("%d %s %d %s", rounded/big, bigUnit, rest, smallUnit)
		}
		return fmt.Sprintf("%d %s", rounded/big, bigUnit)
	}
	switch {
	case d <= 0:
		return "0 ms"
	case d < 9950*time.Microsecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < 999500*time.Microsecond:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	case d < 9950*time.Millisecond:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < 59500*time.Millisecond:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 10*time.Minute:
		return pair(time.Minute, time.Second, "min", "s")
	case d < time.Hour-30*time.Second:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < day-30*time.Second:
		return pair(time.Hour, time.Minute, "h", "min")
	}
	return pair(day, time.Hour, "d", "h")
}

// Count gives "1 run" or "3 runs".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Uptime writes a share as a percentage, rounded down, so that one failure is never shown as 100%.
func Uptime(share float64) string {
	if share >= 1 {
		return "100%"
	}
	digits := 2
	if share > 0.9999 {
		digits = 3
	}
	scale := math.Pow10(digits)
	return strconv.FormatFloat(min(math.Floor(share*100*scale+1e-6), 100*scale-1)/scale, 'f', digits, 64) + "%"
}

// Cut shortens text to at most limit characters.
func Cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// Line makes outside text safe for a terminal or a log: valid UTF-8, on one line, of at most limit characters.
func Line(text string, limit int) string {
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	line := make([]rune, 0, 256) // on the stack, and enough for most lines
	for word := range strings.FieldsFuncSeq(strings.ToValidUTF8(text, "\uFFFD"), isGap) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		for _, r := range word {
			line = append(line, r)
			if len(line) > limit {
				return string(line[:limit-1]) + "…"
			}
		}
	}
	return string(line)
}

// Printable replaces with a space each character that has no shape, such as a line break or a mark of text direction.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// List joins at most shown names, and counts the rest.
func List(names []string, shown int) string {
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// ShellWord quotes a name so that a command with it can be pasted.
func ShellWord(name string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"
	if strings.Trim(name, safe) == "" {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// Step names a step in a sentence. One that has no name of its own is already called "step N".
func Step(name string) string { return "step " + strings.TrimPrefix(name, "step ") }

// Markdown makes plain text read the same once it has been rendered as Markdown.
var Markdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "`", "\\`", "[", `\[`, "<", `\<`, "|", `\|`, "&", `\&`).Replace
