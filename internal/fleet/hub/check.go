package hub

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/humanize"
)

// What an agent says ends up in titles, labels and tables. Names must be such as a config could have, and text is cut to size.
const (
	longestName    = 200
	longestText    = 1000
	mostConditions = 20
	mostFindings   = 20
	mostLabels     = 64
	mostRanges     = 1000
)

func checkName(what, name string) error {
	// The config's limit is on each part of a name that a matrix or a namespace has added to.
	isTooLong := utf8.RuneCountInString(name) > 3*longestName
	if name == "" || isTooLong || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return fmt.Errorf("%q is not the name of a %s", humanize.Line(name, 40), what)
	}
	return nil
}

func checkReport(r *wire.Report) error {
	err := checkName("start of an agent", r.Boot)
	if r.SentAt.IsZero() {
		err = errors.New("it does not say when it was sent")
	}
	if own, wrong := shard.Parse(r.Shard); r.Shard != "" && (wrong != nil || own.String() != r.Shard) {
		err = fmt.Errorf("%q is not a shard", humanize.Line(r.Shard, 40))
	} else if own.Count == 1 {
		r.Shard = ""
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		err = cmp.Or(err, checkName("journal", run.Journal), checkName("journey", run.Run.Journey))
		if run.Run.Service != "" { // a run that outlasted its journey has none
			err = cmp.Or(err, checkName("service", run.Run.Service))
		}
	}
	for service, readiness := range r.Readiness {
		err = cmp.Or(err, checkName("service", service))
		if !readiness.Known() {
			readiness.State = alerting.Unknown
		}
		readiness.Detail = humanize.Line(readiness.Detail, longestText)
		r.Readiness[service] = readiness
	}
	for _, found := range r.Evidence {
		trimEvidence(found)
	}
	if r.Beat != nil {
		err = cmp.Or(err, checkBeat(r.Beat))
	}
	if r.Outline != nil {
		err = cmp.Or(err, checkOutline(r.Outline))
	}
	return err
}

func first[T any](all []T, most int) []T { return all[:min(len(all), most)] }

func trimEvidence(found *alerting.Evidence) {
	if found == nil {
		return
	}
	found.Findings, found.RuledOut = first(found.Findings, mostFindings), first(found.RuledOut, mostFindings)
	for _, findings := range [][]alerting.Finding{found.Findings, found.RuledOut} {
		for i := range findings {
			f := &findings[i]
			f.Code, f.Subject = humanize.Line(f.Code, longestName), humanize.Line(f.Subject, longestName)
			f.Text = humanize.Line(f.Text, longestText)
		}
	}
	found.Gaps = first(found.Gaps, mostFindings)
	for i, gap := range found.Gaps {
		found.Gaps[i] = humanize.Line(gap, longestText)
	}
	found.Journey, found.Signature = humanize.Line(found.Journey, 3*longestName), humanize.Line(found.Signature, longestName)
	found.TraceURL = "" // the hub makes its own links
}

func checkBeat(b *wire.Beat) (err error) {
	if len(b.Conditions) > mostConditions {
		return fmt.Errorf("it has %d conditions, and may have %d", len(b.Conditions), mostConditions)
	}
	b.Release, b.Outline, b.Backlog = humanize.Line(b.Release, 60), humanize.Line(b.Outline, longestName), max(b.Backlog, 0)
	b.Sent = first(b.Sent, mostRanges)
	for _, sent := range b.Sent {
		err = cmp.Or(err, checkName("journal", sent.Journal))
	}
	for subject, c := range b.Conditions {
		err = cmp.Or(err, checkName("condition", subject))
		if c.Severity != alerting.Critical {
			c.Severity = alerting.Warning
		}
		c.Title, c.Detail = humanize.Line(c.Title, longestName), humanize.Line(c.Detail, longestText)
		b.Conditions[subject] = c
	}
	return err
}

func checkOutline(o *wire.Outline) (err error) {
	const longestInterval = 10 * 366 * 24 * time.Hour
	o.Digest = humanize.Line(o.Digest, longestName)
	for _, j := range o.Journeys {
		err = cmp.Or(err, checkName("journey", j.Name), checkName("service", j.Service))
		isSound := j.Interval > 0 && j.Interval <= longestInterval && j.Timeout >= 0 && j.Timeout <= longestInterval &&
			j.Rule.Tolerate >= 0 && j.Rule.Tolerate < 1 && j.Rule.Consecutive >= 0 &&
			len(j.Labels) <= mostLabels && len(j.Digest) <= longestName && len(j.Cron) <= longestText
		if !isSound {
			err = cmp.Or(err, fmt.Errorf("the journey %q has settings that no config can have", humanize.Line(j.Name, 40)))
		}
		if j.Namespace != "" {
			err = cmp.Or(err, checkName("namespace", j.Namespace))
		}
		for name, value := range j.Labels {
			err = cmp.Or(err, checkName("label", name), checkName("label's value", cmp.Or(value, name)))
		}
	}
	return err
}
