package checks

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/guard"
)

func TestUnsafeConfigsAreRefused(t *testing.T) {
	const u = "https://shop.test/checkout"
	with := func(change func(*Step)) Step {
		step := checkout(u)
		change(&step)
		return step
	}
	for name, c := range map[string]struct {
		step        Step
		at, message string
	}{
		"undeclared POST":   {Step{Method: "post", URL: u}, "method", "could write"},
		"undeclared DELETE": {Step{Method: "DELETE", URL: u}, "method", "could write"},
		"unknown method":    {Step{Method: "PURGE", URL: u}, "method", "unknown method"},
		"templated method":  {Step{Method: "{{ 'GET' }}", URL: u}, "method", "template"},
		"read_only PUT":     {Step{Method: "PUT", URL: u, ReadOnly: "trust me"}, "read_only", "POST only"},
		"read_only boolean": {Step{Method: "POST", URL: u, ReadOnly: "Yes"}, "read_only", "in words"},
		"both declarations": {with(func(s *Step) { s.ReadOnly = "reads" }), "read_only", "keep one"},
		"no proof":          {with(func(s *Step) { s.DryRun.Proof = " " }), "dry_run", "no proof"},
		"proof of status":   {with(func(s *Step) { s.DryRun.Proof = "status == 200" }), "dry_run.proof", "must read"},
		"proof of a loop's own": {
			with(func(s *Step) { s.DryRun.Proof = "[1].all(json, json == 1) && 'body' != ''" }),
			"dry_run.proof",
			"must read",
		},
		"no marker":            {with(func(s *Step) { s.DryRun.Header = nil }), "dry_run", "no marker"},
		"empty marker":         {with(func(s *Step) { s.DryRun.Header[0].Value = Insert("DRY", "") }), "dry_run.header", "empty"},
		"empty json marker":    {with(func(s *Step) { s.DryRun.JSON = `{"a":{}}` }), "dry_run.json", "with a value"},
		"templated marker":     {with(func(s *Step) { s.DryRun.Header[0].Value = "{{ true }}" }), "dry_run.header", "template"},
		"header collision":     {with(func(s *Step) { s.Headers = []Field{{"x_dry_run", "false"}} }), "dry_run", "collides"},
		"query collision":      {with(func(s *Step) { s.URL += "?DRY=0"; s.DryRun.Query = []Field{{"dry", "1"}} }), "dry_run", "collides"},
		"json collision":       {with(func(s *Step) { s.DryRun.JSON = `{"SKU":"test"}` }), "dry_run", "also sets"},
		"query marker in json": {with(func(s *Step) { s.DryRun.Query = []Field{{"sku", "1"}} }), "dry_run", "collides"},
		"json marker in query": {with(func(s *Step) { s.URL += "?dry=0"; s.DryRun.JSON = `{"dry":true}` }), "dry_run", "collides"},
		"form marker on json":  {with(func(s *Step) { s.DryRun.Form = []Field{{"dry", "1"}} }), "dry_run", "needs a form body"},
		"hop-by-hop marker":    {with(func(s *Step) { s.Headers = []Field{{"Connection", "X-Dry-Run"}} }), "headers", "probe sets"},
		"status that can't":    {with(func(s *Step) { s.Status = []int{409} }), "status.0", "never pass"},
		"override header":      {Step{URL: u, Headers: []Field{{"x-http-method-override", "DELETE"}}}, "", "overrides the method"},
		"override in query":    {Step{URL: u + "?a=1;%5Fmethod=DELETE"}, "", "overrides the method"},
		"override in form": {
			Step{Method: "POST", URL: u, ReadOnly: "reads", Form: []Field{{"_method", "PUT"}}},
			"",
			"overrides the method",
		},
		"override in json":      {with(func(s *Step) { s.JSON = `{"_method":"PUT"}` }), "", "overrides the method"},
		"override in body":      {Step{Method: "POST", URL: u, ReadOnly: "reads", Body: "a=1&_method=PUT"}, "", "overrides the method"},
		"templated host":        {Step{URL: "https://{{ 'a' }}.shop.test/"}, "url", "written out"},
		"templated port":        {Step{URL: "https://shop.test{{ ':1' }}"}, "url", "written out"},
		"templated Host header": {Step{URL: u, Headers: []Field{{"Host", "{{ 'a' }}"}}}, "headers", "template"},
		"linked POST":           {with(func(s *Step) { s.URL = "{{ 'https://shop.test/' }}" }), "url", "written out"},
		"other scheme":          {Step{URL: "file:///etc/passwd"}, "url", "http://"},
	} {
		t.Run(name, func(t *testing.T) {
			wantProblem(t, Spec{Steps: []Step{c.step}}, strings.TrimSuffix("steps.0."+c.at, "."), c.message)
		})
	}
}

