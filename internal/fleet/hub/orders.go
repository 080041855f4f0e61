package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// askAgainAfter is how long an agent gets to send its outline.
const askAgainAfter = 5 * time.Second

// keepTelling answers the agents with each beat, and at once when there is something to ask of them.
func (h *Hub) keepTelling(ctx context.Context) {
	ticker := time.NewTicker(wire.BeatEvery)
	defer ticker.Stop()
	for {
		isBeat := false
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			isBeat = true
		case <-h.mustTell:
		}
		orders := map[string]wire.Order{}
		h.locked(func() {
			for name, l := range h.locations {
				if isBeat {
					h.takeOwedLooks(l)
				}
				orders[name] = h.orderFor(l, time.Now())
			}
		})
		for location, order := range orders {
			_ = h.tell(location, order) // all that still matters is said again
		}
	}
}

func (h *Hub) tell(location string, o wire.Order) error {
	if len(o.Heard)+len(o.SendOutline)+len(o.Look)+len(o.Run)+len(o.Resend) == 0 {
		return nil
	}
	for _, message := range wire.EncodeOrder(o) {
		if err := h.options.Bus.Tell(location, message); err != nil {
			return err
		}
	}
	return nil
}

// orderFor lets a hub that does not notify ask only for what it needs to keep its own picture whole.
func (h *Hub) orderFor(l *location, now time.Time) (o wire.Order) {
	isInCharge := h.isUpToDate(now) && h.options.IsNotifying()
	if isInCharge {
		o.Look = slices.Sorted(maps.Keys(l.looks))
	}
	clear(l.looks)
	for _, a := range l.agents {
		if now.Sub(a.heardAt) > lately {
			continue
		}
		// An agent some of whose reports cannot be read may see an outage that the hub does not.
		if isInCharge && now.Sub(l.unreadableAt) > lately {
			o.Heard = append(o.Heard, a.boot)
		}
		lacksOutline := a.mustSendAll || a.outline == nil || a.outline.digest != a.digest
		if lacksOutline && now.Sub(a.askedAt) >= askAgainAfter {
			o.SendOutline, a.askedAt = append(o.SendOutline, a.boot), now
		}
		o.Resend = append(o.Resend, h.lacking(l, a, now)...)
	}
	return o
}

func (h *Hub) takeLooks() {
	for _, look := range h.options.Judge.TakeLooks() {
		if l := h.locations[look.Location]; l != nil {
			l.looks[look.Journey] = true
			wakeup.Send(h.mustTell)
		}
	}
}

// RunNow asks every location that runs a journey, and is heard, for a run. The error is for an operator.
func (h *Hub) RunNow(journey string) error {
	var locations []string
	h.locked(func() {
		for name, l := range h.locations {
			if l.standings[journey] == voters.Voting {
				locations = append(locations, name)
			}
		}
	})
	err := errors.New("no agent that runs it is heard")
	for _, location := range locations {
		if failure := h.tell(location, wire.Order{Run: []string{journey}}); err != nil {
			err = failure
		}
	}
	if err != nil {
		return fmt.Errorf("a hub leaves journey %q to its agents, and cannot reach any: %w", journey, err)
	}
	return nil
}
