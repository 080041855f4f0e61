package listener

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestVisitorsNearTheLimitAreAskedToClose(t *testing.T) {
	l, err := Open("127.0.0.1:0")
	probetest.Must(t, err)
	defer l.Close(t.Context())
	l.Serve(Options{
		Handler:         http.NotFoundHandler(),
		MostConnections: 4,
		Certificate:     func() *tls.Certificate { return nil },
		Logger:          slog.New(slog.DiscardHandler),
	})
	// Each visitor keeps its connection if it may, so without the request to close, the fifth would wait.
	for visitor := 1; visitor <= 6; visitor++ {
		transport := &http.Transport{}
		defer transport.CloseIdleConnections()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodHead, l.URL(), nil)
		probetest.Must(t, err)
		answer, err := transport.RoundTrip(request)
		probetest.Must(t, err)
		if want := visitor > 3; answer.Close != want {
			t.Errorf("visitor %d was asked to close: %t, want %t", visitor, answer.Close, want)
		}
	}
}

func TestClosingBeforeServingFreesTheAddress(t *testing.T) {
	first, err := Open("127.0.0.1:0")
	probetest.Must(t, err)
	first.Close(t.Context())
	second, err := Open(strings.TrimPrefix(first.URL(), "http://"))
	probetest.Must(t, err)
	second.Close(t.Context())
}
