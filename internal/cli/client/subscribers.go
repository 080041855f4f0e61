package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probe/probe/internal/api/apijson"
)

// Subscriptions counts the status page's subscribers.
func (c *Client) Subscriptions(ctx context.Context) (apijson.Subscriptions, error) {
	return call[apijson.Subscriptions](ctx, c, http.MethodGet, "/subscriptions", nil)
}

// ExportSubscribers returns all subscribers as CSV.
func (c *Client) ExportSubscribers(ctx context.Context) ([]byte, error) {
	return c.send(ctx, http.MethodGet, "/api/v1/subscribers.csv", nil)
}

// RemoveSubscriber takes a subscriber off the list.
func (c *Client) RemoveSubscriber(ctx context.Context, idOrAddress string) error {
	_, err := call[apijson.Done](ctx, c, http.MethodDelete, "/subscribers/"+url.PathEscape(idOrAddress), nil)
	return err
}
