package checks

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/carttest"
)

const wholeRun = "login add quote empty logout"

func TestCleanupFollowsAPassAFailureAndATimeout(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, accountCart())
		c.Set(after(8*time.Second), "empty")
		passed := c.run(j)
		wantPass(t, passed)
		c.want(wholeRun, 0, 0)
		if passed.Duration != 0 || len(passed.Cleanup) != 2 || passed.Cleanup[0].Duration != 8*time.Second || len(passed.Writes) != 1 {
			t.Errorf("the cleanup is not told apart from the steps: %+v", passed)
		}

		c.Set(carttest.Answer(500, ""), "quote")
		wantFailure(t, c.run(j), ClassStatus, "500")
		c.want(wholeRun, 0, 0)

		c.Set(after(time.Minute), "quote")
		wantFailure(t, c.run(j), ClassTimeout, "no answer")
		c.want(wholeRun, 0, 0)
	})
}

func TestShutdownAwaitsTheWriteAndCleansUp(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		c.Set(after(5*time.Second), "create", "empty")
		ctx, cancel := context.WithTimeout(c.ctx, time.Second)
		defer cancel()
		if _, err := compile(t, createdCart()).Run(ctx, RunOptions{Ledger: c.ledger}); err == nil {
			t.Error("a run that was cut off has a result")
		}
		c.want("create empty", 0, 0)
	})
}

func TestNothingIsUndoneIfNothingWasSent(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		c.Set(carttest.Answer(500, ""), "login")
		if r := c.run(compile(t, accountCart())); len(r.Cleanup) > 0 {
			t.Errorf("without a session, the cleanup was %+v", r.Cleanup)
		}
		c.want("login", 0, 0)

		unfillable := accountCart()
		unfillable.Steps[1].JSON = `{"sku":"{{ json.missing }}"}`
		c.Set(nil, "login")
		wantFailure(t, c.run(compile(t, unfillable)), ClassTemplate, "json.missing")
		c.want("login logout", 0, 0)
	})
	closed := serve(t, reply(200, ""))
	closed.Close()
	spec := chosenCart()
	spec.BaseURL = closed.url("")
	ledger := NewLedger(LedgerOptions{})
	r := mustRun(t, compile(t, spec), RunOptions{Ledger: ledger})
	wantFailure(t, r, ClassConnect, "refused")
	if len(r.Writes)+len(r.Cleanup)+len(ledger.Debts()) > 0 {
		t.Errorf("a write that never connected left %+v and %+v", r, ledger.Debts())
	}
}

func TestALogoutDoesNotHoldUpAPage(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		spec := accountCart()
		spec.Cleanup[1].Auth = nil
		c.Set(after(time.Minute), "login", "logout")
		start := time.Now()
		r := c.run(compile(t, spec))
		const want = "no answer within the 2s that the cleanup had for this step"
		if took := time.Since(start); took != 12*time.Second || r.Cleanup[0].Failure.Message != want {
			t.Errorf("the run took %s, and its cleanup was %+v", took, r.Cleanup[0].Failure)
		}
	})
}

func TestADebtStopsWritesUntilItsCleanupIsProven(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, accountCart())
		c.Set(carttest.Answer(200, `{"items":1}`), "empty")
		first := c.run(j)
		wantPass(t, first)
		if f := first.Cleanup[0].Failure; f == nil || f.Message != "json.items == 0 failed: json.items is 1" {
			t.Errorf("the cleanup's failure is %+v", f)
		}
		c.want(wholeRun, 1, 1)
		for _, wantOverdue := range []bool{false, true} {
			wantFailure(t, c.run(j), ClassCleanup, "json.items is 1")
			c.want("login empty logout", 1, 1)
			if d := c.ledger.Debts()[0]; d.IsOverdue() != wantOverdue {
				t.Errorf("after %d attempts, overdue is %t", d.Attempts, d.IsOverdue())
			}
		}

		c.Set(after(9*time.Second), "empty", "quote")
		paid := c.run(j)
		wantPass(t, paid)
		c.want("login empty add quote empty logout", 0, 0)
		if paid.Duration != 9*time.Second || !paid.Cleanup[0].Earlier || paid.Cleanup[1].Earlier {
			t.Errorf("the earlier cleanup is not told apart: %+v", paid)
		}
	})
}

