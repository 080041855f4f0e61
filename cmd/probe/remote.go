package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/store"
)

func statusCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what a running probe sees", Args: cobra.NoArgs}
	format := choiceFlag(command, "format", "how to write it", "text", "json")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
		overview, err := c.Overview(command.Context())
		if out := terminal.New(os.Stdout); err == nil && format.value == "json" {
			out.Raw(terminal.JSON(overview))
		} else if err == nil {
			overview.Print(out)
		}
		return err
	})
	return command
}

func healthCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Exit 0 if a running probe is healthy, for container health checks", Args: cobra.NoArgs,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
			if err := c.Health(command.Context()); err != nil {
				return &exitError{1, err} // the only code that Docker takes for unhealthy
			}
			fmt.Println("ok")
			return nil
		}),
	}
}

func releaseCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "release JOURNEY", Short: "Lift a journey's quarantine", Args: cobra.ExactArgs(1),
		Long: "Lift a journey's quarantine. Fix the server first: if it still ignores the dry-run marker, the next run is another real write.",
		RunE: func(command *cobra.Command, args []string) error {
			err := store.ErrInUse
			if path, exists := g.configPath(); exists && g.address() == "" {
				err = check.Release(command.Context(), path, args[0])
			}
			if errors.Is(err, store.ErrInUse) {
				err = g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
					return c.Do(command.Context(), "journeys", args[0], "release")
				})(command, args)
			}
			if errors.Is(err, check.ErrNotQuarantined) {
				return usagef("%w", err)
			} else if err == nil {
				fmt.Printf("Released %s. It runs again at its next scheduled time.\n", args[0])
			}
			return err
		},
	}
}

func silenceCommand(g *globals) *cobra.Command {
	var request apijson.SilenceRequest
	var end string
	command := &cobra.Command{
		Use: "silence [SERVICE]", Short: "Hold back a service's alerts for a while, or list the silences", Args: cobra.MaximumNArgs(1),
		Example: "  probe silence checkout --for 2h --reason \"load test\"\n  probe silence '*' --reason \"data centre move\"\n  probe silence --end ID",
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			switch ctx := command.Context(); {
			case end != "" && len(args) > 0, len(args) == 0 && (request.Reason != "" || command.Flags().Changed("for")):
				return usagef("name either a service to silence, or a silence to --end")
			case end != "":
				err := c.Unsilence(ctx, end)
				if err == nil {
					fmt.Println("Ended silence", end)
				}
				return err
			case len(args) == 0:
				silences, err := c.Silences(ctx)
				if err == nil {
					client.PrintSilences(terminal.New(os.Stdout), silences)
				}
				return err
			case request.Reason == "":
				return usagef("say why with --reason, for whoever finds the silence")
			}
			request.Service = args[0]
			s, err := c.Silence(command.Context(), request)
			if err == nil {
				fmt.Printf("Silenced %s until %s. To end it early: probe silence --end %s\n", s.Service, notify.Clock(s.Until), s.ID)
			}
			return err
		}),
	}
	command.Flags().StringVar(&request.Duration, "for", "1h", "how long, at most 30d")
	command.Flags().StringVar(&request.Reason, "reason", "", "why")
	command.Flags().StringVar(&request.By, "by", "", "who (default: your user name)")
	command.Flags().StringVar(&end, "end", "", "end the silence with this `id`")
	return command
}
