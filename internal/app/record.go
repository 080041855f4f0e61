package app

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// PublicRecord is all that customers have been told.
func (v *View) PublicRecord() *record.Record { return v.record }

// Bulletins lists what operators have told customers, the latest change last.
func (v *View) Bulletins() []alerting.Bulletin { return v.record.Bulletins() }

// loggedStore logs operators' changes to the record, as their other actions are.
type loggedStore struct {
	record.Store
	m *Monitor
}

func (s loggedStore) SavePublicRecord(changes record.Documents) <-chan struct{} {
	if a := changes.Action; a != nil {
		s.m.logger.Info("operator action", "action", a.What, "subject", a.Subject, "by", a.By)
	}
	return s.Store.SavePublicRecord(changes)
}

func (m *Monitor) openRecord(ctx context.Context, c *config.Config) (*record.Record, error) {
	db := loggedStore{m.doings(), m}
	if m.documents.hasPeers() {
		return record.OpenShared(ctx, db, c.PublicComponents())
	}
	return record.Open(ctx, db, c.PublicComponents(), c.Maintenance)
}

func (m *Monitor) finishRetractions(ctx context.Context) {
	if m.documents.hasPeers() {
		return // the half that seems to be missing may be on its way, so the hub that notifies does this later
	}
	if err := m.FinishRetractions(ctx); err != nil {
		m.logger.Error("the status page may not agree with the latest retraction; make it again", "error", err)
	}
}

// tellCustomers follows an evaluation. A fault in it must not keep on-call from being paged.
func (m *Monitor) tellCustomers(o record.Observation) {
	if !m.documents.tellsCustomers() {
		return
	}
	_ = m.faults.Contain(metrics.Web, func() { m.record.Follow(o, time.Now()) }) // Contain has logged and counted it
}
