package checks

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"testing"
)

const signInPage = `<html><title>Shop</title><form><input name="user"><input name="password" type="password"></form>`

// answering answers every path but those of the pages that a shop redirects to.
func answering(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		pages := map[string]string{"/users/sign_in": signInPage, "/account/change-password": "<html><p>New password", "/sorry": "<html><p>Sorry"}
		if page, found := pages[r.URL.Path]; found {
			_, _ = io.WriteString(w, page)
			return
		}
		if strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "application/json")
		}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestARefusalOfProbeIsToldFromAFaultOfTheServer(t *testing.T) {
	elsewhere := serve(t, reply(200, ""))
	anonymous := Step{}
	bearer := Step{Auth: &Auth{Bearer: "t0ken-of-probe"}}
	apiKey := Step{Headers: []Field{{"X-Api-Key", "k3y-of-probe"}}}
	csrf := Step{Headers: []Field{{"X-CSRF-Token", "abcdefgh"}, {"Cookie", "lang=de"}}}
	login := Step{Method: "POST", ReadOnly: "only signs in", Form: []Field{{"user", "probe"}, {"password", "s3cret-word"}}}
	jsonLogin := Step{Method: "POST", ReadOnly: "only signs in", JSON: `{"user": "probe", "password": "s3cret-word"}`}
	graphQL := Step{Auth: bearer.Auth, Protocol: GraphQL{URL: "/page", Query: "{ me { id } }"}}

	for name, c := range map[string]struct {
		step   Step
		server http.HandlerFunc
		want   Refusal
	}{
		"401 to a token":           {bearer, answering(401, ""), RefusedCredentials},
		"403 to a key":             {apiKey, answering(403, `{"message": "API key not valid"}`), RefusedCredentials},
		"403 for a scope":          {bearer, answering(403, "", "WWW-Authenticate", `Bearer error="insufficient_scope"`), RefusedCredentials},
		"403 with the form":        {login, answering(403, signInPage), RefusedCredentials},
		"nginx's own 403":          {apiKey, answering(403, "<html><title>403 Forbidden</title><hr><center>nginx/1.22.1</center>"), ""},
		"bare 403 as JSON":         {bearer, answering(403, `{"status": 403, "error": "Forbidden"}`), ""},
		"403 about CSRF":           {login, answering(403, "The CSRF token is invalid"), ""},
		"401 to a public page":     {anonymous, answering(401, ""), ""},
		"403 to a CSRF token":      {csrf, answering(403, ""), ""},
		"401 for a dead store":     {bearer, answering(401, `{"error": "connect ECONNREFUSED 10.0.0.5:6379"}`), ""},
		"403 from a mesh's policy": {bearer, answering(403, "RBAC: access denied"), ""},
		"500 about a password":     {bearer, answering(500, `{"error": "invalid password for role shop"}`), ""},
		"404":                      {bearer, answering(404, ""), ""},
		"locked":                   {jsonLogin, answering(423, `{"message": "Your account has been locked"}`), RefusedAccount},
		"wrong password as JSON":   {jsonLogin, answering(400, `{"message": "Incorrect username or password"}`), RefusedCredentials},
		"login without its field":  {jsonLogin, answering(200, `{"user": "probe"}`), ""},

		"the form comes back":       {login, answering(200, signInPage), RefusedCredentials},
		"the form with a fault":     {login, answering(200, signInPage+"<p>The database is unavailable"), ""},
		"another page after login":  {login, answering(200, "<html><title>Shop</title><p>Hello"), ""},
		"login sent back":           {login, answering(303, "", "Location", "/users/sign_in"), RefusedCredentials},
		"login sent to a new word":  {login, answering(303, "", "Location", "/account/change-password"), RefusedAccount},
		"sent to sign in":           {bearer, answering(302, "", "Location", "/users/sign_in?next=/page"), RefusedCredentials},
		"sent to sign in elsewhere": {bearer, answering(302, "", "Location", elsewhere.URL+"/oauth2/authorize"), RefusedCredentials},
		"public page sent to login": {anonymous, answering(302, "", "Location", "/users/sign_in"), ""},
		"sent to an apology":        {bearer, answering(302, "", "Location", "/sorry"), ""},
		"a page of help":            {bearer, answering(200, "<html><p>What if my password has expired?"), ""},

		"GraphQL code": {
			graphQL, answering(200, `{"errors": [{"message": "No", "extensions": {"code": "UNAUTHENTICATED"}}]}`), RefusedCredentials,
		},
		"GraphQL fault": {graphQL, answering(200, `{"errors": [{"message": "Cannot read id of null"}]}`), ""},

		"challenge":          {anonymous, answering(202, "", "X-Amzn-Waf-Action", "challenge"), RefusedAsBot},
		"block, not the key": {apiKey, answering(403, "error code: 1020"), RefusedAsBot},
		"own quota":          {anonymous, answering(429, "", "X-RateLimit-Remaining", "0"), RefusedByRateLimit},
		"own limit in words": {apiKey, answering(403, `{"message": "API rate limit exceeded"}`), RefusedByRateLimit},
		"too many logins":    {login, answering(429, ""), RefusedByRateLimit},
		"bare 429":           {bearer, answering(429, "", "Retry-After", "1"), ""},
		"shedding":           {bearer, answering(429, "rate limited: the service is overloaded"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if c.step.Protocol == nil {
				c.step.URL = "/page"
			}
			c.step.Expect = []Text{`body.contains("Welcome")`}
			r := mustRun(t, compile(t, Spec{BaseURL: serve(t, c.server).url(""), Steps: []Step{c.step}}), RunOptions{})
			wantRefusal(t, r, c.want)
		})
	}
}

