package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

// Retract calls an incident a false alarm or, if verb is unretract, takes that back.
func (c *Client) Retract(ctx context.Context, id, verb, reason string) ([]apijson.Retraction, error) {
	path := "/incidents/" + url.PathEscape(id) + "/" + verb
	list, err := call[apijson.RetractionList](ctx, c, http.MethodPost, path, notify.Encode(apijson.ReasonRequest{Reason: reason}))
	return list.Retractions, err
}

// Edit corrects an incident on the status page.
func (c *Client) Edit(ctx context.Context, id string, request apijson.EditRequest) (apijson.Entry, error) {
	return c.correct(ctx, id, "/edit", notify.Encode(request))
}

// EditUpdate corrects an update, which is named by its number or its id.
func (c *Client) EditUpdate(ctx context.Context, id, update string, request apijson.EditUpdateRequest) (apijson.Entry, error) {
	return c.correct(ctx, id, "/updates/"+url.PathEscape(update)+"/edit", notify.Encode(request))
}

// DeleteUpdate takes an update off the status page.
func (c *Client) DeleteUpdate(ctx context.Context, id, update string, request apijson.ReasonRequest) (apijson.Entry, error) {
	return c.correct(ctx, id, "/updates/"+url.PathEscape(update)+"/delete", notify.Encode(request))
}

// AddPostmortem adds a post-mortem to an incident on the status page.
func (c *Client) AddPostmortem(ctx context.Context, id string, request apijson.PostmortemRequest) (apijson.Entry, error) {
	return c.correct(ctx, id, "/postmortem", notify.Encode(request))
}

func (c *Client) correct(ctx context.Context, id, path string, body []byte) (apijson.Entry, error) {
	return call[apijson.Entry](ctx, c, http.MethodPost, "/record/"+url.PathEscape(id)+path, body)
}

// SetState sets a component's state by hand.
func (c *Client) SetState(ctx context.Context, request apijson.StateRequest) (apijson.Entry, error) {
	return call[apijson.Entry](ctx, c, http.MethodPost, "/states", notify.Encode(request))
}

// ClearState gives a component back to probe.
func (c *Client) ClearState(ctx context.Context, request apijson.ClearStateRequest) error {
	_, err := call[apijson.Done](ctx, c, http.MethodPost, "/states/clear", notify.Encode(request))
	return err
}

// States lists the states that are set by hand.
func (c *Client) States(ctx context.Context) ([]apijson.Entry, error) {
	list, err := call[apijson.EntryList](ctx, c, http.MethodGet, "/states", nil)
	return list.Entries, err
}