func TestAFailedCleanupIsToldApartFromAnOutage(t *testing.T) {
	hang := after(time.Minute)
	for name, tc := range map[string]struct {
		quote, empty carttest.Fault
		class        Class
		attempts     int
	}{
		"only the cleanup fails":          {nil, carttest.Answer(500, ""), ClassCleanup, 2},
		"only the cleanup is turned away": {nil, carttest.Answer(503, ""), ClassCleanup, 2},
		"the cleanup is not answered":     {nil, hang, ClassTimeout, 0},
		"everything is turned away":       {carttest.Answer(503, ""), carttest.Answer(503, ""), ClassStatus, 0},
		"everything fails":                {carttest.Answer(500, ""), carttest.Answer(500, ""), ClassStatus, 2},
		"everything is gone":              {carttest.Answer(404, ""), carttest.Answer(404, ""), ClassStatus, 2},
	} {
		t.Run(name, func(t *testing.T) {
			withCart(t, func(t *testing.T, c *cartRig) {
				j := compile(t, chosenCart())
				c.Set(tc.quote, "quote")
				c.Set(tc.empty, "empty")
				c.run(j)
				wantFailure(t, c.run(j), tc.class, "until an earlier run's write is undone")
				c.want("add quote empty empty", 1, 1)
				if got := c.ledger.Debts()[0].Attempts; got != tc.attempts {
					t.Errorf("%d attempts, want %d", got, tc.attempts)
				}
			})
		})
	}
}

func TestAnOutageShowsBehindABrokenCleanup(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, chosenCart())
		c.Set(carttest.Answer(500, ""), "empty")
		c.run(j)
		wantFailure(t, c.run(j), ClassCleanup, "500")
		c.Set(carttest.Answer(502, ""), "empty")
		wantFailure(t, c.run(j), ClassStatus, "502")
	})
}

func TestAWriteThatLandsAfterItsCleanupIsUndoneByALaterRun(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, chosenCart())
		c.Set(after(15*time.Second), "add")
		wantFailure(t, c.run(j), ClassTimeout, "no answer")
		c.Set(nil, "add")
		wantPass(t, c.run(j))
		time.Sleep(landingTime)
		c.want("add empty empty add quote empty", 1, 0)
		c.restartFrom(c.onDisk())
		wantPass(t, c.run(j))
		wantPass(t, c.run(j))
		c.want("empty add quote empty add quote empty", 0, 0)
	})
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, accountCart())
		c.Set(carttest.Answer(504, ""), "add")
		c.run(j)
		c.Set(nil, "add")
		c.run(j)
		c.want("login add empty logout login empty add quote empty logout", 0, 0)
	})
}

func TestNoWriteIsSentUnlessItsDebtIsStored(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, accountCart())
		for _, spoil := range []func(){func() { c.stuck = true }, func() { c.broken = errors.New("the disk is full") }} {
			spoil()
			if _, err := j.Run(c.ctx, RunOptions{Ledger: c.ledger}); !errors.Is(err, ErrDebtNotStored) {
				t.Errorf("the run ended with %v", err)
			}
			c.want("login logout", 0, 0)
		}
	})
}

func TestADebtSurvivesACrashWithItsValuesButNoSecret(t *testing.T) {
	inURL := accountCart()
	inURL.Steps[1].Auth, inURL.Steps[2].Auth = nil, nil
	inURL.Cleanup = []Step{{Name: "empty", Method: "DELETE", URL: "/carts/mine?access_token={{ vars.t }}", Proof: "json.items == 0"}}
	for _, tc := range []struct {
		spec         Spec
		crashAt, get string
	}{
		{accountCart(), "add", "login empty add quote empty logout"},
		{inURL, "add", "login empty add quote empty"},
		{chosenCart(), "add", "empty add quote empty"},
		{createdCart(), "quote", "empty create quote empty"},
	} {
		withCart(t, func(t *testing.T, c *cartRig) {
			j := compile(t, tc.spec)
			c.crashAt(tc.crashAt, j)
			c.want("", 1, 1)
			if stored := c.onDisk()[0]; strings.Contains(stored, carttest.Token) {
				t.Errorf("a secret was stored: %s", stored)
			}
			wantPass(t, c.run(j))
			c.want(tc.get, 0, 0)
		})
	}
}

func TestASecretIDServesUntilARestartAndIsNeverReplaced(t *testing.T) {
	spec := chosenCart()
	spec.Vars[0].Name = "cart_token"
	spec.Steps[0].Headers = nil
	spec.Steps[0].URL = "/carts/{{ vars.cart_token }}"
	spec.Cleanup[0].URL = spec.Steps[0].URL
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, spec)
		c.Set(carttest.Answer(500, ""), "empty")
		c.run(j)
		c.Set(nil, "empty")
		wantPass(t, c.run(j))
		c.want("add quote empty empty add quote empty", 0, 0)

		c.crashAt("quote", j)
		wantFailure(t, c.run(j), ClassCleanup, "a secret, which a restart loses")
		c.want("", 1, 1)
	})
}

func TestTheIDIsTakenFromAWriteThatFailsItsStep(t *testing.T) {
	spec := createdCart()
	spec.Steps[0].Status = []int{201}
	withCart(t, func(t *testing.T, c *cartRig) {
		wantFailure(t, c.run(compile(t, spec)), ClassStatus, "expected 201")
		c.want("create empty", 0, 0)
	})
}

