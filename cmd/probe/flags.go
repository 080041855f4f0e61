package main

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/client"
	"github.com/probe/probe/internal/config"
)

// globals are the flags that every command takes.
type globals struct{ config, addr string }

// configPath returns the config's path. exists is false if none was named, and none is in the working folder.
func (g *globals) configPath() (path string, exists bool) {
	if named := cmp.Or(g.config, os.Getenv("PROBE_CONFIG")); named != "" {
		return named, true
	}
	for _, name := range []string{"probe.yaml", "probe.yml", "config.yaml"} {
		if _, err := os.Stat(name); err == nil {
			return name, true
		}
	}
	return "probe.yaml", false
}

// localConfig returns the config's path, and whether a command may use the database that it names.
// It may not when an address was given, since that can be another probe's.
func (g *globals) localConfig() (path string, usable bool) {
	path, exists := g.configPath()
	return path, exists && g.address() == ""
}

// load reads the config, and prints its warnings.
func (g *globals) load() (*config.Config, error) {
	path, _ := g.configPath()
	return withWarnings(config.Load(path))
}

// withWarnings prints the warnings of a config that has been loaded.
func withWarnings(c *config.Config, err error) (*config.Config, error) {
	if err != nil {
		return nil, err
	}
	for _, warning := range c.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", warning.Position, warning.Message)
	}
	return c, nil
}

func (g *globals) address() string { return cmp.Or(g.addr, os.Getenv("PROBE_ADDR")) }

var errAdminOff = usagef("listen.admin is off in the config, so there is no probe to ask")

// client finds the running probe. Given an address, it reads the config only if --config names one, so that the token
// in a config that happens to lie here is not sent elsewhere.
func (g *globals) client() (*client.Client, error) {
	listen := config.Listen{Admin: config.DefaultAdmin}
	if path, isLocal := g.localConfig(); isLocal || g.config != "" {
		process, err := config.LoadProcess(path)
		if err != nil {
			return nil, err
		}
		listen = process.Listen
	}
	address := cmp.Or(g.address(), listen.Admin)
	if address == "" {
		return nil, errAdminOff
	}
	trust, err := trustFor(listen)
	if err != nil {
		return nil, usagef("$PROBE_ADMIN_CA: %w", err)
	}
	c, err := client.New(address, cmp.Or(os.Getenv("PROBE_ADMIN_TOKEN"), listen.AdminToken), trust)
	if err != nil {
		return nil, usagef("--addr: %w", err)
	}
	return c, nil
}

func trustFor(listen config.Listen) (client.Trust, error) {
	var trust client.Trust
	if listen.AdminTLS != nil {
		trust.Own = listen.AdminTLS.Certificate[0]
	}
	if path := os.Getenv("PROBE_ADMIN_CA"); path != "" {
		text, err := os.ReadFile(path) //nolint:gosec // the user names a file of their own
		if err != nil {
			return trust, err
		}
		trust.Roots = x509.NewCertPool()
		if !trust.Roots.AppendCertsFromPEM(text) {
			return trust, fmt.Errorf("there is no PEM certificate in %s", path)
		}
	}
	return trust, nil
}

// withClient turns a function that talks to the running probe into a command's RunE.
func (g *globals) withClient(body func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := g.client()
		if err != nil {
			return err
		}
		return body(command, c, args)
	}
}

// noArgumentsButConfig refuses arguments, with a hint for someone who gave the config as one.
func noArgumentsButConfig(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("name the config with a flag: %s --config %s", command.CommandPath(), args[0])
	}
	return nil
}

// choice is a flag that takes one of a few words, the first by default.
type choice struct {
	value   string
	options []string
}

func choiceFlag(command *cobra.Command, name, usage string, options ...string) *choice {
	c := &choice{options[0], options}
	command.Flags().Var(c, name, usage)
	completeFlag(command, name, options)
	return c
}

// completeFlag lets the shell complete a flag from a list of words.
func completeFlag(command *cobra.Command, name string, words []string) {
	complete := cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that does not exist
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.options, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("use one of %s", strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}
