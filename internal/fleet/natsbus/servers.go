package natsbus

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/host/loopback"
)

// mostLearnt bounds the servers that are remembered from what a cluster says of itself.
const mostLearnt = 16

// target is a server to connect to.
type target struct {
	address string
	// tlsName is the name that its certificate must have.
	tlsName string
	// needsTLS is set for any server beyond loopback, so that no credential leaves the machine in the clear.
	needsTLS bool
}

func configuredServers(options bus.Options) ([]target, error) {
	if options.Listen != "" {
		return []target{{address: options.Listen}}, nil
	}
	if len(options.URLs) == 0 {
		return nil, errors.New("the fleet has no server; give it fleet.url or fleet.listen")
	}
	var targets []target
	for i, text := range options.URLs {
		u, err := url.Parse(text)
		if err != nil || u.Port() == "" {
			return nil, fmt.Errorf("server %d of fleet.url is not an address such as nats://hub.example.com:4222", i+1)
		}
		needsTLS := u.Scheme == "tls" || options.TLS != nil || !loopback.Is(u.Hostname())
		targets = append(targets, target{address: u.Host, tlsName: u.Hostname(), needsTLS: needsTLS})
	}
	return targets, nil
}

// withLearnt adds the servers that a cluster has named through one of its own. They are trusted no further than that one.
func withLearnt(configured []target, through target, urls []string) []target {
	targets := slices.Clone(configured)
	for _, text := range urls[:min(len(urls), mostLearnt)] {
		u, err := url.Parse(text)
		if err != nil || slices.ContainsFunc(targets, func(t target) bool { return t.address == u.Host }) {
			continue
		}
		learnt := target{address: u.Host, tlsName: u.Hostname(), needsTLS: through.needsTLS || !loopback.Is(u.Hostname())}
		if net.ParseIP(learnt.tlsName) != nil {
			learnt.tlsName = through.tlsName // a cluster names its servers by address, and certificates seldom do
		}
		targets = append(targets, learnt)
	}
	return targets
}

// putLast moves a server to the end, so that all others are tried before it.
func putLast(targets []target, last target) []target {
	i := slices.Index(targets, last)
	if i < 0 {
		return targets
	}
	return slices.Concat(targets[i+1:], targets[:i+1])
}
