package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

// Do performs an action that takes no body, such as journeys, NAME, release.
func (c *Client) Do(ctx context.Context, resource, id, verb string) error {
	_, err := call[apijson.Done](ctx, c, http.MethodPost, "/"+resource+"/"+url.PathEscape(id)+"/"+verb, nil)
	return err
}

// Update adds an update for customers.
func (c *Client) Update(ctx context.Context, id string, request apijson.UpdateRequest) error {
	_, err := call[alerting.Bulletin](ctx, c, http.MethodPost, "/bulletins/"+url.PathEscape(id)+"/updates", notify.Encode(request))
	return err
}

// Post puts an incident on the status page by hand.
func (c *Client) Post(ctx context.Context, request apijson.BulletinRequest) (alerting.Bulletin, error) {
	return call[alerting.Bulletin](ctx, c, http.MethodPost, "/bulletins", notify.Encode(request))
}
