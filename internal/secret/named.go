package secret

import (
	"slices"
	"strings"
)

// HideNamed hides the values in "name": "value", "name": 123 and name=value whose names suggest a secret. It is for
// text of which nothing else is known. A value that starts with one of labels has been dealt with, and stays.
func HideNamed(text string, labels ...string) string {
	var spans []span
	// A bare value can hold further pairs, as in a=b;c=d. Those that are hidden with it need not be looked at again.
	bareEnd := 0
	for start, end := nextName(text, 0); start < len(text); start, end = nextName(text, end) {
		valueStart, length := valueAfter(text, end)
		isBare := valueStart == end+1
		if length == nil || isBare && end < bareEnd || !Suggests(text[start:end]) {
			continue
		}
		rest := text[valueStart:]
		if slices.ContainsFunc(labels, func(label string) bool { return strings.HasPrefix(rest, label) }) {
			continue
		}
		valueEnd := valueStart + length(rest)
		if valueEnd > valueStart {
			spans = append(spans, span{valueStart, valueEnd, Hidden})
		}
		if isBare {
			bareEnd = valueEnd
		}
	}
	return cover(text, spans)
}

func isInName(c byte) bool { return isInWord(c) || c == '.' || c == '-' }

func nextName(text string, from int) (start, end int) {
	start = from
	for start < len(text) && !isInName(text[start]) {
		start++
	}
	end = start
	for end < len(text) && isInName(text[end]) {
		end++
	}
	return start, end
}

const whiteSpace = " \t\n\f\r"

// valueAfter finds where the value of the name that ends at nameEnd starts, and how to measure it. length is nil if no
// value follows.
func valueAfter(text string, nameEnd int) (start int, length func(string) int) {
	rest := text[nameEnd:]
	if strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, "==") {
		return nameEnd + 1, bareLength
	}
	rest, isQuoted := strings.CutPrefix(rest, `"`)
	if !isQuoted {
		return 0, nil
	}
	rest, isMember := strings.CutPrefix(strings.TrimLeft(rest, whiteSpace), ":")
	if !isMember {
		return 0, nil
	}
	rest = strings.TrimLeft(rest, whiteSpace)
	start = len(text) - len(rest)
	if strings.HasPrefix(rest, `"`) {
		return start + 1, quotedLength
	}
	return start, numberLength
}

func bareLength(text string) int {
	if end := strings.IndexAny(text, `"&`+whiteSpace); end >= 0 {
		return end
	}
	return len(text)
}

// quotedLength measures up to the closing quote, or to the end of a text that was cut.
func quotedLength(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}

func numberLength(text string) int {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || !isDigit(digits[0]) {
		return 0
	}
	return len(text) - len(strings.TrimLeft(digits, "0123456789."))
}
