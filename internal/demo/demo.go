// Package demo runs the real probe against a built-in shop, breaks the shop, and tells what happens.
package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/demo/shop"
	"github.com/probe/probe/internal/monitor"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/terminal"
	"github.com/probe/probe/internal/words"
)

// Options are the flags of probe demo.
type Options struct {
	Out          *terminal.Printer
	Exit         bool
	SlackWebhook string
}

// patience is how long any one thing may take before the demo calls it a failure.
const patience = 60 * time.Second

type stage struct {
	Options
	shop    *shop.Shop
	monitor *monitor.Monitor
	inbox   *inbox
	began   time.Time
}

// Play runs the demo. Unless options.Exit is set, it then keeps serving until ctx ends.
func Play(ctx context.Context, options Options) (err error) {
	s := &stage{Options: options, inbox: &inbox{}, began: time.Now()}
	if s.shop, err = shop.Start(ctx); err != nil {
		return err
	}
	defer s.shop.Close()
	folder, err := os.MkdirTemp("", "probe-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	c, err := s.config(folder)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	if s.monitor, err = monitor.Start(ctx, c, logger); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.monitor.Stop(context.WithoutCancel(ctx))) }()

	if err = s.perform(ctx); err == nil && !s.Exit {
		s.Out.Line("", "Still serving "+s.monitor.AdminURL()+" and "+s.monitor.PublicURL()+". Press Ctrl-C to end.")
		<-ctx.Done()
	}
	if ctx.Err() != nil && !s.Exit {
		return nil
	}
	return err
}

func (s *stage) perform(ctx context.Context) error {
	s.Out.Line(
		fmt.Sprintf("A shop is running in this process: 3 checkout pods of %d threads, a pricing service,", shop.Workers),
		fmt.Sprintf("an ingress that gives up after %s, and %d customers a second. probe is watching it.", shop.Deadline, shop.CustomerRate),
		"", "  Dashboard    "+s.Out.Paint(terminal.Bold, s.monitor.AdminURL()), "  Status page  "+s.Out.Paint(terminal.Bold, s.monitor.PublicURL()), "")
	if err := s.await(ctx, "a healthy shop", func() bool { return s.allHealthy() && time.Since(s.began) > 4*time.Second }); err != nil {
		return err
	}
	s.say("All is well: every pod is ready, and price-lookup and dry-run-checkout pass.")

	s.shop.Set(shop.Conditions{PricingDelay: 5 * time.Second})
	s.say("Pricing now takes 5 s for a quote instead of 80 ms. Checkout's threads pile up behind it.")
	broke := time.Now()
	alert, err := s.show(ctx, alerting.Opened)
	if err != nil {
		return err
	}
	if alert.Verdict != alerting.ReadyButFailing {
		return fmt.Errorf("the verdict should have been %s", alerting.ReadyButFailing)
	}
	s.say("That took probe " + words.Duration(time.Since(broke)) + ". Every pod's readiness endpoint still says UP.")
	if !s.Exit {
		s.say("The outage goes on for 15 s, for a look at the two pages.")
		if err := s.await(ctx, "the end of the outage", func() bool { return time.Since(alert.OpenedAt) > 15*time.Second }); err != nil {
			return err
		}
	}

	s.shop.Set(shop.Conditions{})
	s.say("Pricing is fast again.")
	if _, err := s.show(ctx, alerting.Resolved); err != nil {
		return err
	}
	return errors.Join(s.countOrders(), s.awaitSlack(ctx))
}

func (s *stage) allHealthy() bool {
	return !slices.ContainsFunc(s.monitor.Services(), func(service alerting.ServiceStatus) bool { return service.Verdict != alerting.Healthy })
}

func (s *stage) countOrders() error {
	customers, probe, dryRuns := s.shop.Orders()
	if probe > 0 {
		return fmt.Errorf("probe placed %s", words.Count(probe, "real order"))
	}
	s.say(fmt.Sprintf("No order was placed by probe: the shop saw %s and 0 orders from it, and %d orders from customers.", words.Count(dryRuns, "dry run"), customers))
	return nil
}

func (s *stage) awaitSlack(ctx context.Context) error {
	if s.SlackWebhook == "" {
		return nil
	}
	var status alerting.DestinationStatus
	err := s.await(ctx, "Slack to take the messages", func() bool {
		status = s.monitor.Notifiers()[0]
		return status.Queued == 0 || status.Permanent
	})
	if status.LastError != "" {
		return fmt.Errorf("the Slack webhook %s", status.LastError)
	}
	if err == nil {
		s.say("Slack has had " + words.Count(status.Delivered, "message") + ".")
	}
	return err
}

func (s *stage) say(text string) {
	s.Out.Line(s.Out.Paint(terminal.Dim, fmt.Sprintf("%3.0f s  ", time.Since(s.began).Seconds())) + text)
}

func (s *stage) await(ctx context.Context, what string, happened func() bool) error {
	for deadline := time.After(patience); !happened(); {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-deadline:
			return fmt.Errorf("the demo waited %s for %s", patience, what)
		case <-ctx.Done():
			return errors.New("the demo was interrupted")
		}
	}
	return nil
}

// show waits for a notification, and prints it as the on-call engineer would get it.
func (s *stage) show(ctx context.Context, event alerting.Event) (alerting.Incident, error) {
	var i alerting.Incident
	if err := s.await(ctx, "an incident to be "+string(event), func() (ok bool) { i, ok = s.inbox.find(event); return ok }); err != nil {
		return i, err
	}
	style, tag, story := terminal.StyleOf(i.Severity), "ALERT "+string(i.Verdict), strings.Split(notify.Story(i), "\n")
	if i.Resolved() {
		style, tag, story = terminal.Green, "RESOLVED", nil
	}
	lines := append([]string{s.Out.Paint(style, tag), s.Out.Paint(terminal.Bold, notify.Headline(i))}, story...)
	for at, line := range lines {
		lines[at] = "       " + s.Out.Paint(style, "┃ ") + line
	}
	s.Out.Line(slices.Concat([]string{""}, lines, []string{""})...)
	return i, nil
}
