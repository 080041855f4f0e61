package checks

import (
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

func verified(s *server, verify Step) Step {
	step := checkout(s.url("/checkout"))
	verify.URL = s.url("/orders")
	if verify.Expect == nil {
		verify.Expect = []Text{"size(json.orders) == 0"}
	}
	step.DryRun.Verify = &verify
	return step
}

func shopWith(t *testing.T, orders, checkout http.HandlerFunc) *server {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			orders(w, r)
		} else {
			checkout(w, r)
		}
	})
}

func (s *server) uris() (all []string) {
	for _, r := range s.requests() {
		all = append(all, r.uri)
	}
	return all
}

func TestWhatEachAnswerToAVerifyShows(t *testing.T) {
	for name, c := range map[string]struct {
		orders http.HandlerFunc
		verify Step
		class  Class
	}{
		"an order": {reply(200, `{"orders":[1]}`), Step{}, ClassProof},
		"one false beside an error": {
			reply(200, `{"orders":[1]}`),
			Step{Expect: []Text{"json.no == 1", "size(json.orders) == 0"}},
			ClassProof,
		},
		"a status that it accepts": {reply(200, `{}`), Step{Status: []int{200, 404}, Expect: []Text{"status == 404"}}, ClassProof},
		"an error with orders":     {reply(500, `{"orders":[1]}`), Step{}, ClassStatus},
		"a sign-in page":           {reply(200, `<html>`), Step{}, ClassBody},
		"no such field":            {reply(200, `{}`), Step{}, ClassExpect},
		"no answer":                {hangUp, Step{}, ClassConnection},
		"an answer cut short":      {cutShort, Step{}, ClassConnection},
	} {
		t.Run(name, func(t *testing.T) {
			s := shopWith(t, c.orders, reply(200, `{"dry_run":true}`))
			j := compile(t, Spec{Steps: []Step{verified(s, c.verify)}})
			r := mustRun(t, j, RunOptions{})
			wantFailure(t, r, c.class, "")
			if r.Failure.Step != "checkout (verify)" || r.Failure.Unconfirmed || slices.Contains(s.uris(), "/checkout") {
				t.Errorf("failure %+v, after %q", r.Failure, s.uris())
			}
			if _, err := j.Run(t.Context(), RunOptions{}); errors.Is(err, ErrQuarantined) != (c.class == ClassProof) {
				t.Errorf("the next run returned %v", err)
			}
		})
	}
}

func TestVerifyLeavesTheWrittenStepsAsTheyWere(t *testing.T) {
	s := shopWith(t, reply(200, `{"orders":[],"id":"verify"}`), func(w http.ResponseWriter, r *http.Request) {
		reply(200, `{"dry_run":true,"id":"`+r.URL.Path[1:]+`"}`)(w, r)
	})
	pay := verified(s, Step{Query: []Field{{"after", "{{ json.id }}"}}})
	pay.Name, pay.Query = "", []Field{{"after", "{{ json.id }}"}}
	j := compile(t, Spec{Steps: []Step{{URL: s.url("/cart")}, pay, {URL: s.url("/done?after={{ json.id }}")}}})
	r := mustRun(t, j, RunOptions{VerifyAfter: true})
	wantPass(t, r)
	want := []string{"/cart", "/orders?after=cart", "/checkout?after=cart", "/orders?after=cart", "/done?after=checkout"}
	if !slices.Equal(s.uris(), want) {
		t.Errorf("the shop saw %q", s.uris())
	}
	var names []string
	for _, step := range r.Steps {
		names = append(names, step.Name)
	}
	if !slices.Equal(names, []string{"step 1", "step 2 (verify)", "step 2", "step 2 (verify) after the run", "step 3"}) {
		t.Errorf("the steps are %q", names)
	}
}

func TestVerifyAfterFindsTheWriteOfTheSameRun(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a false proof": reply(200, `{"dry_run":true}`),
		"504":           reply(504, ``),
		"a timeout":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			var written atomic.Bool
			s := shopWith(t, func(w http.ResponseWriter, r *http.Request) {
				reply(200, map[bool]string{false: `{"orders":[]}`, true: `{"orders":[1]}`}[written.Load()])(w, r)
			}, func(w http.ResponseWriter, r *http.Request) {
				written.Store(true)
				answer(w, r)
			})
			j := compile(t, Spec{Timeout: 2 * time.Second, Steps: []Step{verified(s, Step{})}})
			wantFailure(t, mustRun(t, j, RunOptions{VerifyAfter: true, Transcript: true}), ClassProof, "verify found a write")
		})
	}
}

func TestVerifyAfterThatFindsNothingLeavesTheFailureAsItWas(t *testing.T) {
	s := shopWith(t, reply(200, `{"orders":[]}`), reply(504, ``))
	r := mustRun(t, compile(t, Spec{Steps: []Step{verified(s, Step{})}}), RunOptions{VerifyAfter: true, Transcript: true})
	wantFailure(t, r, ClassStatus, "504")
	if !r.Failure.Unconfirmed || len(r.Steps) != 2 || len(s.requests()) != 3 {
		t.Errorf("failure %+v in %d steps, after %q", r.Failure, len(r.Steps), s.uris())
	}
}

func TestVerifyThatCouldWriteOrShowsNothingIsRefused(t *testing.T) {
	const u = "https://shop.test/orders"
	none := []Text{"size(json.orders) == 0"}
	mutation := GraphQL{URL: u, Query: "mutation { clear }"}
	for name, c := range map[string]struct {
		verify      Step
		at, message string
	}{
		"a POST":       {Step{Method: "POST", URL: u, Expect: none}, ".method", "no declaration"},
		"read_only":    {Step{Method: "POST", URL: u, ReadOnly: "searches", Expect: none}, ".read_only", "no declaration"},
		"a dry run":    {Step{Method: "POST", URL: u, DryRun: headerDryRun(), Expect: none}, ".dry_run", "no declaration"},
		"a mutation":   {Step{Protocol: mutation, Expect: none}, ".graphql", "could write"},
		"no expect":    {Step{URL: u}, "", "no expect"},
		"its duration": {Step{URL: u, Expect: []Text{`duration < duration("1s")`}}, ".expect", "cannot read duration"},
		"a constant":   {Step{URL: u, Expect: []Text{"true"}}, ".expect", "reads the answer"},
		"a later var":  {Step{URL: u + "/{{ vars.id }}", Expect: none}, ".url", "has not been captured"},
	} {
		t.Run(name, func(t *testing.T) {
			step := checkout("https://shop.test/checkout")
			step.DryRun.Verify, step.Capture = &c.verify, []Field{{"id", "json.id"}}
			wantProblem(t, Spec{Steps: []Step{step}}, "steps.0.dry_run.verify"+c.at, c.message)
		})
	}
}
