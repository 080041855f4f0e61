// Package hostpattern matches servers against patterns such as shop.example.com, *.example.com and db.example.com:5432.
package hostpattern

import (
	"net"
	"strings"
)

// Matches takes a host in lower case. A pattern without a port matches every port, and *. stands for one label or more.
func Matches(pattern, host, port string) bool {
	wantedHost, wantedPort, err := net.SplitHostPort(pattern)
	if err != nil { // it has no port
		wantedHost, wantedPort = pattern, port
	}
	if domain, isWildcard := strings.CutPrefix(wantedHost, "*."); isWildcard {
		return port == wantedPort && strings.HasSuffix(host, "."+domain)
	}
	return port == wantedPort && host == wantedHost
}
