package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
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

// PrintIncidents lists the latest detected incidents, and those posted by hand.
func (c *Client) PrintIncidents(ctx context.Context, out *terminal.Printer) error {
	detected, detectedErr := call[apijson.IncidentList](ctx, c, http.MethodGet, "/incidents?limit=20", nil)
	if detectedErr != nil {
		return detectedErr
	}
	bulletins, err := call[apijson.BulletinList](ctx, c, http.MethodGet, "/bulletins?limit=20", nil)
	rows := apijson.Each(detected.Incidents, func(i apijson.Incident) []string {
		state := out.Paint(terminal.StyleOf(i.Severity), string(i.Severity))
		switch {
		case i.ResolvedAt != nil:
			state = "resolved"
		case i.HeldUntil != nil:
			state = "watching"
		case i.Withheld != "":
			state += ", not published"
		}
		return []string{i.ID, state, notify.Clock(i.Since), i.Title}
	})
	for _, b := range bulletins.Bulletins {
		if b.Manual {
			latest := b.Updates[len(b.Updates)-1]
			rows = append(rows, []string{b.ID, string(latest.Stage), notify.Clock(b.Updates[0].At), b.Title + " (posted by hand)"})
		}
	}
	if len(rows) > 0 {
		out.Table([]string{"INCIDENT", "STATE", "BEGAN", "TITLE"}, rows)
	} else if err == nil {
		out.Line("There have been no incidents.")
	}
	return err
}
