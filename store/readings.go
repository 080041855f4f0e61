package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/probe/probe/internal/readings"
)

// servicesWithReadings leaps from one service's rows to the next, where SELECT DISTINCT might read them all.
const servicesWithReadings = `WITH RECURSIVE known(service) AS (
	SELECT min(service) FROM readings UNION ALL
	SELECT (SELECT min(service) FROM readings WHERE service > known.service) FROM known WHERE service IS NOT NULL
) SELECT service FROM known`

// SaveReadings queues readings of signals. They are kept for seven hours.
func (s internalStore) SaveReadings(batches []readings.Batch) {
	var statements []statement
	for _, b := range batches {
		if len(b.Points) == 0 {
			continue
		}
		last := b.Points[len(b.Points)-1].At.UnixMilli()
		var packed []byte
		for _, p := range b.Points {
			packed = binary.AppendUvarint(packed, uint64(max(0, last-p.At.UnixMilli())))
			// A round number has zeros in its low bytes, which a varint leaves off once they are the high ones.
			packed = binary.AppendUvarint(packed, bits.ReverseBytes64(math.Float64bits(p.Value)))
		}
		statements = append(statements, statement{
			key:      fmt.Sprintf("readings %q %q %d", b.Service, b.Name, last),
			query:    `REPLACE INTO readings VALUES (?, ?, ?, ?)`,
			args:     []any{b.Service, last, b.Name, packed},
			unsynced: true,
		})
	}
	if len(statements) > 0 {
		s.journal(statements...)
	}
}

// Readings returns a service's batches that end at or after a time, oldest first.
func (s internalStore) Readings(ctx context.Context, service string, from time.Time) ([]readings.Batch, error) {
	var batches []readings.Batch
	err := eachRow(ctx, s.reader, func(rows *sql.Rows) error {
		b := readings.Batch{Service: service}
		var last int64
		var blob []byte
		err := rows.Scan(&last, &b.Name, &blob)
		for packed := varints(blob); len(packed) > 0; {
			at := time.UnixMilli(last - packed.next()).UTC()
			b.Points = append(b.Points, readings.Point{At: at, Value: math.Float64frombits(bits.ReverseBytes64(uint64(packed.next())))})
		}
		batches = append(batches, b)
		return err
	}, `SELECT last_at, name, points FROM readings WHERE service = ? AND last_at >= ? ORDER BY last_at`, service, from.UnixMilli())
	return batches, err
}