func TestGuardRefusesAStepThatWasNeverClassified(t *testing.T) {
	s := serve(t, reply(200, "{}"))
	j := compile(t, Spec{Steps: []Step{checkout(s.url("/"))}})
	j.compiled.Steps[0].Permit.Ground = guard.Refused
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassGuard, "neither dry_run nor read_only")
	if len(s.requests()) != 0 {
		t.Error("the request was sent")
	}
}

func TestGuardAddsEachKindOfMarker(t *testing.T) {
	s := serve(t, reply(200, `{"dry_run":true}`))
	const proof = "json.dry_run"
	wantPass(t, runSteps(t,
		Step{Method: "DELETE", URL: s.url("/?a=1"), DryRun: &DryRun{Query: []Field{{"dryRun", "All"}}, Proof: proof}},
		Step{Method: "PUT", URL: s.url("/"), JSON: `{"o":{"a":1}}`, DryRun: &DryRun{JSON: `{"o":{"dry":true}}`, Proof: proof}},
		Step{Method: "POST", URL: s.url("/"), Form: []Field{{"a", "1"}}, DryRun: &DryRun{Form: []Field{{"dry", "1"}}, Proof: proof}},
		checkout(s.url("/")),
	))
	got := s.requests()
	if got[0].uri != "/?a=1&dryRun=All" || got[1].body != `{"o":{"a":1,"dry":true}}` || got[2].body != "a=1&dry=1" ||
		got[3].header.Get("X-Dry-Run") != "true" {
		t.Errorf("the server saw %+v", got)
	}
}

func TestWhatEachAnswerToADryRunProves(t *testing.T) {
	for name, c := range map[string]struct {
		handler     http.HandlerFunc
		quarantined bool
	}{
		"an order":          {reply(201, `{"dry_run":false}`), true},
		"no field":          {reply(200, `{"order":1}`), true},
		"not JSON":          {reply(200, `Thank you`), true},
		"no content":        {reply(204, ``), true},
		"302":               {redirectTo(302, "/thanks"), true},
		"303":               {redirectTo(303, "/thanks"), true},
		"301":               {redirectTo(301, "/v2"), false},
		"307":               {redirectTo(307, "/v2"), false},
		"308":               {redirectTo(308, "/v2"), false},
		"504":               {reply(504, `{"dry_run":true}`), false},
		"400":               {reply(400, `{"dry_run":false}`), false},
		"no answer":         {hangUp, false},
		"answer cut short":  {cutShort, false},
		"an answer too big": {compressed(t, "gzip", `{"dry_run":true,"pad":"`+string(make([]byte, 2000))+`"}`), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.handler)
			step := checkout(s.url("/checkout"))
			step.Status, step.Expect = []int{200}, []Text{"json.total > 0"} // the proof comes before these
			j := compile(t, Spec{MaxBody: 1000, Steps: []Step{step, {URL: s.url("/after")}}})
			r := mustRun(t, j, RunOptions{})
			if r.Outcome != Fail || (r.Failure.Class == ClassProof) != c.quarantined || r.Failure.Unconfirmed == c.quarantined {
				t.Fatalf("failure: %+v", r.Failure)
			}
			if got := len(s.requests()); got != 1 {
				t.Fatalf("the server got %d requests", got)
			}
			if _, err := j.Run(t.Context(), RunOptions{}); errors.Is(err, ErrQuarantined) != c.quarantined {
				t.Fatalf("the next run returned %v", err)
			}
		})
	}
}

func TestReadOnlyPostIsNeverSentAgain(t *testing.T) {
	for _, status := range []int{307, 308} {
		s := serve(t, redirectTo(status, "/v2"))
		r := runSteps(t, Step{Method: "POST", URL: s.url("/"), ReadOnly: "searches"})
		wantFailure(t, r, ClassRedirect, "sent again")
		if len(s.requests()) != 1 {
			t.Errorf("%d: the server got %d requests", status, len(s.requests()))
		}
	}
}