func TestAWriteThatGaveNoIDNeedsAPersonUnlessItWasRefused(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, createdCart())
		for _, refusal := range []int{401, 503, 307} {
			c.Set(carttest.Answer(refusal, `{"id":7}`), "create")
			c.run(j)
			c.want("create", 0, 0)
		}

		c.Set(carttest.Answer(500, `{"id":7}`), "create") // the id of an error, not of a cart
		c.run(j)
		c.Set(nil, "create")
		c.run(j)
		wantFailure(t, c.run(j), ClassCleanup, "vars.id is missing")
		c.want("create", 0, 1)
		if described := c.ledger.Debts()[0].Describe(); !strings.Contains(described, "which failed: status is 500") {
			t.Errorf("the debt is described as %s", described)
		}
		if !c.ledger.Debts()[0].IsOverdue() || len(c.ledger.Forgive("cart", j)) != 1 {
			t.Fatal("the debt is not overdue, or cannot be forgiven")
		}
		wantPass(t, c.run(j))
		c.want("create quote empty", 0, 0)
	})
}

func TestEachWriteIsOwedOnItsOwn(t *testing.T) {
	spec := chosenCart()
	spec.Steps = append(spec.Steps, Step{Name: "second", Method: "POST", URL: "/carts/other", UndoneBy: "drop"})
	spec.Cleanup = append([]Step{{Name: "drop", Method: "POST", URL: "/drop", Proof: "json.items == 0"}}, spec.Cleanup...)
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, spec)
		c.Set(carttest.Answer(500, ""), "quote")
		c.run(j)
		c.want("add quote empty", 0, 0)

		c.Set(nil, "quote")
		c.Set(after(time.Minute), "drop")
		c.run(j)
		c.run(j)
		c.want("add quote add drop empty drop", 1, 1)
	})
}

func TestADebtFollowsARenameButNotToAnotherAccountOrServer(t *testing.T) {
	as := func(name, user string) Spec {
		spec := accountCart()
		spec.Name = name
		spec.Steps[0].JSON = `{"password":"` + Insert(user, "same-secret") + `"}`
		return spec
	}
	withCart(t, func(t *testing.T, c *cartRig) {
		c.crashAt("quote", compile(t, as("old", "ANN_PASSWORD")))
		other, renamed := compile(t, as("other", "BOB_PASSWORD")), compile(t, as("new", "ANN_PASSWORD"))
		c.ledger.Follow([]*Journey{other})
		if d := c.ledger.Debts()[0]; !d.IsOverdue() || d.Journey != "old" {
			t.Errorf("without its journey, the debt is %+v", d)
		}
		c.ledger.Follow([]*Journey{other, renamed})
		if d := c.ledger.Debts()[0]; d.IsOverdue() || d.Journey != "new" {
			t.Errorf("after the rename, the debt is %+v", d)
		}

		for _, move := range []func(*Spec){
			func(s *Spec) { s.BaseURL = "http://" + Insert("SHOP_HOST", "staging.test") },
			func(s *Spec) { s.Headers = []Field{{"X-Tenant", "other"}} },
			func(s *Spec) { s.Steps[0].JSON = `{"password":"` + Insert("BOB_PASSWORD", "same-secret") + `"}` },
			func(s *Spec) { s.Resolve = map[string]string{"shop.test": "10.0.0.2"} },
		} {
			moved := as("new", "ANN_PASSWORD")
			move(&moved)
			wantFailure(t, c.run(compile(t, moved)), ClassCleanup, "no longer sends step add to the same server as the same account")
			c.want("login logout", 1, 1)
		}

		edited := as("new", "ANN_PASSWORD")
		edited.Steps[0].JSON = `{"password":"` + Insert("ANN_PASSWORD", "a-new-secret") + `"}`
		edited.Steps[1].UndoneBy, edited.Cleanup[0].Name = "clear", "clear"
		wantPass(t, c.run(compile(t, edited)))
		c.want("login empty add quote empty logout", 0, 0)
	})
}

func TestJourneysOfOneAccountTakeTurns(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		c.Set(after(time.Second), "quote")
		var runs sync.WaitGroup
		for _, sku := range []Text{"A", "B", "C"} {
			spec := accountCart()
			spec.Name = string(sku)
			spec.Steps[1].Body = sku
			j := compile(t, spec)
			runs.Go(func() {
				if r, err := j.Run(c.ctx, RunOptions{Ledger: c.ledger}); err != nil || r.Outcome != Pass {
					t.Errorf("%s: %v, %+v", sku, err, r.Failure)
				}
			})
		}
		runs.Wait()
		c.want(wholeRun+" "+wholeRun+" "+wholeRun, 0, 0)
	})
}

