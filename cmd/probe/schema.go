package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/crd"
)

func schemaCommand() *cobra.Command {
	var wantsCRD bool
	command := &cobra.Command{
		Use: "schema", Short: "Print a JSON Schema of the config, for editors", Args: cobra.NoArgs,
		Example: `  probe schema > probe.schema.json
  # then, as the first line of the config:
  # yaml-language-server: $schema=probe.schema.json`,
		RunE: func(*cobra.Command, []string) error {
			describe := config.Schema
			if wantsCRD {
				describe = crd.YAML
			}
			_, err := os.Stdout.Write(describe())
			return err
		},
	}
	command.Flags().BoolVar(&wantsCRD, "crd", false, "print the CustomResourceDefinition of a Journey instead, for kubectl apply")
	return command
}