func TestDryRunInFlightIsJudgedDespiteShutdown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); reply(201, `{"order":1}`)(w, r) })
	ledger := NewLedger(LedgerOptions{})
	r, err := compile(t, Spec{Steps: []Step{checkout(s.url("/"))}}).Run(ctx, RunOptions{Ledger: ledger})
	if err != nil {
		t.Fatal(err)
	}
	wantFailure(t, r, ClassProof, "real write")
	if len(ledger.Quarantines()) != 1 {
		t.Error("no quarantine was recorded")
	}
}

func TestManyJourneysPlaceOneOrderAtMost(t *testing.T) {
	s := serve(t, reply(201, `{"order":1}`))
	ledger := NewLedger(LedgerOptions{})
	var running sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		j := compile(t, Spec{Name: name, Steps: []Step{checkout(s.url("/checkout?sku=" + name))}})
		running.Go(func() { _, _ = j.Run(t.Context(), RunOptions{Ledger: ledger}) })
	}
	running.Wait()
	if len(s.requests()) != 1 {
		t.Errorf("the shop got %d orders", len(s.requests()))
	}
}

func TestQuarantineOutlivesRenamesAndEditsUntilReleased(t *testing.T) {
	s := serve(t, reply(201, `{"order":1}`))
	var stored Quarantine
	restart := func(name, path string) (*Journey, *Ledger) {
		options := LedgerOptions{OnQuarantine: func(q Quarantine) { stored = q }}
		if stored.ID != "" {
			options.Quarantines = []Quarantine{stored}
		}
		j, ledger := compile(t, Spec{Name: name, Steps: []Step{checkout(s.url(path))}}), NewLedger(options)
		ledger.Follow([]*Journey{j})
		_, _ = j.Run(t.Context(), RunOptions{Ledger: ledger})
		return j, ledger
	}
	restart("first", "/checkout")
	restart("second", "/checkout")
	restart("second", "/v2/checkout")
	j, ledger := restart("third", "/v2/checkout")
	if got := len(s.requests()); got != 1 {
		t.Fatalf("the shop got %d orders", got)
	}
	if _, held := ledger.Holding(compile(t, Spec{Name: "other", Steps: []Step{checkout(s.url("/refund"))}})); held {
		t.Error("an unrelated journey is held")
	}
	if released := ledger.Release("third", j); len(released) != 1 {
		t.Fatalf("released %v", released)
	}
	mustRun(t, j, RunOptions{Ledger: ledger})
}

func allowsExtraRun(l *Ledger, j *Journey, at time.Time) bool {
	wait, allowed := l.NextExtraRun(j, at)
	return allowed && wait == 0
}

func TestExtraRunsNeedAProofAndNoRetryAfter(t *testing.T) {
	var answer atomic.Value
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if answer.Load() == "busy" {
			w.Header().Set("Retry-After", "120")
		}
		reply(map[bool]int{true: 200, false: 503}[answer.Load() == "ok"], `{"dry_run":true}`)(w, r)
	})
	var proven []string
	ledger := NewLedger(LedgerOptions{OnProven: func(digest string) { proven = append(proven, digest) }})
	j := compile(t, Spec{Steps: []Step{checkout(s.url("/"))}})
	for _, c := range []struct {
		answer string
		want   bool
	}{{"down", false}, {"ok", true}, {"ok", true}, {"down", true}, {"busy", false}} {
		answer.Store(c.answer)
		mustRun(t, j, RunOptions{Ledger: ledger})
		if allowsExtraRun(ledger, j, time.Now()) != c.want {
			t.Fatalf("after %q, want extra runs allowed: %v", c.answer, c.want)
		}
	}
	neighbour := compile(t, Spec{Name: "price", Steps: []Step{{URL: s.url("/price")}}})
	if allowsExtraRun(ledger, neighbour, time.Now()) || !allowsExtraRun(ledger, j, time.Now().Add(121*time.Second)) {
		t.Error("Retry-After should cover the whole server, and pass")
	}
	if len(proven) != 1 || !allowsExtraRun(NewLedger(LedgerOptions{Proven: proven}), j, time.Now()) {
		t.Errorf("the proof does not carry over a restart: %v", proven)
	}
}

func TestRedirectCannotSmuggleAMethodOverride(t *testing.T) {
	s := serve(t, redirectTo(302, "/orders/1?"+url.Values{"_method": {"DELETE"}}.Encode()))
	wantFailure(t, runSteps(t, Step{URL: s.url("/")}), ClassRedirect, "_method")
	if len(s.requests()) != 1 {
		t.Error("the redirect was followed")
	}
}
