package checks

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// tokenRest is how long a new token is kept even if a server refuses it.
const tokenRest = 2 * time.Second

// issueTokens issues token-1, token-2 and so on to probe:s3cret/+.
func issueTokens() http.HandlerFunc {
	var issued atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "probe" || secret != "s3cret%2F%2B" {
			reply(401, `{"error":"invalid_client","error_description":"no client has the secret `+secret+`"}`)(w, r)
			return
		}
		reply(200, fmt.Sprintf(`{"access_token":"token-%d","token_type":"bearer","expires_in":3600}`, issued.Add(1)))(w, r)
	}
}

// serveVirtually gives handler a host of its own on a small machine. The name is random because the whole process shares
// tokens by their server's URL, and a token must not outlive the virtual time of its test.
func serveVirtually(mux *http.ServeMux, handler http.HandlerFunc) *server {
	name := strings.ToLower(rand.Text()) + ".test"
	s := &server{Server: &httptest.Server{URL: "http://" + name}}
	mux.Handle(name+"/", s.recording(handler))
	return s
}

func oauthJourney(t *testing.T, tokens, shop *server, secret string) *Journey {
	return compile(t, Spec{
		Proxy: NoProxy,
		Auth: &Auth{OAuth2: &OAuth2{
			TokenURL: tokens.url("/token"), ClientID: "probe", ClientSecret: Insert("SECRET", secret),
			Scopes: []string{"read", "price"}, Params: []Field{{"audience", "shop"}},
		}},
		Steps: []Step{{URL: shop.url("/a")}, {URL: shop.url("/b")}},
	})
}

func runAtOnce(ctx context.Context, journeys []*Journey) []Result {
	results := make([]Result, len(journeys))
	var running sync.WaitGroup
	for i, j := range journeys {
		running.Go(func() { results[i], _ = j.Run(ctx, RunOptions{}) })
	}
	running.Wait()
	return results
}

func (m *smallMachine) mustRunJourney(j *Journey) Result {
	m.t.Helper()
	result, err := j.Run(m.ctx, RunOptions{})
	if err != nil {
		m.t.Fatalf("the run was dropped: %v", err)
	}
	return result
}

func TestJourneysShareOneTokenUntilItIsAboutToExpire(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		tokens := serveVirtually(mux, issueTokens())
		shop := serveVirtually(mux, reply(200, ""))
		var journeys []*Journey
		for range 20 {
			journeys = append(journeys, oauthJourney(m.t, tokens, shop, "s3cret/+"))
		}
		for _, r := range runAtOnce(m.ctx, journeys) {
			wantPass(m.t, r)
		}
		got := tokens.requests()
		if len(got) != 1 || got[0].body != "audience=shop&grant_type=client_credentials&scope=read+price" ||
			got[0].header.Get("X-Synthetic") == "" {
			m.t.Fatalf("the token server received %+v", got)
		}
		for i, pause := range []time.Duration{50 * time.Minute, 5 * time.Minute} {
			time.Sleep(pause)
			wantPass(m.t, m.mustRunJourney(journeys[1]))
			got := shop.requests()
			sent := got[len(got)-1].header.Get("Authorization")
			if want := fmt.Sprint("Bearer token-", i+1); sent != want {
				m.t.Errorf("after another %s the shop got %q, want %q", pause, sent, want)
			}
		}
	})
}

func TestRevokedTokenIsReplacedInTheNextRun(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		tokens := serveVirtually(mux, issueTokens())
		shop := serveVirtually(mux, func(w http.ResponseWriter, r *http.Request) {
			if token := r.Header.Get("Authorization"); token == "Bearer token-1" {
				http.Error(w, token+" is revoked", http.StatusUnauthorized)
			}
		})
		j := oauthJourney(m.t, tokens, shop, "s3cret/+")
		wantFailure(m.t, m.mustRunJourney(j), ClassStatus, "Bearer [hidden] is revoked")
		time.Sleep(tokenRest)
		wantPass(m.t, m.mustRunJourney(j))
	})
}

func TestTokenThatReflectionOrAGatewayRefusesIsReplaced(t *testing.T) {
	unauthenticated := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "16")
		w.Header().Set("Grpc-Message", "revoked")
	}
	for _, c := range []struct {
		method, failure string
		refuse          http.HandlerFunc
	}{
		{"shop.v1.Shop/GetPrice", "reflection answered UNAUTHENTICATED: revoked", unauthenticated},
		{"", "revoked", reply(401, "revoked")},
	} {
		onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
			tokens := serveVirtually(mux, issueTokens())
			mux.Handle("shop.test/", c.refuse)
			j := compile(m.t, Spec{
				Proxy: NoProxy,
				Auth:  &Auth{OAuth2: &OAuth2{TokenURL: tokens.url("/"), ClientID: "probe", ClientSecret: "s3cret/+"}},
				Steps: []Step{{Protocol: GRPC{Address: "shop.test:50051", Plaintext: true, Method: c.method}}},
			})
			wantFailure(m.t, m.mustRunJourney(j), ClassStatus, c.failure)
			time.Sleep(tokenRest)
			m.mustRunJourney(j)
			if len(tokens.requests()) != 2 {
				m.t.Errorf("after %q, the refused token was used again", c.failure)
			}
		})
	}
}

func TestTokenServersFailureIsNamedAndNotStampeded(t *testing.T) {
	tokens, shop := serve(t, issueTokens()), serve(t, reply(200, ""))
	var journeys []*Journey
	for range 10 {
		journeys = append(journeys, oauthJourney(t, tokens, shop, "wrong-secret"))
	}
	for _, r := range runAtOnce(t.Context(), journeys) {
		wantFailure(t, r,
			ClassAuth, "the token server "+tokens.URL+" answered 401 Unauthorized: invalid_client no client has the secret ${SECRET}")
	}
	if asked, sent := len(tokens.requests()), len(shop.requests()); asked > 2 || sent != 0 {
		t.Errorf("the token server received %d requests and the shop %d", asked, sent)
	}

	for want, handler := range map[string]http.HandlerFunc{
		"answered 200 OK without an access_token":               reply(200, `{}`),
		"answered 503 Service Unavailable: no healthy upstream": reply(503, "no healthy upstream"),
		"failed: no answer: the server closed the connection":   hangUp,
		"answered 307 Temporary Redirect":                       http.RedirectHandler(shop.URL, http.StatusTemporaryRedirect).ServeHTTP,
	} {
		broken := serve(t, handler)
		wantFailure(t, mustRun(t, oauthJourney(t, broken, shop, "s3cret/+"), RunOptions{}), ClassAuth, want)
		if asked, sent := len(broken.requests()), len(shop.requests()); asked != 1 || sent != 0 {
			t.Errorf("%s: the token server received %d requests and the shop %d", want, asked, sent)
		}
	}
}
