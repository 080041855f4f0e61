package app

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/kubetest"
)

func TestAResourceThatLosesItsRouteIsWarnedOf(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		const route = `"spec":{"rules":[{"host":"shop.example.com"}]}`
		c.api.Put("ingresses", "shop", "front", nil, route)
		c.apply("shop/pay", `{"every":"10s","steps":[{"url":"http://shop.example.com/pay"}]}`)
		c.apply("shop/never", gets("/never", withMistake))
		p := c.follow(followsJourneys)
		time.Sleep(3 * time.Minute)
		p.wantTold()

		c.api.Delete("ingresses", "shop", "front")
		c.wantRequests()
		p.wantTold()
		time.Sleep(2 * time.Minute)
		p.wantTold("opened stopped:shop/pay")
		p.wantOnPage("/", "shop/pay stopped running")

		c.api.Put("ingresses", "shop", "front", nil, route)
		c.wantRequests("GET /pay")
		p.wantTold("resolved stopped:shop/pay")
	})
}

func TestLosingASecretEndsNoIncident(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/pay", gets("/pay", withToken))
		c.setBroken("/pay")
		p := c.follow(followsJourneys)
		time.Sleep(time.Minute)
		p.wantTold("opened shop/pay")

		c.api.Delete("secrets", "shop", "login")
		time.Sleep(5 * time.Minute)
		p.wantTold("opened stopped:shop/pay")

		p.stop()
		c.setFault(unavailable)
		p.start(followsJourneys)
		time.Sleep(time.Minute)
		c.setFault(nil)
		time.Sleep(time.Minute)
		p.wantTold()

		c.setSecret("login", "second-word")
		time.Sleep(time.Minute)
		p.wantTold("resolved stopped:shop/pay")

		c.api.Delete("secrets", "shop", "login")
		time.Sleep(time.Minute)
		c.remove("shop/pay")
		time.Sleep(40 * time.Second)
		p.wantTold("resolved shop/pay shop/pay is no longer in the config")
	})
}

func TestADebtPagesThoughItsResourceHasLostItsSecret(t *testing.T) {
	const cart = `{` + withToken + `"every":"10s","base_url":"http://web",
		"steps":[{"name":"add","method":"POST","url":"/add","undone_by":"empty"}],
		"cleanup":[{"name":"empty","method":"DELETE","url":"/empty","proof":"json.items == 0"}]}`
	withTeams(t, func(t *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/cart", cart)
		p := c.follow("safety: {allow_undo: true}\nkubernetes: {journeys: true, limits: {undo: true}}")
		time.Sleep(time.Minute)
		c.setBroken("/empty")
		time.Sleep(11 * time.Second)
		c.api.Delete("secrets", "shop", "login")
		time.Sleep(time.Minute)
		if open := fmt.Sprint(p.OpenIncidents()); !strings.Contains(open, "probe release shop/cart") {
			t.Errorf("the open incidents are %s", open)
		}
	})
}

func TestASilentAPIServerShowsSoonHoweverMuchIsFollowed(t *testing.T) {
	many := strings.Split("a b c d e f g h i j k l", " ")
	for name, yaml := range map[string]string{
		"many namespaces": "kubernetes: {journeys: true, namespaces: [" + strings.Join(many, ", ") + "]}",
		"only discovery":  "kubernetes: {discover: true, namespaces: [a]}",
	} {
		t.Run(name, func(t *testing.T) {
			withTeams(t, func(t *testing.T, c *teams) {
				p := c.follow(yaml)
				time.Sleep(time.Minute)
				p.wantOnPage("/metrics", "probe_resources_up_to_date 1")
				c.setFault(func(kubetest.Request) kubetest.Fault { return kubetest.Hang })
				for _, namespace := range many {
					c.api.HangWatches(namespace)
				}
				time.Sleep(31 * time.Second)
				if p.Resources().Lost == "" {
					t.Error("probe believes that it is in contact")
				}
			})
		})
	}
}

func TestAStatusThatCannotBeWrittenHoldsUpNoOtherOfItsNamespace(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.setFault(func(r kubetest.Request) kubetest.Fault {
			if r.Verb == http.MethodPatch && strings.HasPrefix(r.Name, "bad") {
				return kubetest.Refuse(http.StatusUnprocessableEntity, 0, "no")
			}
			return nil
		})
		c.apply("shop/bad", gets("/", withMistake))
		c.apply("shop/pay", gets("/pay", ""))
		c.follow(followsJourneys)
		time.Sleep(90 * time.Second)
		c.wantStatus("shop/pay", "1 1 healthy")
	})
}

func TestAFailingResourcesStatusGoesBeforeAQueueOfNewOnes(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		for i := range 400 {
			c.apply(fmt.Sprintf("team-%d/j%d", i%10, i), `{"every":"5m","steps":[{"url":"http://web/"}]}`)
		}
		c.apply("zoo/pay", gets("/pay", ""))
		c.setBroken("/pay")
		c.follow(followsJourneys)
		time.Sleep(25 * time.Second)
		c.wantStatus("zoo/pay", "1 1 failing")
	})
}
