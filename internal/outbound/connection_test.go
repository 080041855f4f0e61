package outbound

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// A connection that is never used again cannot swallow a page by dying silently.
func TestEveryRequestDialsAfresh(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RemoteAddr) }))
	defer server.Close()
	peer := func() string {
		res, err := Get(t.Context(), server.URL, nil, "*/*")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = res.Body.Close() }()
		address, err := io.ReadAll(res.Body)
		if err != nil {
			t.Fatal(err)
		}
		return string(address)
	}
	if first, second := peer(), peer(); first == second {
		t.Errorf("both requests came from %s", first)
	}
}
