package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/cli/demo/shop"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
)

// breakRegions is breakShop for a fleet: first one region fails, and then all.
func (s *stage) breakRegions(ctx context.Context) error {
	warning, err := s.breakOneRegion(ctx)
	if err != nil {
		return err
	}
	if err := s.linger(ctx); err != nil {
		return err
	}
	if err := s.breakAllRegions(ctx, warning); err != nil {
		return err
	}
	return s.linger(ctx)
}

func (s *stage) breakOneRegion(ctx context.Context) (warning alerting.Incident, err error) {
	s.shop.Set(s.Scenario.conditions)
	s.say(s.Scenario.Story)
	s.say("The hub holds its warning back for a moment, in case the other regions follow.")
	if warning, err = s.receive(ctx, alerting.Opened); err != nil {
		return warning, err
	}
	s.showAlert(terminal.Yellow, "WARNING", warning)
	if region := s.Scenario.conditions.BrokenRegion; warning.Severity != alerting.Warning || !strings.Contains(warning.Title, region) {
		return warning, fmt.Errorf("that should have been a warning that names %s", region)
	}
	page, err := s.readStatusPage(ctx)
	if err != nil {
		return warning, err
	}
	if !page.isGreen() {
		return warning, fmt.Errorf("the status page should have stayed green, but says %q", page.Description)
	}
	s.say(fmt.Sprintf("One of three is no majority, so nobody is paged. The status page says %q.", page.Description))

	// Once its dry run fails everywhere, the safety rules let no agent ask the pods.
	hasFinished := func(m *app.Monitor) bool { return finishedEvidence(m) != nil }
	return warning, s.await(ctx, "the region's evidence", func() bool { return slices.ContainsFunc(s.agents, hasFinished) })
}

func (s *stage) breakAllRegions(ctx context.Context, warning alerting.Incident) error {
	s.shop.Set(shop.Conditions{IngressBroken: true})
	s.say("The bad route spreads to every region.")
	broke := time.Now()
	alert, err := s.receive(ctx, alerting.Escalated)
	if err != nil {
		return err
	}
	s.showAlert(terminal.Red, "ALERT "+string(alert.Verdict), alert)
	if alert.ID != warning.ID || alert.Severity != alerting.Critical {
		return errors.New("the warning's own incident should have paged")
	}
	s.say("That took " + humanize.Duration(time.Since(broke)) + ", and it is the warning's own incident. " +
		"The hub joins the agents' evidence.")

	if err := s.showJoinedEvidence(ctx); err != nil {
		return err
	}

	var page pageStatus
	errWait := s.await(ctx, "the status page to show the outage", func() bool {
		page, err = s.readStatusPage(ctx)
		return err != nil || !page.isGreen()
	})
	if err = errors.Join(err, errWait); err == nil {
		s.say(fmt.Sprintf("The status page now says %q.", page.Description))
	}
	return err
}

func (s *stage) showJoinedEvidence(ctx context.Context) error {
	// The hub hears of an agent's last findings a moment after the agent has them.
	const settle = 2 * time.Second
	isGathering := func(m *app.Monitor) bool { return finishedEvidence(m) == nil }
	var doneAt time.Time
	err := s.await(ctx, "the evidence of all regions", func() bool {
		if slices.ContainsFunc(s.agents, isGathering) {
			return false
		}
		doneAt = cmp.Or(doneAt, time.Now())
		s.evidence = finishedEvidence(s.monitor)
		return s.evidence != nil && time.Since(doneAt) > settle
	})
	if err != nil {
		return err
	}
	if err := s.showWhy(); err != nil {
		return err
	}
	namesAll := func(f alerting.Finding) bool { return strings.Contains(f.Text, strings.Join(regions, ", ")) }
	if !slices.ContainsFunc(s.evidence.RuledOut, namesAll) {
		return errors.New("the evidence should have named every region")
	}
	return nil
}

// finishedEvidence returns what a probe has found about checkout's outage, or nil while more is to come.
func finishedEvidence(m *app.Monitor) *alerting.Evidence {
	for _, i := range m.OpenIncidents() {
		if i.Kind == alerting.Availability && i.Service == "checkout" && i.Evidence != nil && !i.Evidence.Gathering {
			return i.Evidence
		}
	}
	return nil
}

// countPages counts what the hub and the agents have sent between them.
func (s *stage) countPages() error {
	if !s.Scenario.hasFleet() {
		return nil
	}
	if pages := s.inbox.pages(); pages != 1 {
		return fmt.Errorf("the fleet should have sent one page, and not %d", pages)
	}
	s.say("Three regions saw the outage, and it made one incident and one page.")
	return nil
}

// pageStatus is the headline of the status page.
type pageStatus struct{ Indicator, Description string }

func (p pageStatus) isGreen() bool { return p.Indicator == "none" }

// readStatusPage asks as a customer would.
func (s *stage) readStatusPage(ctx context.Context) (pageStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.monitor.PublicURL()+"/api/v2/status.json", nil)
	if err != nil {
		return pageStatus{}, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return pageStatus{}, fmt.Errorf("read the status page: %w", err)
	}
	defer func() { _ = res.Body.Close() }()
	var answer struct{ Status pageStatus }
	if err := json.NewDecoder(res.Body).Decode(&answer); err != nil {
		return pageStatus{}, fmt.Errorf("read the status page, which answered %s: %w", res.Status, err)
	}
	return answer.Status, nil
}
