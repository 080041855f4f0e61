//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/probe/probe/internal/testkit/probetest"
)

// namespaces are a network and a host name.
type namespaces struct{ network, hostName *os.File }

func namespacesOfThread() namespaces {
	network, err := os.Open("/proc/thread-self/ns/net")
	mustMoveThread(err)
	hostName, err := os.Open("/proc/thread-self/ns/uts")
	mustMoveThread(err)
	return namespaces{network, hostName}
}

// mustMoveThread panics, since a thread that is left in the wrong namespace would spoil other tests.
func mustMoveThread(err error) {
	if err != nil {
		panic(fmt.Sprint("cannot move between namespaces: ", err))
	}
}

func (n namespaces) enter() {
	mustMoveThread(unix.Setns(int(n.network.Fd()), unix.CLONE_NEWNET))
	mustMoveThread(unix.Setns(int(n.hostName.Fd()), unix.CLONE_NEWUTS))
}

func (n namespaces) close() {
	_ = n.network.Close()
	_ = n.hostName.Close()
}

// andReturn calls a function that moves its thread to other namespaces, and brings the thread back.
func andReturn(wander func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home := namespacesOfThread()
	defer home.close()
	defer home.enter()
	wander()
}

// machine has a name, a loopback device and a cable of its own.
type machine struct {
	t    *testing.T
	name string
	own  namespaces
}

func newMachine(t *testing.T, name string) *machine {
	t.Helper()
	m := &machine{t: t, name: name}
	andReturn(func() {
		probetest.Must(t, unix.Unshare(unix.CLONE_NEWNET|unix.CLONE_NEWUTS))
		probetest.Must(t, unix.Sethostname([]byte(name)))
		m.own = namespacesOfThread()
	})
	t.Cleanup(m.own.close)
	return m
}

// do calls a function on the machine. The sockets that it opens and the programs that it starts stay there.
func (m *machine) do(work func()) {
	andReturn(func() {
		m.own.enter()
		work()
	})
}

// ip runs commands of ip(8).
func (m *machine) ip(commands ...string) {
	m.t.Helper()
	batch := writeFile(m.t, filepath.Join(m.t.TempDir(), "batch"), strings.Join(commands, "\n")+"\n")
	m.do(func() { mustRun(m.t, "ip", "-batch", batch) })
}

// serve answers on the machine's loopback device.
func (m *machine) serve(address string, handler http.Handler) {
	m.t.Helper()
	m.do(func() {
		listener, err := net.Listen("tcp", address)
		probetest.Must(m.t, err)
		server := &http.Server{Handler: handler, ReadHeaderTimeout: probetest.Patience}
		go func() { _ = server.Serve(listener) }()
		m.t.Cleanup(func() { _ = server.Close() })
	})
}

// expose returns a URL at which the test reaches a port of the machine's loopback device, even while its cable is cut.
func (m *machine) expose(address string) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		m.do(func() { conn, err = new(net.Dialer).DialContext(ctx, "tcp", address) })
		return conn, err
	}}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	server := httptest.NewServer(proxy)
	m.t.Cleanup(server.Close)
	return server.URL
}

// lan joins machines by a bridge. That is in a namespace too, since Chromium in other tests gives up when interfaces change.
type lan struct {
	bridge *machine
	size   int
}

const mostMachines = 10

func newLAN(t *testing.T) *lan {
	t.Helper()
	l := &lan{bridge: newMachine(t, "switch")}
	l.bridge.ip("link add name switch up type bridge")
	return l
}

// add gives the machines the addresses 10.77.0.1, 10.77.0.2 and so on.
func (l *lan) add(name string) *machine {
	l.bridge.t.Helper()
	m := newMachine(l.bridge.t, name)
	l.size++
	l.bridge.ip(fmt.Sprintf("link add name %s up master switch type veth peer name eth0 netns /proc/%d/fd/%d",
		name, os.Getpid(), m.own.network.Fd()))
	setUp := []string{
		"link set dev lo up",
		fmt.Sprintf("link set dev eth0 address 02:00:00:00:00:%02x up", l.size),
		fmt.Sprintf("address add 10.77.0.%d/24 dev eth0", l.size),
	}
	// With ARP, a machine that is cut off would soon be told that the others are unreachable.
	for other := 1; other <= mostMachines; other++ {
		setUp = append(setUp, fmt.Sprintf("neighbour add 10.77.0.%[1]d lladdr 02:00:00:00:00:%02[1]x dev eth0 nud permanent", other))
	}
	m.ip(setUp...)
	return m
}

// cut drops every packet to and from a machine, without a word to either side.
func (l *lan) cut(m *machine) { l.bridge.ip("link set dev " + m.name + " nomaster") }

func (l *lan) mend(m *machine) { l.bridge.ip("link set dev " + m.name + " master switch") }
