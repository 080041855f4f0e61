// Command probe runs customer journeys against production, and alerts when pods are ready but journeys fail.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/version"
)

const (
	exitFine = iota
	exitJourneyFailed
	exitBadInput
	exitNotProven
	exitOwnFault
	exitGateUnknown
)

// exitError ends the program with a code. err is nil if the command has already printed what went wrong.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

// usagef is an error in what the user gave probe.
func usagef(format string, args ...any) error {
	return &exitError{exitBadInput, fmt.Errorf(format, args...)}
}

// Nothing reads a heap profile. But a library links the code that could, so Go would sample allocations into a table of its own.
func init() { runtime.MemProfileRate = 0 }

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// Whatever goes wrong before a command's own code begins is a mistake in its arguments.
	began := false
	root := rootCommand()
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		// cobra itself checks these only after this hook.
		err := cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
		began = err == nil
		return err
	}
	command, err := root.ExecuteContextC(host.With(ctx, host.New(host.Machine{})))
	if err != nil && !began {
		err = usagef("%w\nSee %s --help", err, command.CommandPath())
	}
	return report(err)
}

// ignoreClosedTerminal keeps a closed terminal or pipe from killing probe between a dry run and its proof.
func ignoreClosedTerminal() { signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) }

// report prints an error, and returns the exit code for it.
func report(err error) int {
	if err == nil {
		return exitFine
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		fmt.Fprintf(os.Stderr, "%v\nprobe: the config has %s\n", problems, humanize.Count(len(problems), "error"))
		return exitBadInput
	}
	code := exitOwnFault
	if exit, ok := errors.AsType[*exitError](err); ok {
		code = exit.code
		err = exit.err
	} else if refusal, ok := errors.AsType[*client.Refusal](err); ok && refusal.IsCallersMistake() {
		code = exitBadInput
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
	}
	return code
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "probe",
		Short: "A synthetic monitor that alerts when pods are ready but customer journeys fail",
		Long: `probe walks your customers' path through production without writing to it, sets the result beside
Kubernetes readiness, and alerts when the two disagree. To see it work: probe demo

Exit codes: 0 fine, 1 a journey failed, 2 bad config or usage, 3 a dry run or a cleanup was not proven,
4 probe itself failed, 5 the gate had too little evidence.`,
		Version: version.Number(), SilenceErrors: true, SilenceUsage: true,
	}
	root.SetVersionTemplate("probe {{.Version}}\n")
	g := &globals{}
	root.PersistentFlags().StringVarP(&g.config, "config", "c", "", "config `file` or folder (default $PROBE_CONFIG, or probe.yaml)")
	root.PersistentFlags().StringVar(&g.addr, "addr", "", "admin `address` of a running probe (default $PROBE_ADDR, or from the config)")
	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(), initCommand(g), importCommand(), runCommand(g), checkCommand(g), validateCommand(g),
		statusCommand(g), releaseCommand(g), pauseCommand(g), resumeCommand(g), maintenanceCommand(g),
		explainCommand(g), auditCommand(g), silenceCommand(g), incidentCommand(g), deployCommand(g), gateCommand(g), notifyTestCommand(g),
		componentCommand(g), subscribersCommand(g), reportCommand(g), backupCommand(g), schemaCommand(), healthCommand(g), versionCommand(),
	)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println("probe", version.Number()) },
	}
}
