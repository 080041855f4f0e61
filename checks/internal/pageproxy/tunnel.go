package pageproxy

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// A tunnel never leads to a server. It ends here, and what is not HTTP goes no further.

// certificate is shown for every host. Its key never leaves the process.
var certificate = sync.OnceValue(func() tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(fmt.Errorf("make the key of the browser's proxy: %w", err))
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "probe"},
		NotBefore: time.Now().AddDate(0, 0, -1),
		NotAfter:  time.Now().AddDate(10, 0, 0),
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(fmt.Errorf("make the certificate of the browser's proxy: %w", err))
	}
	leaf, _ := x509.ParseCertificate(encoded) // it has just been written
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}
})

// KeyDigest names the key that a browser must trust, as Chromium's command line takes it.
func KeyDigest() string {
	sum := sha256.Sum256(certificate().Leaf.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// tunnel is the inside of a tunnel, with the origin that it was asked for.
type tunnel struct {
	net.Conn
	scheme, address string
}

type tunnelKey struct{}

func withTunnelOrigin(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, tunnelKey{}, conn)
}

func (p *Proxy) serveTunnelled(w http.ResponseWriter, r *http.Request) {
	t, _ := r.Context().Value(tunnelKey{}).(*tunnel)
	p.serve(w, r, t.scheme, t.address)
}

func (p *Proxy) openTunnel(w http.ResponseWriter, r *http.Request) {
	const tlsHandshake = 0x16
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	stop := context.AfterFunc(p.closed, func() { _ = conn.Close() })
	defer stop()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the read
	first, err := buffered.Peek(1)
	if err != nil {
		_ = conn.Close()
		return
	}
	// A browser asks for a tunnel for a WebSocket without TLS too.
	t := &tunnel{Conn: peeked{conn, buffered.Reader}, scheme: "http", address: r.Host}
	if first[0] == tlsHandshake {
		t.Conn = tls.Server(t.Conn, &tls.Config{Certificates: []tls.Certificate{certificate()}})
		t.scheme = "https"
	}
	select {
	case p.tunnels.accepted <- t:
	case <-p.closed.Done():
		_ = conn.Close()
	}
}

// peeked is a connection whose first bytes are in a buffer.
type peeked struct {
	net.Conn
	buffer *bufio.Reader
}

func (c peeked) Read(p []byte) (int, error) {
	if c.buffer.Buffered() > 0 {
		return c.buffer.Read(p)
	}
	return c.Conn.Read(p)
}

// tunnelListener hands the tunnels to an HTTP server.
type tunnelListener struct {
	address  net.Addr
	accepted chan net.Conn
	closed   <-chan struct{}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error   { return nil }
func (l *tunnelListener) Addr() net.Addr { return l.address }
