package checks

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	graphql "github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/relay"
)

type graphQLShop struct {
	requests, orders atomic.Int32
	ignoresMarker    atomic.Bool
}

func (s *graphQLShop) Price(args struct{ SKU string }) (*float64, error) {
	if args.SKU != `A"1` {
		return nil, errors.New("pricing is down")
	}
	return new(19.99), nil
}

func (s *graphQLShop) Checkout(args struct{ DryRun bool }) bool {
	if !args.DryRun || s.ignoresMarker.Load() {
		s.orders.Add(1)
		return false
	}
	return true
}

func serveGraphQL(t *testing.T) (*graphQLShop, Text) {
	shop := &graphQLShop{}
	handler := &relay.Handler{Schema: graphql.MustParseSchema(`
		type Query { price(sku: String!): Float }
		type Mutation { checkout(dryRun: Boolean = false): Boolean! }`, shop)}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shop.requests.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return shop, Text(s.URL)
}

func TestGraphQLQueryRunsAndErrorsFailIt(t *testing.T) {
	shop, url := serveGraphQL(t)
	const query = `# mutation, in a comment
		query Other { __typename } query Price($sku: String!) { mutation: price(sku: $sku) }`
	step := Step{
		Protocol: GraphQL{URL: url, Query: query, Operation: "Price", Variables: `{"sku":"{{ 'A\"1' }}"}`},
		Expect:   []Text{"json.data.mutation == 19.99"},
	}
	wantPass(t, runSteps(t, step))

	step.Poll = &Poll{Until: "false", Every: 100 * time.Millisecond}
	r := mustRun(t, compile(t, Spec{Timeout: 2 * time.Second, Steps: []Step{step}}), RunOptions{})
	if r.Outcome != Fail || r.Failure.Class == ClassGuard || shop.requests.Load() < 3 {
		t.Errorf("polling sent %d queries and ended with %+v", shop.requests.Load()-1, r.Failure)
	}
	wantFailure(t, runSteps(t, Step{Protocol: GraphQL{URL: url, Query: `{ price(sku: "B2") }`}}),
		ClassExpect, "GraphQL error: pricing is down (at price)")
	wantFailure(t, runSteps(t, Step{Protocol: GraphQL{URL: url, Query: `{ cost }`}}), ClassExpect, `Cannot query field "cost"`)
	wantFailure(t, runSteps(t, Step{Protocol: GraphQL{URL: serve(t, reply(200, `{"ok":1}`)).url("/"), Query: `{ a }`}}),
		ClassBody, "not a GraphQL answer")
}

func TestGraphQLThatCouldWriteIsRefused(t *testing.T) {
	for _, c := range []struct {
		step     Step
		at, want string
	}{
		{Step{Protocol: GraphQL{URL: "https://a/", Query: "mutation { checkout }"}}, "graphql.query", "add dry_run"},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: "\uFEFF,\t# query\rmutation{checkout}"}}, "graphql.query", "add dry_run"},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: "mutation { checkout }"}, ReadOnly: "trust me"}, "graphql.query", "add dry_run"},
		{
			Step{Protocol: GraphQL{URL: "https://a/", Query: "mutation M { checkout } query Q { a }", Operation: "Q"}},
			"graphql.query",
			"add dry_run",
		},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: Insert("KIND", "mutation") + " { checkout }"}}, "graphql.query", "add dry_run"},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: `{ a(b: "{{ uuid() }}") }`}}, "graphql.query", "cannot hold a template"},
		{Step{Protocol: GraphQL{URL: "https://a/?query=mutation{checkout}", Query: "{ a }"}}, "graphql.url", "could replace the query"},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: "subscription { a }"}}, "graphql.query", "websocket"},
		{Step{Protocol: GraphQL{URL: "https://a/", Query: "{ a"}}, "graphql.query", "not valid GraphQL"},
		{
			Step{Protocol: GraphQL{URL: "https://a/", Query: "query A { a } query B { b }"}},
			"graphql.query",
			"name one with operation: A, B",
		},
		{
			Step{Protocol: GraphQL{URL: "https://a/", Query: "{ a }"}, JSON: `{"query":"mutation{checkout}"}`},
			"json",
			"no meaning beside graphql",
		},
	} {
		wantProblem(t, Spec{Steps: []Step{c.step}}, "steps.0."+c.at, c.want)
	}
}

func TestGraphQLMutationStopsAtTheFirstWrite(t *testing.T) {
	shop, url := serveGraphQL(t)
	j := compile(t, Spec{Steps: []Step{{
		Protocol: GraphQL{URL: url, Query: "mutation($dry: Boolean!) { wasDry: checkout(dryRun: $dry) }"},
		DryRun:   &DryRun{JSON: `{"variables":{"dry":true}}`, Proof: "json.data.wasDry"},
	}}})
	wantPass(t, mustRun(t, j, RunOptions{}))
	shop.ignoresMarker.Store(true)
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassProof, "json.data.wasDry is false")
	if _, err := j.Run(t.Context(), RunOptions{}); !errors.Is(err, ErrQuarantined) || shop.orders.Load() != 1 {
		t.Errorf("the next run gave %v, and the shop has %d orders", err, shop.orders.Load())
	}
}
