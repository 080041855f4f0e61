package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func maintenanceCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "maintenance", Short: "List, schedule, extend, end or cancel maintenance", Args: cobra.NoArgs,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
			windows, err := c.Windows(command.Context())
			if err == nil {
				client.PrintWindows(terminal.New(os.Stdout), windows)
			}
			return err
		}),
	}
	command.AddCommand(
		&cobra.Command{Use: "list", Short: "List the maintenance, with that of the config", Args: cobra.NoArgs, RunE: command.RunE},
		scheduleCommand(g),
		changeWindowCommand(g, "extend", "Give a window a later end"),
		changeWindowCommand(g, "end", "End a window that is in progress"),
		changeWindowCommand(g, "cancel", "Call off a window that has not begun"),
	)
	return command
}

func scheduleCommand(g *globals) *cobra.Command {
	var request apijson.WindowRequest
	command := &cobra.Command{
		Use: "schedule NAME", Short: "Add a window, whose name customers see", Args: cobra.ExactArgs(1),
		Example: `  probe maintenance schedule "Database upgrade" --duration 30m --service checkout
  probe maintenance schedule "Database upgrade" --start "2027-01-31 22:00" --end 23:30 --timezone Europe/Berlin`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Name = args[0]
			return showWindow(c.ScheduleWindow(command.Context(), request))
		}),
	}
	command.Flags().StringVar(&request.Start, "start", "", "its start, as a `time` such as 22:00 or \"2027-01-31 22:00\" (default: now)")
	addEndFlags(command, &request.WindowEnd)
	command.Flags().StringArrayVar(&request.Services, "service", nil,
		"a `service` or public name that it covers; may be repeated (default: all)")
	command.Flags().StringVar(&request.Description, "description", "", "what customers are told")
	command.Flags().StringVar(&request.Reason, "reason", "", "why; customers do not see it")
	return command
}

func changeWindowCommand(g *globals, verb, short string) *cobra.Command {
	var request apijson.WindowEnd
	command := &cobra.Command{
		Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			return showWindow(c.ChangeWindow(command.Context(), args[0], verb, request))
		}),
	}
	if verb == "extend" {
		command.Example = `  probe maintenance extend 3fa91c07d2 --end 00:30 --reason "the migration is slow"`
		addEndFlags(command, &request)
	}
	command.Flags().StringVar(&request.Reason, "reason", "", "why; customers do not see it")
	return command
}

func addEndFlags(command *cobra.Command, request *apijson.WindowEnd) {
	command.Flags().StringVar(&request.End, "end", "", "its end, as a `time` such as 23:30 or \"2027-01-31 23:30\"")
	command.Flags().StringVar(&request.Duration, "duration", "", "its whole length, in place of --end; at most 30d")
	command.Flags().StringVar(&request.Timezone, "timezone", "", "the `zone` of its times, such as Europe/Berlin")
}

// showWindow prints a window as it now stands, unless err says that nothing was done.
func showWindow(w apijson.Window, err error) error {
	if err == nil {
		client.PrintWindows(terminal.New(os.Stdout), []apijson.Window{w})
	}
	return err
}
