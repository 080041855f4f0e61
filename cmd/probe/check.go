package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
)

// checkOptions are the flags of probe check.
type checkOptions struct {
	format                *choice
	verbose, plan, headed bool
	screenshots           string
	manifests             *manifestFlags
}

func checkCommand(g *globals) *cobra.Command {
	var options checkOptions
	command := &cobra.Command{
		Use: "check [JOURNEY... | URL...]", Short: "Run journeys once, or get URLs without a config, and show each step",
		ValidArgsFunction: g.completeJourneys,
		RunE:              func(command *cobra.Command, args []string) error { return options.run(command.Context(), g, args) },
	}
	options.format = choiceFlag(command, "format", "how to write the results", "text", "json", "junit")
	command.Flags().BoolVarP(&options.verbose, "verbose", "v", false, "show each request and answer, without secrets")
	command.Flags().BoolVar(&options.plan, "plan", false, "show what would be sent, and send nothing")
	command.Flags().BoolVar(&options.headed, "headed", false, "show the browser of browser steps")
	command.Flags().StringVar(&options.screenshots, "screenshots", "", "save the page of each failed browser step in this `folder`")
	options.manifests = addManifestFlags(command)
	return command
}

func (o checkOptions) run(ctx context.Context, g *globals, args []string) error {
	if o.plan && o.format.value != "text" {
		return usagef("--plan writes text only; leave out --format")
	}
	c, journeys, err := o.toCheck(g, args)
	if err != nil {
		return err
	}
	out := terminal.New(os.Stdout)
	if o.plan {
		check.Plan(out, journeys)
		return nil
	}
	journeys, err = withoutCheckIns(journeys, len(args) > 0)
	if err != nil {
		return err
	}
	if o.screenshots != "" {
		if err := os.MkdirAll(o.screenshots, 0o700); err != nil {
			return usagef("--screenshots needs a folder: %w", err)
		}
	}
	c.Browser.Headed = o.headed
	ignoreClosedTerminal()
	show := func(check.Check) {}
	if o.format.value == "text" {
		show = func(done check.Check) { check.Trace(out, done) }
	}
	result, err := check.Run(ctx, c, journeys, check.Keep{Transcripts: o.verbose, Screenshots: o.screenshots != ""}, show)
	if len(result) == 0 {
		return err
	}
	err = errors.Join(err, result.SaveScreenshots(o.screenshots))
	switch o.format.value {
	case "json":
		out.Raw(result.JSON())
	case "junit":
		out.Raw(result.JUnit())
	default:
		for _, line := range result.ScreenshotLines() {
			out.Line(line)
		}
		out.Line(result.Summary())
	}
	var orphans error
	if len(args) == 0 && len(o.manifests.paths) == 0 { // otherwise the config may have been read only in part
		orphans = check.Orphans(ctx, c)
	}
	switch {
	case result.Unproven() || orphans != nil:
		return &exitError{code: exitNotProven, err: errors.Join(err, orphans)}
	case err != nil:
		return err
	case result.Failed():
		return &exitError{code: exitJourneyFailed}
	}
	return nil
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

// toCheck returns the journeys that the arguments name, or makes some for arguments that are URLs.
// With --config the arguments are always names, since a journey may be named after a URL.
func (o checkOptions) toCheck(g *globals, args []string) (*config.Config, []config.Journey, error) {
	hasManifests, err := o.manifests.areGiven(g)
	if err != nil {
		return nil, nil, err
	}
	if g.config == "" && !hasManifests && slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") }) {
		c, err := config.ForAddresses(args)
		if err != nil {
			return nil, nil, usagef("%w", err)
		}
		return c, c.Journeys, nil
	}
	var c *config.Config
	if hasManifests {
		c, err = o.manifests.load(true)
	} else {
		path, _ := g.configPath()
		c, err = withWarnings(config.LoadToCheck(path, args))
	}
	if err != nil {
		return nil, nil, err
	}
	journeys, err := check.Select(c.Journeys, args)
	if err != nil {
		return nil, nil, usagef("%w", err)
	}
	return c, journeys, nil
}
