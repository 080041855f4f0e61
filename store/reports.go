package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/totals"
)

// ServicesWithRuns names every service that has had a run, whether or not it is still in the config.
func (s internalStore) ServicesWithRuns() []string {
	s.history.mu.Lock()
	defer s.history.mu.Unlock()
	var names []string
	for key := range s.history.subjects {
		if key.kind == serviceSubject {
			names = append(names, key.name)
		}
	}
	return names
}

// TimesWithRuns returns the stretches in which a service had scheduled runs, oldest first, for the UTC days that a range touches.
// They are made of quarters of an hour, or of whole days where format 1 kept no quarters.
func (s internalStore) TimesWithRuns(ctx context.Context, service string, within totals.Range) ([]totals.Range, error) {
	v, err := s.view(ctx, keyOf("", service))
	if err != nil {
		return nil, err
	}
	defer v.close()
	days, err := v.pieces(ctx, daily, within.From, within.To)
	if err != nil {
		return nil, fmt.Errorf("read when %s ran: %w", service, err)
	}
	var times []totals.Range
	add := func(start time.Time, length time.Duration) {
		if last := len(times) - 1; last >= 0 && times[last].To.Equal(start) {
			times[last].To = start.Add(length)
		} else {
			times = append(times, totals.Range{From: start, To: start.Add(length)})
		}
	}
	for _, d := range days {
		var parts quarters
		parts.unpack(d.quarters)
		var sum counts
		for i := range parts {
			sum.add(parts[i])
		}
		if sum != d.counts {
			add(d.start, day)
			continue
		}
		for i := range parts {
			if parts[i] != (counts{}) {
				add(d.start.Add(time.Duration(i)*quarter), quarter)
			}
		}
	}
	return times, nil
}

// OutagesDuring returns up to limit availability incidents that may overlap a range, in no order, and perhaps without their
// journeys and evidence. An empty service matches all.
func (s internalStore) OutagesDuring(ctx context.Context, service string, within totals.Range, limit int) ([]alerting.Incident, error) {
	s.mu.Lock()
	unsaved := maps.Clone(s.unsaved)
	s.mu.Unlock()

	// Trouble that began in the range can have opened its incident after it.
	const query = `SELECT json_remove(document, '$.evidence', '$.journeys', '$.told') FROM incidents
		WHERE kind = ?1 AND ?2 IN ('', service) AND coalesce(resolved_at, ?3) >= ?3
		AND (opened_at < ?4 OR unixepoch(document ->> 'since') * 1000 < ?4) LIMIT ?5`
	from, to := within.From.UnixMilli(), within.To.UnixMilli()
	incidents, err := documents[alerting.Incident](ctx, s.reader, query, string(alerting.Availability), service, from, to, limit)
	if err != nil {
		return nil, fmt.Errorf("read incidents: %w", err)
	}
	incidents = slices.DeleteFunc(incidents, func(i alerting.Incident) bool { return unsaved[i.ID] != nil })
	for _, i := range unsaved {
		if matches(alerting.IncidentQuery{Kind: alerting.Availability, Service: service}, *i) {
			incidents = append(incidents, *i)
		}
	}
	return incidents[:min(len(incidents), limit)], nil
}
