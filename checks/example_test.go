package checks_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/probe/probe/checks"
)

// A journey is compiled once and then run any number of times. A journey that fails is a result, not an error.
func Example() {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/search":
			_, _ = io.WriteString(w, `{"products": [{"sku": "A1"}]}`)
		case "/products/A1":
			_, _ = io.WriteString(w, `{"price": 0}`)
		}
	}))
	defer shop.Close()

	journey, err := checks.Compile(checks.Spec{
		Name:    "price-lookup",
		BaseURL: checks.Text(shop.URL),
		Steps: []checks.Step{
			{Name: "search", URL: "/search?q=mug", Capture: []checks.Field{{Name: "sku", Value: "json.products[0].sku"}}},
			{Name: "price", URL: "/products/{{ vars.sku }}", Expect: []checks.Text{"json.price > 0"}},
		},
	})
	if err != nil {
		panic(err)
	}
	defer journey.Close()

	result, err := journey.Run(context.Background(), checks.RunOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println("outcome:", result.Outcome)
	fmt.Println("step:", result.Failure.Step)
	fmt.Println("why:", result.Failure.Message)
	// Output:
	// outcome: fail
	// step: price
	// why: json.price > 0 failed: json.price is 0
}

// Compile refuses a request that could write, unless its step has a DryRun, a ReadOnly reason or UndoneBy.
func ExampleCompile() {
	_, err := checks.Compile(checks.Spec{
		Name:  "checkout",
		Steps: []checks.Step{{Method: http.MethodPost, URL: "https://shop.example.com/orders"}},
	})
	if problems, ok := errors.AsType[checks.Problems](err); ok {
		for _, problem := range problems {
			what, _, _ := strings.Cut(problem.Message, "; ") // the rest says what to do
			fmt.Println(problem.Path, what)
		}
	}
	// Output:
	// [steps 0 method] this POST could write to production
}

// If a server accepts a dry run without proving it, the ledger stops the journey before it can write again.
func ExampleLedger() {
	carelessShop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Println("the shop ignores the marker and places an order")
		_, _ = io.WriteString(w, `{"dry_run": false}`)
	}))
	defer carelessShop.Close()

	journey, err := checks.Compile(checks.Spec{
		Name:    "checkout",
		BaseURL: checks.Text(carelessShop.URL),
		Steps: []checks.Step{{
			Method: http.MethodPost,
			URL:    "/orders",
			DryRun: &checks.DryRun{
				Header: []checks.Field{{Name: "X-Dry-Run", Value: "true"}},
				Proof:  "json.dry_run == true",
			},
		}},
	})
	if err != nil {
		panic(err)
	}
	defer journey.Close()

	// Share one ledger among all journeys. Store what it passes to OnQuarantine, so that a restart lifts no quarantine.
	options := checks.RunOptions{Ledger: checks.NewLedger(checks.LedgerOptions{})}

	result, err := journey.Run(context.Background(), options)
	if err != nil {
		panic(err)
	}
	fmt.Println("first run:", result.Outcome, result.Failure.Class)

	_, err = journey.Run(context.Background(), options)
	fmt.Println("second run is quarantined:", errors.Is(err, checks.ErrQuarantined))
	// Output:
	// the shop ignores the marker and places an order
	// first run: fail proof
	// second run is quarantined: true
}
