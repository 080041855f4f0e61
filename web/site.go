package web

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

// Site is what the status page shows, and how it looks. Nothing but Title is required.
type Site struct {
	Title string
	// URL is the page's public address, which feeds and the API need for their links.
	URL string
	// Accent is a colour such as #2457d6. Logo is an image of type LogoType.
	Accent      string
	Logo        []byte
	LogoType    string
	Links       []Link
	Components  []Component
	Maintenance []alerting.Maintenance
}

// Link is shown at the top of the page.
type Link struct{ Name, URL string }

// Component is a service as customers know it. Service itself is never shown.
type Component struct{ Service, Name, Group, Description string }

// publicID is stable, and does not give away the name that it is made from.
func publicID(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + " " + name))
	return hex.EncodeToString(sum[:6])
}

const historyDays = 90

// state is a component's state in Statuspage's words, with one of probe's own.
type state string

const (
	operational      state = "operational"
	underMaintenance state = "under_maintenance"
	noData           state = "no_data"
	degraded         state = "degraded_performance"
	partialOutage    state = "partial_outage"
	majorOutage      state = "major_outage"
)

var statesBestFirst = []state{operational, underMaintenance, noData, degraded, partialOutage, majorOutage}

func worst(a, b state) state {
	if slices.Index(statesBestFirst, b) > slices.Index(statesBestFirst, a) {
		return b
	}
	return a
}

func (s state) Label() string {
	return map[state]string{
		operational: "Operational", underMaintenance: "Under maintenance", noData: "No data", degraded: "Degraded performance",
		partialOutage: "Partial outage", majorOutage: "Major outage",
	}[s]
}

// Tone picks the colour and the icon.
func (s state) Tone() string {
	return map[state]string{operational: "ok", underMaintenance: "planned", noData: "none", degraded: "warn", partialOutage: "partial", majorOutage: "bad"}[s]
}

func stateOf(impact alerting.Impact) state {
	return cmp.Or(map[alerting.Impact]state{
		alerting.Slowness: degraded, alerting.PartialOutage: partialOutage, alerting.MajorOutage: majorOutage,
	}[impact], operational)
}

func currentState(s alerting.ServiceStatus) state {
	switch {
	case s.InMaintenance:
		return underMaintenance
	case s.Impact != "":
		return stateOf(s.Impact)
	case s.Verdict == "" || slices.ContainsFunc(s.Journeys, func(j alerting.JourneyStatus) bool { return j.Verdict == alerting.NoData }) || len(s.Journeys) == 0:
		return noData
	}
	return operational
}

// publicView is everything that the public listener knows. No route can show what is not in here.
type publicView struct {
	State       state
	Components  []componentView
	Incidents   []publicIncident // newest first
	Maintenance []publicMaintenance
}

type componentView struct {
	ID, Name, Group, Description string
	State                        state
	// Uptime is "" without runs.
	Uptime string
	Days   []dayView
}

type dayView struct {
	State state
	Label string
}

// Headline sums up the page.
func (v publicView) Headline() string {
	if len(v.Components) == 0 {
		return "No components are published"
	}
	return map[state]string{
		operational: "All systems operational", underMaintenance: "Maintenance in progress", noData: "Some systems have no recent data",
		degraded: "Some systems are slow", partialOutage: "Partial outage", majorOutage: "Major outage",
	}[v.State]
}

// overall calls it a major outage only if most components have one.
func overall(components []componentView) state {
	result, major := operational, 0
	for _, c := range components {
		if result = worst(result, c.State); c.State == majorOutage {
			major++
		}
	}
	switch {
	case len(components) == 0:
		return noData
	case result == majorOutage && 2*major <= len(components):
		return partialOutage
	}
	return result
}

// uptimeOf is the one place where rollups become an uptime figure. It is "" without runs.
func uptimeOf(rollups ...alerting.Rollup) string {
	var total alerting.Counts
	for _, r := range rollups {
		total.Add(r.Counts)
	}
	if share, ok := total.Uptime(); ok {
		return humanize.Uptime(share)
	}
	return ""
}

func dayOf(r alerting.Rollup) dayView {
	share, hasRuns := r.Uptime()
	day := dayView{operational, r.Start.Format("2 Jan 2006") + ": "}
	switch {
	case !hasRuns:
		day.State = noData
	case share < 0.95:
		day.State = majorOutage
	case share < 0.99 || r.Failed > r.Leaked:
		day.State = partialOutage
	case r.Slow*20 >= r.Runs:
		day.State = degraded
	}
	if r.Maintenance > 0 && (day.State == operational || day.State == noData) {
		day.State = underMaintenance
	}
	if day.Label += day.State.Label(); hasRuns {
		day.Label += ", " + uptimeOf(r) + " uptime"
	}
	return day
}

type groupView struct {
	Name       string
	State      state
	Components []componentView
}

// Groups are in the order of their first components.
func (v publicView) Groups() []groupView {
	var groups []groupView
	for _, c := range v.Components {
		i := slices.IndexFunc(groups, func(g groupView) bool { return g.Name == c.Group })
		if i < 0 {
			i, groups = len(groups), append(groups, groupView{Name: c.Group})
		}
		groups[i].Components = append(groups[i].Components, c)
	}
	for i, g := range groups {
		groups[i].State = overall(g.Components)
	}
	return groups
}

type publicMaintenance struct {
	ID, Name, Description string
	Start, End            time.Time
	// Status is scheduled, in_progress or completed.
	Status     string
	Components []string // ids
}

// maintenanceAt lists the windows that touch a public component: each one's current or next, or else its last.
func (s Site) maintenanceAt(now time.Time) []publicMaintenance {
	var all []publicMaintenance
	for _, m := range s.Maintenance {
		start, end, pending := m.Occurrence(now)
		window := publicMaintenance{
			ID: publicID("maintenance", m.Name+start.UTC().String()), Name: m.Name, Description: m.Description,
			Start: start.UTC(), End: end.UTC(), Status: "scheduled",
		}
		for _, c := range s.Components {
			if len(m.Services) == 0 || slices.Contains(m.Services, c.Service) {
				window.Components = append(window.Components, publicID("component", c.Service))
			}
		}
		if !pending {
			window.Status = "completed"
		} else if !now.Before(start) {
			window.Status = "in_progress"
		}
		if len(window.Components) > 0 && !start.IsZero() {
			all = append(all, window)
		}
	}
	slices.SortStableFunc(all, func(a, b publicMaintenance) int { return a.Start.Compare(b.Start) })
	return all
}
