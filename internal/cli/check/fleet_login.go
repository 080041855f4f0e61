package check

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"maps"
	"net"
	"slices"

	"github.com/probe/probe/internal/fleet/bus"
)

// guestOptions turn a probe's options into those of a check, which starts no server and makes no bucket.
func guestOptions(options bus.Options) bus.Options {
	options.Logger = slog.New(slog.DiscardHandler)
	if options.Listen != "" {
		return asAgentOf(options)
	}
	options.IsHub, options.IsInsideHub = false, options.IsHub
	return options
}

// asAgentOf dials a hub's own server with what that hub's config lets an agent in with.
func asAgentOf(hub bus.Options) bus.Options {
	host, port, _ := net.SplitHostPort(hub.Listen) // the config has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	agent := bus.Options{
		URLs: []string{"nats://" + net.JoinHostPort(host, port)}, Location: cmp.Or(hub.Location, "check"),
		Token: hub.Token, Logger: hub.Logger,
	}
	if agent.Token == "" && len(hub.AgentTokens) > 0 {
		agent.Location = slices.Min(slices.Collect(maps.Keys(hub.AgentTokens)))
		agent.Token = hub.AgentTokens[agent.Location]
	}
	if hub.TLS != nil {
		agent.TLS = func() (*tls.Config, error) {
			server, err := hub.TLS()
			if err != nil {
				return nil, err
			}
			return trustingOnly(server.Certificates[0]) // a hub that listens with TLS must have one
		}
	}
	return agent
}

// trustingOnly accepts no server but the one with this certificate, and shows the same if it is asked for one.
func trustingOnly(own tls.Certificate) (*tls.Config, error) {
	leaf, err := x509.ParseCertificate(own.Certificate[0])
	if err != nil {
		return nil, err
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{own}}
	settings.RootCAs.AddCert(leaf)
	if len(leaf.DNSNames) > 0 {
		settings.ServerName = leaf.DNSNames[0]
	} else if len(leaf.IPAddresses) > 0 {
		settings.ServerName = leaf.IPAddresses[0].String()
	}
	return settings, nil
}
