package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/testkit/kubetest"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	withToken   = `"auth":{"bearer":"${secret:login/token}"},`
	withMistake = `"evry":"1m",`
)

func TestABadResourceCostsOnlyItselfAndItsLastGoodVersionRunsAcrossARestart(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		p := c.follow(followsJourneys)
		c.apply("shop/pay", gets("/pay", ""))
		c.apply("shop/never", gets("/never", withMistake))
		c.wantRequests("GET /pay")
		c.wantStatus("shop/pay", "1 1 healthy Running")
		c.wantStatus("shop/never", "1 0  Refused spec.evry: ")

		c.apply("shop/pay", gets("/pay2", withMistake))
		c.apply("bank/loan", gets("/loan", ""))
		c.wantRequests("GET /loan", "GET /pay")
		c.wantStatus("shop/pay", "2 1 healthy Refused spec.evry: ")
		p.wantOnPage("/", "shop/pay</strong> was refused, and its last good version goes on", "did you mean")
		p.wantOnPage("/metrics", `probe_resource_refused{resource="shop/never"} 1`, "probe_resources_running 2")
		p.wantOnPage("/service?name=shop/pay", "shop/pay")

		patches, _ := c.writes()
		p.stop()
		p.start(followsJourneys)
		c.wantRequests("GET /loan", "GET /pay")
		time.Sleep(10 * time.Minute)
		if later, events := c.writes(); later != patches || events != 2 {
			t.Errorf("a restart and ten calm minutes wrote %d statuses, and two refusals made %d events", later-patches, events)
		}

		c.apply("shop/pay", gets("/pay2", ""))
		c.wantRequests("GET /loan", "GET /pay2")
		c.wantStatus("shop/pay", "3 3 healthy Running")
		p.wantTold()
	})
}

func TestAChangeToOneResourceLeavesTheOthersTheirTokensAndThePagesAlone(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/pay", gets("/pay", `"auth":{"oauth2":{"token_url":"http://web/token","client_id":"${secret:login/token}"}},`))
		p := c.follow(followsJourneys)
		c.wantRequests("GET /pay issued")
		pages, journey := p.pages.Load(), p.runner.Journey("shop/pay").Journey

		c.apply("shop/find", gets("/find", ""))
		c.setSecret("other", "other-word")
		c.api.Put("ingresses", "shop", "new", nil, `"spec":{"rules":[{"host":"shop.example.com"}]}`)
		c.wantRequests("GET /find", "GET /pay issued")
		if p.pages.Load() != pages || p.runner.Journey("shop/pay").Journey != journey {
			t.Error("the pages or the other journey were made again")
		}
	})
}

func TestAResourceFollowsItsSecretAndNeverOutlivesIt(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		const cached = "kubernetes: {journeys: true, secret_cache: cache}"
		c.setSecret("login", "first-word")
		c.apply("shop/pay", gets("/pay", withToken))
		p := c.follow(cached)
		c.wantRequests("GET /pay first-word")

		c.apply("shop/pay", gets("/pay", withMistake))
		c.setSecret("login", "second-word")
		c.wantRequests("GET /pay second-word")

		p.stop()
		c.setFault(unavailable)
		p.start(cached)
		c.wantRequests("GET /pay second-word")
		c.setFault(nil)
		time.Sleep(10 * time.Second)

		c.api.Delete("secrets", "shop", "login")
		c.wantRequests()
		c.wantStatus("shop/pay", "2 0  Refused")
		p.stop()
		c.setFault(unavailable)
		p.start(cached)
		c.wantRequests()

		c.setFault(nil)
		time.Sleep(10 * time.Second)
		c.setSecret("login", "third-word")
		c.wantRequests("GET /pay third-word")
		p.stop()
		stored, err := os.ReadFile(filepath.Join(p.folder, "probe.db"))
		probetest.Must(t, err)
		if strings.Contains(string(stored)+p.log.String(), "-word") {
			t.Error("a Secret is in the database or the log")
		}
	})
}

