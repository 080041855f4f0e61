package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/notify"
)

func silenceCommand(g *globals) *cobra.Command {
	var request apijson.SilenceRequest
	var end string
	command := &cobra.Command{
		Use: "silence [SERVICE]", Short: "Hold back a service's alerts for a while, or list the silences", Args: cobra.MaximumNArgs(1),
		Example: `  probe silence checkout --for 2h --reason "load test"
  probe silence '*' --reason "data centre move"
  probe silence --end ID`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			hasService := len(args) > 0
			describesSilence := request.Reason != "" || command.Flags().Changed("for")
			switch {
			case hasService && end != "", !hasService && describesSilence:
				return usagef("name either a service to silence, or a silence to --end")
			case end != "":
				return endSilence(command.Context(), c, end)
			case !hasService:
				return listSilences(command.Context(), c)
			case request.Reason == "":
				return usagef("say why with --reason, for whoever finds the silence")
			}
			request.Service = args[0]
			return startSilence(command.Context(), c, request)
		}),
	}
	command.Flags().StringVar(&request.Duration, "for", "1h", "how long, at most 30d")
	command.Flags().StringVar(&request.Reason, "reason", "", "why")
	command.Flags().StringVar(&request.By, "by", "", "who (default: your user name); a named token gives its own")
	command.Flags().StringVar(&end, "end", "", "end the silence with this `id`")
	return command
}

func startSilence(ctx context.Context, c *client.Client, request apijson.SilenceRequest) error {
	s, err := c.Silence(ctx, request)
	if err != nil {
		return err
	}
	fmt.Printf("Silenced %s until %s. To end it early: probe silence --end %s\n", s.Service, notify.Clock(s.Until), s.ID)
	return nil
}

func endSilence(ctx context.Context, c *client.Client, id string) error {
	if err := c.Unsilence(ctx, id); err != nil {
		return err
	}
	fmt.Println("Ended silence", id)
	return nil
}

func listSilences(ctx context.Context, c *client.Client) error {
	silences, err := c.Silences(ctx)
	if err != nil {
		return err
	}
	client.PrintSilences(terminal.New(os.Stdout), silences)
	return nil
}
