package natsbus

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/host/loopback"
)

const (
	shutdownTimeout = 3 * time.Second
	// restartInterval is the least time between two starts of a server whose store keeps failing.
	restartInterval = 15 * time.Second
	mostConnections = 4096
	// storeAllowance is far beyond the streams' own limits. The default follows the free space, and would refuse them on a small volume.
	storeAllowance = 1 << 40
)

// running has the servers of this process by their folders, so that a hub and its own agent reach theirs without a socket.
var running sync.Map

// embedded is the NATS server inside a hub.
type embedded struct {
	options bus.Options
	logger  *slog.Logger
	// hubToken is known to this process alone.
	hubToken  string
	server    atomic.Pointer[server.Server]
	startedAt time.Time
}

func startEmbedded(options bus.Options, logger *slog.Logger) (*embedded, error) {
	e := &embedded{options: options, logger: logger, hubToken: rand.Text()}
	if _, isTaken := running.LoadOrStore(options.Folder, e); isTaken {
		return nil, fmt.Errorf("another hub keeps its streams in %s; give each its own storage.path", options.Folder)
	}
	if err := e.start(); err != nil {
		running.Delete(options.Folder)
		return nil, err
	}
	return e, nil
}

func dialEmbedded(folder string) (socket net.Conn, token string, err error) {
	found, _ := running.Load(folder)
	e, ok := found.(*embedded)
	if !ok || e.server.Load() == nil {
		return nil, "", errors.New("the hub has not started it")
	}
	socket, err = e.server.Load().InProcessConn()
	return socket, e.hubToken, err
}

func (e *embedded) start() error {
	e.startedAt = time.Now()
	options, err := e.serverOptions()
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(options.StoreDir, 0o700), os.Chmod(options.StoreDir, 0o700)); err != nil { //nolint:gosec // a folder
		return fmt.Errorf("cannot keep the fleet's streams: %w", err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	log := &serverLog{logger: e.logger}
	s.SetLogger(log, false, false)
	s.Start() // it returns when the server listens, or has failed to
	if err := log.fatal(); err != nil {
		e.shutDown(s)
		return fmt.Errorf("cannot run the fleet's NATS server on %s: %w", e.options.Listen, err)
	}
	e.server.Store(s)
	return nil
}

func (e *embedded) serverOptions() (*server.Options, error) {
	host, portText, err := net.SplitHostPort(e.options.Listen)
	if err != nil {
		return nil, err
	}
	port, err := strconv.Atoi(portText)
	if err != nil {
		return nil, fmt.Errorf("the port of %s is not a number", e.options.Listen)
	}
	if port == 0 {
		port = server.RANDOM_PORT
	}
	options := &server.Options{
		ServerName: "probe-hub",
		Host:       host,
		Port:       port,
		NoSigs:     true,
		MaxConn:    mostConnections,
		// Without this, the server lists the machine's interfaces, and warns where a sandbox forbids that. No client uses it.
		ClientAdvertise: e.options.Listen,
		// The defaults are too short for an agent on the other side of the world.
		TLSTimeout:  connectTimeout.Seconds(),
		AuthTimeout: connectTimeout.Seconds(),

		CustomClientAuthentication: doorkeeper{e.options, e.hubToken},

		JetStream:              true,
		DisableJetStreamBanner: true,
		StoreDir:               e.options.Folder,
		JetStreamMaxStore:      storeAllowance,
		// What a bucket has acknowledged, such as a quarantine, must outlast a power cut. The lanes opt out.
		SyncAlways: true,
	}
	if e.options.TLS == nil {
		if !loopback.Is(host) {
			return nil, fmt.Errorf("%s is beyond loopback, where tokens must not travel in the clear; add fleet.tls", e.options.Listen)
		}
		return options, nil
	}
	if _, err := e.options.TLS(); err != nil {
		return nil, fmt.Errorf("cannot use fleet.tls: %w", err)
	}
	options.TLSConfig = &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return e.options.TLS() },
	}
	return options, nil
}

// fault says what is wrong with the server's store. It is nil if nothing is, or if there is no such server.
func (e *embedded) fault() error {
	if e == nil {
		return nil
	}
	s := e.server.Load()
	if !s.JetStreamEnabled() {
		return fmt.Errorf("JetStream has stopped; see whether the disk of %s is full", e.options.Folder)
	}
	if health := s.Healthz(&server.HealthzOptions{}); health.Error != "" {
		return fmt.Errorf("%s; see whether the disk of %s is full", health.Error, e.options.Folder)
	}
	return nil
}

// mend starts the server again if it has a fault. After a full disk, NATS writes nothing more until it is restarted.
func (e *embedded) mend() error {
	fault := e.fault()
	if fault == nil || time.Since(e.startedAt) < restartInterval {
		return nil
	}
	e.logger.Warn("restarting the fleet's NATS server", "error", fault)
	if !e.shutDown(e.server.Load()) {
		return fault // two servers must not share the files
	}
	return e.start()
}

func (e *embedded) close() {
	if s := e.server.Swap(nil); s != nil {
		e.shutDown(s)
		running.Delete(e.options.Folder)
	}
}

// shutDown reports whether the server has stopped in time. One that has not loses nothing of its buckets.
func (e *embedded) shutDown(s *server.Server) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.Shutdown()
		s.WaitForShutdown()
	}()
	select {
	case <-done:
		return true
	case <-time.After(shutdownTimeout):
		e.logger.Warn("the fleet's NATS server is slow to stop")
		return false
	}
}
