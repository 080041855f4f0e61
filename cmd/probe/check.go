package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

func validateCommand(g *globals) *cobra.Command {
	return withShards(g, &cobra.Command{
		Use: "validate", Short: "Check the config, and send nothing", Args: noArgumentsButConfig,
		RunE: func(*cobra.Command, []string) error {
			c, err := g.load()
			if err == nil {
				path, _ := g.configPath()
				fmt.Printf("%s is valid: %s, %s, %s\n", path, humanize.Count(len(c.Journeys), "journey"),
					humanize.Count(len(c.Services), "service"), humanize.Count(len(c.Destinations), "notifier"))
			}
			return err
		},
	})
}

func noArgumentsButConfig(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("name the config with a flag: %s --config %s", command.CommandPath(), args[0])
	}
	return nil
}

func checkCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "check [JOURNEY... | URL...]", Short: "Run journeys once, or get URLs without a config, and show each step"}
	format := choiceFlag(command, "format", "how to write the results", "text", "json", "junit")
	verbose := command.Flags().BoolP("verbose", "v", false, "show each request and answer, without secrets")
	plan := command.Flags().Bool("plan", false, "show what would be sent, and send nothing")
	command.ValidArgsFunction = g.completeJourneys
	command.RunE = func(command *cobra.Command, names []string) error {
		if *plan && format.value != "text" {
			return usagef("--plan writes text only; leave out --format")
		}
		c, journeys, err := g.toCheck(names)
		if err != nil {
			return err
		}
		out := terminal.New(os.Stdout)
		if *plan {
			check.Plan(out, journeys)
			return nil
		}
		surviveTheTerminal()
		show := func(check.Check) {}
		if format.value == "text" {
			show = func(done check.Check) { check.Trace(out, done) }
		}
		result, err := check.Run(command.Context(), c, journeys, *verbose, show)
		if len(result) == 0 {
			return err
		}
		switch format.value {
		case "json":
			out.Raw(result.JSON())
		case "junit":
			out.Raw(result.JUnit())
		default:
			out.Line(result.Summary())
		}
		switch {
		case result.Unproven():
			return &exitError{exitNotProven, err}
		case err != nil:
			return err
		case result.Failed():
			return &exitError{code: exitJourneyFailed}
		}
		return nil
	}
	return command
}

func (g *globals) completeJourneys(_ *cobra.Command, given []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	path, _ := g.configPath()
	if c, err := config.Load(path); err == nil {
		for _, j := range c.Journeys {
			if !slices.Contains(given, j.Name()) {
				names = append(names, j.Name())
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// toCheck takes the arguments for URLs, unless --config was given: a journey may be named after one.
func (g *globals) toCheck(args []string) (*config.Config, []config.Journey, error) {
	if g.config == "" && slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") }) {
		c, err := config.ForAddresses(args)
		if err != nil {
			return nil, nil, usagef("%w", err)
		}
		return c, c.Journeys, nil
	}
	c, err := g.load()
	if err != nil {
		return nil, nil, err
	}
	journeys, err := check.Select(c.Journeys, args)
	if err != nil {
		return nil, nil, usagef("%w", err)
	}
	return c, journeys, nil
}

func notifyTestCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "notify-test [NOTIFIER...]", Short: "Send a test incident and its resolution to each notifier",
		RunE: func(command *cobra.Command, names []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			destinations, err := check.SelectNotifiers(c.Destinations, names)
			if err != nil {
				return usagef("%w", err)
			}
			return check.TestNotifiers(command.Context(), destinations, c.Location, terminal.New(os.Stdout))
		},
	}
}
