package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync"
	"syscall"
)

// http1Exchange is one request and its answer, on the run's goroutine. http.Transport would give each connection two
// goroutines and two buffers, which cost more than the request and stay while it is idle.
type http1Exchange struct {
	conn    *connection
	stop    func() bool
	limited io.LimitedReader
	in      *bufio.Reader // nil until takeReader has succeeded
	body    io.Reader
	// whole is set once the answer has been read to its end.
	whole bool
	// written is set for a long request, which is written while its answer is read. It tells whether all of it went.
	written chan bool
}

// A longer body may not fit in the socket's buffer, so writing it would wait for a server that has already answered.
const longestShortBody = 8 << 10

// Thousands of requests may hang at once, so none is given a new buffer to wait with.
var (
	http1Readers sync.Pool
	http1Writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}
)

func (c *connection) roundTripHTTP1(req *http.Request, isRead bool) (*http.Response, error) {
	e := &http1Exchange{conn: c}
	e.stop = interrupt(req.Context(), c.Conn)
	e.limited = io.LimitedReader{R: c.Conn, N: largestHeader}

	// A server may answer and hang up before it has read a long body, and that answer says more than the broken pipe.
	var writeErr error
	if req.ContentLength > longestShortBody {
		e.written = make(chan bool, 1)
		go func() { e.written <- e.write(req) == nil }()
	} else {
		writeErr = e.write(req)
	}
	if writeErr != nil && req.Body == nil {
		_ = e.Close()
		return nil, writeErr
	}
	res, err := e.readHead(req, isRead)
	if err == nil {
		e.body, err = e.frameBody(res)
	}
	if err != nil {
		_ = e.Close()
		return nil, err
	}
	c.spent = c.spent || res.Close || writeErr != nil || res.StatusCode == http.StatusSwitchingProtocols
	e.limited.N = math.MaxInt64
	e.whole = e.body == nil
	if e.whole {
		res.Body = http.NoBody
		return res, e.Close()
	}
	res.Body = e
	return res, nil
}

func (e *http1Exchange) write(req *http.Request) error {
	write := req.Write
	if proxy := e.conn.forwarder; proxy != nil {
		authorizeProxy(req.Header, proxy)
		write = req.WriteProxy
		if req.Host != "" {
			// WriteProxy would name the server by the Host header, and so send the request to an origin that is not allowed.
			write = func(out io.Writer) error { return writeNaming(out, req, e.conn.to.Address) }
		}
	}
	out, _ := http1Writers.Get().(*bufio.Writer)
	defer http1Writers.Put(out)
	out.Reset(e.conn.Conn)
	defer out.Reset(nil)
	if err := write(out); err != nil {
		return err
	}
	return out.Flush()
}

// writeNaming writes a request whose first line names the server.
func writeNaming(out io.Writer, req *http.Request, server string) error {
	named := *req
	named.URL = &url.URL{Scheme: req.URL.Scheme, Opaque: "//" + server + req.URL.RequestURI()}
	return named.Write(out)
}

// takeReader takes a spare buffer. If there is none, it waits for the answer's first byte before it makes one.
func (e *http1Exchange) takeReader() error {
	if e.in, _ = http1Readers.Get().(*bufio.Reader); e.in != nil {
		e.in.Reset(&e.limited)
		return nil
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(e.conn.Conn, first); err != nil {
		return err
	}
	e.limited.R = io.MultiReader(bytes.NewReader(first), e.conn.Conn)
	e.in = bufio.NewReader(&e.limited)
	return nil
}

// readHead passes over interim answers, such as 103 Early Hints.
func (e *http1Exchange) readHead(req *http.Request, isRead bool) (*http.Response, error) {
	if err := e.takeReader(); err != nil {
		return nil, err
	}
	for {
		if _, err := e.in.Peek(1); err != nil && e.limited.N > 0 {
			return nil, err
		}
		res, err := readResponseHead(e.in, req)
		if err != nil && e.limited.N <= 0 { // the limit looks like the end of the connection
			return nil, fmt.Errorf("the headers are larger than %d KiB", largestHeader>>10)
		}
		// A health check that is a shell script often leaves out the empty line. Over TLS, browsers take that for a head that
		// was cut off. And a dry run's proof could be in what is missing.
		if errors.Is(err, errNoEmptyLine) && isRead && e.conn.handshake == nil && res.StatusCode >= http.StatusOK {
			res.Close = true
			return res, nil
		}
		if err != nil && req.Context().Err() != nil {
			return nil, req.Context().Err() // and not the half of a line that had come by then
		}
		if err != nil || res.StatusCode/100 != 1 || res.StatusCode == http.StatusSwitchingProtocols {
			return res, err
		}
	}
}

func (e *http1Exchange) Read(p []byte) (int, error) {
	n, err := e.body.Read(p)
	e.whole = err == io.EOF
	return n, err
}

// Close must be called once. It leaves the rest of the body unread.
func (e *http1Exchange) Close() error {
	interrupted := !e.stop()
	if interrupted || !e.whole || e.in.Buffered() > 0 {
		e.conn.spent = true
	}
	if e.written != nil {
		e.endWriting()
	}
	if e.in != nil {
		e.in.Reset(nil)
		http1Readers.Put(e.in)
	}
	*e = http1Exchange{}
	return nil
}

// endWriting gives up what the server has not taken of a long request.
func (e *http1Exchange) endWriting() {
	select {
	case all := <-e.written:
		if all {
			return
		}
	default:
		defer func() { <-e.written }()
	}
	e.conn.spent = true
	_ = beneathTLS(e.conn.Conn).Close() // closing TLS would wait for room to write its closing alert
}

func beneathTLS(conn net.Conn) net.Conn {
	if secure, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return beneathTLS(secure.NetConn())
	}
	return conn
}

// isSilent reports whether nothing has come on an idle connection. Anything that has come, such as a 408, announces
// that the server is closing it, and must not be taken for the next answer.
func isSilent(conn net.Conn) bool {
	socket, ok := beneathTLS(conn).(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	var peekErr error
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			_, _, peekErr = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		})
	}
	return err == nil && errors.Is(peekErr, syscall.EAGAIN)
}