func TestAQuarantineDoesNotStrandTheCart(t *testing.T) {
	spec := accountCart()
	spec.Steps[2] = checkout("/checkout")
	withCart(t, func(t *testing.T, c *cartRig) {
		wantFailure(t, c.run(compile(t, spec)), ClassProof, "may have been a real write")
		c.want("login add checkout empty logout", 0, 0)
	})
}

func TestAJourneyThatWritesGetsTwoExtraRunsInARowAndNoneAtAPod(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		j := compile(t, chosenCart())
		for i, trigger := range []Trigger{Confirm, Confirm, Manual, Scheduled} {
			if _, err := j.Run(c.ctx, RunOptions{Ledger: c.ledger, Trigger: trigger}); err != nil {
				t.Fatal(err)
			}
			if _, allowed := c.ledger.NextExtraRun(j, time.Now()); allowed != (i == 0 || i == 3) {
				t.Errorf("after run %d, an extra run is allowed: %t", i+1, allowed)
			}
		}
		c.TakeLog()
		if _, err := j.Run(c.ctx, RunOptions{Ledger: c.ledger, Pod: &Pod{Name: "pod", Address: "10.0.0.1:80"}}); err == nil {
			t.Error("it ran at a pod")
		}
		c.want("", 0, 0)
	})
}

func TestAWriteIsSentOnceWhateverItsMethod(t *testing.T) {
	for _, method := range []string{"GET", "PUT"} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/add" {
				hangUp(w, r)
			}
			reply(200, `{"items":0}`)(w, r)
		})
		r := mustRun(t, compile(t, Spec{
			BaseURL: s.url(""), ReuseConnections: true, AllowUndo: true,
			Steps:   []Step{{URL: "/warm"}, {Method: method, URL: "/add", UndoneBy: "empty"}},
			Cleanup: []Step{{Name: "empty", URL: "/empty", Proof: "json.items == 0"}},
		}), RunOptions{})
		wantFailure(t, r, ClassConnection, "no answer")
		if got := s.requests(); len(got) != 3 || got[2].uri != "/empty" {
			t.Errorf("%s: the server got %+v", method, got)
		}
	}
}

func TestAFormShopIsCleanedUpThroughRedirectsAndCookies(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			http.Redirect(w, r, "/cart", http.StatusSeeOther)
		case http.MethodDelete:
			w.WriteHeader(http.StatusNotFound)
		default:
			http.SetCookie(w, &http.Cookie{Name: "csrftoken", Value: "abcdefghijkl"})
			reply(200, "Your cart is empty")(w, r)
		}
	})
	ledger := NewLedger(LedgerOptions{})
	r := mustRun(t, compile(t, Spec{
		BaseURL: s.url(""), AllowUndo: true,
		Steps: []Step{{Method: "POST", URL: "/add", UndoneBy: "empty"}, {Method: "POST", URL: "/wish", UndoneBy: "forget"}},
		Cleanup: []Step{
			{
				Name: "empty", Method: "POST", URL: "/empty", Proof: `body.contains("is empty")`,
				Form: []Field{{"csrf", "{{ cookies.csrftoken }}"}},
			},
			{Name: "forget", Method: "DELETE", URL: "/wish", Proof: "status in [204, 404]"},
		},
	}), RunOptions{Ledger: ledger, Transcript: true})
	wantPass(t, r)
	if got := s.requests(); len(got) != 7 || got[4].body != "csrf=abcdefghijkl" || len(ledger.Debts()) > 0 {
		t.Errorf("the server got %+v, and the debts are %+v", got, ledger.Debts())
	}
	if shown := r.Cleanup[0].Transcript; !strings.Contains(shown, "> POST") || strings.Contains(shown, "abcdefghijkl") {
		t.Errorf("the cleanup's transcript is\n%s", shown)
	}
}

func TestARedirectNeitherRepeatsAWriteNorProvesItsCleanup(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/add":
			http.Redirect(w, r, "/add?again", http.StatusFound)
		case "/empty":
			http.Redirect(w, r, "/login", http.StatusFound)
		}
	})
	ledger := NewLedger(LedgerOptions{})
	r := mustRun(t, compile(t, Spec{
		BaseURL: s.url(""), AllowUndo: true,
		Steps:   []Step{{URL: "/add", UndoneBy: "empty"}},
		Cleanup: []Step{{Name: "empty", Method: "DELETE", URL: "/empty", Proof: "status in [200, 404]"}},
	}), RunOptions{Ledger: ledger})
	wantFailure(t, r, ClassRedirect, "sent again")
	if len(s.requests()) != 2 || len(ledger.Debts()) != 1 {
		t.Errorf("the server got %+v, and the debts are %+v", s.requests(), ledger.Debts())
	}
}
