package store

import (
	"database/sql"

	"github.com/probe/probe/alerting"
)

// Save queues an engine's changes for one transaction. The channel is closed when they are on disk. It is nil if
// there is nothing to store.
func (s *Store) Save(changes alerting.Changes) <-chan struct{} {
	var statements []statement
	for _, i := range changes.Incidents {
		statements = append(statements, saveIncident(i))
		s.answers.queue.noteOnsets(i)
	}
	for _, n := range changes.Notifications {
		if n.Durable() {
			statements = append(statements, saveNotification(n))
		}
	}
	for _, silence := range changes.Silences {
		statements = append(statements, saveSilence(silence))
	}
	for _, r := range changes.Retractions {
		statements = append(statements, saveRetraction(r))
	}
	if len(statements) == 0 {
		return nil
	}
	return s.journal(statements...)
}

func saveIncident(i alerting.Incident) statement {
	resolvedAt := sql.NullInt64{Int64: i.ResolvedAt.UnixMilli(), Valid: i.Resolved()}
	return statement{
		key:      "incident " + i.ID,
		query:    `REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?)`,
		args:     []any{i.ID, string(i.Kind), i.Service, i.OpenedAt.UnixMilli(), resolvedAt, document(i)},
		incident: &i,
	}
}

func saveSilence(silence alerting.Silence) statement {
	return statement{
		key:   "silence " + silence.ID,
		query: `REPLACE INTO silences VALUES (?, ?, ?)`,
		args:  []any{silence.ID, silence.Until.UnixMilli(), document(silence)},
	}
}
