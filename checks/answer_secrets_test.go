package checks

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// liveToken is what a server gives out. It has nothing that an encoding would change.
const liveToken = "Zk9q2Lw7Xr4Tb8Vn1Hs6Jd3M"

// keptText is all that a result keeps of answers.
func keptText(r Result) string {
	var text strings.Builder
	fmt.Fprintln(&text, r.Vars)
	for _, s := range r.Steps {
		fmt.Fprintf(&text, "%+v\n%+v\n%s\n", s.Answer, s.LastPass, s.Curl)
	}
	return text.String()
}

// wantNoPartOf looks for any six characters in a row of each secret.
func wantNoPartOf(t *testing.T, r Result, secrets ...string) {
	t.Helper()
	const part = 6
	text := keptText(r)
	for _, secret := range secrets {
		for at := 0; at+part <= len(secret); at++ {
			if found := strings.Index(text, secret[at:at+part]); found >= 0 {
				t.Errorf("%q shows in …%s…", secret, text[max(0, found-80):min(len(text), found+80)])
				break
			}
		}
	}
}

// passThenFail returns the second run against a server that answers alike both times, but for its status.
func passThenFail(t *testing.T, step Step, header http.Header, body string) Result {
	t.Helper()
	var hasPassed atomic.Bool
	shop := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for name, values := range header {
			w.Header()[name] = values
		}
		if hasPassed.Swap(true) {
			w.WriteHeader(http.StatusAccepted)
		}
		_, _ = io.WriteString(w, body)
	})
	step.URL = shop.url(string(step.URL))
	step.Status = []int{200}
	j := compile(t, Spec{Steps: []Step{step}})
	passTimes(t, j, RunOptions{}, 1)
	r := mustRun(t, j, RunOptions{})
	if failedAnswer(t, r, ClassStatus); r.Steps[0].LastPass == nil {
		t.Fatal("the step has no last pass")
	}
	return r
}

func TestTokenThatNoStepCapturesIsHiddenWhereverItIsNamed(t *testing.T) {
	for _, body := range []string{
		`{"access_token":"%s"}`,
		`{"token":"%s","next":"/welcome/%[1]s"}`,
		`{"tokens":["%s"]}`,
		`{"session":{"user":"a}b","id":"%s"}}`,
		`{"error":"upstream said {\"password\":\"%s\"}"}`,
		`{"error":"cannot reach postgres://shop:%s@db:5432/shop"}`,
		`{"link":"https:\/\/%s@git.test\/a"}`,
		`{"data":"eyJhbGciOiJIUzI1NiJ9.%s.c2ln"}`,
		`{"error":"refused Bearer %s"}`,
		`{"redirect":"/done?a=1&code=%s"}`,
		"Error: Authorization: Basic %s",
		"api_key: %s",
		"access_token=%s&scope=all",
		"-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----",
		`<?xml version="1.0"?><r><ns:sessionId>%s</ns:sessionId></r>`,
		`<r><password><![CDATA[%s]]></password></r>`,
		`<html><input value="%s" name="csrf"><meta name="csrf-token" content="%[1]s"></html>`,
		`<html><script>window.config = {csrfToken: '%s'}; var apiKey = "%[1]s";</script></html>`,
	} {
		for _, padding := range []string{"", strings.Repeat(" ", 3000)} { // a large body is remembered in another way
			wantNoPartOf(t, passThenFail(t, Step{URL: "/"}, nil, fmt.Sprintf(body, liveToken)+padding), liveToken)
		}
	}
	for _, header := range []http.Header{
		{"Set-Cookie": {"a=" + liveToken + "; Path=/", "b=1"}, "X-Debug": {liveToken}},
		{"Set-Cookie": {liveToken}},
		{"Set-Cookie": {liveToken + "=="}},
		{"Vendure-Auth-Token": {liveToken}, "Link": {"</a/" + liveToken + ">"}},
		{"Authorization": {"Bearer " + liveToken}},
		{"Location": {"https://me:" + liveToken + "@shop.test/"}},
		{"Location": {"/back?code=" + liveToken}},
		{"Location": {"/back#access_token=" + liveToken}},
		{"Location": {"/login?next=" + url.QueryEscape("/back?token="+liveToken)}},
	} {
		wantNoPartOf(t, passThenFail(t, Step{URL: "/"}, header, "ok"), liveToken)
	}
}

func TestAnswerToALoginShowsNoTokenWhateverItIsCalled(t *testing.T) {
	for _, token := range []string{
		liveToken, "9f86d081884c7d659a2feaa0c55ad015", "0b9f1c52-7e3a-4d18-9c64-5a2e8f7b3d10", "QwErTyUiOpAsDfGhJkLz",
	} {
		for _, body := range []string{"%s", `{"id":"%s","user":"probe"}`, "<html><title>%s</title><p>%[1]s"} {
			for _, step := range []Step{{Method: "POST", URL: "/a", ReadOnly: "signs in"}, {URL: "/v1/sign-in"}} {
				wantNoPartOf(t, passThenFail(t, step, http.Header{"X-Next": {token}}, fmt.Sprintf(body, token)), token)
			}
		}
		wantNoPartOf(t, passThenFail(t, Step{URL: "/login"}, http.Header{"Location": {"/welcome/" + token}}, ""), token)
	}
}

