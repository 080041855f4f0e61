package membus

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
)

type lane struct {
	id      string
	last    uint64
	reports []bus.Delivery
	size    int64
	seen    map[reportID]time.Time
}

type reportID struct{ location, id string }

// trim drops the oldest reports while the lane is beyond its bounds.
func (l *lane) trim(now time.Time, limit int64) {
	for len(l.reports) > 0 && (l.size > limit || now.Sub(l.reports[0].StoredAt) > bus.LaneAge) {
		l.size -= int64(len(l.reports[0].Data))
		l.reports = l.reports[1:]
	}
}

func (f *Fleet) lane(name bus.Lane) *lane {
	l := f.lanes[name]
	l.trim(f.now(), cmp.Or(f.laneBytes[name], name.Bytes()))
	return l
}

func (c *conn) Publish(ctx context.Context, name bus.Lane, id string, data []byte) error {
	if c.options.Location == "" {
		return bus.ErrNotAllowed
	}
	if err := bus.CheckSize(data); err != nil {
		return err
	}
	f := c.fleet
	_, err := call(ctx, c, func() (struct{}, error) {
		f.record(id, data)
		l, key := f.lane(name), reportID{c.options.Location, id}
		if at, isSeen := l.seen[key]; isSeen && id != "" && time.Since(at) < bus.RepeatWindow {
			return struct{}{}, nil
		}
		l.seen[key] = time.Now()
		l.last++
		l.size += int64(len(data))
		l.reports = append(l.reports, bus.Delivery{
			Position: bus.Position{Stream: l.id, Sequence: l.last},
			Location: c.options.Location,
			StoredAt: f.now(),
			Data:     bytes.Clone(data),
		})
		f.wake()
		return struct{}{}, nil
	})
	return err
}

func (c *conn) Read(ctx context.Context, name bus.Lane, after bus.Position, take func(bus.Delivery)) {
	c.fleet.follow(ctx, func() func() {
		if !c.options.IsHub || !c.canUseStreams() {
			return nil
		}
		l := c.fleet.lane(name)
		if after.Stream != l.id || after.Sequence > l.last {
			after = bus.Position{Stream: l.id}
		}
		unread := min(int(l.last-after.Sequence), len(l.reports))
		if unread == 0 {
			return nil
		}
		d := l.reports[len(l.reports)-unread]
		d.Data = bytes.Clone(d.Data)
		after = d.Position
		return func() { take(d) }
	})
}

func (c *conn) End(ctx context.Context, name bus.Lane) (bus.Position, error) {
	if !c.options.IsHub {
		return bus.Position{}, bus.ErrNotAllowed
	}
	return call(ctx, c, func() (bus.Position, error) {
		l := c.fleet.lanes[name]
		return bus.Position{Stream: l.id, Sequence: l.last}, nil
	})
}
