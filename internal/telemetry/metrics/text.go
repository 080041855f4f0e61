package metrics

import (
	"bufio"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// text writes the series of one family in Prometheus's text format, byte for byte as client_golang would.
// That library makes several objects of each series first, which at 10,000 journeys would be most of a scrape's cost.
//
// Labels are in alphabetical order: fleet_role, journey, location, and then service with the family's label before or after it.
type text struct {
	out *bufio.Writer
	// role and location are whole labels with their commas, or empty.
	role, location string
	family         *family
	// journey and service are the escaped names that the next series are about.
	journey, service string

	begun bool
	err   error
}

var escaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

// escape makes a label's value fit to stand between quotes.
func escape(value string) string { return escaper.Replace(value) }

// labelIfAny spells a label that others follow.
func labelIfAny(name, value string) string {
	if value == "" {
		return ""
	}
	return name + `="` + escape(value) + `",`
}

// value writes a series of a family that has no label of its own.
func (t *text) value(value float64) { t.labelled("", value) }

func (t *text) timeIfAny(at time.Time) {
	if !at.IsZero() {
		t.value(float64(at.Unix()))
	}
}

// labelled writes the series that has the given value of the family's label.
func (t *text) labelled(label string, value float64) {
	t.end(t.begin(t.out.AvailableBuffer(), "", label), value)
}

// boundLabels ends each bucket's labels.
var boundLabels = func() (labels [len(bounds)]string) {
	for i, bound := range bounds {
		labels[i] = fmt.Sprintf(`,le="%g"`, bound)
	}
	return labels
}()

// histogram takes buckets that are not cumulative.
func (t *text) histogram(buckets *[len(bounds)]uint64, count uint64, sum float64) {
	var room [256]byte
	start := t.begin(room[:0], "_bucket", "")
	var below uint64
	for i, bound := range boundLabels {
		below += buckets[i]
		t.end(appendAll(append(t.out.AvailableBuffer(), start...), bound), float64(below))
	}
	t.end(appendAll(append(t.out.AvailableBuffer(), start...), `,le="+Inf"`), float64(count))
	t.end(t.begin(t.out.AvailableBuffer(), "_sum", ""), sum)
	t.end(t.begin(t.out.AvailableBuffer(), "_count", ""), float64(count))
}

// begin appends a series' name and labels, without the closing brace.
func (t *text) begin(line []byte, suffix, label string) []byte {
	f := t.family
	line = appendAll(line, f.name, suffix, "{", t.role)
	if f.ofService == nil {
		line = appendAll(line, `journey="`, t.journey, `",`)
	}
	line = append(line, t.location...)
	switch {
	case f.label == "":
		return appendAll(line, `service="`, t.service, `"`)
	case f.label < "service":
		return appendAll(line, f.label, `="`, escape(label), `",service="`, t.service, `"`)
	default:
		return appendAll(line, `service="`, t.service, `",`, f.label, `="`, escape(label), `"`)
	}
}

// end finishes a line, and writes it.
func (t *text) end(line []byte, value float64) {
	line = append(line, "} "...)
	if value >= 0 && value < 1e6 && value == math.Trunc(value) {
		line = strconv.AppendInt(line, int64(value), 10) // the same digits, far more cheaply
	} else {
		line = strconv.AppendFloat(line, value, 'g', -1, 64)
	}
	line = append(line, '\n')
	if !t.begun { // a family without series has no heading either
		t.begun = true
		f := t.family
		line = append(fmt.Appendf(nil, "# HELP %s %s\n# TYPE %s %s\n", f.name, f.help, f.name, f.kind), line...)
	}
	_, t.err = t.out.Write(line) // the writer keeps its first error
}

func appendAll(line []byte, parts ...string) []byte {
	for _, part := range parts {
		line = append(line, part...)
	}
	return line
}
