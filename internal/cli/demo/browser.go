package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/notify"
)

// browserText is a second document of the config, for a scenario that needs a browser.
//
//go:embed browser.yaml
var browserText string

const browserJourney = "buy-in-browser"

func (s Scenario) browses() bool { return s.conditions.BundleBroken }

func (s *stage) findBrowser() error {
	if !s.Scenario.browses() || (checks.BrowserOptions{}).Find() == nil {
		return nil
	}
	return fmt.Errorf(`%s needs a browser, and there is no Chromium or Chrome on PATH. Get one, and try again:
  Debian     sudo apt-get install chromium
  Fedora     sudo dnf install chromium
  macOS      brew install --cask google-chrome
  elsewhere  https://www.google.com/chrome, or the image that "docker build --target browser" makes
The other scenarios need none`, s.Scenario.Name)
}

// awaitBrowser waits for a pass, to which probe can compare the failures.
func (s *stage) awaitBrowser(ctx context.Context) error {
	if !s.Scenario.browses() {
		return nil
	}
	var trouble error
	err := s.await(ctx, "the browser's first run to pass", func() bool {
		for _, i := range s.monitor.OpenIncidents() {
			if i.Kind == alerting.Monitor && i.Subject == "browser" {
				trouble = errors.New(i.Detail)
			}
		}
		return trouble != nil || slices.Contains(s.passingJourneys(), browserJourney)
	})
	if err = errors.Join(err, trouble); err == nil {
		s.say(browserJourney + " passes too: Chromium clicks Pay now, and probe stops the order before it is sent.")
	}
	return err
}

func (s *stage) passingJourneys() (names []string) {
	for _, service := range s.monitor.Services() {
		for _, j := range service.Journeys {
			if j.Last.Outcome == checks.Pass {
				names = append(names, j.Name)
			}
		}
	}
	return names
}

// showScreenshot also says what a monitor without a browser would have seen.
func (s *stage) showScreenshot(alert alerting.Incident) error {
	if !s.Scenario.browses() {
		return nil
	}
	alert.Evidence = s.evidence
	link := notify.ScreenshotURL(s.monitor.AdminURL(), alert)
	passing := s.passingJourneys()
	switch {
	case link == "":
		return errors.New("the alert should have had a screenshot")
	case !slices.Contains(passing, "storefront-files"):
		return errors.New("storefront-files should have passed")
	}
	s.say("The HTTP journeys still pass: " + strings.Join(passing, ", ") + ".")
	s.say("The alert links to a screenshot of what customers see: " + s.Out.Paint(terminal.Bold, link))
	return nil
}