func wantRefusal(t *testing.T, r Result, want Refusal) {
	t.Helper()
	if r.Failure == nil || r.Failure.Refusal != want {
		t.Errorf("want the refusal %q, got %+v with %+v", cmp.Or(want, "none"), r.Failure, r.Steps[len(r.Steps)-1].Answer)
	}
}

func TestAStepAfterALoginCarriesItsSession(t *testing.T) {
	shop := serve(t, answering(302, "", "Location", "/users/sign_in"))
	login := Step{Method: "POST", URL: shop.url("/sorry"), ReadOnly: "only signs in", Form: []Field{{"password", "s3cret-word"}}}
	orders := Step{URL: shop.url("/orders"), Expect: []Text{`body.contains("Orders")`}}
	wantRefusal(t, runSteps(t, login, orders), RefusedCredentials)
	wantRefusal(t, runSteps(t, orders, login), "")
}

func TestATokenServerRefusesProbeOnlyIfItSaysSo(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   Refusal
	}{
		{401, `{"error": "invalid_client"}`, RefusedCredentials},
		{400, `{"error": "invalid_grant", "error_description": "Account disabled"}`, RefusedAccount},
		{403, `{"error": "unauthorized_client"}`, RefusedCredentials},
		{403, "Forbidden", ""},
		{400, `{"error": "temporarily_unavailable"}`, ""},
		{503, `{"error": "invalid_client"}`, ""},
	} {
		shop := serve(t, reply(c.status, c.body))
		auth := &Auth{OAuth2: &OAuth2{TokenURL: shop.url("/token"), ClientID: "probe", ClientSecret: "s3cret-word"}}
		j := compile(t, Spec{Steps: []Step{{URL: shop.url("/"), Auth: auth}}})
		for range 2 { // the second run is given the first one's refusal
			wantRefusal(t, mustRun(t, j, RunOptions{}), c.want)
		}
	}
}

func TestGRPCRefusesProbeWithUnauthenticated(t *testing.T) {
	for code, want := range map[string]Refusal{"16": RefusedCredentials, "14": ""} {
		shop := newServer(answering(200, "", "Content-Type", "application/grpc", "Grpc-Status", code))
		shop.EnableHTTP2 = true
		shop.StartTLS()
		t.Cleanup(shop.Close)
		health := Step{Protocol: GRPC{Address: Text(shop.address())}, Auth: &Auth{Bearer: "t0ken-of-probe"}}
		wantRefusal(t, mustRun(t, compile(t, Spec{RootCAs: shop.ca(), Steps: []Step{health}}), RunOptions{}), want)
	}
}

func TestAClientCertificateThatIsRefusedIsProbesOwnTrouble(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		shop := newServer(reply(200, ""))
		shop.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, MaxVersion: version}
		shop.StartTLS()
		t.Cleanup(shop.Close)
		key, err := x509.MarshalPKCS8PrivateKey(shop.TLS.Certificates[0].PrivateKey)
		if err != nil {
			t.Fatal(err)
		}
		spec := Spec{RootCAs: shop.ca(), Steps: []Step{{URL: shop.url("/")}}}
		wantRefusal(t, mustRun(t, compile(t, spec), RunOptions{}), "") // a public site that has begun to ask for one

		spec.ClientCert, spec.ClientKey = shop.ca(), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
		wantRefusal(t, mustRun(t, compile(t, spec), RunOptions{}), RefusedCertificate)

		spec.RootCAs = "" // now it is probe that refuses the server's
		wantRefusal(t, mustRun(t, compile(t, spec), RunOptions{}), "")
	}
}
