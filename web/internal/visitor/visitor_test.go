package visitor

import (
	"net/http"
	"testing"
)

func TestAVisitorCannotChooseWhoTheyCountAs(t *testing.T) {
	for _, c := range []struct{ peer, forwardedFor, trustedHeader, want string }{
		{"203.0.113.1:4000", "198.51.100.9", "", "203.0.113.1"},
		{"10.0.0.1:4000", "198.51.100.9, 203.0.113.1, 10.0.0.2", "", "203.0.113.1"},
		{"[::1]:4000", "[2001:db8::1]:443", "", "2001:db8::1"},
		{"10.0.0.1:4000", "198.51.100.9, unknown", "", "10.0.0.1"},
		{"10.0.0.1:4000", "", "", "10.0.0.1"},
		{"203.0.113.1:4000", "198.51.100.9, 192.0.2.7", "X-Forwarded-For", "192.0.2.7"},
		{"203.0.113.1:4000", "", "CF-Connecting-IP", "203.0.113.1"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwardedFor}}}
		if got := Address(r, c.trustedHeader).String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
