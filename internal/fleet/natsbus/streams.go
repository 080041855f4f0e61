package natsbus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/probe/probe/internal/fleet/bus"
)

const (
	// idKey, in a stream's metadata, tells it from an earlier one of the same name. The time of creation can differ between servers.
	idKey = "probe-id"
	// growKey marks a stream that was made with one replica only because the cluster had no place for three.
	growKey = "probe-wants-replicas"

	clusterReplicas = 3
	mostConsumers   = 10_000
	// questionTimeout is for the small requests that are simply made again. A cluster drops those that come during an election.
	questionTimeout = 3 * time.Second
)

func streamConfigs() []jetstream.StreamConfig {
	var configs []jetstream.StreamConfig
	for _, name := range buckets {
		// A bucket has no age: a quarantine must not end because nobody has touched it.
		// It allows no rollup, by which whoever may write one key could remove them all.
		configs = append(configs, jetstream.StreamConfig{
			Name:              bucketStream(name),
			Subjects:          []string{bucketPrefix(name) + ">"},
			MaxBytes:          name.Bytes(),
			MaxMsgsPerSubject: 1,
			Discard:           jetstream.DiscardNew,
			DenyDelete:        true,
			MaxConsumers:      mostConsumers,
		})
	}
	for _, lane := range lanes {
		configs = append(configs, jetstream.StreamConfig{
			Name:       laneStream(lane),
			Subjects:   []string{lanePrefix(lane) + "*"},
			MaxBytes:   lane.Bytes(),
			MaxAge:     bus.LaneAge,
			Discard:    jetstream.DiscardOld,
			Duplicates: bus.RepeatWindow,
		})
	}
	slices.Reverse(configs) // Safety is made last, so an agent that finds it knows that all are there
	return configs
}

func idOf(info *jetstream.StreamInfo) string {
	return cmp.Or(info.Config.Metadata[idKey], info.Created.UTC().Format(time.RFC3339Nano))
}

// stream looks a stream up. It takes only the leader's answer, since another server may be behind.
func (s *session) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, questionTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Name != "" && cluster.Leader == "" {
		return nil, errNoLeader
	}
	return stream, nil
}

// inspect finds out whether the streams can be used. A hub makes those that are missing, and changes none that exists.
func (c *client) inspect(s *session) error {
	if !c.options.IsHub {
		_, err := s.stream(s.ctx, bucketStream(bus.Safety))
		return err
	}
	if err := c.server.fault(); err != nil {
		return err
	}
	for _, config := range streamConfigs() {
		_, err := s.stream(s.ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = c.makeStream(s, config)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *client) makeStream(s *session, config jetstream.StreamConfig) error {
	config.Metadata = map[string]string{idKey: rand.Text()}
	config.Replicas = 1
	if s.conn.ConnectedClusterName() != "" {
		config.Replicas = clusterReplicas
	}
	// The embedded server syncs each write. A lane needs none of that, since a hub asks agents for the runs that it lacks.
	if isLane := config.MaxAge > 0; isLane && c.options.Listen != "" {
		config.PersistMode = jetstream.AsyncPersistMode
	}
	_, err := s.js.CreateStream(s.ctx, config)
	if codeOf(err) == codeNoPeers && config.Replicas > 1 {
		config.Replicas, config.Metadata[growKey] = 1, "yes"
		if _, err = s.js.CreateStream(s.ctx, config); err == nil {
			c.logger.Warn("a stream of the fleet has one copy until the NATS cluster has a place for three", "stream", config.Name)
		}
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil // another hub was quicker
	}
	return err
}

// grow gives three replicas to a stream that has been waiting for them.
func (s *session) grow(name string) error {
	stream, err := s.stream(s.ctx, name)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	if config.Metadata[growKey] == "" {
		return nil
	}
	delete(config.Metadata, growKey)
	config.Replicas = max(config.Replicas, clusterReplicas)
	_, err = s.js.UpdateStream(s.ctx, config)
	return err
}
