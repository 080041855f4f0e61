package checks

import (
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/grpctest"
)

func TestAnUndoThatCouldLeaveSomethingIsRefused(t *testing.T) {
	tcp := TCP{Address: "shop.test:1"}
	for _, tc := range []struct {
		edit        func(*Spec)
		at, message string
	}{
		{func(s *Spec) { s.AllowUndo = false }, "steps.1.undone_by", "safety: {allow_undo: true}"},
		{func(s *Spec) { s.Cleanup = nil }, "steps.1.undone_by", "has no cleanup"},
		{func(s *Spec) { s.Steps[1].UndoneBy = "emptty" }, "steps.1.undone_by", `did you mean "empty"`},
		{func(s *Spec) { s.Steps[1].UndoneBy = "" }, "steps.1.method", "Monitoring a checkout"},
		{func(s *Spec) { s.Steps[1].UndoneBy = "" }, "cleanup.0.method", "this DELETE could write"},
		{func(s *Spec) { s.Steps[1].ReadOnly = "harmless" }, "steps.1.undone_by", "keep one"},
		{func(s *Spec) { s.Steps[1].DryRun = headerDryRun() }, "steps.1.undone_by", "keep one"},
		{func(s *Spec) { s.Steps[1].Poll = &Poll{Until: "true"} }, "steps.1.poll", "cannot poll"},
		{func(s *Spec) { s.Steps[1].URL = "{{ json.next }}" }, "steps.1.url", "must be written out"},
		{func(s *Spec) { s.Steps[1] = Step{Protocol: tcp, UndoneBy: "empty"} }, "steps.1.undone_by", "no meaning beside tcp"},
		{func(s *Spec) { s.Steps[2].Proof = "json.ok" }, "steps.2.proof", "use expect"},
		{func(s *Spec) { s.Cleanup[0].Proof = "" }, "cleanup.0", "has no proof"},
		{func(s *Spec) { s.Cleanup[0].Proof = "true" }, "cleanup.0.proof", "must read"},
		{func(s *Spec) { s.Cleanup[0].ReadOnly = "harmless" }, "cleanup.0.read_only", "undoes a write"},
		{func(s *Spec) { s.Cleanup[0].URL = "/carts/{{ json.id }}" }, "cleanup.0.url", "can follow any step"},
		{func(s *Spec) { s.Cleanup[0] = Step{Name: "empty", Protocol: tcp} }, "cleanup.0", "cannot undo a write"},
		{func(s *Spec) { s.Cleanup[1].ReadOnly = "" }, "cleanup.1.method", "could write"},
		{func(s *Spec) { s.Cleanup[1].UndoneBy = "empty" }, "cleanup.1.undone_by", "nothing follows"},
		{func(s *Spec) { s.Cleanup[1] = checkout("/pay") }, "cleanup.1.dry_run", "undoes nothing"},
		{func(s *Spec) { s.Cleanup[1].Name = "add" }, "cleanup.1.name", "also named"},
	} {
		spec := accountCart()
		tc.edit(&spec)
		wantProblem(t, spec, tc.at, tc.message)
	}
	twice := createdCart()
	twice.Steps[1] = twice.Steps[0]
	twice.Steps[1].Name = "again"
	wantProblem(t, twice, "steps.1.capture.id", "an earlier write captures id too")
}

func TestOnlyAMutationThatSignsInOrOutMayBeReadOnly(t *testing.T) {
	declared := func(fields string) Spec {
		query := GraphQL{URL: "http://shop.test/", Query: Text("mutation { " + fields + " } fragment f on Mutation { pay }")}
		return Spec{Steps: []Step{{Protocol: query, ReadOnly: "signs in"}}}
	}
	for _, name := range []string{
		"login", "logout", "authenticate", "tokenCreate",
		"customerAccessTokenCreate", "revokeCustomerToken", "sign_in", "userLogIn __typename",
	} {
		compile(t, declared(name))
	}
	for _, name := range []string{"addItemToOrder", "login: placeOrder", "login pay", "createCheckoutSession", "createAuthor", "...f"} {
		wantProblem(t, declared(name), "steps.0.graphql.query", "only signs in or out")
	}
}

