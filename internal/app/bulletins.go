package app

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// bulletinsKept is as far back as the status page looks.
const bulletinsKept = 90 * 24 * time.Hour

// Bulletins lists what operators have told customers, the latest change last.
func (m *Monitor) Bulletins() []alerting.Bulletin {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.bulletins)
}

// Publish adds or replaces a bulletin, and returns it as it is kept. what says how it changed, for the record.
func (m *Monitor) Publish(b alerting.Bulletin, what, by string) alerting.Bulletin {
	b.ChangedAt = time.Now().UTC()
	m.mu.Lock()
	m.bulletins = append(slices.DeleteFunc(m.bulletins, func(old alerting.Bulletin) bool {
		return old.ID == b.ID || time.Since(old.ChangedAt) > bulletinsKept
	}), b)
	m.store.SaveBulletin(b)
	m.mu.Unlock()
	m.record(what, b.ID, by)
	return b
}
