package app

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/api/apijson"
)

func (f *follower) wantGateSays(want, service string, journeys ...string) {
	f.teams.t.Helper()
	time.Sleep(5 * time.Second)
	answer, err := f.AskGate(f.teams.t.Context(), apijson.GateRequest{Service: service, Journeys: journeys, Runs: 1}, "a test")
	if got := fmt.Sprint(answer.Verdict, " ", answer.Reason, err); !strings.Contains(got, want) {
		f.teams.t.Errorf("the gate says %q, want %q", got, want)
	}
}

func (f *follower) wantInIncidents(text string) {
	f.teams.t.Helper()
	if open := fmt.Sprint(f.OpenIncidents()); !strings.Contains(open, text) {
		f.teams.t.Errorf("the open incidents lack %q: %s", text, open)
	}
}

func TestTheGateDoesNotPassAServiceWithARefusedResource(t *testing.T) {
	const ofWeb = `"service":"web",`
	withTeams(t, func(_ *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/quote", gets("/quote", ofWeb))
		c.apply("shop/pay", gets("/pay", ofWeb+withToken))
		c.apply("shop/never", gets("/never", withMistake))
		p := c.follow("kubernetes: {journeys: true, discover: true}")
		p.wantGateSays("pass ", "shop/web")
		p.wantGateSays("unknown shop/never was refused", "shop/never")
		p.wantGateSays("write NAMESPACE/web", "web")

		c.api.Delete("secrets", "shop", "login")
		p.wantGateSays("unknown shop/pay was refused, and is not running", "shop/web")
		p.wantGateSays("unknown shop/pay was refused", "", "shop/pay")
		p.wantGateSays("pass ", "shop/web", "shop/quote")

		c.remove("shop/pay")
		c.api.Put("ingresses", "shop", "front", nil, `"metadata":{"annotations":{"probe.monitoring/paths":"/"}},
			"spec":{"defaultBackend":{"service":{"name":"web"}}}`)
		p.wantGateSays("unknown shop/ingress/front was refused", "shop/web")

		c.api.Delete("ingresses", "shop", "front")
		c.apply("shop/quote", gets("/quote", ofWeb+withMistake))
		p.wantGateSays("unknown shop/quote was refused, and its last good version goes on", "shop/web")
		c.setBroken("/quote")
		p.wantGateSays("fail ", "shop/web")
	})
}

func TestAResourceThatIsRemadeWithAMistakeHasStoppedAndNotLeft(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.apply("shop/pay", gets("/pay", ""))
		c.apply("shop/find", gets("/find", ""))
		c.setBroken("/pay")
		p := c.follow(followsJourneys)
		time.Sleep(time.Minute)
		p.wantTold("opened shop/pay")

		for _, name := range []string{"shop/pay", "shop/find"} {
			c.remove(name)
			time.Sleep(4 * time.Second)
			c.apply(name, gets("/", withMistake))
			time.Sleep(3 * time.Minute)
			p.wantTold("opened stopped:" + name)
		}
		p.stop()
		p.start(followsJourneys)
		time.Sleep(5 * time.Minute)
		p.wantTold()
		p.wantInIncidents("shop/pay was last seen failing")
		p.wantInIncidents("shop/find was last seen healthy")

		c.apply("shop/find", gets("/find", ""))
		time.Sleep(time.Minute)
		p.wantTold("resolved stopped:shop/find")
		c.remove("shop/pay")
		time.Sleep(time.Minute)
		p.wantTold("resolved stopped:shop/pay", "resolved shop/pay")
	})
}

func TestManyStoppedResourcesShareAWarning(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		for i := range mostStoppedWarnings + 5 {
			c.apply(fmt.Sprint("shop/j", i), gets("/", withToken))
		}
		p := c.follow(followsJourneys)
		time.Sleep(5 * time.Second)
		c.api.Delete("secrets", "shop", "login")
		time.Sleep(3 * time.Minute)
		p.wantInIncidents("5 more resources stopped running")
		if open := len(p.OpenIncidents()); open != mostStoppedWarnings+1 {
			t.Errorf("%d incidents are open", open)
		}
	})
}

func TestAMisspeltServiceShowsInTheStatus(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.apply("shop/pay", gets("/pay", `"service":"wbe",`))
		c.follow(followsJourneys)
		time.Sleep(time.Minute)
		c.mu.Lock()
		defer c.mu.Unlock()
		if got := fmt.Sprint(c.journeys["shop/pay"].status); !strings.Contains(got, "ServiceFound False") || !strings.Contains(got, "wbe") {
			t.Errorf("the status is %s", got)
		}
	})
}
