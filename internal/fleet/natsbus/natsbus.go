// Package natsbus is a fleet's bus on NATS JetStream, in a cluster or inside the hub.
package natsbus

import (
	"context"
	"errors"

	_ "github.com/nats-io/nats-server/v2/server"
	_ "github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

// Open is the usual [bus.Opener].
func Open(context.Context, bus.Options) (bus.Bus, error) { return nil, errors.ErrUnsupported }
