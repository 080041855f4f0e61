package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func componentCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "component", Short: "Set a component's state on the status page by hand, or list those that are set", Args: cobra.NoArgs,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
			states, err := c.States(command.Context())
			if err == nil {
				client.PrintStates(terminal.New(os.Stdout), states)
			}
			return err
		}),
	}
	command.AddCommand(setStateCommand(g), clearStateCommand(g))
	return command
}

func setStateCommand(g *globals) *cobra.Command {
	var request apijson.StateRequest
	command := &cobra.Command{
		Use: "set SERVICE STATE", Short: "Show a state of your choice until a given time", Args: cobra.ExactArgs(2),
		Long: "Show a state of your choice until a given time. SERVICE is a service or its public name.\n" +
			"STATE is operational, degraded_performance, partial_outage, major_outage or under_maintenance.",
		Example: `  probe component set Checkout degraded_performance --for 2h --reason "the bank is slow"`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Service, request.State = args[0], args[1]
			set, err := c.SetState(command.Context(), request)
			if err == nil {
				client.PrintStates(terminal.New(os.Stdout), []apijson.Entry{set})
			}
			return err
		}),
	}
	command.Flags().StringVar(&request.Duration, "for", "", "how long, at most 30d")
	command.Flags().StringVar(&request.Until, "until", "", "until what `time`, as in 2027-01-31T18:00:00Z")
	command.MarkFlagsOneRequired("for", "until")
	command.MarkFlagsMutuallyExclusive("for", "until")
	reasonFlag(command, &request.ReasonRequest)
	return command
}

func clearStateCommand(g *globals) *cobra.Command {
	var request apijson.ClearStateRequest
	command := &cobra.Command{
		Use: "clear SERVICE", Short: "Show what probe sees again", Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Service = args[0]
			err := c.ClearState(command.Context(), request)
			if err == nil {
				fmt.Println(args[0], "has no state set by hand any more")
				fmt.Println(`The time until now stays in its history. ` +
					`If it was a mistake: probe incident retract ID; "probe report" has the id.`)
			}
			return err
		}),
	}
	reasonFlag(command, &request.ReasonRequest)
	return command
}
