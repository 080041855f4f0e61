package transport

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// serveWebSocket returns the URL of a server that upgrades each request and then reads nothing, and its count of connections.
func serveWebSocket(t *testing.T) (*url.URL, *atomic.Int32) {
	t.Helper()
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			<-t.Context().Done()
			_ = socket.Close()
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, &connections
}

type noQuarantine struct{}

func (noQuarantine) IsQuarantined() bool { return false }

func directRoute() Route {
	settings := Settings{ConnectTimeout: 10 * time.Second, Proxy: NoProxy}
	return Route{Dialer: DialerFor(settings, nil, nil), Pool: &Pool{}}
}

// openWebSocket also admits one message for the socket.
func openWebSocket(t *testing.T, text string) (*WebSocket, *guard.Message) {
	t.Helper()
	address, _ := serveWebSocket(t)
	to := guard.Origin{Scheme: "http", Address: address.Host}
	g := guard.New([]guard.Origin{to}, noQuarantine{})
	permit := &guard.Permit{Ground: guard.DeclaredReadOnly, Origin: to}
	admitted, err := g.Admit(t.Context(), permit, guard.Request{Method: http.MethodGet, URL: address, Header: http.Header{}})
	if err != nil {
		t.Fatal(err)
	}
	socket, err := directRoute().ConnectWebSocket(t.Context(), admitted, &report.Timings{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(socket.Close)
	if _, err := socket.Upgrade(t.Context(), nil, &report.Timings{}); err != nil {
		t.Fatal(err)
	}
	messages, err := g.AdmitMessages(permit, text)
	if err != nil {
		t.Fatal(err)
	}
	return socket, messages[0]
}

func TestWhatTheGuardDidNotMakeIsNotSent(t *testing.T) {
	address, connections := serveWebSocket(t)
	route := directRoute()
	route.Dialer = route.Dialer.PinnedTo(address.Host) // so that anything that left would arrive
	timings := &report.Timings{}
	_, requestErr := route.RoundTrip(t.Context(), &guard.Admitted{}, timings)
	_, nilErr := route.RoundTrip(t.Context(), nil, timings)
	_, upgradeErr := route.ConnectWebSocket(t.Context(), &guard.Admitted{}, timings)
	_, socketErr := route.OpenSocket(t.Context(), guard.Connection{}, timings)
	_, lookupErr := route.Dialer.Ask(t.Context(), guard.Connection{}, Question{Name: "shop.test.", Type: dns.TypeA, TCP: true})
	socket, _ := openWebSocket(t, "a")
	messageErr := socket.Send(&guard.Message{}, time.Now().Add(10*time.Second))

	for i, err := range []error{requestErr, nilErr, upgradeErr, socketErr, lookupErr, messageErr} {
		if err == nil || !strings.Contains(err.Error(), "not admitted") {
			t.Errorf("attempt %d gave %v", i, err)
		}
	}
	if n := connections.Load(); n != 0 {
		t.Errorf("the server had %d connections", n)
	}
}

// The library clears the connection's deadline before each write, and with it an interruption that came just before.
func TestWebSocketWritesEndWithTheRun(t *testing.T) {
	socket, message := openWebSocket(t, strings.Repeat("a", 16<<20))
	patience := time.AfterFunc(10*time.Second, socket.conn.close)
	defer patience.Stop()
	if err := socket.Send(message, time.Now()); !report.IsTimeout(err) {
		t.Errorf("the write ended with %v, want a timeout", err)
	}
}