func TestARestartWithoutTheAPIServerNeitherEndsNorRepeatsAnIncident(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/pay", gets("/pay", withToken))
		p := c.follow(followsJourneys)
		c.setBroken("/pay", "/find")
		time.Sleep(time.Minute)
		c.apply("shop/find", gets("/find", ""))
		time.Sleep(time.Minute)
		p.wantTold("opened shop/pay", "opened shop/find")

		p.stop()
		c.setFault(unavailable)
		p.start(followsJourneys)
		c.wantRequests("GET /find")
		p.wantOnPage("/", "cannot follow its resources", "shop/pay</strong> waits, and is not running", "etcd is away")
		p.wantOnPage("/service?name=shop/pay", "shop/pay")
		p.wantOnPage("/metrics", "probe_resources_up_to_date 0")
		time.Sleep(10 * time.Minute)
		p.wantTold("opened kubernetes")

		p.stop()
		p.start(followsJourneys)
		time.Sleep(5 * time.Minute)
		p.wantTold()

		c.setFault(nil)
		time.Sleep(time.Minute)
		p.wantTold("resolved kubernetes")
		c.wantRequests("GET /find", "GET /pay first-word")
	})
}

func TestAListThatFailsIsNoDeletionAndHoldsUpNoOtherNamespace(t *testing.T) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusBadGateway} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			withTeams(t, func(t *testing.T, c *teams) {
				const two = "kubernetes: {journeys: true, namespaces: [shop, bank]}"
				c.apply("shop/pay", gets("/pay", ""))
				c.apply("bank/loan", gets("/loan", ""))
				p := c.follow(two)
				c.wantRequests("GET /loan", "GET /pay")
				p.stop()
				c.setFault(func(r kubetest.Request) kubetest.Fault {
					if r.Namespace == "bank" {
						return kubetest.Refuse(status, 0, "no")
					}
					return nil
				})
				c.remove("shop/pay")
				p.start(two)
				c.wantRequests("GET /loan")
				p.wantOnPage("/", "cannot follow its resources")
				for _, r := range c.api.Requests(time.Time{}) {
					if r.Resource == "secrets" {
						t.Fatal("probe asked for Secrets that no resource refers to")
					}
				}
			})
		})
	}
}

func TestADeletionInMidIncidentIsNoRecoveryAndAQuickRemakePagesNoSecondTime(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/pay", gets("/pay", withToken))
		c.setBroken("/pay")
		p := c.follow(followsJourneys)
		time.Sleep(time.Minute)
		p.wantTold("opened shop/pay")

		c.remove("shop/pay")
		c.api.Delete("secrets", "shop", "login")
		c.wantRequests()
		c.apply("shop/pay", gets("/pay", withToken))
		time.Sleep(3 * time.Second)
		c.setSecret("login", "second-word")
		c.wantRequests("GET /pay second-word")
		time.Sleep(time.Minute)
		p.wantTold()

		c.remove("shop/pay")
		c.wantRequests()
		p.stop()
		c.setFault(unavailable)
		p.start(followsJourneys)
		c.wantRequests()
		time.Sleep(20 * time.Second)
		p.wantTold("resolved shop/pay shop/pay is no longer in the config")
		if stored, err := p.store.Internal(insider.Key{}).Resources(t.Context()); len(stored) > 0 || err != nil {
			t.Errorf("the database still has %v (%v)", stored, err)
		}
	})
}

func TestADeletedResourceStillTakesItsCleanupAndOtherwiseLeavesAnIncident(t *testing.T) {
	const cart = `{"every":"10s","base_url":"http://web","steps":[{"name":"add","method":"POST","url":"/add","undone_by":"empty"}],
		"cleanup":[{"name":"empty","method":"DELETE","url":"/empty","proof":"json.items == 0"}]}`
	withTeams(t, func(t *testing.T, c *teams) {
		p := c.follow("safety: {allow_undo: true}\nkubernetes: {journeys: true, limits: {undo: true}}")
		leaveADebt := func() {
			c.setBroken()
			c.apply("shop/cart", cart)
			time.Sleep(time.Minute)
			c.setBroken("/empty")
			time.Sleep(15 * time.Second)
			c.remove("shop/cart")
			time.Sleep(time.Second)
		}
		debts := func() int {
			stored, err := p.store.Debts(t.Context())
			probetest.Must(t, err)
			return len(stored)
		}
		leaveADebt()
		if debts() != 1 {
			t.Fatal("the failed cleanup left no debt")
		}
		c.setBroken()
		for _, v := range c.visitsOver(time.Minute) {
			if v.path != "/empty" {
				t.Errorf("the deleted journey sent %s", v.request)
			}
		}
		if open := p.OpenIncidents(); debts() != 0 || len(open) > 0 {
			t.Errorf("after the cleanup, %d debts stand, and these are open: %v", debts(), open)
		}

		leaveADebt()
		time.Sleep(2 * time.Minute)
		if open := p.OpenIncidents(); len(open) != 1 || !strings.Contains(open[0].Detail, "probe release shop/cart") {
			t.Errorf("the open incidents are %+v", open)
		}
	})
}

