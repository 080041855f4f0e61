package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func incidentCommand(g *globals) *cobra.Command {
	command := listCommand(g)
	command.Use, command.Short = "incident", "List incidents, acknowledge one, tell customers about one, or correct one"
	command.AddCommand(listCommand(g), &cobra.Command{
		Use:   "show ID",
		Short: "Show all that customers see of an incident, and how it differs from what probe saw",
		Args:  cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			return c.ShowIncident(command.Context(), terminal.New(os.Stdout), args[0])
		}),
	})
	for _, action := range []struct{ verb, resource, short, done string }{
		{"acknowledge", "incidents", "Stop an incident's reminders", "Acknowledged"},
		{"hide", "bulletins", "Take an incident off the status page", "Hid"},
		{"unhide", "bulletins", "Put an incident back on the status page", "Showing"},
	} {
		command.AddCommand(&cobra.Command{
			Use: action.verb + " ID", Short: action.short, Args: cobra.ExactArgs(1),
			RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
				return confirm(c.Do(command.Context(), action.resource, args[0], action.verb), action.done, args[0])
			}),
		})
	}
	command.AddCommand(publishCommand(g), updateCommand(g), postCommand(g))
	command.AddCommand(timelineCommand(g))
	command.AddCommand(correctionCommands(g)...)
	return command
}

func listCommand(g *globals) *cobra.Command {
	var page int
	command := &cobra.Command{
		Use: "list", Short: "List probe's incidents, and what customers see on the status page", Args: cobra.NoArgs,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, _ []string) error {
			if page < 1 {
				return usagef("--page counts from 1")
			}
			return c.PrintIncidents(command.Context(), terminal.New(os.Stdout), page)
		}),
	}
	command.Flags().IntVar(&page, "page", 1, "which 20 to list; the newest are on page 1")
	return command
}

// confirm prints what was done to an incident, unless err says that it failed.
func confirm(err error, done, id string) error {
	if err == nil {
		fmt.Println(done, "incident", id)
	}
	return err
}

func updateCommand(g *globals) *cobra.Command {
	var request apijson.UpdateRequest
	command := &cobra.Command{
		Use: "update ID STATUS MESSAGE", Short: "Add an update for customers, in Markdown", Args: cobra.ExactArgs(3),
		Long:    "Add an update for customers, in Markdown. STATUS is investigating, identified, monitoring or resolved.",
		Example: `  probe incident update k3x9q2m7ab identified "A supplier is slow. We are switching to another."`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Status = alerting.Stage(args[1])
			request.Body = args[2]
			return confirm(c.Update(command.Context(), args[0], request), "Updated", args[0])
		}),
	}
	command.Flags().StringVar(&request.Title, "title", "", "also change the incident's title")
	return command
}

func postCommand(g *globals) *cobra.Command {
	var request apijson.BulletinRequest
	command := &cobra.Command{
		Use: "post TITLE MESSAGE", Short: "Put an incident that probe did not detect on the status page", Args: cobra.ExactArgs(2),
		Example: `  probe incident post "Emails are delayed" "Order confirmations arrive up to an hour late." ` +
			`--service checkout --impact slow`,
	}
	impact := choiceFlag(command, "impact", "what customers meet", "partial_outage", "major_outage", "slow", "none")
	status := choiceFlag(command, "status", "how far the work has come", "investigating", "identified", "monitoring", "resolved")
	command.Flags().StringArrayVar(&request.Services, "service", nil, "a `service` or public name that is affected; may be repeated")
	command.RunE = g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
		request.Title = args[0]
		request.Body = args[1]
		request.Impact = alerting.Impact(impact.value)
		request.Status = alerting.Stage(status.value)
		posted, err := c.Post(command.Context(), request)
		return confirm(err, "Posted", posted.ID)
	})
	return command
}
