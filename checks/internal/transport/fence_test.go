package transport

import (
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

func networks(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// No socket is opened here: the fence is only asked.
func TestTheSmallerNetworkDecidesWhetherAnAddressIsOpen(t *testing.T) {
	wide := &Fence{AllowNetworks: networks("0.0.0.0/0", "198.51.100.8/30"), DenyNetworks: networks("198.51.100.0/24")}
	for _, test := range []struct {
		fence   *Fence
		address string
		isOpen  bool
	}{
		{&Fence{}, "198.51.100.1", true},
		{&Fence{}, "2001:db8::1", true},
		{&Fence{}, "127.0.0.9", false},
		{&Fence{}, "::ffff:127.0.0.9", false},
		{&Fence{}, "::1", false},
		{&Fence{}, "0.0.0.0", false},
		{&Fence{}, "::", false},
		{&Fence{}, "169.254.7.7", false},
		{&Fence{}, "fe80::7%lo", false},
		{wide, "127.0.0.9", false},
		{wide, "169.254.7.7", false},
		{wide, "198.51.100.1", false},
		{wide, "198.51.100.9", true},
	} {
		err := test.fence.checkAddress(t.Context(), netip.AddrPortFrom(netip.MustParseAddr(test.address), 80))
		if (err == nil) != test.isOpen {
			t.Errorf("%s with %+v: got %v", test.address, test.fence, err)
		}
	}
}

func TestNoConnectionIsOpenedOutsideTheFenceEvenIfTheGuardAllowsIt(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	fence := &Fence{Owner: "shop", AllowNetworks: networks("127.0.0.0/8")}
	route := Route{Dialer: DialerFor(Settings{ConnectTimeout: time.Second}, nil, fence)}
	_, err = route.connect(t.Context(), guard.Origin{Scheme: "tcp", Address: listener.Addr().String()}, &report.Timings{})
	if err == nil || !strings.Contains(err.Error(), "is not among the Services and routes of shop") {
		t.Errorf("got %v", err)
	}
}
