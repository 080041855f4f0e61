package checks

import (
	"net"
	"net/http"
	"testing"
)

func TestJourneysShareKeptConnectionsUntilTheLastIsClosed(t *testing.T) {
	s, opened, closed := newServer(reply(200, "")), make(chan struct{}, 8), make(chan struct{}, 8)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if events := map[http.ConnState]chan struct{}{http.StateNew: opened, http.StateClosed: closed}[state]; events != nil {
			events <- struct{}{}
		}
	}
	s.Start()
	defer s.Close()
	spec := Spec{ReuseConnections: true, Steps: []Step{{URL: s.url("/")}}}
	first, second := compile(t, spec), compile(t, spec)
	compile(t, spec) // one that never runs holds nothing open
	spec.Proxy = NoProxy
	other := compile(t, spec)
	wantOpened := func(j *Journey, want int) {
		t.Helper()
		wantPass(t, mustRun(t, j, RunOptions{}))
		if len(opened) != want {
			t.Fatalf("the server has had %d connections, want %d", len(opened), want)
		}
	}
	wantOpened(first, 1)
	wantOpened(second, 1)
	wantOpened(other, 2)
	first.Close()
	first.Close()
	wantOpened(second, 2)
	second.Close()
	<-closed
	wantOpened(other, 2)
}
