package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/subscribers"
)

// subscribersPatience lets a relay greylist, or restart, without a warning.
const subscribersPatience = 10 * time.Minute

// Subscribers returns the status page's subscribers, or nil while the config has no subscriptions.
func (v *View) Subscribers() *subscribers.List { return v.subscribers.Load() }

// prepareSubscribers reads the list the first time that a config asks for it.
func (m *Monitor) prepareSubscribers(ctx context.Context, c *config.Config) (err error) {
	if c.Subscriptions != nil && m.loadedSubscribers == nil {
		m.loadedSubscribers, err = m.loadSubscribers(ctx, c)
	}
	return err
}

func (m *Monitor) publishSubscribers(c *config.Config) {
	if c.Subscriptions == nil {
		m.subscribers.Store(nil)
		return
	}
	m.loadedSubscribers.Configure(*c.Subscriptions)
	m.subscribers.Store(m.loadedSubscribers)
}

// checkSubscribers leaves confirmations out, or any visitor could raise the warning.
func (m *Monitor) checkSubscribers(found conditions, latest *evaluator.Snapshot) {
	const subject = "subscribers"
	list := m.Subscribers()
	if list == nil {
		return
	}
	d := list.Delivery()
	isStuck := d.Problem != "" && time.Since(d.StuckSince) >= subscribersPatience
	// A restart resets the clock, which must not make a fault that is already reported look mended.
	staysStuck := latest.IsOpen(alerting.Monitor, subject) && !d.HasWorked
	if d.Waiting == 0 || !isStuck && !staysStuck {
		return
	}
	problem := cmp.Or(d.Problem, "None has gone since probe started")
	found[subject] = alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: mail is not reaching the status page's subscribers",
		Detail:   fmt.Sprintf("%s. Waiting: %s.", problem, humanize.Count(d.Waiting, "subscriber")),
	}
}
