package pageproxy

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
	"github.com/probe/probe/checks/internal/transport"
)

const messagePatience = 10 * time.Second

// relaySocket lets the page listen. Each of its own messages is blocked, unless the step declares the socket.
func (p *Proxy) relaySocket(w http.ResponseWriter, in *http.Request, r *request, network *Network) {
	ctx := in.Context()
	for _, name := range []string{"Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Extensions", "Sec-Websocket-Protocol"} {
		r.header.Del(name)
	}
	p.mu.Lock()
	guarded := r.guarded(p.rules)
	p.mu.Unlock()
	guarded.Method = http.MethodGet
	admitted, sending, done, err := admitRead(ctx, guarded, r.origin, network)
	defer done()
	if err != nil {
		p.block(w, r, Refused, err.Error())
		return
	}
	server, err := network.route().ConnectWebSocket(sending, admitted, &report.Timings{})
	if err != nil {
		p.fail(ctx, w, r, err)
		return
	}
	defer server.Close()
	res, err := server.Upgrade(sending, websocket.Subprotocols(in), &report.Timings{})
	if res == nil {
		p.fail(ctx, w, r, err)
		return
	}
	_ = res.Body.Close() // it is in memory
	p.update(r.entry, func(e *Entry) { e.Status, e.Handshake = res.StatusCode, server.Handshake() })
	if err != nil {
		http.Error(w, "The server refused the WebSocket.", http.StatusBadGateway)
		return
	}
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }} // the server has done that
	agreed := http.Header{"Set-Cookie": res.Header["Set-Cookie"], "Sec-Websocket-Protocol": res.Header["Sec-Websocket-Protocol"]}
	page, err := upgrader.Upgrade(w, in, agreed)
	if err != nil {
		return
	}
	page.SetReadLimit(network.MaxBody)
	var listening sync.WaitGroup
	listening.Go(func() {
		defer func() { _ = page.Close() }() // which ends the other direction too
		passToPage(server, page, network.MaxBody)
	})
	p.passToServer(page, server, r, network)
	done()
	listening.Wait()
}

func passToPage(server *transport.WebSocket, page *websocket.Conn, limit int64) {
	for {
		kind, message, err := server.Receive(limit)
		if err != nil {
			return
		}
		_ = page.SetWriteDeadline(time.Now().Add(messagePatience)) // it never fails
		if page.WriteMessage(kind, message) != nil {
			return
		}
	}
}

func (p *Proxy) passToServer(page *websocket.Conn, server *transport.WebSocket, r *request, network *Network) {
	for {
		kind, message, err := page.ReadMessage()
		if err != nil {
			return
		}
		g := guard.New(network.Origins, network.Quarantine)
		admitted, err := g.AdmitMessages(p.permitFor(r), string(message))
		if err != nil {
			p.update(r.entry, func(e *Entry) { e.Block, e.Reason = Undeclared, "its messages could write, and are not declared" })
			continue
		}
		if mutation := mutationIn(message); mutation != "" {
			p.update(r.entry, func(e *Entry) { e.Block, e.Reason = Refused, "a message has the mutation "+mutation })
			continue
		}
		if server.SendAs(kind, admitted[0], time.Now().Add(messagePatience)) != nil {
			return
		}
	}
}

// mutationIn finds a write in GraphQL over a WebSocket, where a page that subscribes may send its order too.
func mutationIn(message []byte) string {
	var call struct{ Payload struct{ Query string } }
	_ = json.Unmarshal(message, &call) // any other message has no query
	return graphqlstep.WriteIn(call.Payload.Query)
}

// permitFor goes by the rules of the moment, since a socket can outlast the step that declares it.
func (p *Proxy) permitFor(socket *request) *guard.Permit {
	p.mu.Lock()
	defer p.mu.Unlock()
	permit := &guard.Permit{Origin: socket.origin}
	if slices.ContainsFunc(p.rules.Declared, func(d *Declaration) bool { return d.ReadOnly && d.hasTarget(socket) }) {
		permit.Ground = guard.DeclaredReadOnly
	}
	return permit
}
