package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/probe/probe/internal/config"
)

// servers is the two listeners. Either may be nil.
type servers struct {
	logger        *slog.Logger
	admin, public net.Listener
	running       []*http.Server
	serving       sync.WaitGroup
}

func listen(addresses config.Listen, logger *slog.Logger) (*servers, error) {
	open := func(key, address string) (net.Listener, error) {
		if address == "" {
			return nil, nil
		}
		l, err := net.Listen("tcp", address)
		if err != nil {
			return nil, fmt.Errorf("%w; free that address, or choose another with listen.%s", err, key)
		}
		return l, nil
	}
	s := &servers{logger: logger}
	var err error
	if s.admin, err = open("admin", addresses.Admin); err != nil {
		return nil, err
	}
	if s.public, err = open("public", addresses.Public); err != nil && s.admin != nil {
		err = errors.Join(err, s.admin.Close())
	}
	return s, err
}

// serve asks for the certificate at each handshake, so that a reload renews it. It offers no HTTP/2, whose streams would
// get round the limit.
func (s *servers) serve(l net.Listener, limit int64, handle http.HandlerFunc, certificate func() *tls.Certificate) {
	if l = netutil.LimitListener(l, int(limit)); certificate() != nil {
		l = tls.NewListener(l, &tls.Config{
			MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate(), nil },
		})
	}
	var open atomic.Int64
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			// Near the limit, pages that are merely left open must not keep newcomers out.
			if open.Load() > limit*3/4 {
				w.Header().Set("Connection", "close")
			}
			handle(w, r)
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
		ErrorLog: slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug), MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 15 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 20 * time.Second,
	}
	s.running = append(s.running, server)
	s.serving.Go(func() {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.logger.Error("a listener has stopped", "address", l.Addr().String(), "error", err)
		}
	})
}

func (s *servers) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, server := range s.running {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
	s.serving.Wait()
}

// serve limits the connections, since visitors must never take the descriptors that runs and notifiers need.
func (m *Monitor) serve() {
	mostAdmin, mostPublic := m.host.Visitors()
	if l := m.servers.admin; l != nil {
		m.servers.serve(l, int64(mostAdmin), func(w http.ResponseWriter, r *http.Request) { m.serveContained(m.now().admin, w, r) },
			func() *tls.Certificate { return m.now().Listen.AdminTLS })
	}
	if l := m.servers.public; l != nil {
		m.servers.serve(l, int64(mostPublic), func(w http.ResponseWriter, r *http.Request) { m.serveContained(m.now().statusPage, w, r) },
			func() *tls.Certificate { return m.now().Listen.PublicTLS })
	}
}

// AdminURL is the address of the admin listener, or "" if it is off.
func (m *Monitor) AdminURL() string { return urlOf(m.servers.admin, m.now().Listen.AdminTLS) }

// PublicURL is the address of the status page, or "" if it is off.
func (m *Monitor) PublicURL() string { return urlOf(m.servers.public, m.now().Listen.PublicTLS) }

func urlOf(l net.Listener, certificate *tls.Certificate) string {
	if l == nil {
		return ""
	} else if certificate != nil {
		return "https://" + l.Addr().String()
	}
	return "http://" + l.Addr().String()
}
