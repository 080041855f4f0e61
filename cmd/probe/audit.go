package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/audit"
	"github.com/probe/probe/internal/cli/terminal"
)

func auditCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "audit", Short: "Look for known traps in the config and in what it watches", Args: noArgumentsButConfig}
	format := choiceFlag(command, "format", "how to write the findings", "text", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		c, err := g.load()
		if err != nil {
			return err
		}
		report := audit.Run(command.Context(), c)
		out := terminal.New(os.Stdout)
		if format.value == "json" {
			out.Raw(terminal.JSON(report))
		} else {
			report.Print(out)
		}
		if len(report.Findings) > 0 {
			return &exitError{code: exitJourneyFailed}
		}
		return nil
	}
	return command
}
