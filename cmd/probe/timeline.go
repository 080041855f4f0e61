package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func timelineCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "timeline ID", Short: "Print an incident's internal timeline as Markdown; not for customers", Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			markdown, err := c.Timeline(command.Context(), args[0])
			if err == nil {
				terminal.New(os.Stdout).Raw(markdown)
			}
			return err
		}),
	}
}