func TestAReloadJudgesResourcesByTheNewLimits(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.apply("shop/pay", gets("/pay", ""))
		p := c.follow(followsJourneys)
		c.wantRequests("GET /pay")

		const home = "journeys: [{name: home, every: 10s, steps: [{url: 'http://a.test/home'}]}]\n"
		p.reload(home + "kubernetes: {journeys: true, limits: {every: 1m}}")
		c.wantRequests("GET /home")
		c.wantStatus("shop/pay", "1 0  Refused spec.every: ")
		p.reload(followsJourneys)
		c.wantRequests("GET /pay")
		p.reload("kubernetes: {journeys: true, namespaces: [bank]}")
		c.wantRequests()
		p.reload(followsJourneys)
		c.wantRequests("GET /pay")

		p.reload(home)
		c.wantRequests("GET /home")
		since := time.Now()
		time.Sleep(15 * time.Minute)
		if requests := c.api.Requests(since); len(requests) > 0 || p.Resources() != nil {
			t.Errorf("without the key, the API server got %v", requests)
		}
	})
}

func TestNoResourcePushesAnotherOutOfItsNamespacesLimit(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		c.apply("shop/b", gets("/b", ""))
		c.apply("shop/c", gets("/c", ""))
		c.follow("kubernetes: {journeys: true, limits: {journeys: 2}}")
		c.wantRequests("GET /b", "GET /c")
		c.apply("shop/a", gets("/a", ""))
		c.apply("shop/b", gets("/b2", `"matrix":{"n":[1,2]},`))
		c.wantRequests("GET /b", "GET /c")
		c.wantStatus("shop/b", "2 1 healthy Refused spec: with this, the namespace would have 3")
		c.remove("shop/c")
		c.wantRequests("GET /b2")
	})
}

func TestAnAnnotatedRouteRunsAndASlipInItKeepsWhatRan(t *testing.T) {
	withTeams(t, func(_ *testing.T, c *teams) {
		annotate := func(path string) {
			c.api.Put("ingresses", "shop", "front", nil, fmt.Sprintf(`"metadata":{"annotations":{"probe.monitoring/path":%q}},
				"spec":{"rules":[{"host":"shop.example.com","http":{"paths":[{"path":"/","pathType":"Prefix",
				"backend":{"service":{"name":"web","port":{"number":80}}}}]}}]}`, path))
		}
		p := c.follow("defaults: {every: 10s}\nkubernetes: {discover: true}")
		annotate("/price")
		c.wantRequests("GET /price")
		annotate("price")
		c.wantRequests("GET /price")
		p.wantOnPage("/", "shop/ingress/front</strong> was refused, and its last good version goes on")
		c.api.Delete("ingresses", "shop", "front")
		c.wantRequests()
	})
}

func (f *follower) changes() int { return strings.Count(f.log.String(), "resources have changed") }

func TestAThousandResourcesMakeFewChangesAndNoHerd(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		p := c.follow(followsJourneys)
		go func() {
			for i := range 1000 {
				c.apply(fmt.Sprintf("team-%d/j%d", i%25, i), fmt.Sprintf(`{"every":"5m","steps":[{"url":"http://s%d/"}]}`, i))
				time.Sleep(3 * time.Millisecond)
			}
		}()
		bySecond, busiest := map[int64]int{}, 0
		for _, v := range c.visitsOver(12 * time.Second) {
			bySecond[v.at.Unix()]++
			busiest = max(busiest, bySecond[v.at.Unix()])
		}
		patches, _ := c.writes()
		if p.Resources().Running != 1000 || p.changes() > 10 || busiest > 40 || busiest == 0 || patches > 120 {
			t.Errorf("%d run after %d changes, with up to %d runs a second and %d statuses",
				p.Resources().Running, p.changes(), busiest, patches)
		}
	})
}

