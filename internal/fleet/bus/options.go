package bus

import (
	"context"
	"crypto/tls"
	"log/slog"
)

// Options says how a probe reaches its fleet.
type Options struct {
	// IsHub says that the probe makes the streams and buckets that are missing.
	IsHub bool
	// IsInsideHub says that the probe is a hub's own agent, and has that hub's credentials.
	IsInsideHub bool
	// Location is empty for a hub that runs no journeys.
	Location string

	// URLs are the servers of a NATS cluster, or a hub's Listen. They hold no credentials.
	URLs []string
	// Listen is the address of a NATS server that runs inside this hub, and keeps its data in Folder.
	Listen, Folder string

	// Token is the fleet's own, or this location's. CredsFile is a NATS credentials file, and takes its place.
	Token, CredsFile string
	// AgentTokens has, by location, the tokens with which Listen lets an agent speak for that location alone.
	AgentTokens map[string]string
	// TLS gives the settings of a client, or with Listen those of the server. It is asked for each connection, so that
	// certificates can rotate. It is nil if the config has none.
	TLS func() (*tls.Config, error)

	Logger *slog.Logger
}

// Opener makes a bus. It fails only for what waiting cannot mend, such as a port that is taken, and not because the fleet is away.
type Opener func(ctx context.Context, options Options) (Bus, error)

type openerKey struct{}

// WithOpener makes a probe that starts with ctx use another bus than NATS.
func WithOpener(ctx context.Context, open Opener) context.Context {
	return context.WithValue(ctx, openerKey{}, open)
}

// OpenerFrom returns the opener that [WithOpener] has set, or else the usual one.
func OpenerFrom(ctx context.Context, usual Opener) Opener {
	if open, ok := ctx.Value(openerKey{}).(Opener); ok {
		return open
	}
	return usual
}
