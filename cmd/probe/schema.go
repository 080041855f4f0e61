package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/config"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print a JSON Schema of the config, for editors", Args: cobra.NoArgs,
		Example: `  probe schema > probe.schema.json
  # then, as the first line of the config:
  # yaml-language-server: $schema=probe.schema.json`,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.Write(config.Schema())
			return err
		},
	}
}
