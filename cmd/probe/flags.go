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

// configPath also says whether there is a config at all: one that was named, or one that was found.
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

func (g *globals) load() (*config.Config, error) {
	path, _ := g.configPath()
	c, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range c.Warnings {
		fmt.Fprintf(os.Stderr, "%s: warning: %s\n", warning.Position, warning.Message)
	}
	return c, nil
}

func (g *globals) address() string { return cmp.Or(g.addr, os.Getenv("PROBE_ADDR")) }

// client finds the running probe. The token in a config that was merely found is not sent to a named address.
func (g *globals) client() (*client.Client, error) {
	listen := config.Listen{Admin: config.DefaultAdmin}
	if path, exists := g.configPath(); g.config != "" || exists && g.address() == "" {
		process, err := config.LoadProcess(path)
		if err != nil {
			return nil, err
		}
		listen = process.Listen
	}
	address := cmp.Or(g.address(), listen.Admin)
	if address == "" {
		return nil, usagef("listen.admin is off in the config, so there is no probe to ask")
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
		if trust.Roots = x509.NewCertPool(); !trust.Roots.AppendCertsFromPEM(text) {
			return trust, fmt.Errorf("there is no PEM certificate in %s", path)
		}
	}
	return trust, nil
}

// withClient makes a command's body of a function that talks to the running probe.
func (g *globals) withClient(body func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := g.client()
		if err != nil {
			return err
		}
		return body(command, c, args)
	}
}

// choice is a flag that takes one of a few words, the first by default.
type choice struct {
	value   string
	options []string
}

func choiceFlag(command *cobra.Command, name, usage string, options ...string) *choice {
	c := &choice{options[0], options}
	command.Flags().Var(c, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return c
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
