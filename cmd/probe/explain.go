package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/audit"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/explain"
	"github.com/probe/probe/internal/cli/terminal"
)

func explainCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "explain [INCIDENT]", Short: "Say why an incident happened; by default the newest", Args: cobra.MaximumNArgs(1)}
	format := choiceFlag(command, "format", "how to write it; markdown is a start for the post-mortem", "text", "markdown", "json")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
		id := strings.Join(args, "")
		incident, found, err := c.Incident(command.Context(), id)
		if path, exists := g.configPath(); errors.Is(err, client.ErrNoAnswer) && exists && g.address() == "" {
			if stored, ok, storeErr := explain.StoredIncident(command.Context(), path, id); storeErr == nil {
				incident, found, err = stored, ok, nil
			}
		}
		switch out := terminal.New(os.Stdout); {
		case err != nil:
			return err
		case !found && id != "":
			return usagef("no incident has the id %q", id)
		case !found:
			out.Line("There have been no incidents.")
		case format.value == "markdown":
			out.Raw(explain.PostMortem(incident))
		case format.value == "json":
			out.Raw(terminal.JSON(incident))
		default:
			explain.Show(out, incident)
		}
		return nil
	})
	return command
}

func auditCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "audit", Short: "Look for known traps in the config and in what it watches", Args: noArgumentsButConfig}
	format := choiceFlag(command, "format", "how to write the findings", "text", "json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		c, err := g.load()
		if err != nil {
			return err
		}
		report := audit.Run(command.Context(), c)
		if out := terminal.New(os.Stdout); format.value == "json" {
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