func TestTokenServersAnswerShowsNoToken(t *testing.T) {
	login := serve(t, reply(200, `{"accessToken":"`+liveToken+`","other":"Qp7Wd2Ke9Rf4Yg6Uh1Ij"}`))
	auth := &Auth{OAuth2: &OAuth2{TokenURL: login.url("/t"), ClientID: "probe", ClientSecret: "s3cret"}}
	r := runSteps(t, Step{URL: login.url("/"), Auth: auth})
	if a := failedAnswer(t, r, ClassAuth); a.Fields["accessToken"] != "string" {
		t.Errorf("the answer is %+v", a)
	}
	wantNoPartOf(t, r, liveToken, "Qp7Wd2Ke9Rf4Yg6Uh1Ij")
}

func TestOrdinaryWordsAboutCredentialsStay(t *testing.T) {
	for _, body := range []string{
		`{"error":"password authentication failed for user shop","code":"28P01","request_id":"` + liveToken + `"}`,
		"token expired; session store at redis://cache-7d9f8b6c5d:6379 is down, write to ops@shop.test",
		"Basic authentication is required",
	} {
		if a := failedAnswer(t, runSteps(t, Step{URL: serve(t, reply(500, body)).url("/")}), ClassStatus); a.Body != body {
			t.Errorf("%s is kept as %s", body, a.Body)
		}
	}
}

func TestSecretsOfTheConfigAndTheRunAreHiddenInEveryEcho(t *testing.T) {
	const password, cookie, captured = `Tq8"<&é/+ 7vYx2`, "Nc5Bm3Vx8Cz1", "Gh4Jk7Lp2Oi9Uy5Tr8Ew"
	var isBroken atomic.Bool
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			w.Header().Set("Set-Cookie", "s="+cookie)
			reply(200, `{"data":"`+captured+`"}`)(w, r)
			return
		}
		quoted, _ := json.Marshal(password)
		echo := fmt.Sprintln(r.RequestURI, r.Header, html.EscapeString(password), string(quoted), cookie, captured,
			base64.StdEncoding.EncodeToString([]byte(password)))
		w.Header().Set("X-Echo", echo)
		if isBroken.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, "Error: "+echo)
	})
	inserted := Insert("SHOP_PW", password)
	j := compile(t, Spec{
		Vars: []Field{
			{"plain", `"` + inserted + `"`}, {"made", `"{{ vars.plain.upperAscii() }}"`}, {"pin", "739164"},
			{"code", `"{{ totp('JBSWY3DPEHPK3PXP') }}"`},
		},
		Steps: []Step{
			{Name: "login", URL: shop.url("/login"), Capture: []Field{{"t", "json.data"}}},
			{URL: shop.url("/a/{{ vars.t }}"), Query: []Field{{"q", inserted}}, Auth: &Auth{User: "probe", Password: inserted}},
		},
	})
	secrets := []string{
		password, strings.ToUpper(password), url.QueryEscape(password), html.EscapeString(password), cookie, captured, "739164",
		base64.StdEncoding.EncodeToString([]byte(password)), base64.StdEncoding.EncodeToString([]byte("probe:" + password))[8:],
	}
	wantNoPartOf(t, passTimes(t, j, RunOptions{KeepAnswers: true}, 1), secrets...)
	isBroken.Store(true)
	r := mustRun(t, j, RunOptions{})
	if failedAnswer(t, r, ClassStatus); r.Steps[1].LastPass == nil || r.Steps[1].Curl == "" || r.Vars["code"] != "[hidden]" {
		t.Errorf("the run has %s", keptText(r))
	}
	wantNoPartOf(t, r, secrets...)
}

func TestSecretThatACutRunsThroughIsHidden(t *testing.T) {
	const phrase = "Wq3 zK8, <Jv5> xN2 bT7 mR4 yH9"
	step := Step{URL: "/", Headers: []Field{{"X-Who", Insert("WHO", phrase)}}}
	for _, cut := range []int{2 << 10, 4 << 10, 8 << 10} {
		for _, before := range []int{8, 20} {
			// What is hidden shrinks, and so draws what lies beyond a cut into the part that is kept.
			for _, filler := range []string{strings.Repeat("a", cut-before), `"token":"` + strings.Repeat("a", cut-before-10) + `"`} {
				wantNoPartOf(t, passThenFail(t, step, nil, filler+phrase+" and more"), phrase)
			}
		}
	}
	for _, start := range []string{"said " + phrase[:20], `{"token":"` + liveToken[:9], "at postgres://shop:" + liveToken[:9]} {
		shop := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, start)
		})
		step.URL = shop.url("/")
		r := runSteps(t, step)
		failedAnswer(t, r, ClassConnection)
		wantNoPartOf(t, r, phrase, liveToken)
	}
}
