package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/demo"
	"github.com/probe/probe/internal/cli/terminal"
)

func demoCommand() *cobra.Command {
	var names []string
	help := "Break a small built-in shop, and watch probe notice and say why. The scenarios:\n"
	for _, s := range demo.Scenarios {
		names = append(names, s.Name)
		help += fmt.Sprintf("\n  %-20s %s", s.Name, s.Story)
	}
	command := &cobra.Command{Use: "demo", Short: "Break a small built-in shop, and watch probe notice", Long: help, Args: cobra.NoArgs}
	options := demo.Options{Out: terminal.New(os.Stdout)}
	scenario := choiceFlag(command, "scenario", "the `name` of the fault", names...)
	flags := command.Flags()
	flags.BoolVar(&options.Exit, "exit", false, "end after the recovery, with exit code 0 only if everything happened as it should")
	flags.StringVar(&options.SlackWebhook, "slack-webhook", "", "also post the alerts to this Slack incoming webhook `URL`")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if hook := options.SlackWebhook; hook != "" && !strings.HasPrefix(hook, "https://") && !strings.HasPrefix(hook, "http://") {
			return usagef("--slack-webhook takes the URL of a Slack incoming webhook")
		}
		options.Scenario = demo.Scenarios[slices.Index(names, scenario.value)]
		return demo.Play(command.Context(), options)
	}
	return command
}
