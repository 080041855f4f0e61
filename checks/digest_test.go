package checks

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/mccutchen/go-httpbin/v2/httpbin"
)

var annsDigest = &Auth{Digest: &Digest{User: "ann", Password: "open sesame"}}

var digestField = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^, ]*))`)

// hasAnnsDigest checks credentials as a server does.
func hasAnnsDigest(r *http.Request) bool {
	f := map[string]string{}
	for _, m := range digestField.FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
		f[m[1]] = m[2] + m[3]
	}
	algorithm, isSession := strings.CutSuffix(f["algorithm"], "-sess")
	sum := func(parts ...string) string {
		text := []byte(strings.Join(parts, ":"))
		switch algorithm {
		case "SHA-256":
			return fmt.Sprintf("%x", sha256.Sum256(text))
		case "SHA-512-256":
			return fmt.Sprintf("%x", sha512.Sum512_256(text))
		}
		return fmt.Sprintf("%x", md5.Sum(text))
	}
	key := sum("ann", "a, b", "open sesame")
	if isSession {
		key = sum(key, "n", f["cnonce"])
	}
	want := sum(key, "n", sum(r.Method, r.RequestURI))
	if f["qop"] != "" {
		want = sum(key, "n", f["nc"], f["cnonce"], "auth", sum(r.Method, r.RequestURI))
	}
	isAnn := f["username"] == "ann" || f["userhash"] == "true" && f["username"] == sum("ann", "a, b")
	return isAnn && f["response"] == want && f["uri"] == r.RequestURI
}

const plainChallenge = `Digest realm="a, b", nonce="n", qop="auth"`

func behindDigest(challenge string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if hasAnnsDigest(r) {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func runAsAnn(t *testing.T, steps ...Step) Result {
	t.Helper()
	return mustRun(t, compile(t, Spec{Auth: annsDigest, Steps: steps}), RunOptions{Transcript: true})
}

func wantRequests(t *testing.T, s *server, want ...string) {
	t.Helper()
	if got := convertAll(s.requests(), func(r received) string { return r.method + " " + r.uri }); !slices.Equal(got, want) {
		t.Errorf("the server got %q, want %q", got, want)
	}
}

func TestDigestAnswersTheChallengesThatCurlAnswers(t *testing.T) {
	for challenge, want := range map[string]verdict{
		plainChallenge:                   both,
		`Digest realm="a, b", nonce="n"`: both,
		`digest nonce=n,realm="a, b",qop="auth-int, auth",opaque="o"`: both,
		plainChallenge + ", algorithm=MD5-sess":                       both,
		plainChallenge + ", algorithm=SHA-256, userhash=true":         both,
		plainChallenge + ", algorithm=SHA-512-256":                    lenient,
		`Negotiate, Basic realm="Digest", ` + plainChallenge:          both,
		plainChallenge + ", algorithm=SHA-3, " + plainChallenge:       lenient,
		`Basic realm="a, b"`:                                          neither,
	} {
		t.Run(challenge, func(t *testing.T) {
			device := serve(t, behindDigest(challenge, reply(200, "ok")))
			compareWithCurl(t, want, device.URL+"/a%20b?c=d", Spec{Auth: annsDigest}, "--digest", "-u", "ann:open sesame")
		})
	}
}

func TestDigestSatisfiesAnotherImplementation(t *testing.T) {
	s := serve(t, httpbin.New().ServeHTTP)
	auth := &Auth{Digest: &Digest{User: "ann", Password: "sesame"}}
	wantPass(t, runSteps(t, Step{URL: s.url("/digest-auth/auth/ann/sesame/SHA-256"), Auth: auth}))
	wantFailure(t, runSteps(t, Step{URL: s.url("/digest-auth/auth/ann/other/MD5"), Auth: auth}), ClassStatus, "401")
	if got := len(s.requests()); got != 4 {
		t.Errorf("%d requests, want two for each: a wrong password must not be tried again", got)
	}
}

func TestDigestSendsAnUnsafeRequestOnce(t *testing.T) {
	proven := reply(200, `{"dry_run":true}`)
	order := func(s *server) Step {
		step := checkout(s.url("/orders?coupon=x"))
		step.DryRun.Query = []Field{{"dry", "1"}}
		return step
	}
	t.Run("accepted", func(t *testing.T) {
		s := serve(t, behindDigest(plainChallenge, proven))
		result := runAsAnn(t, order(s))
		wantPass(t, result)
		wantRequests(t, s, "GET /orders?dry=1", "POST /orders?coupon=x&dry=1")
		if first := s.requests()[0]; first.body != "" || first.header.Get("X-Dry-Run") == "" {
			t.Errorf("the question has the order's body, or lacks its marker: %+v", first)
		}
		if shown := fmt.Sprint(result.Steps); strings.Contains(shown, "response=") || strings.Contains(shown, "sesame") {
			t.Errorf("the credentials show: %s", shown)
		}
	})
	t.Run("always stale", func(t *testing.T) {
		s := serve(t, behindDigest(`Digest realm="other", nonce="n", stale=true`, proven))
		wantFailure(t, runAsAnn(t, order(s)), ClassStatus, "401")
		wantFailure(t, runAsAnn(t, Step{Method: "POST", URL: s.url("/search"), ReadOnly: "only searches"}), ClassStatus, "401")
		wantFailure(t, runAsAnn(t, Step{URL: s.url("/read")}), ClassStatus, "401")
		wantRequests(t, s, "GET /orders?dry=1", "POST /orders?coupon=x&dry=1", "GET /search", "POST /search",
			"GET /read", "GET /read", "GET /read")
	})
	t.Run("challenged only as a POST", func(t *testing.T) {
		mux := http.NewServeMux()
		mux.Handle("POST /orders", behindDigest(plainChallenge, proven))
		mux.Handle("GET /account", behindDigest(plainChallenge, proven))
		s := serve(t, mux.ServeHTTP)
		wantFailure(t, runAsAnn(t, order(s)), ClassStatus, "add a step before it that gets a protected page")
		wantRequests(t, s, "GET /orders?dry=1", "POST /orders?coupon=x&dry=1")
		wantPass(t, runAsAnn(t, Step{URL: s.url("/account")}, order(s)))
		if last := s.requests()[5].header.Get("Authorization"); !strings.Contains(last, "nc=00000002") {
			t.Errorf("the second use of a nonce is not counted: %s", last)
		}
	})
	t.Run("a GET that writes", func(t *testing.T) {
		s := serve(t, behindDigest(plainChallenge, proven))
		wantPass(t, runAsAnn(t, Step{URL: s.url("/order.cgi"), DryRun: headerDryRun()}))
		wantFailure(t, runAsAnn(t, Step{URL: s.url("/"), DryRun: headerDryRun()}), ClassStatus, "401")
		wantRequests(t, s, "GET /", "GET /order.cgi", "GET /")
	})
	t.Run("a marker that a GET cannot carry", func(t *testing.T) {
		for _, marker := range []DryRun{{JSON: `{"dry":true}`}, {Form: []Field{{"dry", "true"}}}} {
			marker.Proof = "json.dry_run"
			s := serve(t, proven) // it acts on any method, and asks for no credentials
			wantPass(t, runAsAnn(t, Step{Method: "POST", URL: s.url("/checkout"), DryRun: &marker}))
			wantPass(t, runAsAnn(t, Step{Method: "POST", URL: s.url("/"), DryRun: &marker}))
			wantRequests(t, s, "GET /", "POST /checkout", "POST /")
		}
	})
	t.Run("overloaded", func(t *testing.T) {
		s := serve(t, reply(503, ""))
		result := runAsAnn(t, order(s))
		wantFailure(t, result, ClassStatus, "503 Service Unavailable, expected a Digest challenge")
		wantRequests(t, s, "GET /orders?dry=1")
		if result.Failure.Unconfirmed {
			t.Error("a dry run that never left is called unconfirmed")
		}
	})
}

func TestDigestFollowsRedirectsOnlyWithinItsOrigin(t *testing.T) {
	other := serve(t, behindDigest(plainChallenge, reply(200, "ok")))
	mux := http.NewServeMux()
	mux.Handle("/here", behindDigest(plainChallenge, redirectTo(302, "/end")))
	mux.Handle("/away", behindDigest(plainChallenge, redirectTo(302, other.URL)))
	mux.Handle("/end", behindDigest(plainChallenge, reply(200, "ok")))
	s := serve(t, mux.ServeHTTP)
	wantPass(t, runAsAnn(t, Step{URL: s.url("/here")}))
	away := compile(t, Spec{Auth: annsDigest, AllowOrigins: []Text{other.url("")}, Steps: []Step{{URL: s.url("/away")}}})
	wantFailure(t, mustRun(t, away, RunOptions{}), ClassStatus, "401")
	if got := other.requests(); len(got) != 1 || got[0].header.Get("Authorization") != "" {
		t.Errorf("the other origin got %+v", got)
	}
}

func TestDigestInOtherProtocols(t *testing.T) {
	var upgrades atomic.Int32
	s := serve(t, behindDigest(plainChallenge, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/graphql" {
			_, _ = io.WriteString(w, `{"data":{"a":1}}`)
		} else if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			upgrades.Add(1)
			_ = socket.WriteMessage(websocket.TextMessage, []byte("ok"))
			_ = socket.Close()
		}
	}))
	wantPass(t, runAsAnn(t,
		Step{Protocol: GraphQL{URL: s.url("/graphql"), Query: "{ a }"}},
		Step{Protocol: WebSocket{URL: s.url("/live")}, Expect: []Text{`body == "ok"`}}))
	if upgrades.Load() != 1 {
		t.Errorf("%d upgrades, want 1", upgrades.Load())
	}
	wantProblem(t, Spec{Auth: annsDigest, Steps: []Step{{Protocol: GRPC{Address: "shop.test:443"}}}}, "steps.0.auth", "no Digest")
}

func TestAChallengeWithoutDigestCredentialsSaysWhatToAdd(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Digest realm="shop", nonce="abc", qop="auth"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	wantFailure(t, runSteps(t, Step{URL: s.url("/")}), ClassStatus, "auth: {digest")
}
