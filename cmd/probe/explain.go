package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/explain"
	"github.com/probe/probe/internal/cli/terminal"
)

func explainCommand(g *globals) *cobra.Command {
	command := &cobra.Command{
		Use: "explain [INCIDENT]", Short: "Say why an incident happened; by default the newest", Args: cobra.MaximumNArgs(1),
	}
	format := choiceFlag(command, "format", "how to write it; markdown is a start for the post-mortem", "text", "markdown", "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		id := strings.Join(args, "")
		incident, found, err := g.findIncident(command.Context(), id)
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
	}
	return command
}

// findIncident asks the running probe. If there is none to ask, it reads the database that the config names.
func (g *globals) findIncident(ctx context.Context, id string) (explain.Incident, bool, error) {
	incident, found, askErr := g.askForIncident(ctx, id)
	path, isLocal := g.localConfig()
	nobodyToAsk := errors.Is(askErr, client.ErrNoAnswer) || errors.Is(askErr, errAdminOff)
	if !nobodyToAsk || !isLocal {
		return incident, found, askErr
	}
	incident, found, err := explain.StoredIncident(ctx, path, id)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return incident, found, err
	case errors.Is(askErr, errAdminOff):
		return incident, false, usagef("listen.admin is off, and there is no database to read; run this where probe runs, with its config")
	}
	return incident, false, askErr
}

func (g *globals) askForIncident(ctx context.Context, id string) (incident explain.Incident, found bool, err error) {
	c, err := g.client()
	if err != nil {
		return incident, false, err
	}
	incident.IncidentInFull, found, err = c.Incident(ctx, id)
	if found {
		incident.Runs, err = c.Runs(ctx, incident.AnsweredRuns)
	}
	return incident, found, err
}
