package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/audit"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
)

func auditCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "audit", Short: "Look for known traps in the config and in what it watches", Args: noArgumentsButConfig}
	format := choiceFlag(command, "format", "how to write the findings", "text", "json")
	namespaces := command.Flags().StringSliceP("namespace", "n", nil,
		"look for exposed Services without a journey in this `namespace` (default those of the config)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		c, err := g.load()
		if _, exists := g.configPath(); !exists && len(*namespaces) > 0 {
			c, err = config.WithoutLimits(false), nil // the cluster's own journeys are all that there are
		}
		if err != nil {
			return err
		}
		report := audit.Run(command.Context(), c)
		report.AddUnwatched(command.Context(), c, *namespaces)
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
