package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func statusCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what a running probe sees", Args: cobra.NoArgs}
	format := choiceFlag(command, "format", "how to write it", "text", "json")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
		overview, err := c.Overview(command.Context())
		if err != nil {
			return err
		}
		out := terminal.New(os.Stdout)
		if format.value == "json" {
			out.Raw(terminal.JSON(overview))
		} else {
			overview.Print(out)
		}
		return nil
	})
	return command
}

func healthCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Exit 0 if a running probe is healthy, for container health checks", Args: cobra.NoArgs,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
			if err := c.Health(command.Context()); err != nil {
				return &exitError{code: 1, err: err} // the only code that Docker takes for unhealthy
			}
			fmt.Println("ok")
			return nil
		}),
	}
}
