package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

func pauseCommand(g *globals) *cobra.Command {
	var request apijson.PauseRequest
	command := &cobra.Command{
		Use: "pause [JOURNEY]", Short: "Stop a journey or a matrix for a while, or list the pauses", Args: cobra.MaximumNArgs(1),
		Example: `  probe pause checkout --for 4h --reason "the test card has expired"
  probe pause checkout --until 09:00 --timezone Europe/Berlin --reason "the test card has expired"`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			out := terminal.New(os.Stdout)
			switch {
			case len(args) == 0 && request != apijson.PauseRequest{}:
				return usagef("name the journey to pause")
			case len(args) == 0:
				pauses, err := c.Pauses(command.Context())
				if err == nil {
					client.PrintPauses(out, pauses)
				}
				return err
			case (request.Duration == "") == (request.Until == ""):
				return usagef("say when the pause ends, with either --for or --until")
			case request.Reason == "":
				return usagef("say why with --reason, for whoever finds the pause")
			}
			p, err := c.Pause(command.Context(), args[0], request)
			if err == nil {
				toEnd := "probe resume " + humanize.ShellWord(p.Journey)
				out.Line("Paused " + p.Journey + " until " + notify.Clock(p.Until) + ". To end it early: " + toEnd)
			}
			return err
		}),
	}
	command.Flags().StringVar(&request.Duration, "for", "", "how long, at most 30d")
	command.Flags().StringVar(&request.Until, "until", "", "its end, as a `time` such as 09:00 or \"2027-01-31 09:00\"")
	command.Flags().StringVar(&request.Timezone, "timezone", "", "the `zone` of --until, such as Europe/Berlin")
	command.Flags().StringVar(&request.Reason, "reason", "", "why")
	return command
}

func resumeCommand(g *globals) *cobra.Command {
	var why apijson.WhyRequest
	command := &cobra.Command{
		Use: "resume JOURNEY", Short: "End the pause of a journey or a matrix", Args: cobra.ExactArgs(1),
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			err := c.Resume(command.Context(), args[0], why)
			if err == nil {
				terminal.New(os.Stdout).Line("Resumed " + args[0] + ".")
			}
			return err
		}),
	}
	command.Flags().StringVar(&why.Reason, "reason", "", "why")
	return command
}
