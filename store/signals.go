package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// SignalHour is the highest reading of a service's signal in an hour.
type SignalHour struct {
	Service, Name string
	Hour          time.Time
	Highest       float64
	// Unit names how the value is written, and Limit is what it is out of, or 0.
	Unit  string
	Limit float64
}

// SaveSignals queues readings. Each is kept only if it is higher than what its hour has.
func (s *Store) SaveSignals(hours []SignalHour) {
	statements := make([]statement, len(hours))
	for i, h := range hours {
		hour := h.Hour.Unix() / 3600
		statements[i] = statement{
			key: fmt.Sprintf("signal %q %q %d", h.Service, h.Name, hour),
			query: `INSERT INTO signals VALUES (?, ?, ?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET highest = max(highest, ?4), unit = ?5, out_of = ?6`,
			args: []any{h.Service, hour, h.Name, h.Highest, h.Unit, h.Limit},
		}
	}
	if len(statements) > 0 {
		s.journal(statements...)
	}
}

// Signals reads a service's hours from the given time on, oldest first.
func (s *Store) Signals(ctx context.Context, service string, from time.Time) ([]SignalHour, error) {
	var hours []SignalHour
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		h := SignalHour{Service: service}
		var hour int64
		err := rows.Scan(&hour, &h.Name, &h.Highest, &h.Unit, &h.Limit)
		h.Hour = time.Unix(hour*3600, 0).UTC()
		hours = append(hours, h)
		return err
	}, `SELECT hour, name, highest, unit, out_of FROM signals WHERE service = ? AND hour >= ? ORDER BY hour`, service, from.Unix()/3600)
	return hours, err
}
