package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

func subscribersCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "subscribers", Short: "Count, export or remove the status page's subscribers", Args: cobra.NoArgs,
		Example: `  probe subscribers
  probe subscribers export > subscribers.csv
  probe subscribers remove ann@example.com`,
		RunE: g.withClient(countSubscribers),
	}
	command.AddCommand(&cobra.Command{
		Use: "export", Short: "Print all subscribers as CSV", Args: cobra.NoArgs,
		RunE: g.withClient(exportSubscribers),
	}, &cobra.Command{
		Use: "remove ADDRESS", Short: "Remove a subscriber, by address or by id", Args: cobra.ExactArgs(1),
		RunE: g.withClient(removeSubscriber),
	})
	return command
}

func countSubscribers(command *cobra.Command, c *client.Client, _ []string) error {
	s, err := c.Subscriptions(command.Context())
	if err != nil {
		return err
	}
	out := terminal.New(os.Stdout)
	out.Linef("%s, %d not confirmed yet, %d set aside. Waiting for mail: %d.",
		humanize.Count(s.Active, "subscriber"), s.Unconfirmed, s.SetAside, s.Waiting)
	if s.Problem != "" {
		out.Line(out.Paint(terminal.Red, "Mail has been stuck since "+notify.Clock(s.StuckSince)+": ") + s.Problem)
	}
	return nil
}

func exportSubscribers(command *cobra.Command, c *client.Client, _ []string) error {
	file, err := c.ExportSubscribers(command.Context())
	if err == nil {
		_, err = os.Stdout.Write(file)
	}
	return err
}

func removeSubscriber(command *cobra.Command, c *client.Client, args []string) error {
	if err := c.RemoveSubscriber(command.Context(), args[0]); err != nil {
		return err
	}
	terminal.New(os.Stdout).Line("Removed " + humanize.Printable(args[0]) + ".")
	return nil
}
