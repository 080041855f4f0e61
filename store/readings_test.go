package store

import (
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/internal/readings"
)

func TestReadingsComeBackAsTheyWereUntilTheyAreOld(t *testing.T) {
	ctx, s, now := t.Context(), paused(t), time.Now().Truncate(time.Millisecond).UTC()
	batchAt := func(service string, at time.Time) readings.Batch {
		points := []readings.Point{{At: at.Add(-time.Minute)}, {At: at.Add(-time.Second), Value: -0.1}, {At: at, Value: 1e300}}
		return readings.Batch{Service: service, Name: "queue", Points: points}
	}
	s.internal().SaveReadings([]readings.Batch{batchAt("a", now.Add(-8*time.Hour)), batchAt("b", now.Add(-8*time.Hour)), batchAt("b", now)})
	must(0, s.flush(ctx, false))(t)
	must(pruneRecords(ctx, s.writer, now))(t)
	if got := must(s.internal().Readings(ctx, "b", time.Time{}))(t); !reflect.DeepEqual(got, []readings.Batch{batchAt("b", now)}) {
		t.Errorf("got %v", got)
	}
}
