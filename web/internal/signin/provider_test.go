package signin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const clientSecret = "s3cret of+probe"

// said is a JSON object. A nil value leaves a claim out.
type said map[string]any

// standIn is a provider that says whatever a test has it say. The end-to-end tests use a real one.
type standIn struct {
	*httptest.Server
	idToken, userInfo said
	signer            *ecdsa.PrivateKey
	// instead, if set, answers every path that starts with insteadOf.
	instead   http.HandlerFunc
	insteadOf string

	mu    sync.Mutex
	codes map[string]url.Values // what the browser asked for
	calls []string
}

func newKey(t *testing.T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func startProvider(t *testing.T) *standIn {
	t.Helper()
	p := &standIn{signer: newKey(t), codes: map[string]url.Values{}}
	keys := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: p.signer.Public(), KeyID: "1", Algorithm: oidc.ES256}}}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.calls = append(p.calls, r.URL.Path)
		w.Header().Set("Content-Type", "application/json")
		switch {
		case p.instead != nil && strings.HasPrefix(r.URL.Path, p.insteadOf):
			p.instead(w, r)
		case r.URL.Path == "/keys":
			keys.ServeHTTP(w, r)
		case r.URL.Path == "/token":
			p.redeem(w, r)
		case r.URL.Path == "/userinfo":
			_, _ = fmt.Fprint(w, said{"sub": "u1"}.with(p.userInfo))
		default:
			_, _ = fmt.Fprint(w, said{
				"issuer": p.URL, "authorization_endpoint": p.URL + "/auth", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
				"userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{oidc.ES256},
				"scopes_supported": []string{"openid", "groups"},
			}.with(nil))
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func (s said) with(changes said) string {
	maps.Copy(s, changes)
	maps.DeleteFunc(s, func(_ string, value any) bool { return value == nil })
	text, _ := json.Marshal(s)
	return string(text)
}

// approve stands for the person's visit. It returns the query with which the browser comes back.
func (p *standIn) approve(location string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, query, _ := strings.Cut(location, "?")
	asked, _ := url.ParseQuery(query)
	code := rand.Text()
	p.codes[code] = asked
	return url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode()
}

func (p *standIn) redeem(w http.ResponseWriter, r *http.Request) {
	asked, known := p.codes[r.FormValue("code")]
	delete(p.codes, r.FormValue("code"))
	_, secret, _ := r.BasicAuth()
	if !known || secret != url.QueryEscape(clientSecret) || r.FormValue("redirect_uri") != asked.Get("redirect_uri") ||
		oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprint(w, `{"error": "invalid_grant"}`)
		return
	}
	claims := said{"iss": p.URL, "aud": "probe", "sub": "u1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
	idToken := oidctest.SignIDToken(p.signer, "1", oidc.ES256, claims.with(p.idToken))
	_, _ = fmt.Fprint(w, said{"access_token": "the-access-token", "token_type": "Bearer", "id_token": idToken}.with(nil))
}
