package client

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/planned"
)

// Pauses lists the pauses in force.
func (c *Client) Pauses(ctx context.Context) ([]planned.Pause, error) {
	list, err := call[apijson.PauseList](ctx, c, http.MethodGet, "/pauses", nil)
	return list.Pauses, err
}

// Pause pauses a journey or a matrix.
func (c *Client) Pause(ctx context.Context, journey string, request apijson.PauseRequest) (planned.Pause, error) {
	return call[planned.Pause](ctx, c, http.MethodPost, "/journeys/"+url.PathEscape(journey)+"/pause", notify.Encode(request))
}

// Resume ends a pause.
func (c *Client) Resume(ctx context.Context, journey string, why apijson.WhyRequest) error {
	_, err := call[apijson.Done](ctx, c, http.MethodPost, "/journeys/"+url.PathEscape(journey)+"/resume", notify.Encode(why))
	return err
}

// Windows lists the maintenance windows.
func (c *Client) Windows(ctx context.Context) ([]apijson.Window, error) {
	list, err := call[apijson.WindowList](ctx, c, http.MethodGet, "/maintenance", nil)
	return list.Maintenance, err
}

// ScheduleWindow adds a maintenance window.
func (c *Client) ScheduleWindow(ctx context.Context, request apijson.WindowRequest) (apijson.Window, error) {
	return call[apijson.Window](ctx, c, http.MethodPost, "/maintenance", notify.Encode(request))
}

// ChangeWindow extends, ends or cancels a window, as verb says. The last two take only a reason.
func (c *Client) ChangeWindow(ctx context.Context, id, verb string, request apijson.WindowEnd) (apijson.Window, error) {
	return call[apijson.Window](ctx, c, http.MethodPost, "/maintenance/"+url.PathEscape(id)+"/"+verb, notify.Encode(request))
}

// Publish tells customers of an incident that waits for an operator.
func (c *Client) Publish(ctx context.Context, id string, why apijson.WhyRequest) error {
	_, err := call[apijson.Done](ctx, c, http.MethodPost, "/incidents/"+url.PathEscape(id)+"/publish", notify.Encode(why))
	return err
}

// addPlans adds the pauses and the maintenance in force to an overview. A probe of an earlier release has neither.
func (c *Client) addPlans(ctx context.Context, o *Overview) error {
	pauses, pausesErr := c.Pauses(ctx)
	windows, windowsErr := c.Windows(ctx)
	o.Pauses = apijson.List(pauses)
	o.Maintenance = apijson.List(slices.DeleteFunc(windows, func(w apijson.Window) bool { return w.Status != planned.InProgress }))
	if refusal, refused := errors.AsType[*Refusal](pausesErr); refused && refusal.Status == http.StatusNotFound {
		return nil
	}
	return errors.Join(pausesErr, windowsErr)
}

// PrintPauses lists pauses.
func PrintPauses(out *terminal.Printer, pauses []planned.Pause) {
	if len(pauses) == 0 {
		out.Line("Nothing is paused.")
		return
	}
	out.Table([]string{"PAUSED", "UNTIL", "BY", "REASON"}, apijson.Each(pauses, func(p planned.Pause) []string {
		return []string{p.Journey, notify.Clock(p.Until), p.By, p.Reason}
	}))
}

// PrintWindows lists maintenance windows, each in its own time zone.
func PrintWindows(out *terminal.Printer, windows []apijson.Window) {
	const servicesShown = 3
	if len(windows) == 0 {
		out.Line("No maintenance is planned.")
		return
	}
	headings := []string{"MAINTENANCE", "NAME", "STATUS", "START", "END", "SERVICES", "BY"}
	out.Table(headings, apijson.Each(windows, func(w apijson.Window) []string {
		services := cmp.Or(humanize.List(w.Services, servicesShown), "all")
		return []string{w.ID, w.Name, string(w.Status), w.Clock(w.Start), w.Clock(w.End), services, cmp.Or(w.By, "the config")}
	}))
}
