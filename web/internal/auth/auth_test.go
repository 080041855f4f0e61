package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func request(method string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, "http://localhost/", nil)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

func TestIdentifyByToken(t *testing.T) {
	for _, c := range []struct {
		token, authorization string
		want                 Identity
		ok                   bool
	}{
		{"", "", Identity{Name: "Ada", Credential: None, Role: admin}, true},
		{"right", "bearer  right", Identity{Name: "Ada", Credential: Token, Role: admin}, true},
		{"right", "Bearer wrong", Identity{}, false},
		{"right", "Basic right", Identity{}, false},
		{"right", "", Identity{}, false},
	} {
		who, ok := New(c.token, "").Identify(request(http.MethodGet, "Authorization", c.authorization, userHeader, "Ada"))
		if who != c.want || ok != c.ok {
			t.Errorf("token %q, Authorization %q: %+v, %t", c.token, c.authorization, who, ok)
		}
	}
}

func TestSessionKeepsItsNameUntilItExpiresOrTheTokenChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := New("right", "")
		answer := httptest.NewRecorder()
		if a.SignIn(answer, request(http.MethodPost), "Ada", "wrong") || len(answer.Header()) > 0 {
			t.Fatal("a wrong token started a session")
		}
		a.SignIn(answer, request(http.MethodPost), "Ada L.", "right")
		cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
		signedIn := request(http.MethodGet, "Cookie", cookie, userHeader, "Bo")

		time.Sleep(sessionLength - time.Second)
		if who, ok := a.Identify(signedIn); !ok || who != (Identity{Name: "Ada L.", Credential: Session, Role: admin}) {
			t.Errorf("signed in as %+v, %t", who, ok)
		}
		if _, ok := a.Identify(request(http.MethodGet, "Cookie", cookie+"x")); ok {
			t.Error("a cookie with another name was accepted")
		}
		if _, ok := New("changed", "").Identify(signedIn); ok {
			t.Error("the session outlived its token")
		}
		time.Sleep(time.Second)
		if _, ok := a.Identify(signedIn); ok {
			t.Error("the session outlived its expiry")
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
		if err := New(c.token, "https://probe.example.com/admin/").CheckOrigin(r); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
