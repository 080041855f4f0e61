package transport

import (
	"context"
	"io"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// Socket is a TCP connection, with or without TLS, that takes only admitted messages.
type Socket struct {
	conn *connection
	to   guard.Origin
}

// OpenSocket connects. The caller must close the socket.
func (r Route) OpenSocket(ctx context.Context, admitted guard.Connection, timings *report.Timings) (*Socket, error) {
	to, err := admitted.Origin()
	if err != nil {
		return nil, err
	}
	conn, err := r.connect(ctx, to, timings)
	if err != nil {
		return nil, err
	}
	return &Socket{conn: conn, to: to}, nil
}

// Handshake returns nil without TLS.
func (s *Socket) Handshake() *report.Handshake { return s.conn.handshake }

// Send writes a message.
func (s *Socket) Send(message *guard.Message) error {
	text, err := message.Take(s.to)
	if err != nil {
		return err
	}
	_, err = io.WriteString(s.conn, text)
	return err
}

func (s *Socket) Read(p []byte) (int, error) { return s.conn.Read(p) }

// SetReadDeadline limits reads. The zero time lifts the limit.
func (s *Socket) SetReadDeadline(deadline time.Time) { _ = s.conn.SetReadDeadline(deadline) }

// Close may be called more than once, and from any goroutine.
func (s *Socket) Close() { s.conn.close() }
