package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/host/heap"
	"github.com/probe/probe/internal/version"
)

func runCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "run", Short: "Run the journeys on their schedules, alert, and serve the pages", Args: noArgumentsButConfig,
	}
	format := choiceFlag(command, "log-format", "how to write the log", "text", "json")
	level := choiceFlag(command, "log-level", "the least important messages to log", "info", "debug", "warn", "error")
	command.Flags().String("shard", "",
		"watch only share `I/N` of the services, I counting from 0 or ending a pod's name (default $PROBE_SHARD)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		own, err := ownShard(command)
		if err != nil {
			return err
		}
		go heap.Pace(command.Context()) // it ends with the process, and has nothing to finish
		// Garbage leaves gaps between the compiled journeys, which little fits into later. Collecting sooner lets the next ones fill them.
		var c *config.Config
		heap.Sparing(func() { c, err = g.load() })
		if err != nil {
			return err
		}
		if c.IsHub() && own.Count > 1 {
			return errors.New("a hub judges every service, so it cannot be a shard; give --shard or PROBE_SHARD to its agents alone")
		}
		logger := newLogger(format.value, level.value)
		if own.Count > 0 {
			logger = logger.With("shard", own.String())
		}
		return serve(command.Context(), c.ForShard(own), logger)
	}
	return command
}

// ownShard reads --shard, or else $PROBE_SHARD. With neither, probe is not sharded.
func ownShard(command *cobra.Command) (shard.Shard, error) {
	if flag := command.Flags().Lookup("shard"); flag.Changed {
		return parseShard("--shard", flag.Value.String())
	}
	if text := os.Getenv("PROBE_SHARD"); text != "" {
		return parseShard("$PROBE_SHARD", text)
	}
	return shard.Shard{}, nil
}

func parseShard(source, text string) (shard.Shard, error) {
	own, err := shard.Parse(text)
	if err != nil {
		return own, usagef("%s: %w", source, err)
	}
	return own, nil
}

// serve runs probe until ctx ends, and reloads the config at each SIGHUP.
func serve(ctx context.Context, c *config.Config, logger *slog.Logger) error {
	ignoreClosedTerminal()
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	running, err := app.Start(ctx, c, logger)
	if err != nil {
		return err
	}
	if len(c.Destinations) == 0 {
		logger.Warn("there are no notifiers, so incidents show only in this log and on the dashboard")
	}
	for _, warning := range c.ShardWarnings {
		logger.Warn(warning)
	}
	logger.Info("probe is running", "version", version.Number(), "journeys", len(c.Journeys),
		"dashboard", running.AdminURL(), "status_page", running.PublicURL(), "database", c.Storage.Path)

	for ctx.Err() == nil {
		select {
		case <-hangUps:
			_ = running.Reload("SIGHUP") // it logs its own outcome
		case <-ctx.Done():
		}
	}
	untilSecondSignal, stop := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	defer stop()
	logger.Info("shutting down; a second signal cancels the runs in flight")
	return running.Stop(untilSecondSignal)
}

func newLogger(format, levelName string) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(levelName)) // the flag allows only valid names
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
