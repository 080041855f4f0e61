package publish

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/public"
)

// historyTimeout bounds one reading of all components' history.
const historyTimeout = 15 * time.Second

// Source makes the status page's view. Its methods return public data only, and not even an error.
type Source struct {
	catalog Catalog
	monitor Monitor
	records *Records
	runs    totals.Reader
	logger  *slog.Logger

	// mu is never held while storage is read. The maps are by the id of the component.
	mu      sync.Mutex
	cal     *calendar
	digest  *digest
	tallies map[string]*tally
	bars    map[string]*bars
	months  []public.Month
	states  map[string]public.State
	// changedAt is when a view first showed the component's present state.
	changedAt map[string]time.Time
	// failing keeps a broken disk from being logged at every attempt.
	failing bool
}

// NewSource returns a source whose views have no bars until [Source.RefreshHistory] is called.
func NewSource(catalog Catalog, monitor Monitor, history History, logger *slog.Logger) *Source {
	return &Source{
		catalog: catalog, monitor: monitor, logger: logger,
		records: NewRecords(catalog, monitor, history, nil), runs: totals.ReaderOf(history),
		tallies: map[string]*tally{}, bars: map[string]*bars{}, states: map[string]public.State{}, changedAt: map[string]time.Time{},
	}
}

// Succeed takes the history of the source that this one replaces, until it has read its own. Call it before any view.
func (s *Source) Succeed(former *Source) {
	former.mu.Lock()
	defer former.mu.Unlock()
	for id, t := range former.tallies {
		s.tallies[id] = &tally{first: t.first, days: t.days, since: t.since}
	}
	if !s.records.isStored && !former.records.isStored {
		s.records.record = former.records.record
		s.records.record.List(s.catalog.listed(), time.Now())
	}
}

// View returns what customers are to see. It does not read storage, so it answers even while the disk is stuck.
func (s *Source) View(now time.Time) public.View {
	rec := s.records.present(now)
	s.mu.Lock()
	defer s.mu.Unlock()
	cal := s.calendar(now)
	entries := rec.Entries()
	isNew := !s.digest.isOf(entries, cal, now)
	if isNew {
		s.digest = digestOf(entries, s.componentIDs(rec), cal, now)
	}
	d := s.digest

	view := public.View{Zone: s.catalog.Zone, Incidents: d.incidents, Maintenance: d.maintenance, Retracted: d.retracted}
	var pasts []past
	for _, c := range s.catalog.Components {
		listing, isPublic := rec.Listing(c.Service)
		if !isPublic {
			continue // a reload has just made it private
		}
		component := s.component(listing, now)
		component.Description = c.Description
		if t := s.tallies[listing.ID]; t != nil {
			p := past{cal: cal, tally: t, own: d.marks[listing.ID], page: d.marks[wholePage]}
			b := s.bars[listing.ID]
			if b == nil || !p.givesSameBars(b.of) {
				b, isNew = p.bars(), true
				s.bars[listing.ID] = b
			}
			b.of.own, b.of.page = p.own, p.page // so that the former marks can be freed
			component.Days, component.Uptime, component.Since = b.days, b.uptime, b.since
			pasts = append(pasts, b.of)
		}
		view.Components = append(view.Components, component)
	}
	if isNew {
		s.months = monthsOf(pasts, d.marks, cal)
	}
	view.Months = s.months
	view.State = public.Worst(public.Overall(view.Components), d.standing.banner)
	return view
}

func (s *Source) component(c record.Listing, now time.Time) public.Component {
	status, _ := s.monitor.Service(c.Service) // an unknown service has no data
	state, isByHand := s.digest.standing.stateOf(c.ID, status, now)
	if !s.records.isStored && s.digest.standing.detected[c.ID] == "" {
		// Another program's monitor need not keep incidents, nor say when its maintenance is.
		if status.InMaintenance {
			state = public.Worst(public.UnderMaintenance, s.digest.standing.told[c.ID])
		} else if state != public.UnderMaintenance {
			state = public.Worst(state, stateOf(status.Impact))
		}
	}
	wasPrivate := !c.Spans[len(c.Spans)-1].From.IsZero()
	if wasPrivate && status.InMaintenance && state == public.Operational && !isByHand {
		state = public.UnderMaintenance // a window that began while it was private has no entry
	}
	if state != s.states[c.ID] {
		s.states[c.ID], s.changedAt[c.ID] = state, now
	}
	return public.Component{
		ID: c.ID, Name: c.Name, FullName: c.FullName(), Group: c.Group,
		State: state, Undecided: state == public.NoData && status.Withheld && !status.InReview && !isByHand,
	}
}

func (s *Source) componentIDs(rec *record.Record) []string {
	var ids []string
	for _, c := range s.catalog.Components {
		if listing, isPublic := rec.Listing(c.Service); isPublic {
			ids = append(ids, listing.ID)
		}
	}
	return ids
}

func (s *Source) calendar(now time.Time) *calendar {
	if s.cal == nil || !s.cal.isToday(now) {
		s.cal = newCalendar(now, cmp.Or(s.catalog.Zone, time.UTC))
	}
	return s.cal
}

// RefreshHistory reads storage for the views that follow. It reads only what may have changed, so it can be called often.
// If it fails, the views keep the history that was read before.
func (s *Source) RefreshHistory(ctx context.Context) {
	err := s.readHistory(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !s.failing && ctx.Err() == nil {
		s.logger.Error("the status page cannot read its history", "error", err)
	}
	s.failing = err != nil
}

func (s *Source) readHistory(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	rec, err := s.records.Record(ctx)
	if err != nil {
		return err
	}
	for _, due := range s.dueReadings(rec) {
		fresh, err := readTally(ctx, s.runs, due)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.tallies[due.listing.ID] = fresh
		s.mu.Unlock()
	}
	return nil
}

// reading is a component whose runs are to be read.
type reading struct {
	listing record.Listing
	cal     *calendar
	former  *tally
	// correctedAt is when an operator last changed one of the component's detected incidents.
	correctedAt time.Time
	declared    declared
}

func (r reading) lastAt() time.Time {
	if r.former == nil {
		return time.Time{}
	}
	return r.former.readAt
}

// dueReadings puts the stalest first, so that a disk too slow for all of them leaves none out for good.
func (s *Source) dueReadings(rec *record.Record) []reading {
	outages := declaredIn(rec.Entries())
	correctedAt := map[string]time.Time{}
	for _, e := range rec.Entries() {
		for _, source := range e.Sources {
			correctedAt[source.Component.ID] = pick.Later(e.ChangedAt, correctedAt[source.Component.ID])
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	var due []reading
	for _, c := range s.catalog.Components {
		listing, isPublic := rec.Listing(c.Service)
		r := reading{listing, s.calendar(now), s.tallies[listing.ID], correctedAt[listing.ID], outages[listing.ID]}
		hasNews := !r.lastAt().After(pick.Later(s.changedAt[listing.ID], r.correctedAt)) || !slices.Equal(r.former.declared, r.declared)
		if isPublic && (hasNews || now.Sub(r.lastAt()) >= todayEvery) {
			due = append(due, r)
		}
	}
	slices.SortStableFunc(due, func(a, b reading) int { return a.lastAt().Compare(b.lastAt()) })
	return due
}
