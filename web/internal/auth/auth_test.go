package auth

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/access"
)

func request(method string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, "http://localhost/", nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

func guarding(t *testing.T, rules access.Rules) *Authenticator {
	t.Helper()
	people, err := access.Load(t.Context(), nil, rules)
	if err != nil {
		t.Fatal(err)
	}
	return New(people, access.Dashboard, slog.New(slog.DiscardHandler))
}

var (
	shared = access.Rules{AdminToken: "right"}
	named  = access.Rules{AdminToken: "right", Tokens: []access.Token{{Name: "ci", Secret: "ci's", Role: access.Automation}}}
)

func TestTokenDecidesTheRoleAndWhetherAGivenNameIsBelieved(t *testing.T) {
	for _, c := range []struct {
		rules                     access.Rules
		authorization, name, want string
	}{
		{access.Rules{}, "", "Ada", "Ada, admin"},
		{shared, "bearer  right", "Ada", "Ada, admin"},
		{shared, "Bearer right", "", "nobody, admin"},
		{shared, "Bearer wrong", "Ada", "refused"},
		{shared, "Basic OnJpZ2h0", "Ada", "refused"},
		{shared, "", "Ada", "refused"},
		{named, "Bearer ci's", "Ada", "ci, automation"},
		{named, "Bearer right", "ci", "ci (admin token), admin"},
		{named, "Bearer right", "ci\u202e", "ci  (admin token), admin"},
		{named, "Bearer right", strings.Repeat("a", 99), strings.Repeat("a", 79) + "… (admin token), admin"},
		{access.Rules{Tokens: named.Tokens}, "Bearer ", "", "refused"},
		{access.Rules{OIDC: &access.OIDC{}}, "", "", "refused"},
	} {
		got := "refused"
		if who, ok := guarding(t, c.rules).Identify(request(http.MethodGet, "Authorization", c.authorization, userHeader, c.name)); ok {
			got = who.Actor("nobody") + ", " + string(who.Role)
		}
		if got != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.authorization, c.name, got, c.want)
		}
	}
}

func signIn(t *testing.T, a *Authenticator, headers ...string) *http.Cookie {
	t.Helper()
	answer := httptest.NewRecorder()
	if err := a.SignInWithToken(answer, request(http.MethodPost, headers...), "right", "Ada L."); err != nil {
		t.Fatal(err)
	}
	return answer.Result().Cookies()[0]
}

func TestSignInKeepsItsNameAndEndsTheBrowsersFormerOne(t *testing.T) {
	a := guarding(t, shared)
	first := "probe_session=" + signIn(t, a).Value
	second := "probe_session=" + signIn(t, a, "Cookie", first).Value
	if _, ok := a.Identify(request(http.MethodGet, "Cookie", first)); ok {
		t.Error("the former sign-in still works")
	}
	// A proxy adds a token of its own, and a probe under a longer path has set a cookie too.
	who, _ := a.Identify(request(http.MethodGet, "Cookie", first+"; "+second, userHeader, "Bo", "Authorization", "Bearer other"))
	if who != (Identity{Name: "Ada L.", Credential: Session, Role: admin}) {
		t.Errorf("signed in as %+v", who)
	}
}

func TestCookieIsSecureOnlyWhereTheBrowserUsesTLS(t *testing.T) {
	a := guarding(t, access.Rules{AdminToken: "right", AdminURL: "https://probe.example.com"})
	if signIn(t, a, "Origin", "http://10.0.0.1:9470").Secure {
		t.Error("a browser that goes round the proxy would drop the cookie")
	}
	if !signIn(t, a, "Origin", "https://probe.example.com").Secure || !signIn(t, a, "X-Forwarded-Proto", "https").Secure {
		t.Error("the cookie could leave without TLS")
	}
}

func TestWrongTokensWaitAndTheRightOneNeverDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := guarding(t, shared)
		try := func(token string) (waited time.Duration, ok bool) {
			began := time.Now()
			_, ok = a.Identify(request(http.MethodGet, "Authorization", "Bearer "+token))
			return time.Since(began), ok
		}
		began := time.Now()
		guesses := 0
		for ; time.Since(began) < time.Minute; guesses++ {
			try("wrong")
		}
		if guesses < 40 || guesses > 50 {
			t.Errorf("%d guesses in a minute", guesses)
		}

		var flood sync.WaitGroup
		var waiting atomic.Int32
		for range 200 {
			waiting.Add(1)
			flood.Go(func() {
				_ = a.SignInWithToken(httptest.NewRecorder(), request(http.MethodPost), "wrong", "")
				waiting.Add(-1)
			})
		}
		synctest.Wait()
		if waiting.Load() != mostHeld {
			t.Errorf("wrong tokens hold %d connections", waiting.Load())
		}
		if waited, ok := try("right"); waited > 0 || !ok {
			t.Errorf("in a flood, the right token took %s and was let in: %t", waited, ok)
		}
		signIn(t, a)
		flood.Wait()
	})
}

func TestGuessesAtAShortTokenAreBoundedAndBarOnlyTheGuesser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const long = "a-token-that-is-long-enough"
		a := guarding(t, access.Rules{AdminToken: "right", Tokens: []access.Token{{Name: "bo", Secret: long, Role: admin}}})
		cookie := "probe_session=" + signIn(t, a).Value
		isLetIn := func(peer, token string, headers ...string) bool {
			r := request(http.MethodGet, append(headers, "Authorization", "Bearer "+token)...)
			r.RemoteAddr = peer + ":4000"
			_, ok := a.Identify(r)
			return ok
		}
		const guesser, stale, proxy = "[2001:db8::1]", "192.0.2.2", "127.0.0.1"
		var flood sync.WaitGroup
		for i := range 50 {
			flood.Go(func() { isLetIn(guesser, strconv.Itoa(i)) })
			flood.Go(func() { isLetIn(proxy, strconv.Itoa(i), "X-Forwarded-For", "192.0.2.3") })
			flood.Go(func() { isLetIn(stale, "former") })
		}
		flood.Wait()
		if isLetIn("[2001:db8::2]", "right") || isLetIn(proxy, "right", "X-Forwarded-For", "192.0.2.3") {
			t.Error("a guesser learns that a guess is right")
		}
		for who, ok := range map[string]bool{
			"a long token":               isLetIn(guesser, long),
			"a sign-in":                  isLetIn(guesser, "", "Cookie", cookie),
			"a stale job's neighbour":    isLetIn(stale, "right"),
			"another behind the proxy":   isLetIn(proxy, "right", "X-Forwarded-For", "192.0.2.4"),
			"someone on probe's machine": isLetIn(proxy, "right"),
		} {
			if !ok {
				t.Errorf("%s is locked out", who)
			}
		}
		time.Sleep(round)
		if !isLetIn(guesser, "right") {
			t.Error("the bar outlasts its round")
		}
	})
}

func TestCheckOrigin(t *testing.T) {
	for _, c := range []struct {
		token, method, host, site string
		want                      error
	}{
		{"", http.MethodPost, "127.0.0.1:9090", "same-origin", nil},
		{"", http.MethodGet, "PROBE.example.com", "cross-site", nil},
		{"", http.MethodGet, "other.example.com", "", ErrForeignHost},
		{"token", http.MethodGet, "other.example.com", "", nil},
		{"token", http.MethodPost, "localhost", "cross-site", ErrCrossOrigin},
	} {
		r := request(c.method, "Sec-Fetch-Site", c.site)
		r.Host = c.host
		a := guarding(t, access.Rules{AdminToken: c.token, AdminURL: "https://probe.example.com/admin/"})
		if err := a.CheckOrigin(r); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
