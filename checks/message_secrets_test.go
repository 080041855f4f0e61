package checks

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// wantUnsaid looks in all that a result says in words. Its failure's message goes to notifiers.
func wantUnsaid(t *testing.T, r Result, secret string) {
	t.Helper()
	said := r.Failure.Message
	for _, s := range r.Steps {
		said += fmt.Sprintln(s.Checks, s.Transcript)
	}
	if strings.Contains(said, secret[:6]) {
		t.Errorf("%q shows in %s", secret, said)
	}
}

func TestMessagesAndTranscriptsHideWhatAnAnswerHides(t *testing.T) {
	for _, body := range []string{
		`{"error":"cannot reach postgres://shop:%s@db:5432/shop"}`,
		strings.Repeat("a", 125) + " postgres://shop:%s@db", // the quotation ends before the @
		`{"tokens":["%s"]}`,
		`{"error":"refused Bearer %s"}`,
		`{"data":"eyJhbGciOiJIUzI1NiJ9.%s.c2ln"}`,
		`<r><password>%s</password></r>`,
		`<input name="csrf" value="%s">`,
		"see /login?next=" + strings.ReplaceAll(url.QueryEscape("/back?token="), "%", "%%") + "%s",
	} {
		for status, expect := range map[int][]Text{500: nil, 200: {`body == ""`}} {
			shop := serve(t, reply(status, fmt.Sprintf(body, liveToken)))
			j := compile(t, Spec{Steps: []Step{{URL: shop.url("/"), Expect: expect}}})
			wantUnsaid(t, mustRun(t, j, RunOptions{Transcript: true}), liveToken)
		}
	}
}

func TestWhatIsSaidOfALoginShowsNoTokenWhateverItIsCalled(t *testing.T) {
	shop, broken := serve(t, reply(200, `{"t":"`+liveToken+`"}`)), serve(t, reply(500, "{}"))
	login := shop.url("/login")
	for _, steps := range [][]Step{
		{{URL: login, Status: []int{201}}},
		{{URL: login, Expect: []Text{`body == ""`}}},
		{{URL: login, Expect: []Text{`json.t != ""`}}, {URL: broken.url("/")}},
	} {
		wantUnsaid(t, mustRun(t, compile(t, Spec{Steps: steps}), RunOptions{Transcript: true}), liveToken)
	}
}

func TestAQuotedBodyHasNoEmailAddressOrCardNumber(t *testing.T) {
	shop := serve(t, reply(500, "cannot charge 4111 1111 1111 1111 of ada@shop.test"))
	wantFailure(t, runSteps(t, Step{URL: shop.url("/")}), ClassStatus, "cannot charge [number] of [e-mail]")
}

func TestCurlHidesWhatIsComputedFromASecret(t *testing.T) {
	computed := "{{ '" + Insert("SHOP_PW", "tq8vyx2mzk") + "'.upperAscii() }}"
	shop := serve(t, reply(500, "{}"))
	for _, spec := range []Spec{
		{Steps: []Step{{URL: shop.url("/"), Headers: []Field{{"X-Who", computed}}}}},
		{Vars: []Field{{"who", `"` + computed + `"`}}, Steps: []Step{{URL: shop.url("/"), Headers: []Field{{"X-Who", "{{ vars.who }}"}}}}},
		{
			Vars:  []Field{{"plain", `"` + Insert("SHOP_PW", "tq8vyx2mzk") + `"`}, {"who", `"{{ vars.plain.upperAscii() }}"`}},
			Steps: []Step{{URL: shop.url("/"), Headers: []Field{{"X-Who", "{{ vars.who }}"}}}},
		},
	} {
		r := mustRun(t, compile(t, spec), RunOptions{})
		failedAnswer(t, r, ClassStatus)
		wantNoPartOf(t, r, "TQ8VYX2MZK")
	}
}

func TestAPortAndPathAreNoSecretAfterAHostNamedAuth(t *testing.T) {
	const address = "http://auth.shop.test:8443/realms/v2"
	shop := serve(t, reply(500, "cannot reach redis://session-store:6379/12"))
	spec := Spec{Proxy: NoProxy, Resolve: map[string]string{"auth.shop.test": shop.address()}, Steps: []Step{{URL: address}}}
	r := mustRun(t, compile(t, spec), RunOptions{})
	wantFailure(t, r, ClassStatus, "redis://session-store:6379/12")
	if step := r.Steps[0]; step.Answer.URL != address || !strings.Contains(step.Curl, "'"+address+"'") {
		t.Errorf("the URL is kept as %s, and the command is %s", step.Answer.URL, step.Curl)
	}
}

func TestAKeyOrASettingThatAServerRepeatsIsHiddenEverywhere(t *testing.T) {
	const value = "q7Lm" + "N3pR8tWz" + "Yb2KdE9x"
	for _, body := range []string{
		`{"error":"charge failed with sk_` + `live_%s for a customer"}`,
		`{"error":"Invalid API Key provided: %s"}`,
		`<html><h1>Error</h1><table><tr><td>AWS_SECRET_ACCESS_KEY</td><td class="code"><pre>'%s'</pre></td></tr></table>`,
		"<html><table><tr><th><b>DB password:</b></th>\n<td>two %s</td></tr></table>",
		`<html><dl><dt>STRIPE_KEY</dt><dd>%s`,
	} {
		shop := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			_, _ = fmt.Fprintf(w, body, value)
		})
		r := mustRun(t, compile(t, Spec{Steps: []Step{{URL: shop.url("/")}}}), RunOptions{Transcript: true})
		wantUnsaid(t, r, value)
		if kept := fmt.Sprint(*failedAnswer(t, r, ClassStatus)); strings.Contains(kept, value[:6]) {
			t.Errorf("the answer is %s", kept)
		}
	}
}

func TestAValueThatAnExpectationSawIsMaskedInTheMessageAlone(t *testing.T) {
	shop := serve(t, reply(200, `{"owner":"ada@shop.test"}`))
	r := runSteps(t, Step{URL: shop.url("/"), Expect: []Text{`json.owner == ""`}})
	wantFailure(t, r, ClassExpect, "[e-mail]")
	if seen := fmt.Sprint(r.Steps[0].Checks); !strings.Contains(seen, "ada@shop.test") {
		t.Errorf("the checks are %s", seen)
	}
}
