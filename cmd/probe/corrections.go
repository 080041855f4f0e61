package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
)

func correctionCommands(g *globals) []*cobra.Command {
	return []*cobra.Command{
		retractCommand(g), unretractCommand(g), editCommand(g), editUpdateCommand(g), deleteUpdateCommand(g), postmortemCommand(g),
	}
}

func reasonFlag(command *cobra.Command, request *apijson.ReasonRequest) {
	command.Flags().StringVar(&request.Reason, "reason", "", "why, for other operators; customers never see it")
}

// given returns a flag's value, or nil if the flag was not used.
func given[T any](command *cobra.Command, flag string, value T) *T {
	if !command.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// showCorrected prints an entry as customers now see it, unless err says that it was not changed.
func showCorrected(entry apijson.Entry, err error) error {
	if err == nil {
		client.PrintEntry(terminal.New(os.Stdout), entry)
	}
	return err
}

func retractCommand(g *globals) *cobra.Command {
	var why apijson.ReasonRequest
	command := &cobra.Command{
		Use: "retract ID", Short: "Take a false alarm off the status page, and out of uptime and the SLO", Args: cobra.ExactArgs(1),
		Long: "Take a false alarm off the status page, and out of uptime and the SLO. Its runs are kept.\n" +
			"ID stands for every episode of an incident, and ID-2 for the second alone.",
		Example: `  probe incident retract k3x9q2m7ab --reason "probe's test password had expired"`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			made, err := c.Retract(command.Context(), args[0], "retract", why.Reason)
			if err != nil {
				return err
			}
			out := terminal.New(os.Stdout)
			out.Linef("Retracted incident %s. To undo that: probe incident unretract %[1]s", args[0])
			if len(made) > 0 {
				out.Line(apijson.EffectOf(made...)...)
			}
			return nil
		}),
	}
	reasonFlag(command, &why)
	_ = command.MarkFlagRequired("reason") // fails only for a flag that does not exist
	return command
}

func unretractCommand(g *globals) *cobra.Command {
	var why apijson.ReasonRequest
	command := &cobra.Command{
		Use: "unretract ID", Short: "Undo a retraction", Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			undone, err := c.Retract(command.Context(), args[0], "unretract", why.Reason)
			if err != nil {
				return err
			}
			var runs int
			for _, r := range undone {
				runs += int(r.Runs)
			}
			fmt.Printf("Incident %s is not retracted any more.\n", args[0])
			if runs > 0 {
				fmt.Printf("Uptime and the SLO count its %s again.\n", humanize.Count(runs, "bad run"))
			}
			return nil
		}),
	}
	reasonFlag(command, &why)
	return command
}

func editCommand(g *globals) *cobra.Command {
	var request apijson.EditRequest
	var title, impact, postmortem string
	var services []string
	command := &cobra.Command{
		Use: "edit ID", Short: "Correct the title, impact, components or post-mortem that customers see", Args: cobra.ExactArgs(1),
		Example: `  probe incident edit k3x9q2m7ab --title "Card payments fail" --impact partial_outage --reason "only cards"`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Title = given(command, "title", title)
			request.Impact = given(command, "impact", alerting.Impact(impact))
			request.Services = given(command, "service", services)
			request.Postmortem = given(command, "postmortem", postmortem)
			return showCorrected(c.Edit(command.Context(), args[0], request))
		}),
	}
	command.Flags().StringVar(&title, "title", "", `the new title, or "" for probe's own`)
	command.Flags().StringVar(&impact, "impact", "", "none, slow, partial_outage or major_outage")
	completeFlag(command, "impact", []string{"none", "slow", "partial_outage", "major_outage"})
	command.Flags().StringArrayVar(&services, "service", nil, "a `service` or public name that is affected; repeat it to name them all")
	command.Flags().StringVar(&postmortem, "postmortem", "", `the new post-mortem, or "" to remove it`)
	reasonFlag(command, &request.ReasonRequest)
	return command
}

func editUpdateCommand(g *globals) *cobra.Command {
	var request apijson.EditUpdateRequest
	var status, message string
	command := &cobra.Command{
		Use: "edit-update ID NUMBER", Short: "Correct an update; \"probe incident show\" gives its number", Args: cobra.ExactArgs(2),
		Example: `  probe incident edit-update k3x9q2m7ab 2 --message "A supplier is slow."`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Status = given(command, "status", alerting.Stage(status))
			request.Body = given(command, "message", message)
			return showCorrected(c.EditUpdate(command.Context(), args[0], args[1], request))
		}),
	}
	command.Flags().StringVar(&status, "status", "", "investigating, identified, monitoring or resolved")
	completeFlag(command, "status", []string{"investigating", "identified", "monitoring", "resolved"})
	command.Flags().StringVar(&message, "message", "", "the new text, in Markdown")
	reasonFlag(command, &request.ReasonRequest)
	return command
}

func deleteUpdateCommand(g *globals) *cobra.Command {
	var why apijson.ReasonRequest
	command := &cobra.Command{
		Use: "delete-update ID NUMBER", Short: "Take an update off the status page", Args: cobra.ExactArgs(2),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			return showCorrected(c.DeleteUpdate(command.Context(), args[0], args[1], why))
		}),
	}
	reasonFlag(command, &why)
	return command
}

func postmortemCommand(g *globals) *cobra.Command {
	var request apijson.PostmortemRequest
	command := &cobra.Command{
		Use: "postmortem ID MESSAGE", Short: "Add a post-mortem for customers, in Markdown", Args: cobra.ExactArgs(2),
		Example: `  probe incident postmortem k3x9q2m7ab "$(cat postmortem.md)"`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			request.Body = args[1]
			return showCorrected(c.AddPostmortem(command.Context(), args[0], request))
		}),
	}
	reasonFlag(command, &request.ReasonRequest)
	return command
}
