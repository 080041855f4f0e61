package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/internal/cli/terminal"
)

func notifyTestCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "notify-test [NOTIFIER...]", Short: "Send a test incident and its resolution to each notifier",
		RunE: func(command *cobra.Command, names []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			destinations, err := check.SelectNotifiers(c.Destinations, names)
			if err != nil {
				return usagef("%w", err)
			}
			return check.TestNotifiers(command.Context(), destinations, c.Location, terminal.New(os.Stdout))
		},
	}
}
