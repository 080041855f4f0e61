// Package demo runs the real probe against a built-in shop, breaks the shop, and tells what happens.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/cli/demo/shop"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// Options are the flags of probe demo.
type Options struct {
	Out          *terminal.Printer
	Scenario     Scenario
	Exit         bool
	SlackWebhook string
}

// patience is how long any one thing may take before the demo calls it a failure.
const patience = 60 * time.Second

// stage is a demo in progress.
type stage struct {
	Options
	shop *shop.Shop
	// monitor is the hub, if there are agents.
	monitor  *app.Monitor
	agents   []*app.Monitor
	inbox    *inbox
	began    time.Time
	evidence *alerting.Evidence
}

// Play runs the demo. Unless options.Exit is set, it then keeps serving until ctx ends.
func Play(ctx context.Context, options Options) error { return newStage(options).play(ctx) }

func newStage(options Options) *stage {
	return &stage{Options: options, inbox: &inbox{}, began: time.Now()}
}

func (s *stage) play(ctx context.Context) (err error) {
	if err := s.findBrowser(); err != nil {
		return err
	}
	s.shop, err = shop.Start(ctx)
	if err != nil {
		return err
	}
	defer s.shop.Close()
	folder, err := os.MkdirTemp("", "probe-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	defer func() { err = errors.Join(err, s.stopMonitors(context.WithoutCancel(ctx))) }()
	if err := s.startMonitors(ctx, folder); err != nil {
		return err
	}

	if err = s.perform(ctx); err == nil && !s.Exit {
		s.Out.Line("", "Still serving "+s.monitor.AdminURL()+" and "+s.monitor.PublicURL()+". Press Ctrl-C to end.")
		<-ctx.Done()
	}
	if ctx.Err() != nil && !s.Exit {
		return nil
	}
	return err
}

func (s *stage) introduce() {
	s.Out.Line(
		fmt.Sprintf("A shop is running in this process: 3 checkout pods of %d threads, a pricing service,", shop.Workers),
		fmt.Sprintf("an ingress that gives up after %s, and %d customers a second. probe is watching it.",
			shop.Deadline, shop.CustomerRate),
	)
	if s.Scenario.hasFleet() {
		s.Out.Line("Here it is a fleet: agents in " + strings.Join(regions, ", ") + " report to a hub, which has NATS inside it.")
	}
	s.Out.Line(
		"",
		"  Dashboard    "+s.Out.Paint(terminal.Bold, s.monitor.AdminURL()),
		"  Status page  "+s.Out.Paint(terminal.Bold, s.monitor.PublicURL()),
		"",
	)
}

func (s *stage) perform(ctx context.Context) error {
	s.introduce()
	if err := s.await(ctx, "a healthy shop", func() bool { return s.allHealthy() && time.Since(s.began) > 4*time.Second }); err != nil {
		return err
	}
	s.say("All is well: every pod is ready, and price-lookup and dry-run-checkout pass.")
	if err := s.awaitBrowser(ctx); err != nil {
		return err
	}

	breakIt := s.breakShop
	if s.Scenario.hasFleet() {
		breakIt = s.breakRegions
	}
	if err := breakIt(ctx); err != nil {
		return err
	}
	s.shop.Set(shop.Conditions{})
	s.say("The fault is mended.")
	if s.Scenario.conditions.IgnoresDryRun {
		s.say("probe release dry-run-checkout")
		if err := s.monitor.Release("dry-run-checkout", "the demo"); err != nil {
			return err
		}
	}
	resolved, err := s.receive(ctx, alerting.Resolved)
	if err != nil {
		return err
	}
	s.box(terminal.Green, "RESOLVED", s.Out.Paint(terminal.Bold, notify.Headline(resolved)))
	return errors.Join(s.countPages(), s.countOrders(), s.awaitSlack(ctx))
}

func (s *stage) breakShop(ctx context.Context) error {
	s.shop.Set(s.Scenario.conditions)
	s.say(s.Scenario.Story)
	broke := time.Now()
	alert, err := s.receive(ctx, alerting.Opened)
	if err != nil {
		return err
	}
	s.showAlert(terminal.Red, "ALERT "+cmp.Or(string(alert.Verdict), string(alert.Kind)), alert)
	s.say("That took probe " + humanize.Duration(time.Since(broke)) + ". It goes on to gather evidence.")
	if s.Scenario.Name == Scenarios[0].Name && alert.Verdict != alerting.ReadyButFailing {
		return fmt.Errorf("the verdict should have been %s", alerting.ReadyButFailing)
	}

	// Some findings need a few more runs after the pods have been asked.
	const settle = 5 * time.Second
	var doneAt time.Time
	err = s.await(ctx, "the evidence", func() bool {
		for _, i := range s.monitor.OpenIncidents() {
			if i.ID == alert.ID && i.Evidence != nil && !i.Evidence.Gathering {
				s.evidence = i.Evidence
				doneAt = cmp.Or(doneAt, time.Now())
			}
		}
		return !doneAt.IsZero() && time.Since(doneAt) > settle && !s.needsMoreRuns()
	})
	if err != nil {
		return err
	}
	if err := s.showWhy(); err != nil {
		return err
	}
	if err := s.showScreenshot(alert); err != nil {
		return err
	}
	return s.linger(ctx)
}

func (s *stage) showAlert(style terminal.Style, heading string, alert alerting.Incident) {
	alert.Evidence = nil // it is shown later, once it is complete
	s.box(style, append([]string{heading, s.Out.Paint(terminal.Bold, alert.Title)}, strings.Split(notify.Story(alert), "\n")...)...)
}

func (s *stage) showWhy() error {
	s.box(terminal.Yellow, append([]string{"WHY"}, notify.Why(s.evidence)...)...)
	if cause, _ := s.evidence.LikelyCause(); cause.Code != s.Scenario.cause {
		return fmt.Errorf("the likely cause should have been %s", s.Scenario.cause)
	}
	return nil
}

func (s *stage) linger(ctx context.Context) error {
	if s.Exit {
		return nil
	}
	s.say("The fault stays for another 15 s, for a look at the two pages.")
	until := time.Now().Add(15 * time.Second)
	return s.await(ctx, "the end of the outage", func() bool { return time.Now().After(until) })
}

// needsMoreRuns allows for a canary. Chance decides how soon probe has met it often enough to blame it.
func (s *stage) needsMoreRuns() bool {
	cause, _ := s.evidence.LikelyCause()
	return s.Scenario.conditions.Canary && cause.Code != s.Scenario.cause
}

func (s *stage) allHealthy() bool {
	isUnhealthyAt := func(location alerting.LocationVerdict) bool { return location.Verdict != alerting.Healthy }
	isUnhealthy := func(service alerting.ServiceStatus) bool {
		return service.Verdict != alerting.Healthy || slices.ContainsFunc(service.Locations, isUnhealthyAt)
	}
	return !slices.ContainsFunc(s.monitor.Services(), isUnhealthy)
}

func (s *stage) countOrders() error {
	customers, probe, dryRuns := s.shop.Orders()
	if probe == 1 && s.Scenario.conditions.IgnoresDryRun {
		s.say("probe placed exactly one real order, and stopped there.")
		return nil
	}
	if probe > 0 {
		return fmt.Errorf("probe placed %s", humanize.Count(probe, "real order"))
	}
	s.say(fmt.Sprintf("No order was placed by probe: the shop saw %s and 0 orders from it, and %d orders from customers.",
		humanize.Count(dryRuns, "dry run"), customers))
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
		s.say("Slack has had " + humanize.Count(status.Delivered, "message") + ".")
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

func (s *stage) receive(ctx context.Context, event alerting.Event) (i alerting.Incident, err error) {
	err = s.await(ctx, "an incident to be "+string(event), func() (found bool) {
		i, found = s.inbox.find(event)
		return found
	})
	return i, err
}

// box sets a message apart, under its first line.
func (s *stage) box(style terminal.Style, lines ...string) {
	const width = 100
	bar := "       " + s.Out.Paint(style, "┃ ")
	out := []string{"", bar + s.Out.Paint(style, lines[0])}
	for _, line := range lines[1:] {
		for indent := ""; line != ""; indent = "  " {
			end := len(line)
			if end > width && strings.LastIndex(line[:width], " ") > 0 {
				end = strings.LastIndex(line[:width], " ")
			}
			out = append(out, bar+indent+line[:end])
			line = strings.TrimSpace(line[end:])
		}
	}
	s.Out.Line(append(out, "")...)
}