func TestGraphQLAndGRPCWritesAreUndone(t *testing.T) {
	answers := []string{`{"data":{"add":1}}`, `{"data":null,"errors":[{"message":"no database"}]}`}
	var s *server
	s = serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer := `{"data":{"empty":0}}`
		if n := len(s.requests()); n <= len(answers) {
			answer = answers[n-1]
		}
		reply(200, answer)(w, r)
	})
	ledger := NewLedger(LedgerOptions{})
	j := compile(t, Spec{
		AllowUndo: true,
		Steps:     []Step{{Protocol: GraphQL{URL: s.url(""), Query: "mutation { add }"}, UndoneBy: "empty"}},
		Cleanup:   []Step{{Name: "empty", Protocol: GraphQL{URL: s.url(""), Query: "mutation { empty }"}, Proof: "json.data.empty == 0"}},
	})
	mustRun(t, j, RunOptions{Ledger: ledger})
	if debts := ledger.Debts(); len(debts) != 1 || debts[0].Reason != "in step empty, GraphQL error: no database" {
		t.Fatalf("the debts are %+v", debts)
	}
	wantPass(t, mustRun(t, j, RunOptions{Ledger: ledger}))
	if len(s.requests()) != 5 || len(ledger.Debts()) > 0 {
		t.Errorf("the server got %+v, and the debts are %+v", s.requests(), ledger.Debts())
	}

	shop := grpctest.Start(t, "v1")
	withProof := func(proof Text) *Journey {
		return compile(t, Spec{
			AllowUndo: true,
			Steps:     []Step{{Protocol: callTo(shop, "Checkout", ""), UndoneBy: "empty"}},
			Cleanup:   []Step{{Name: "empty", Protocol: callTo(shop, "Search", ""), Proof: proof}},
		})
	}
	wantPass(t, mustRun(t, withProof("json.price_cents == 0"), RunOptions{Ledger: ledger}))
	wantFailure(t, mustRun(t, withProof("json.price_cents == 0"), RunOptions{Ledger: ledger}), ClassCleanup, "is 1999")
	wantPass(t, mustRun(t, withProof("json.price_cents == 1999"), RunOptions{Ledger: ledger}))
	if shop.Orders.Load() != 2 || len(shop.Calls()) != 6 || len(ledger.Debts()) > 0 {
		t.Errorf("the shop got %+v, and the debts are %+v", shop.Calls(), ledger.Debts())
	}
}

func TestDoubts(t *testing.T) {
	const mutation = `{"query":"mutation { addItemToOrder(id: 2) { id } }"}`
	edited := func(edit func(*Spec)) Spec {
		spec := accountCart()
		edit(&spec)
		return spec
	}
	proof := func(text Text) Spec { return edited(func(s *Spec) { s.Cleanup[0].Proof = text }) }
	for i, tc := range []struct {
		spec Spec
		want string
	}{
		{accountCart(), ""},
		{chosenCart(), ""},
		{createdCart(), "cleanup_may_lack_value"},
		{proof("status == 204"), ""},
		{proof("has(json.data)"), "proof_proves_nothing"},
		{proof("!has(json.errors)"), "proof_proves_nothing"},
		{proof("status == 200"), "proof_proves_nothing"},
		{proof(`!body.contains("mug")`), "proof_proves_nothing"},
		{edited(func(s *Spec) { s.Steps[0].JSON = mutation }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].JSON = "[" + mutation + "]" }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].Body = mutation }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].JSON = `{"query":"mutation { add(id: \"{{ uuid() }}\") }"}` }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].Body = `{"query":"mutation { add(id: {{ 1 + 1 }}) }"}` }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].Form = []Field{{"query", "mutation { add }"}} }), "mutation_in_read_only"},
		{edited(func(s *Spec) { s.Steps[0].JSON = `{"query":"mutation { login }"}` }), ""},
		{edited(func(s *Spec) { s.Steps[0].JSON = `{"search":"mutation testing"}` }), ""},
	} {
		codes := convertAll(compile(t, tc.spec).Doubts(), func(d Doubt) string { return d.Code })
		if got := strings.Join(codes, " "); got != tc.want {
			t.Errorf("case %d: got %q, want %q", i, got, tc.want)
		}
	}
}

// A debt is stored with these digests. If they changed, no journey could pay it after an upgrade.
func TestStoredDigestsOfADebtNeverChange(t *testing.T) {
	fingerprint := func(password string) string {
		spec := accountCart()
		spec.Steps[0].JSON = `{"password":"` + Insert("PASSWORD", password) + `"}`
		j := compile(t, spec)
		return j.tracked.Undo.Fingerprint + " " + j.writes.account
	}
	for _, password := range []string{"first-secret", "second-secret"} {
		if got := fingerprint(password); got != "2ad54451a7917be916d5e3ef a8851f2b7a41d384943a6a9c" {
			t.Errorf("the digests are %s", got)
		}
	}
}
