package app

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/notify"
)

const (
	euIsAlone    = "eu opened warning alone: probe: eu is alone"
	euHasCompany = "eu resolved warning alone"
)

func TestLoneAgentPagesWhatIsOpenAndFollowsItToTheEnd(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents("journeys: [{name: pay, steps: [{url: /pay}]}, {name: cart, steps: [{url: /cart}]}]", "eu")[0]
		eu.set("/pay", "down", time.Minute)
		hub.deafen(true, 115*time.Second)
		f.wantNews()
		time.Sleep(10 * time.Second)
		page := f.wantNews("eu opened critical pay", euIsAlone)[0]
		text := strings.Join(notify.Describe([]alerting.Notification{page.Notification}, "").Lines, "\n")
		if !strings.Contains(text, "eu is alone") || !strings.Contains(text, "Only this location") || page.Incident.Labels["alone"] == "" {
			t.Errorf("the page has the labels %v, and says %q", page.Incident.Labels, text)
		}

		eu.restart(time.Second)
		time.Sleep(time.Minute)
		f.wantNews()
		hub.deafen(false, 5*time.Second)
		f.wantNews(euHasCompany)
		eu.set("/cart", "down", time.Minute)
		eu.restart(time.Second)
		eu.set("/pay", "", 2*time.Minute)
		end := f.wantNews("eu resolved critical pay")[0].Incident
		if end.ID != page.Incident.ID || end.Labels["alone"] == "" || strings.Contains(end.Detail, "is alone") {
			t.Errorf("the resolution is %+v", end)
		}
	})
}

func TestAgentThatNeverReachesNATSPagesOnlyTheCauseAfterTwoMinutes(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		f.nats.Down()
		eu := f.agents(`
services: [{name: shop, depends_on: [bank]}, {name: bank}]
journeys: [{name: pay, service: shop, steps: [{url: /pay}]}, {name: charge, service: bank, steps: [{url: /pay}]}]`, "eu")[0]
		eu.set("/pay", "down", 118*time.Second)
		f.wantNews()
		time.Sleep(time.Minute)
		warning := f.wantNews("eu opened critical bank", euIsAlone)[1].Incident
		if status := eu.AgentStatus(); !status.Alone || status.Problem == "" || !strings.Contains(warning.Detail, status.Problem) {
			t.Errorf("the status is %+v, and the warning says %q", status, warning.Detail)
		}
	})
}

func TestAgentThatKeepsRestartingBecomesAlone(t *testing.T) {
	withFleet(t, func(_ *testing.T, f *testFleet) {
		f.nats.Down()
		eu := f.agents("journeys: [{name: pay, steps: [{url: /pay}]}]", "eu")[0]
		eu.set("/pay", "down", 50*time.Second)
		for range 2 {
			f.wantNews()
			eu.restart(time.Second)
			time.Sleep(50 * time.Second)
		}
		f.wantNews("eu opened critical pay", euIsAlone)
	})
}

func TestFlappingContactMakesNoStorm(t *testing.T) {
	withEarpiece(t, func(_ *testing.T, f *testFleet, hub *earpiece) {
		eu := f.agents(payHourly, "eu")[0]
		eu.set("/pay", "down", time.Minute)
		for range 4 {
			hub.deafen(true, 130*time.Second)
			hub.deafen(false, 10*time.Second)
		}
		f.wantNews("eu opened critical shop", euIsAlone, euHasCompany, euIsAlone)
		time.Sleep(15 * time.Minute)
		f.wantNews(euHasCompany)
	})
}

type brokenPager struct{}

func (brokenPager) Notify(context.Context, []alerting.Notification) ([]string, error) {
	return nil, &alerting.DeliveryError{Err: errors.New("the token is revoked"), Permanent: true}
}

func TestLoneAgentKeepsItsNotifiersFaultsFromTheHub(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.newAgent("eu", "eu")
		usual := eu.adjust
		eu.adjust = func(c *config.Config) *config.Config {
			c = usual(c)
			c.Destinations = append(c.Destinations, alerting.Destination{Name: "chat", Notifier: brokenPager{}})
			return c
		}
		eu.start(payHourly)
		hub.deafen(true, 130*time.Second)
		f.wantNews(euIsAlone, "eu opened critical notifier:chat")
		if beat := lastBeat(hub.news()); len(beat.Conditions) > 0 {
			t.Errorf("the beat has %v", beat.Conditions)
		}
	})
}

func TestAgentWithoutNotifiersListensToSlackOnlyWhileAlone(t *testing.T) {
	withEarpiece(t, func(t *testing.T, f *testFleet, hub *earpiece) {
		eu := f.newAgent("eu", "eu")
		eu.adjust = nil
		eu.start(payHourly)
		var isListening atomic.Bool
		var listener sync.WaitGroup
		ctx, cancel := context.WithCancel(t.Context())
		listener.Go(func() {
			eu.agent.whilePaging(ctx, func(ctx context.Context) {
				isListening.Store(true)
				<-ctx.Done()
				isListening.Store(false)
			})
		})
		var got []bool
		for _, isDeaf := range []bool{false, true, false} {
			hub.deafen(isDeaf, 125*time.Second)
			got = append(got, isListening.Load())
		}
		cancel()
		listener.Wait()
		if !slices.Equal(got, []bool{false, true, false}) {
			t.Errorf("it listened: %v", got)
		}
	})
}
