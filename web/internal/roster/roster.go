// Package roster shows operators the status page's subscribers, for the dashboard and the API alike.
package roster

import (
	"context"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/web/internal/query"
)

// ErrOff is the answer to everything while there are no subscriptions.
var ErrOff = refusal.NotFound("the config has no status_page.subscriptions")

// Roster is the subscribers. The zero value is that of a probe without subscriptions.
type Roster struct {
	List    *subscribers.List
	Actions subscribers.Actions
	// ComponentNames returns the public names by id.
	ComponentNames func() map[string]string
}

// Status has no address.
func (r Roster) Status() (apijson.Subscriptions, error) {
	if r.List == nil {
		return apijson.Subscriptions{}, ErrOff
	}
	s := r.List.Status()
	return apijson.Subscriptions{
		Active: s.Active, SetAside: s.SetAside, Unconfirmed: s.Unconfirmed,
		Waiting: s.Waiting + s.ConfirmationsWaiting, Problem: s.Problem, StuckSince: s.StuckSince.UTC(),
	}, nil
}

// Page reads the parameters q and cursor, and limit if size is 0.
func (r Roster) Page(params *query.Params, size int) (apijson.SubscriberList, error) {
	if r.List == nil {
		return apijson.SubscriberList{}, ErrOff
	}
	found := r.List.Find(params.Text("q"))
	page, err := query.PageOf(params, found)
	if size > 0 {
		page, err = query.PageOfSize(params, found, size)
	}
	return apijson.SubscriberList{Subscribers: r.describe(page.Items), NextCursor: page.Next}, err
}

// Export returns all subscribers, and records who took them.
func (r Roster) Export(by string) ([]apijson.Subscriber, error) {
	if r.List == nil {
		return nil, ErrOff
	}
	all, err := r.Actions.ExportSubscribers(by)
	return r.describe(all), err
}

// Remove takes a subscriber off the list.
func (r Roster) Remove(ctx context.Context, idOrAddress, by string) error {
	if r.List == nil {
		return ErrOff
	}
	return r.Actions.RemoveSubscriber(ctx, idOrAddress, by)
}

func (r Roster) describe(found []subscribers.Subscriber) []apijson.Subscriber {
	names := r.ComponentNames()
	nameOf := func(id string) string {
		if name, isPublic := names[id]; isPublic {
			return name
		}
		return "(no longer on the page)"
	}
	described := make([]apijson.Subscriber, len(found))
	for i, s := range found {
		described[i] = apijson.Subscriber{
			ID: s.ID, Address: s.Address, Components: apijson.List(apijson.Each(s.Components, nameOf)),
			Since: s.Since, State: "active", Refusal: s.Refusal,
		}
		if s.Refusal != "" {
			described[i].State = "set_aside"
		}
	}
	return described
}
