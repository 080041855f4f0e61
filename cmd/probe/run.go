package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/cli/demo"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/host/heap"
	"github.com/probe/probe/internal/version"
)

func runCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "run", Short: "Run the journeys on their schedules, alert, and serve the pages", Args: noArgumentsButConfig}
	format := choiceFlag(command, "log-format", "how to write the log", "text", "json")
	level := choiceFlag(command, "log-level", "the least important messages to log", "info", "debug", "warn", "error")
	ownShard := shardFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		own, err := ownShard()
		if err != nil {
			return err
		}
		go heap.Pace(command.Context()) // it ends with the process, and has nothing to finish
		c, err := g.load()
		if err != nil {
			return err
		}
		c = c.ForShard(own)
		surviveTheTerminal()
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		logger := newLogger(format.value, level.value)
		if own.Count > 0 {
			logger = logger.With("shard", own.String())
		}
		m, err := app.Start(command.Context(), c, logger)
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
			"dashboard", m.AdminURL(), "status_page", m.PublicURL(), "database", c.Storage.Path)

		for ctx := command.Context(); ctx.Err() == nil; {
			select {
			case <-hangUps:
				_ = m.Reload("SIGHUP") // it logs its own outcome
			case <-ctx.Done():
			}
		}
		impatient, stop := signal.NotifyContext(context.WithoutCancel(command.Context()), os.Interrupt, syscall.SIGTERM)
		defer stop()
		logger.Info("shutting down; a second signal cancels the runs in flight")
		return m.Stop(impatient)
	}
	return command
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

func demoCommand() *cobra.Command {
	options := demo.Options{Out: terminal.New(os.Stdout)}
	var scenario *choice
	var names []string
	help := "Break a small built-in shop, and watch probe notice and say why. The scenarios:\n"
	for _, s := range demo.Scenarios {
		names, help = append(names, s.Name), help+fmt.Sprintf("\n  %-20s %s", s.Name, s.Story)
	}
	command := &cobra.Command{
		Use: "demo", Short: "Break a small built-in shop, and watch probe notice", Long: help, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if hook := options.SlackWebhook; hook != "" && !strings.HasPrefix(hook, "https://") && !strings.HasPrefix(hook, "http://") {
				return usagef("--slack-webhook takes the URL of a Slack incoming webhook")
			}
			options.Scenario = demo.Scenarios[slices.Index(names, scenario.value)]
			return demo.Play(command.Context(), options)
		},
	}
	scenario = choiceFlag(command, "scenario", "the `name` of the fault", names...)
	command.Flags().BoolVar(&options.Exit, "exit", false, "end after the recovery, with exit code 0 only if everything happened as it should")
	command.Flags().StringVar(&options.SlackWebhook, "slack-webhook", "", "also post the alerts to this Slack incoming webhook `URL`")
	return command
}
