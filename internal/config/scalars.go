package config

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// typed quotes the value for an error message. It is as written in the file, so it never shows what a variable holds.
func (v value) typed() string { return strconv.Quote(humanize.Cut(v.node.Value, 60)) }

func (v value) word() string { return strings.ToLower(strings.TrimSpace(v.text())) }

func (v value) isOn() bool  { return v.isText() && humanize.IsOn(v.text()) }
func (v value) isOff() bool { return v.isText() && humanize.IsOff(v.text()) }

func (v value) boolean(fallback bool) bool { return v.switched(fallback, "true or false") }
func (v value) onOrOff() bool              { return v.switched(true, "on or off") }

// switched takes every word for on and for off. expected has the two that an error suggests.
func (v value) switched(fallback bool, expected string) bool {
	switch text := v.text(); {
	case humanize.IsOn(text):
		return true
	case humanize.IsOff(text):
		return false
	case v.present():
		v.spoilf("%s must be %s, not %s", v.key, expected, v.typed())
	}
	return fallback
}

func (v value) integer(fallback, least, most int) int {
	if !v.present() {
		return fallback
	}
	n, err := strconv.Atoi(strings.TrimSuffix(v.word(), ".0"))
	if err != nil || n < least || n > most {
		v.spoilf("%s must be a whole number from %d to %d, not %s", v.key, least, most, v.typed())
		return fallback
	}
	return n
}

// duration accepts zero only if least is zero.
func (v value) duration(fallback, least time.Duration) time.Duration {
	if !v.present() {
		return fallback
	}
	d, err := humanize.ParseDuration(v.text())
	switch {
	case err != nil && strings.Contains(v.node.Value, "${"):
		v.spoilf("%s is not a duration, such as 10s", v.typed())
	case err != nil:
		v.spoilf("%s: %s is not a duration: %v", v.key, v.typed(), err)
	case d < least:
		v.spoilf("%s must be at least %s, not %s; write a duration such as 10s, or leave it out", v.key, least, v.typed())
	default:
		return d
	}
	return fallback
}

func (v value) isPercentage() bool { return strings.HasSuffix(v.word(), "%") }

// percentage returns a share from 0 to 1. The sign is required, since a bare 1 could be 1% or all.
func (v value) percentage(fallback, most float64) float64 {
	if !v.present() {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(v.word(), "%")), 64)
	if err != nil || !v.isPercentage() || !(n >= 0 && n/100 <= most) {
		highest := strconv.FormatFloat(most*100, 'g', 8, 64)
		v.spoilf("%s must be a percentage from 0%% to %s%%, with its %% sign, not %s", v.key, highest, v.typed())
		return fallback
	}
	return n / 100
}

var sizePattern = lazyregexp.New(`^(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?$`)

func (v value) size(fallback, least, most int64) int64 {
	if !v.present() {
		return fallback
	}
	var n float64
	if m := sizePattern.FindStringSubmatch(v.word()); m != nil {
		n, _ = strconv.ParseFloat(m[1], 64) // the pattern has checked it
		base := 1000.0
		if m[3] == "i" {
			base = 1024
		}
		n *= math.Pow(base, float64(strings.Index(" kmgt", m[2])))
	}
	if n < float64(least) || n > float64(most) {
		v.spoilf("%s must be a size from %d to %d bytes, such as 512KiB or 4MB, not %s", v.key, least, most, v.typed())
		return fallback
	}
	return int64(n)
}

// choice reads one of the options, in any case.
func choice[T ~string](v value, fallback T, options ...T) T {
	word := T(v.word())
	if slices.Contains(options, word) {
		return word
	}
	if v.present() {
		v.spoilf("%s must be one of %s, not %s", v.key, strings.Join(asStrings(options), ", "), v.typed())
	}
	return fallback
}

// choices declares and reads a key that lists some of the options.
func choices[T ~string](o *object, key, description string, options ...T) []T {
	return each(o.get(key, scalars, description, asStrings(options)...), func(v value) T { return choice(v, "", options...) })
}

func asStrings[T ~string](options []T) []string {
	texts := make([]string, len(options))
	for i, option := range options {
		texts[i] = string(option)
	}
	return texts
}

// zone is nil if the value is absent.
func (v value) zone() *time.Location {
	if !v.present() {
		return nil
	}
	name := strings.TrimSpace(v.text())
	if strings.EqualFold(name, "UTC") {
		return time.UTC
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		v.spoilf("unknown time zone %s; use a name such as Europe/Berlin or America/New_York", v.typed())
	}
	return zone
}

// parsedURL never quotes the value, since a URL can be a secret.
func (v value) parsedURL() *url.URL {
	u, err := url.Parse(strings.TrimSpace(v.text()))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		if v.present() {
			v.spoilf("%s must be a URL that starts with https:// or http://", v.key)
		}
		return &url.URL{}
	}
	return u
}

func (v value) url() string { return v.parsedURL().String() }

func (v value) header() http.Header {
	header := http.Header{}
	for _, e := range v.entries() {
		text := strings.TrimSpace(e.text())
		if !httpguts.ValidHeaderFieldName(e.key) || !httpguts.ValidHeaderFieldValue(text) {
			e.name.problemf("%q is not a valid header name, or its value holds a line break", e.key)
		}
		header.Add(e.key, text)
	}
	return header
}

// moment reads a date and time. Without an offset it needs a zone, since a guess would move a window by hours.
func (v value) moment(zone *time.Location) time.Time {
	if !v.present() {
		return time.Time{}
	}
	t, err := humanize.ParseTime(v.word(), zone)
	if errors.Is(err, humanize.ErrNoZone) {
		v.spoilf("%s has no time zone; end it with Z or an offset such as +02:00, or add timezone", v.key)
	} else if err != nil {
		v.spoilf("%s must be a date and time such as 2027-01-31 22:00, not %s", v.key, v.typed())
	}
	return t
}
