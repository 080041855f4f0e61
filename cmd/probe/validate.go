package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/humanize"
)

func validateCommand(g *globals) *cobra.Command {
	command := &cobra.Command{Use: "validate", Short: "Check the config, and send nothing", Args: noArgumentsButConfig}
	shards := command.Flags().Int("shards", 0, "also show which of `N` shards would watch each service")
	manifests := addManifestFlags(command)
	command.MarkFlagsMutuallyExclusive("shards", "manifests")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("shards") && (*shards < 1 || *shards > shard.Most) {
			return usagef("--shards takes a number from 1 to %d", shard.Most)
		}
		if given, err := manifests.areGiven(g); err != nil {
			return err
		} else if given {
			return manifests.validate()
		}
		c, err := g.load()
		if err != nil {
			return err
		}
		path, _ := g.configPath()
		fmt.Printf("%s is valid: %s, %s, %s\n", path, humanize.Count(len(c.Journeys), "journey"),
			humanize.Count(len(c.Services), "service"), humanize.Count(len(c.Destinations), "notifier"))
		if *shards > 0 {
			printShards(terminal.New(os.Stdout), c, *shards)
		}
		return nil
	}
	return command
}

func printShards(out *terminal.Printer, c *config.Config, count int) {
	shardOf := c.Shards(count)
	byName := func(a, b config.Service) int { return cmp.Compare(a.Name, b.Name) }
	byShard := make([][]config.Service, count)
	for _, s := range slices.SortedFunc(slices.Values(c.Services), byName) {
		index := shardOf[s.Name]
		byShard[index] = append(byShard[index], s)
	}
	var rows [][]string
	for index, services := range byShard {
		name := shard.Shard{Index: index, Count: count}.String()
		if len(services) == 0 {
			rows = append(rows, []string{name, out.Paint(terminal.Dim, "(none)"), "0"})
		}
		for _, s := range services {
			rows = append(rows, []string{name, s.Name, strconv.Itoa(len(s.Journeys))})
		}
	}
	out.Table([]string{"SHARD", "SERVICE", "JOURNEYS"}, rows)
}
