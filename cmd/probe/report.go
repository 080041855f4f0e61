package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/reports"
)

func reportCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "report", Short: "Report uptime, SLOs, incidents and latency for a month or any range", Args: cobra.NoArgs,
		Example: `  probe report --month 2027-01
  probe report --from 2027-01-01 --until 2027-04-01 --timezone Asia/Kolkata --service checkout
  probe report --month 2027-01 --format csv > january.csv`,
	}
	var request reports.Request
	flags := command.Flags()
	flags.StringVar(&request.Month, "month", "", "calendar `month`, such as 2027-01 (default this month)")
	flags.StringVar(&request.From, "from", "", "`date` or time at which the range starts, in place of --month")
	flags.StringVar(&request.Until, "until", "", "`date` or time before which the range ends (default now)")
	flags.StringVar(&request.Timezone, "timezone", "", "`zone`, such as Europe/Berlin (default status_page.timezone, or UTC)")
	flags.StringVar(&request.Service, "service", "", "`name` of the one service to report on (default all)")
	format := choiceFlag(command, "format", "how to write it", "text", "csv", "json")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
		if format.value == "csv" {
			file, err := c.ExportReport(command.Context(), request)
			if err == nil {
				_, err = os.Stdout.Write(file)
			}
			return err
		}
		made, err := c.Report(command.Context(), request)
		if err != nil {
			return err
		}
		if format.value == "json" {
			_, err = os.Stdout.Write(terminal.JSON(made))
			return err
		}
		client.PrintReport(terminal.New(os.Stdout), made)
		return nil
	})
	return command
}
