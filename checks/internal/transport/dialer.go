package transport

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/weakcache"
)

// Dialer opens single connections, for every protocol. It holds none, so journeys with the same settings share one.
type Dialer struct {
	Settings
	// Problems lists what is wrong with the settings. A dialer that has any must not be used.
	Problems []Problem
	// TLS is shared between dialers, and must not be changed.
	TLS *tls.Config
	// Resolver is nil but in tests.
	Resolver *net.Resolver

	fence      *Fence // nil if it may connect anywhere
	reverse    *reverseNames
	isForClaim bool // set by toward, for a host that the fence's owner has only claimed

	proxyURL  *url.URL
	addresses map[string]string // by host, or by host and port
	pinned    string            // the address that it always connects to, if any
}

// Settings are a journey's settings for connections, as checks.Spec documents them. They compare with ==.
type Settings struct {
	ConnectTimeout, TLSTimeout     time.Duration
	RootCAs, ClientCert, ClientKey string
	InsecureTLS                    bool
	Proxy                          string

	resolve, fenced string // the map and the fence as text
}

// Problem is a setting that cannot be used. Path has its config keys.
type Problem struct {
	Path    []string
	Message string
}

var dialers weakcache.Cache[Settings, Dialer]

// DialerFor returns the dialer for these settings. resolve maps hosts to the addresses to connect to. fence may be nil.
func DialerFor(settings Settings, resolve map[string]string, fence *Fence) *Dialer {
	if fence != nil {
		settings.fenced = fmt.Sprintf("%v", *fence)
		settings.Proxy = NoProxy
	}
	if len(resolve) > 0 {
		settings.resolve = fmt.Sprintf("%q", resolve)
	}
	d, _ := dialers.Get(settings, func() (*Dialer, error) { // its problems are kept with it
		d := &Dialer{Settings: settings, fence: fence, reverse: &reverseNames{}}
		d.readTLS()
		d.readProxy()
		d.readResolve(resolve)
		return d, nil
	})
	return d
}

func (d *Dialer) refuse(message string, path ...string) {
	d.Problems = append(d.Problems, Problem{Path: path, Message: message})
}

func (d *Dialer) readResolve(resolve map[string]string) {
	d.addresses = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(resolve)) {
		host, port, hostErr := SplitAddress(name)
		toHost, toPort, toErr := SplitAddress(resolve[name])
		if hostErr != nil || toErr != nil {
			d.refuse("resolve maps a host to an address, each with an optional port, such as shop.example.com: 10.0.0.7", "resolve", name)
		}
		d.addresses[net.JoinHostPort(host, port)] = net.JoinHostPort(toHost, toPort)
	}
}

// SplitAddress reads a host with an optional port, and spells the host as an origin does.
func SplitAddress(address string) (host, port string, err error) {
	address = strings.TrimSpace(address)
	host, port, err = net.SplitHostPort(address)
	if err != nil { // it has no port
		host = strings.Trim(address, "[]")
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", "", fmt.Errorf("port %q is not between 1 and 65535", port)
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return strings.ToLower(host), port, nil
	}
	if host == "" || strings.ContainsAny(host, "/:@ *?#") {
		return "", "", fmt.Errorf("%q is not a host", host)
	}
	host, err = guard.SpellHost(host)
	return host, port, err
}

// AddressOf is where to connect for a host and port.
func (d *Dialer) AddressOf(address string) string {
	if d.fence != nil && d.pinned == "" {
		located, _ := d.fence.locate(address) // one that is outside is refused when it is dialled
		return located
	}
	if d.pinned != "" || len(d.addresses) == 0 {
		return cmp.Or(d.pinned, address)
	}
	host, port, _ := net.SplitHostPort(address)
	instead := cmp.Or(d.addresses[address], d.addresses[net.JoinHostPort(host, "")], address)
	if strings.HasSuffix(instead, ":") {
		return instead + port
	}
	return instead
}

// PinnedTo returns a dialer that connects to address, past any proxy, whichever host it is asked for.
func (d *Dialer) PinnedTo(address string) *Dialer {
	pinned := *d
	pinned.pinned = address
	return &pinned
}
