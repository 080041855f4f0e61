package operator

import (
	"context"
	"errors"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/subscribers"
)

var errNoSubscriptions = refusal.NotFound("the config has no status_page.subscriptions")

// ExportSubscribers returns all subscribers, newest first.
func (a *Actions) ExportSubscribers(by string) ([]subscribers.Subscriber, error) {
	if err := a.refuseOnAgent("manage subscribers"); err != nil {
		return nil, err
	}
	list := a.options.Subscribers()
	if list == nil {
		return nil, errNoSubscriptions
	}
	all := list.Find("")
	a.record("export", humanize.Count(len(all), "subscriber"), by)
	return all, nil
}

// RemoveSubscriber takes a subscriber off the list. The record has their id, and not their address.
func (a *Actions) RemoveSubscriber(ctx context.Context, idOrAddress, by string) error {
	if err := a.refuseOnAgent("manage subscribers"); err != nil {
		return err
	}
	list := a.options.Subscribers()
	if list == nil {
		return errNoSubscriptions
	}
	id, err := list.Remove(ctx, idOrAddress)
	if errors.Is(err, subscribers.ErrNotSubscribed) {
		return refusal.NotFound("no subscriber has that address or id")
	}
	a.record("remove-subscriber", id, by)
	if err != nil {
		return refusal.Unavailable("the subscriber is removed for now, but that cannot be stored, so a restart would bring them back")
	}
	return nil
}