func TestAResourceThatChangesInALoopIsSlowedDownAlone(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		p := c.follow(followsJourneys)
		for i := range 600 {
			c.apply("shop/loop", gets(fmt.Sprint("/", i), ""))
			time.Sleep(200 * time.Millisecond)
		}
		if patches, _ := c.writes(); p.changes() > 23 || patches > 25 {
			t.Errorf("600 changes in two minutes were applied %d times, with %d statuses", p.changes(), patches)
		}
		c.apply("shop/pay", gets("/pay", ""))
		time.Sleep(time.Second)
		if p.runner.Journey("shop/pay") == nil {
			t.Error("the other resource had to wait")
		}
		time.Sleep(10 * time.Second)
		c.wantRequests("GET /599", "GET /pay")
	})
}

func TestReplicasThatDisagreeDoNotFightOverTheStatus(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.apply("shop/pay", `{"every":"1m","steps":[{"url":"http://web/"}]}`)
		c.follow(followsJourneys)
		time.Sleep(time.Minute)
		cutOff := c.followAs(shard.Shard{}, http.NotFoundHandler(), followsJourneys)
		time.Sleep(time.Minute)
		c.wantStatus("shop/pay", "1 1 failing")
		before, _ := c.writes()
		time.Sleep(17 * time.Minute)
		if after, _ := c.writes(); after-before > 3 {
			t.Errorf("the replicas wrote %d statuses in 17 minutes", after-before)
		}
		cutOff.stop()
		time.Sleep(11 * time.Minute)
		c.wantStatus("shop/pay", "1 1 healthy")
	})
}

func TestEachResourceIsOneShardsToRunAndToReportOn(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		for i := range 8 {
			c.apply(fmt.Sprintf("team-%d/good", i), gets("/", ""))
			c.apply(fmt.Sprintf("team-%d/bad", i), gets("/", withMistake))
		}
		a := c.followAs(shard.Shard{Index: 0, Count: 2}, c, followsJourneys)
		b := c.followAs(shard.Shard{Index: 1, Count: 2}, c, followsJourneys)
		time.Sleep(time.Minute)
		first, second := a.Resources(), b.Resources()
		haveTheirRefusals := len(first.Refused) == first.Running && len(second.Refused) == second.Running
		if first.Running*second.Running == 0 || first.Running+second.Running != 8 || !haveTheirRefusals {
			t.Errorf("the shards report %+v and %+v", first, second)
		}
		for i := range 8 {
			c.wantStatus(fmt.Sprintf("team-%d/good", i), "1 1 healthy")
			c.wantStatus(fmt.Sprintf("team-%d/bad", i), "1 0  Refused")
		}
	})
}

func TestANamespaceWhoseStatusIsForbiddenIsAskedRarelyAndHoldsUpNoOther(t *testing.T) {
	withTeams(t, func(t *testing.T, c *teams) {
		c.setFault(func(r kubetest.Request) kubetest.Fault {
			if r.Namespace == "bank" && r.Verb == http.MethodPatch {
				return kubetest.Refuse(http.StatusForbidden, 0, "no")
			}
			return nil
		})
		for i := range 30 {
			c.apply(fmt.Sprint("bank/j", i), gets("/", withMistake))
		}
		c.apply("shop/pay", gets("/pay", ""))
		c.follow(followsJourneys)
		time.Sleep(90 * time.Second)
		c.wantStatus("shop/pay", "1 1 healthy")
		asked := slices.DeleteFunc(c.api.Requests(time.Time{}), func(r kubetest.Request) bool {
			return r.Namespace != "bank" || r.Verb != http.MethodPatch
		})
		if len(asked) != 2 {
			t.Errorf("the forbidden write was tried %d times", len(asked))
		}
	})
}

func TestRemakingAResourceLiftsNoQuarantineAndItsSecretIsNotStored(t *testing.T) {
	const buy = `{"every":"10s","steps":[{"method":"POST","url":"http://web/buy/${secret:login/token}",
		"dry_run":{"header":{"X-Dry-Run":"true"},"proof":"json.items == 1"}}]}`
	withTeams(t, func(t *testing.T, c *teams) {
		c.setSecret("login", "first-word")
		c.apply("shop/buy", buy)
		p := c.follow(followsJourneys)
		time.Sleep(time.Minute)
		p.wantTold("opened shop/buy")
		stored, err := p.store.Internal(insider.Key{}).Resources(t.Context())
		if text, _ := json.Marshal(stored); err != nil || len(stored) != 1 || strings.Contains(string(text), "first-word") {
			t.Errorf("the database has %s (%v)", text, err)
		}
		c.remove("shop/buy")
		time.Sleep(5 * time.Minute)
		c.apply("shop/buy", buy)
		c.wantRequests()
		p.wantTold()
	})
}
