package simulation

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	connectTime = time.Millisecond
	// otherDescriptors are the standard streams and the database.
	otherDescriptors = 24
)

// reply is a server's answer. Without a status, none ever comes.
type reply struct {
	after      time.Duration
	status     int
	retryAfter time.Duration
	body       string
}

func (r reply) encode() []byte {
	head := fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n", r.status, http.StatusText(r.status))
	if r.retryAfter > 0 {
		head = fmt.Appendf(head, "Retry-After: %d\r\n", r.retryAfter/time.Second)
	}
	return fmt.Appendf(head, "Content-Length: %d\r\nConnection: close\r\n\r\n%s", len(r.body), r.body)
}

// server is what listens at an address. Its functions are called under the world's lock.
type server struct {
	// shop is set for a shop's own address.
	shop   *shop
	isPod  bool
	handle func(req *http.Request, body []byte) reply
}

// link is one process's way to the network.
type link struct {
	world *world
	// probe is nil unless the process is part of a fleet.
	probe *probe
	// dead is closed when the process is killed.
	dead         chan struct{}
	open, toPods atomic.Int64 // sockets
	pausedUntil  atomic.Int64 // a moment
}

// awake holds the caller for as long as the process is paused, and reports whether it still lives.
func (l *link) awake() bool {
	for l.world.now() < moment(l.pausedUntil.Load()) {
		l.world.sleepUntil(moment(l.pausedUntil.Load()))
	}
	select {
	case <-l.dead:
		return false
	default:
		return true
	}
}

func (l *link) count(to server, sockets int64) {
	l.open.Add(sockets)
	if to.isPod {
		l.toPods.Add(sockets)
	}
}

func dialError(call string, err error) error {
	return &net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError(call, err)}
}

func (l *link) dial(ctx context.Context, _, address string) (net.Conn, error) {
	w := l.world
	if !l.awake() {
		return nil, net.ErrClosed
	}
	to, known := w.servers[address]
	if !known {
		return nil, &net.DNSError{Err: "no such host", Name: address, IsNotFound: true}
	}
	l.count(to, 1)
	defer l.count(to, -1)
	if err := w.lack(int(l.open.Load())); err != nil {
		return nil, w.shortageError(address, err)
	}
	if slices.ContainsFunc(w.blackouts, func(b span) bool { return b.has(w.now()) }) {
		w.noteUnreached(to.shop)
		select {
		case <-ctx.Done():
		case <-l.dead:
		}
	}
	select {
	case <-time.After(connectTime):
	case <-l.dead:
	}
	if !l.awake() {
		return nil, net.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: err}
	}
	if w.refuses(to.shop) {
		return nil, dialError("connect", syscall.ECONNREFUSED)
	}
	l.count(to, 1)
	return &conn{link: l, to: to, changed: make(chan struct{}, 1)}, nil
}

// lack is why probe's host cannot have so many sockets open, if it cannot.
func (w *world) lack(sockets int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if sockets+otherDescriptors > w.descriptors {
		return syscall.EMFILE
	}
	for _, s := range w.shortages {
		if s.has(w.now()) && (!s.partial || w.coin()) {
			return s.err
		}
	}
	return nil
}

// shortageError shows a shortage in the dial or in the lookup before it. The resolver keeps only the text of the error.
func (w *world) shortageError(address string, lack error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := dialError("socket", lack)
	if w.coin() {
		return &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: err.Error(), Name: address}}
	}
	return err
}

// conn carries one request and its answer. The server runs inside Write, so a connection costs no goroutine.
type conn struct {
	link    *link
	to      server
	changed chan struct{}

	mu                 sync.Mutex
	request, answer    []byte
	answerAt, deadline time.Time
	closed             bool
}

// change applies an edit, and wakes a Read that waits.
func (c *conn) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

// broken is why the connection can be neither read nor written.
func (c *conn) broken() error {
	switch {
	case c.closed:
		return net.ErrClosed
	case !c.deadline.IsZero() && !time.Now().Before(c.deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (c *conn) Write(p []byte) (n int, err error) {
	if !c.link.awake() {
		return 0, net.ErrClosed
	}
	c.change(func() {
		if err = c.broken(); err == nil {
			n = len(p)
			c.request = append(c.request, p...)
			c.serveIfWhole()
		}
	})
	return n, err
}

func (c *conn) serveIfWhole() {
	req, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(c.request), len(c.request)))
	if err != nil {
		return
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	c.link.world.mu.Lock()
	defer c.link.world.mu.Unlock()
	c.link.world.caller = c.link.probe
	if r := c.to.handle(req, body); r.status != 0 {
		c.answer = r.encode()
		c.answerAt = time.Now().Add(r.after)
	}
}

func (c *conn) Read(p []byte) (int, error) {
	for c.link.awake() {
		n, next, err := c.readNow(p)
		if n > 0 || err != nil {
			return n, err
		}
		var due <-chan time.Time
		if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-c.changed:
		case <-c.link.dead:
		}
	}
	return 0, net.ErrClosed
}

// readNow does not wait, but says when to look again. As on a socket, a deadline that has passed hides what has arrived.
func (c *conn) readNow(p []byte) (n int, next time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.broken() != nil:
		return 0, next, c.broken()
	case c.answerAt.IsZero(), !c.deadline.IsZero() && c.deadline.Before(c.answerAt):
		return 0, c.deadline, nil
	case time.Now().Before(c.answerAt):
		return 0, c.answerAt, nil
	case len(c.answer) == 0:
		return 0, next, io.EOF
	}
	n = copy(p, c.answer)
	c.answer = c.answer[n:]
	return n, next, nil
}

func (c *conn) Close() error {
	c.change(func() {
		if !c.closed {
			c.link.count(c.to, -1)
		}
		c.closed = true
	})
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	c.change(func() { c.deadline = t })
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error { return c.SetDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error  { return nil } // a write never waits
func (c *conn) LocalAddr() net.Addr               { return &net.TCPAddr{} }
func (c *conn) RemoteAddr() net.Addr              { return &net.TCPAddr{} }
