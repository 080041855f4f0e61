package publish

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

// Services reports the current state of a service.
type Services interface {
	Service(name string) (alerting.ServiceStatus, bool)
}

// Monitor reports the current state of services, incidents and bulletins.
type Monitor interface {
	Services
	OpenIncidents() []alerting.Incident
	Bulletins() []alerting.Bulletin
}

// History reads stored uptime and incidents.
type History interface {
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
}

// historyTimeout bounds one reading of all components' history.
const historyTimeout = 15 * time.Second

// Source makes the status page's view. Its methods return public data only, and not even an error.
type Source struct {
	catalog Catalog
	monitor Monitor
	history History
	logger  *slog.Logger

	stored atomic.Pointer[stored]
	// failing keeps a broken disk from being logged at every attempt.
	failing atomic.Bool
}

// stored is the part of the view that comes from storage. Its maps are by service.
type stored struct {
	uptime  map[string]string
	days    map[string][]public.Day
	outages []outage
}

// NewSource returns a source whose views have no history until [Source.RefreshHistory] is called.
func NewSource(catalog Catalog, monitor Monitor, history History, logger *slog.Logger) *Source {
	s := &Source{catalog: catalog, monitor: monitor, history: history, logger: logger}
	s.stored.Store(&stored{})
	return s
}

// View returns what customers are to see. It does not read storage, so it answers even while the disk is stuck.
func (s *Source) View(now time.Time) public.View {
	past := s.stored.Load()
	bulletins := s.monitor.Bulletins()
	outages := append(currentOutages(s.monitor, s.monitor.OpenIncidents()), past.outages...)
	view := public.View{Incidents: s.catalog.incidents(outages, bulletins), Maintenance: s.catalog.maintenanceAt(now)}
	posted := postedStates(bulletins)
	ongoing := ongoingStates(view.Incidents)
	for _, c := range s.catalog.Components {
		status, _ := s.monitor.Service(c.Service) // an unknown service has no data
		id := componentID(c.Service)
		state := detectedState(status)
		if state == public.NoData {
			// No recovery has been seen, so the component must not contradict an incident that the page shows as ongoing.
			state = public.Worst(state, ongoing[id])
		}
		state = public.Worst(state, posted[c.Service])
		view.Components = append(view.Components, public.Component{
			ID:          id,
			Name:        c.Name,
			Group:       c.Group,
			Description: c.Description,
			State:       state,
			Undecided:   state == public.NoData && status.Withheld,
			Uptime:      past.uptime[c.Service],
			Days:        past.days[c.Service],
		})
	}
	view.State = public.Overall(view.Components)
	return view
}

// RefreshHistory reads storage for the views that follow. If that fails, they keep the history that was read before.
func (s *Source) RefreshHistory(ctx context.Context) {
	fresh, err := s.readHistory(ctx)
	wasFailing := s.failing.Swap(err != nil)
	if err == nil {
		s.stored.Store(fresh)
	} else if !wasFailing && ctx.Err() == nil {
		s.logger.Error("the status page cannot read its history", "error", err)
	}
}

func (s *Source) readHistory(ctx context.Context) (*stored, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	now := time.Now()
	from := now.AddDate(0, 0, 1-public.HistoryDays)
	fresh := &stored{uptime: map[string]string{}, days: map[string][]public.Day{}}
	for _, c := range s.catalog.Components {
		days, err := s.history.Rollups(ctx, alerting.RollupQuery{Service: c.Service, Daily: true, From: from, To: now})
		if err != nil {
			return nil, err
		}
		fresh.uptime[c.Service] = Uptime(days...)
		for _, day := range days {
			fresh.days[c.Service] = append(fresh.days[c.Service], dayOf(day))
		}

		latest := alerting.IncidentQuery{Service: c.Service, Kind: alerting.Availability, Limit: incidentsPerComponent}
		incidents, err := s.history.Incidents(ctx, latest)
		if err != nil {
			return nil, err
		}
		for _, i := range incidents {
			if !i.Resolved() || i.ResolvedAt.After(from) {
				fresh.outages = append(fresh.outages, outageOf(i))
			}
		}
	}
	return fresh, nil
}
