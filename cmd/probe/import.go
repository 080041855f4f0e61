package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/probe/probe/internal/cli/importer"
	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/humanize"
)

func importCommand() *cobra.Command {
	var options importer.Options
	var output, prometheus string
	var fileSD []string
	command := &cobra.Command{
		Use: "import [FILE]", Short: "Write a config from curl, a HAR, Chrome's Recorder, Gatus or blackbox_exporter, and send nothing",
		Long: `Reads a file, or the standard input, and prints a config. Secrets become ${VARIABLES}. A request that could
write is left undeclared, so probe validate refuses it until you decide. What is not carried over is listed, and
a step that has lost a check, or a part of its request, fails until you have dealt with that.`,
		Example: `  pbpaste | probe import -o probe.yaml
  probe import login.har --host api.example.net
  probe import checkout.json -o checkout.yaml
  probe import blackbox.yml --prometheus prometheus.yml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("import reads one file; give it a curl command in a file, or on its standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			signal.Reset(os.Interrupt, syscall.SIGTERM) // there is nothing to finish, and a read may wait for ever
			if command.Flags().Changed("config") {
				return usagef("import reads no config; name what to import as its argument, and the new config with --output")
			}
			path := "-"
			if len(args) > 0 {
				path = args[0]
			}
			imported, err := importFile(path, prometheus, fileSD, options)
			if err != nil {
				return usagef("%w", err)
			}
			return writeImported(imported, output)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&output, "output", "o", "", "write to this new `file` instead of the standard output")
	flags.StringVar(&options.Format, "format", "", "one of "+strings.Join(importer.Formats, ", ")+" (default: detected)")
	flags.StringArrayVar(&options.Hosts, "host", nil, "HAR: also keep requests to this `host` and its subdomains; may be repeated")
	flags.StringArrayVar(&options.Targets, "target", nil, "blackbox_exporter: what to probe, as `[MODULE=]TARGET`; may be repeated")
	flags.StringVar(&prometheus, "prometheus", "", "blackbox_exporter: take the targets from this Prometheus config `file`")
	flags.StringArrayVar(&fileSD, "file-sd", nil, "blackbox_exporter: a `file` that Prometheus's file_sd_configs name; may be repeated")
	completeFlag(command, "format", importer.Formats)
	return command
}

// importFile converts a file, and prints what it could not carry over. prometheusPath may be empty.
func importFile(path, prometheusPath string, fileSD []string, options importer.Options) (draft.Config, error) {
	input, err := readInput(path)
	if err != nil {
		return draft.Config{}, err
	}
	if prometheusPath != "" {
		prometheus, err := readInput(prometheusPath)
		if err != nil {
			return draft.Config{}, err
		}
		options.Prometheus = &prometheus
	}
	for _, name := range fileSD {
		targets, err := readInput(name)
		if err != nil {
			return draft.Config{}, err
		}
		options.FileSD = append(options.FileSD, targets)
	}
	imported, err := importer.Import(input, options)
	printList("Not carried over as it was:", imported.Notes)
	return imported, err
}

// readInput reads a file, or the standard input if path is "-".
func readInput(path string) (importer.Input, error) {
	if path == "-" {
		if term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprintln(os.Stderr,
				"Paste what to import, then press Enter and Ctrl-D. A terminal cuts long lines; for those, use a file or a pipe.")
		}
		return readOpenInput("the input", os.Stdin)
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil && (strings.HasPrefix(path, "curl") || strings.Contains(path, "://")) {
		// The argument is a command or a URL, which may hold a secret, so the message leaves it out.
		return importer.Input{}, errors.New("there is no such file; give import a curl command in a file, or on its standard input")
	}
	if err != nil {
		return importer.Input{}, err
	}
	defer func() { _ = file.Close() }()
	return readOpenInput(path, file)
}

func readOpenInput(name string, file *os.File) (importer.Input, error) {
	tooLarge := fmt.Errorf("%s is larger than %d MiB; record or import less at once", name, importer.Largest>>20)
	if info, err := file.Stat(); err == nil {
		if info.IsDir() {
			return importer.Input{}, fmt.Errorf("%s is a folder; import its files one by one", name)
		}
		if info.Size() > importer.Largest {
			return importer.Input{}, tooLarge
		}
	}
	data, err := io.ReadAll(io.LimitReader(file, importer.Largest+1))
	if len(data) > importer.Largest { // a pipe's size is not known beforehand
		return importer.Input{}, tooLarge
	}
	return importer.Input{Name: name, Data: data}, err
}

// writeImported writes the config, and tells the user what to do next.
func writeImported(imported draft.Config, output string) error {
	summary := fmt.Sprintf("Imported %s with %s", humanize.Count(imported.Journeys, "journey"), humanize.Count(imported.Steps, "step"))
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
		summary += fmt.Sprintf(". Read %s, and run: probe validate -c %s", output, humanize.ShellWord(output))
	}
	var variables []string
	for _, v := range imported.Variables {
		variables = append(variables, v.Name+": "+v.Value)
	}
	printList("Set these environment variables:", variables)
	printList("These steps could write. The config is refused until you declare or remove them:", imported.Undeclared)
	printList("These steps have lost something. Each fails until you delete its LOST lines:", imported.Failing)
	if imported.Browses {
		printList("No write is declared, so the page can only read:", draft.PageAdvice())
	}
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
