package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/cli/terminal"
)

func gateCommand(g *globals) *cobra.Command {
	var request apijson.GateRequest
	var asJSON bool
	command := &cobra.Command{
		Use: "gate [SERVICE]", Short: "Have a running probe judge a release", Args: cobra.MaximumNArgs(1),
		Long: `Have a running probe run a service's journeys now, and judge a release by them.

Exit codes: 0 pass, 1 fail, 5 unknown: there was too little evidence. 2 and 4 mean that there is no verdict.`,
		Example: `  probe gate checkout
  probe gate checkout --canary checkout-canary --runs 5
  probe gate --journey dry-run-checkout --address 10.0.0.9:8080`,
		RunE: g.withClient(func(command *cobra.Command, c *client.Client, args []string) error {
			if len(args) > 0 {
				request.Service = args[0]
			}
			if err := checkGateFlags(command); err != nil {
				return err
			}
			answer, err := c.AskGate(command.Context(), request)
			if err != nil {
				return err
			}
			if asJSON {
				_ = json.NewEncoder(os.Stdout).Encode(answer) // the exit code has the verdict all the same
			} else {
				printGateAnswer(answer)
			}
			return exitFor(answer.Verdict)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&request.Journeys, "journey", nil, "run only this `journey`; may be repeated")
	flags.StringVar(&request.Canary, "canary", "", "the Kubernetes `Service` that selects the canary's pods")
	flags.StringVar(&request.Address, "address", "", "the canary's `host:port`")
	flags.IntVar(&request.Runs, "runs", 0, "runs of each journey, on each side (default 3)")
	flags.StringVar(&request.Timeout, "timeout", "", "the `time` after which the verdict is unknown (default 1m)")
	flags.BoolVar(&asJSON, "json", false, "print the answer as JSON")
	return command
}

// checkGateFlags catches a variable that CI has left empty. The gate would judge the stable side, and pass.
func checkGateFlags(command *cobra.Command) error {
	for _, name := range []string{"canary", "address"} {
		if flag := command.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty; give it a value, or leave it out to judge the service's usual path", name)
		}
	}
	return nil
}

func printGateAnswer(answer apijson.GateAnswer) {
	out := terminal.New(os.Stdout)
	out.Line(fmt.Sprintf("%s: %s", answer.Verdict, answer.Reason))
	for _, run := range answer.Runs {
		if run.Outcome != checks.Pass {
			out.Line(fmt.Sprintf("  %s  %s at %s  %s", run.Outcome, run.Journey, run.Target, run.URL))
		}
	}
}

func exitFor(verdict apijson.GateVerdict) error {
	switch verdict {
	case apijson.GatePass:
		return nil
	case apijson.GateFail:
		return &exitError{code: exitJourneyFailed}
	default:
		return &exitError{code: exitGateUnknown}
	}
}
