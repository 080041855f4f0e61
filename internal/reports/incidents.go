package reports

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
)

// longestTimeline is how many entries an incident keeps.
const longestTimeline = 100

func (b *builder) addIncidents(ctx context.Context) error {
	const most = 50_000
	outages, err := b.Store.OutagesDuring(ctx, b.report.Service, b.covered(), most+1)
	if err != nil {
		return err
	}
	if len(outages) > most {
		return refusal.Invalid(fmt.Sprintf("the range has more than %d incidents; choose a shorter one, or one service", most))
	}
	// An episode can reach into the range when the runs that were retracted with it do not, so this asks for all.
	falseAlarms, err := b.Store.Retractions(ctx, retractions.Query{Service: b.report.Service, WithoutRuns: true})
	if err != nil {
		return err
	}
	retracted := map[string]bool{}
	for _, r := range falseAlarms {
		retracted[r.ID()] = true
	}
	for _, outage := range outages {
		b.addEpisodes(outage, retracted)
	}
	for _, e := range b.Entries {
		if isByHand(e) && b.concerns(servicesOf(e)) {
			b.addIncident(Incident{
				ID: e.ID, Posted: true, Services: servicesOf(e), Title: titleOf(e), Impact: e.WorstImpact(),
				BeganAt: e.StartedAt(), EndedAt: b.endOf(e), Retracted: e.Retraction != nil,
			})
		}
	}
	slices.SortFunc(b.report.Incidents, func(x, y Incident) int { return cmp.Or(x.BeganAt.Compare(y.BeganAt), cmp.Compare(x.ID, y.ID)) })
	return nil
}

func isByHand(e record.Entry) bool { return e.Kind == record.Posted || e.Kind == record.Override }

func titleOf(e record.Entry) string {
	if e.Kind == record.Override {
		return "State set to " + strings.ReplaceAll(e.State, "_", " ")
	}
	return e.Heading()
}

// endOf is zero while an entry lasts. One that has left the page lasts no longer, though nobody has resolved it.
func (b *builder) endOf(e record.Entry) time.Time {
	var end time.Time
	if !e.EndedAt().After(b.report.MadeAt) {
		end = e.EndedAt()
	}
	switch r := e.Retraction; {
	case r != nil && (end.IsZero() || r.At.Before(end)):
		return r.At
	case e.Hidden && end.IsZero():
		return e.ChangedAt
	}
	return end
}

func (b *builder) addEpisodes(outage alerting.Incident, retracted map[string]bool) {
	episodes := outage.AllEpisodes()
	if first := episodes[0]; first.Number > 1 && first.Since.After(b.report.Covered.From) {
		b.notef("Incident %s of %s recurred so often that it no longer has its first %s. Their runs still count.",
			outage.ID, outage.Service, humanize.Count(first.Number-1, "episode"))
	}
	if len(outage.Timeline) >= longestTimeline {
		b.notef("Incident %s of %s has lost the middle of its long timeline, so acknowledgements may be missing.",
			outage.ID, outage.Service)
	}
	for n, e := range episodes {
		i := Incident{
			ID: outage.ID, Services: []string{outage.Service}, Title: e.Title, Severity: e.Severity, Impact: e.Impact,
			BeganAt: e.Since, OpenedAt: e.OpenedAt.In(b.zone), EndedAt: e.EndedAt,
			Retracted: retracted[alerting.Retraction{Incident: outage.ID, Episode: e.Number}.ID()],
		}
		if outage.Recurrences > 0 {
			i.Episode = e.Number
		}
		at, by := firstAcknowledgement(outage, e.OpenedAt)
		if isOfALaterEpisode := n+1 < len(episodes) && !at.Before(episodes[n+1].OpenedAt); !at.IsZero() && !isOfALaterEpisode {
			i.Acknowledged = &Acknowledgement{At: at.In(b.zone), By: by, Seconds: seconds(at.Sub(e.OpenedAt))}
		}
		b.addIncident(i)
	}
}

// firstAcknowledgement finds the first at or after a time. It reads the timeline, because the incident itself forgets an
// acknowledgement when it grows worse or opens again.
func firstAcknowledgement(outage alerting.Incident, from time.Time) (at time.Time, by string) {
	for _, entry := range outage.Timeline {
		if name, found := strings.CutPrefix(entry.Text, "acknowledged by "); found && !entry.At.Before(from) {
			return entry.At, name
		}
	}
	if outage.AcknowledgedAt.Before(from) {
		return time.Time{}, ""
	}
	return outage.AcknowledgedAt, outage.AcknowledgedBy
}

// addIncident gives an incident its durations, and adds it if some of it lies in the range.
func (b *builder) addIncident(i Incident) {
	lasted := Span{i.BeganAt, i.EndedAt}
	if i.EndedAt.IsZero() {
		lasted.Until = b.report.MadeAt
	} else {
		i.EndedAt = i.EndedAt.In(b.zone)
	}
	if b.touches(lasted) {
		i.BeganAt = i.BeganAt.In(b.zone)
		i.Seconds, i.SecondsInRange = seconds(lasted.length()), seconds(lasted.within(b.report.Covered).length())
		b.report.Incidents = append(b.report.Incidents, i)
	}
}

// touches reports whether some of a span lies in the range. That can be a single moment, as for a post that was resolved at once.
func (b *builder) touches(s Span) bool {
	covered := b.report.Covered
	return s.From.Before(covered.Until) && (s.Until.After(covered.From) || !s.From.Before(covered.From))
}

func seconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }

func servicesOf(e record.Entry) []string {
	var services []string
	for _, c := range e.Components {
		services = append(services, c.Service)
	}
	return services
}
