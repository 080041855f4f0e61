package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/notify"
)

func deployCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "deploy SERVICE VERSION", Short: "Mark a deploy, for the charts and the evidence", Args: cobra.ExactArgs(2),
		Long: `Mark a deploy, for the charts and the evidence. It deploys nothing.

Run it when the rollout begins. It is safe to run twice.`,
		Example: `  probe deploy checkout 2.4.1
  probe deploy checkout "$(git rev-parse --short HEAD)" --addr https://probe.example.com`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			d, err := c.MarkDeploy(command.Context(), apijson.DeployRequest{Service: args[0], Version: args[1]})
			if err != nil {
				return err
			}
			terminal.New(os.Stdout).Line("Marked " + d.Service + " " + d.Version + " as deployed at " + notify.Clock(d.At) + ".")
			return nil
		}),
	}
}
