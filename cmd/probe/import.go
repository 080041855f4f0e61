package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/importer"
	"github.com/probe/probe/internal/importer/draft"
	"github.com/probe/probe/internal/words"
)

func importCommand() *cobra.Command {
	var options importer.Options
	var output string
	command := &cobra.Command{
		Use: "import [FILE]", Short: "Write a config from curl commands, and send nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.Name = append(args, "-")[0]
			data, err := os.ReadFile(options.Name)
			if options.Name == "-" {
				data, err = io.ReadAll(os.Stdin)
			}
			if err != nil {
				return usagef("%w", err)
			}
			imported, err := importer.Import(data, options)
			printList("Not carried over as it was:", imported.Notes)
			if err != nil {
				return usagef("%w", err)
			}
			return deliver(imported, output)
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to this new `file` instead of the standard output")
	return command
}

func deliver(imported draft.Config, output string) error {
	summary := fmt.Sprintf("Imported %s with %s", words.Count(imported.Journeys, "journey"), words.Count(imported.Steps, "step"))
	if output == "" || output == "-" {
		if _, err := os.Stdout.Write(imported.YAML); err != nil {
			return fmt.Errorf("write the config: %w", err)
		}
		summary += ". Save the config, read it, and run: probe validate"
	} else {
		if err := writeNew(output, imported.YAML); errors.Is(err, fs.ErrExist) {
			return usagef("%s exists, and is left as it is; name a new file", output)
		} else if err != nil {
			return usagef("%w; name a file that can be written", err)
		}
		summary += fmt.Sprintf(". Read %s, and run: probe validate -c %s", output, words.ShellWord(output))
	}
	var variables []string
	for _, v := range imported.Variables {
		variables = append(variables, v.Name+": "+v.Value)
	}
	printList("Set these environment variables:", variables)
	printList("These steps could write. The config is refused until you declare or remove them:", imported.Undeclared)
	fmt.Fprintln(os.Stderr, summary)
	return nil
}

func printList(heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintln(os.Stderr, heading)
	}
	for _, line := range lines {
		fmt.Fprintln(os.Stderr, " ", line)
	}
}
