// Package visitor finds out where a request comes from, behind any proxies.
package visitor

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/probe/probe/internal/subscribers"
)

// Address finds the visitor's IP address. A visitor can put anything in a header, but each proxy appends the address
// that it saw. So the list is read from its end, for as long as the addresses are of one's own network.
func Address(r *http.Request, trustedHeader string) netip.Addr {
	if named := addressesIn(r.Header, trustedHeader); len(named) > 0 && named[len(named)-1].IsValid() {
		return named[len(named)-1]
	}
	client := parseIP(r.RemoteAddr)
	for _, earlier := range slices.Backward(addressesIn(r.Header, "X-Forwarded-For")) {
		if !subscribers.IsLocal(client) || !earlier.IsValid() {
			break
		}
		client = earlier
	}
	return client
}

func addressesIn(header http.Header, name string) (addresses []netip.Addr) {
	for _, line := range header.Values(name) {
		for text := range strings.SplitSeq(line, ",") {
			addresses = append(addresses, parseIP(strings.TrimSpace(text)))
		}
	}
	return addresses
}

// parseIP takes an address with or without a port. It returns the zero value for anything else.
func parseIP(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(text)
	return address
}
