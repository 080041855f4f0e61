package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/shard"
)

// shardFlag adds --shard. The function that it returns reads it, or else $PROBE_SHARD.
func shardFlag(command *cobra.Command) func() (shard.Shard, error) {
	given := command.Flags().String("shard", "", "watch only share `I/N` of the services, I counting from 0 or ending a pod's name (default $PROBE_SHARD)")
	return func() (shard.Shard, error) {
		source, text := "--shard", *given
		if !command.Flags().Changed("shard") {
			if source, text = "$PROBE_SHARD", os.Getenv("PROBE_SHARD"); text == "" {
				return shard.Shard{}, nil
			}
		}
		own, err := shard.Parse(text)
		if err != nil {
			return own, usagef("%s: %w", source, err)
		}
		return own, nil
	}
}

// withShards adds --shards to probe validate.
func withShards(g *globals, command *cobra.Command) *cobra.Command {
	count, validate := command.Flags().Int("shards", 0, "also show which of `N` shards would watch each service"), command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("shards") && (*count < 1 || *count > shard.Most) {
			return usagef("--shards takes a number from 1 to %d", shard.Most)
		}
		if err := validate(command, args); err != nil || *count == 0 {
			return err
		}
		path, _ := g.configPath()
		c, err := config.Load(path)
		if err == nil {
			printShards(terminal.New(os.Stdout), c, *count)
		}
		return err
	}
	return command
}

func printShards(out *terminal.Printer, c *config.Config, count int) {
	shards, services := c.Shards(count), make([][]config.Service, count)
	for _, s := range slices.SortedFunc(slices.Values(c.Services), func(a, b config.Service) int { return cmp.Compare(a.Name, b.Name) }) {
		services[shards[s.Name]] = append(services[shards[s.Name]], s)
	}
	var rows [][]string
	for index, own := range services {
		name := shard.Shard{Index: index, Count: count}.String()
		if len(own) == 0 {
			rows = append(rows, []string{name, out.Paint(terminal.Dim, "(none)"), "0"})
		}
		for _, s := range own {
			rows = append(rows, []string{name, s.Name, strconv.Itoa(len(s.Journeys))})
		}
	}
	out.Table([]string{"SHARD", "SERVICE", "JOURNEYS"}, rows)
}
