package checks

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/testkit/carttest"
	"github.com/probe/probe/internal/testkit/memnet"
)

// cartRig is a shop with carts, and a ledger whose debts are stored as JSON, in virtual time.
type cartRig struct {
	*carttest.Shop
	t      *testing.T
	ctx    context.Context
	ledger *Ledger

	mu     sync.Mutex
	stored map[string]string
	// broken is why nothing can be stored. A stuck store never answers.
	broken error
	stuck  bool
}

func withCart(t *testing.T, test func(*testing.T, *cartRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &cartRig{Shop: carttest.New(), t: t, stored: map[string]string{}}
		c.ctx = memnet.With(t.Context(), c.Shop)
		c.restartFrom(nil)
		test(t, c)
		time.Sleep(time.Hour) // for the requests that hang
	})
}

func (c *cartRig) DebtsReady() error { return c.broken }

func (c *cartRig) SaveDebt(d Debt) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	document, _ := json.Marshal(d)
	c.stored[d.ID] = string(document)
	done := make(chan struct{})
	if !c.stuck {
		close(done)
	}
	return done
}

func (c *cartRig) EndDebt(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.stored, id)
}

func (c *cartRig) TakeTurn(string) (func(), error) { return func() {}, nil }

// onDisk is what a crash would leave now.
func (c *cartRig) onDisk() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Values(c.stored))
}

func (c *cartRig) restartFrom(documents []string) {
	debts := make([]Debt, len(documents))
	for i, document := range documents {
		if err := json.Unmarshal([]byte(document), &debts[i]); err != nil {
			c.t.Fatal(err)
		}
		c.SaveDebt(debts[i])
	}
	c.ledger = NewLedger(LedgerOptions{Debts: debts, DebtStore: c})
}

// crashAt plays a run that is killed as the named request arrives: its cleanup does nothing, and its last words are lost.
func (c *cartRig) crashAt(name string, j *Journey) {
	var left []string
	c.Set(func(w http.ResponseWriter, usual func(http.ResponseWriter)) {
		left = c.onDisk()
		usual(w)
	}, name)
	c.Set(carttest.Answer(500, ""), "empty")
	c.run(j)
	c.Set(nil, name, "empty")
	c.TakeLog()
	clear(c.stored)
	c.restartFrom(left)
}

func (c *cartRig) run(j *Journey) Result {
	c.t.Helper()
	result, err := j.Run(c.ctx, RunOptions{Ledger: c.ledger})
	if err != nil {
		c.t.Fatalf("run: %v", err)
	}
	return result
}

// want checks the requests since the last call, the items in the shop, and the debts in the ledger and in the store.
func (c *cartRig) want(requests string, items, debts int) {
	c.t.Helper()
	if got := c.TakeLog(); got != requests {
		c.t.Errorf("the shop got %q, want %q", got, requests)
	}
	if c.Items() != items || len(c.ledger.Debts()) != debts || c.standingOnDisk() != debts {
		c.t.Fatalf("%d items and the debts %+v, stored as %s; want %d and %d", c.Items(), c.ledger.Debts(), c.onDisk(), items, debts)
	}
}

func (c *cartRig) standingOnDisk() int {
	return len(slices.DeleteFunc(c.onDisk(), func(document string) bool { return strings.Contains(document, "recheck_at") }))
}

// after is a fault that answers as usual, but late.
func after(delay time.Duration) carttest.Fault {
	return func(w http.ResponseWriter, usual func(http.ResponseWriter)) {
		time.Sleep(delay)
		usual(w)
	}
}

// accountCart signs in, fills the account's cart, and signs out.
func accountCart() Spec {
	signedIn := &Auth{Bearer: "{{ vars.t }}"}
	return Spec{
		Name: "cart", BaseURL: "http://shop.test", Proxy: NoProxy, AllowUndo: true,
		Steps: []Step{
			{Name: "login", Method: "POST", URL: "/login", ReadOnly: "signs in", Capture: []Field{{"t", `json["j" + "wt"]`}}},
			{Name: "add", Method: "POST", URL: "/carts/mine", Auth: signedIn, UndoneBy: "empty"},
			{Name: "quote", URL: "/quote", Auth: signedIn, Expect: []Text{"json.total > 0"}},
		},
		Cleanup: []Step{
			{Name: "empty", Method: "DELETE", URL: "/carts/mine", Auth: signedIn, Proof: "json.items == 0"},
			{Name: "logout", Method: "POST", URL: "/logout", Auth: signedIn, ReadOnly: "signs out"},
		},
	}
}

// chosenCart makes up the id of its cart.
func chosenCart() Spec {
	return Spec{
		Name: "cart", BaseURL: "http://shop.test", Proxy: NoProxy, AllowUndo: true, Vars: []Field{{"id", `"{{ uuid() }}"`}},
		Steps: []Step{
			{
				Name: "add", Method: "POST", URL: "/carts/{{ vars.id }}", UndoneBy: "empty",
				Headers: []Field{{"Idempotency-Key", "{{ vars.id }}"}},
			},
			{Name: "quote", URL: "/quote"},
		},
		Cleanup: []Step{{Name: "empty", Method: "DELETE", URL: "/carts/{{ vars.id }}", Proof: "json.items == 0"}},
	}
}

// createdCart learns the id of its cart from the answer to its write.
func createdCart() Spec {
	spec := chosenCart()
	spec.Vars = nil
	spec.Steps[0] = Step{Name: "create", Method: "POST", URL: "/carts", UndoneBy: "empty", Capture: []Field{{"id", "json.id"}}}
	return spec
}
