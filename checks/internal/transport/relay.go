package transport

import (
	"context"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// This file has what is needed to carry a browser's traffic.

// Settle chooses the route's pinned address, if any of these origins needs one. After that, requests to them may use
// the route at the same time.
func (r Route) Settle(ctx context.Context, origins []guard.Origin) error {
	for _, to := range origins {
		if _, err := r.pinnedAddress(ctx, to, &report.Timings{}); err != nil {
			return err
		}
	}
	return nil
}

// Receive waits for a whole message of at most limit bytes. kind says whether it is text or binary.
func (w *WebSocket) Receive(limit int64) (kind int, message []byte, err error) {
	w.socket.SetReadLimit(limit)
	return w.socket.ReadMessage()
}

// SendAs is [WebSocket.Send] for a message of either kind.
func (w *WebSocket) SendAs(kind int, message *guard.Message, deadline time.Time) error {
	text, err := message.Take(w.to)
	if err != nil {
		return err
	}
	_ = w.socket.SetWriteDeadline(deadline) // it never fails
	return w.socket.WriteMessage(kind, []byte(text))
}
