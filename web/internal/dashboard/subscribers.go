package dashboard

import (
	"errors"
	"net/http"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

type subscribersPage struct {
	frame
	On     bool
	Status apijson.Subscriptions
	Search string
	// List is empty for those who may not handle subscribers.
	List apijson.SubscriberList
}

func (d *Dashboard) subscribersPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const shown = 50
	params := query.ParamsOf(r)
	status, err := d.Roster.Status()
	page := subscribersPage{frame: d.newFrame(r, who, "publish", "Subscribers"), On: err == nil, Status: status, Search: params.Text("q")}
	if page.On && page.May("remove-subscriber") {
		if page.List, err = d.Roster.Page(params, shown); err != nil {
			return err
		}
	}
	return writePage(w, http.StatusOK, "subscribers", page)
}

func (d *Dashboard) removeSubscriber(r *http.Request, actor string) error {
	err := d.Roster.Remove(r.Context(), r.PostFormValue("subject"), actor)
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Kind == refusal.KindNotFound {
		return nil // they have just unsubscribed, or someone else has removed them
	}
	return err
}
