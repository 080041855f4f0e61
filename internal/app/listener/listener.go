// Package listener serves HTTP within a limit on connections, so that visitors never take the descriptors that runs and
// notifiers need.
package listener

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

// Options says how to serve.
type Options struct {
	Handler         http.Handler
	MostConnections int
	// Certificate is asked at each handshake, so that a reload renews it. It returns nil throughout for plain HTTP.
	Certificate func() *tls.Certificate
	Logger      *slog.Logger
}

// Listener is one address. A nil Listener is one that is turned off, and its methods do nothing.
type Listener struct {
	socket  net.Listener
	scheme  string
	server  *http.Server
	serving sync.WaitGroup
}

// Open takes the address, and answers nobody before Serve. It returns nil for an empty address.
func Open(address string) (*Listener, error) {
	if address == "" {
		return nil, nil
	}
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	return &Listener{socket: socket, scheme: "http"}, nil
}

// Serve answers in the background until Close. It offers no HTTP/2, whose streams would get round the limit.
func (l *Listener) Serve(options Options) {
	if l == nil {
		return
	}
	socket := netutil.LimitListener(l.socket, options.MostConnections)
	if options.Certificate() != nil {
		l.scheme = "https"
		socket = tls.NewListener(socket, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return options.Certificate(), nil },
		})
	}
	l.server = newServer(options)
	l.serving.Go(func() {
		if err := l.server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			options.Logger.Error("a listener has stopped", "address", socket.Addr().String(), "error", err)
		}
	})
}

func newServer(options Options) *http.Server {
	var open atomic.Int64
	crowded := int64(options.MostConnections) * 3 / 4
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Near the limit, pages that are merely left open must not keep newcomers out.
			if open.Load() > crowded {
				w.Header().Set("Connection", "close")
			}
			options.Handler.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed:
				open.Add(-1)
			default:
			}
		},
		ErrorLog:          slog.NewLogLogger(options.Logger.Handler(), slog.LevelDebug),
		MaxHeaderBytes:    32 << 10,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       15 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       20 * time.Second,
	}
}

// URL is where the listener is served, or "" if it is off.
func (l *Listener) URL() string {
	if l == nil {
		return ""
	}
	return l.scheme + "://" + l.socket.Addr().String()
}

// Close gives up the address. Requests in progress may finish until ctx ends.
func (l *Listener) Close(ctx context.Context) {
	if l == nil {
		return
	}
	if l.server == nil {
		_ = l.socket.Close()
		return
	}
	if l.server.Shutdown(ctx) != nil {
		_ = l.server.Close()
	}
	l.serving.Wait()
}
