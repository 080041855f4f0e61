package main

import (
	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
)

func publishCommand(g *globals) *cobra.Command {
	var why apijson.WhyRequest
	command := &cobra.Command{
		Use: "publish ID", Short: "Tell customers of an incident that waits for an operator", Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			return confirm(c.Publish(command.Context(), args[0], why), "Published", args[0])
		}),
	}
	command.Flags().StringVar(&why.Reason, "reason", "", "why; customers do not see it")
	return command
}
