package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/explain"
	"github.com/probe/probe/internal/cli/terminal"
)

func explainCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "explain [INCIDENT]", Short: "Say why an incident happened; by default the newest", Args: cobra.MaximumNArgs(1),
	}
	format := choiceFlag(command, "format", "how to write it; markdown is a start for the post-mortem", "text", "markdown", "json")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
		id := strings.Join(args, "")
		incident, found, err := g.findIncident(command.Context(), c, id)
		out := terminal.New(os.Stdout)
		switch {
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

// findIncident asks the running probe. If none answers, it reads the database that the config names.
func (g *globals) findIncident(ctx context.Context, c *client.Client, id string) (apijson.IncidentInFull, bool, error) {
	incident, found, err := c.Incident(ctx, id)
	path, isLocal := g.localConfig()
	if !errors.Is(err, client.ErrNoAnswer) || !isLocal {
		return incident, found, err
	}
	stored, isStored, storeErr := explain.StoredIncident(ctx, path, id)
	if storeErr != nil {
		return incident, found, err
	}
	return stored, isStored, nil
}
