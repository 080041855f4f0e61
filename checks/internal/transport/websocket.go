package transport

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// WebSocket is a connection for a WebSocket, which takes only admitted messages.
type WebSocket struct {
	conn    *connection
	to      guard.Origin
	request *guard.Admitted
	socket  *websocket.Conn // nil until the upgrade
	// stopWatching ends the watch on the context that the socket was opened with.
	stopWatching func() bool
}

// ConnectWebSocket connects for the request that is to open a WebSocket. The end of ctx interrupts its reads.
// The caller must close it.
func (r Route) ConnectWebSocket(ctx context.Context, req *guard.Admitted, timings *report.Timings) (*WebSocket, error) {
	to, err := req.Origin()
	if err != nil {
		return nil, err
	}
	conn, err := r.connect(ctx, to, timings)
	if err != nil {
		return nil, err
	}
	return &WebSocket{conn: conn, to: to, request: req, stopWatching: interrupt(ctx, conn)}, nil
}

// Handshake returns nil without TLS.
func (w *WebSocket) Handshake() *report.Handshake { return w.conn.handshake }

// Upgrade sends the request. If the server refuses the upgrade, it returns both the answer and an error.
// The start of the answer's body is in memory.
func (w *WebSocket) Upgrade(ctx context.Context, subprotocols []string, timings *report.Timings) (*http.Response, error) {
	req, err := w.request.Take()
	if err != nil {
		return nil, err
	}
	address := *req.URL
	address.Scheme = strings.Replace(address.Scheme, "http", "ws", 1)
	address.User = nil
	dial := opened{w.conn.Conn}.DialContext
	dialer := websocket.Dialer{NetDialContext: dial, NetDialTLSContext: dial, Subprotocols: subprotocols}

	start := time.Now()
	socket, res, err := dialer.DialContext(ctx, address.String(), req.Header)
	timings.FirstByte += time.Since(start)
	w.socket = socket
	if res != nil {
		res.Request = req
	}
	// The library clears the connection's deadline after the upgrade, and with it an interruption that came just before.
	w.stopWatching()
	w.stopWatching = interrupt(ctx, w.conn)
	return res, err
}

// Send writes a text message. It needs a deadline, since the library replaces that of the connection at each write.
func (w *WebSocket) Send(message *guard.Message, deadline time.Time) error {
	text, err := message.Take(w.to)
	if err != nil {
		return err
	}
	_ = w.socket.SetWriteDeadline(deadline) // it never fails
	return w.socket.WriteMessage(websocket.TextMessage, []byte(text))
}

// Next waits for a message of at most limit bytes.
func (w *WebSocket) Next(limit int64) (io.Reader, error) {
	w.socket.SetReadLimit(limit)
	_, message, err := w.socket.NextReader()
	return message, err
}

// AnnounceClose tells the server that the socket is about to be closed normally. Nothing depends on its arrival.
func (w *WebSocket) AnnounceClose(deadline time.Time) {
	_ = w.socket.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), deadline)
}

// Close closes the connection.
func (w *WebSocket) Close() {
	w.stopWatching()
	w.conn.close()
}
