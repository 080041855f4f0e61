package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/manifests"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source"
	"github.com/probe/probe/internal/config/source/files"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// manifestFlags let validate and check read Kubernetes manifests.
type manifestFlags struct {
	paths, secrets, hosts []string
	namespace             string
	// central is the config that limits them, or "".
	central string
}

func addManifestFlags(command *cobra.Command) *manifestFlags {
	m := &manifestFlags{}
	flags := command.Flags()
	flags.StringArrayVarP(&m.paths, "manifests", "f", nil,
		"take the journeys of a `file` or folder of Kubernetes manifests, or - for stdin")
	flags.StringVarP(&m.namespace, "namespace", "n", "", "the `namespace` of manifests that name none (default \"default\")")
	flags.StringArrayVar(&m.secrets, "secret", nil, "a Secret that the manifests lack, as `NAME/KEY=VARIABLE` or NAME/KEY=@FILE")
	flags.StringArrayVar(&m.hosts, "route-host", nil, "a `host` of the namespace whose route the manifests lack")
	return m
}

var manifestStart = lazyregexp.New(`(?m)^apiVersion:|\A\s*\{\s*"apiVersion"`)

// areGiven also takes manifests that were named with --config, since no config has an apiVersion.
func (m *manifestFlags) areGiven(g *globals) (bool, error) {
	if len(m.paths) > 0 {
		m.central = g.config
		return true, nil
	}
	isManifest := func(d source.Document) bool { return manifestStart.Match(d.Text) }
	info, err := os.Stat(g.config)
	canBeReadTwice := err == nil && (info.IsDir() || info.Mode().IsRegular())
	if canBeReadTwice && slices.ContainsFunc(files.Read(g.config).Documents, isManifest) {
		m.paths = []string{g.config}
		return true, nil
	}
	if m.namespace != "" || len(m.secrets) > 0 || len(m.hosts) > 0 {
		return false, usagef("--namespace, --secret and --route-host are for manifests; name those with --manifests")
	}
	return false, nil
}

// load returns a config that has only the manifests' journeys. willRun is not set if they are only to be judged.
func (m *manifestFlags) load(willRun bool) (c *config.Config, err error) {
	options := manifests.Options{Namespace: m.namespace, Hosts: m.hosts, StandIns: !willRun}
	if options.Secrets, err = readSecretFlags(m.secrets); err != nil {
		return nil, err
	}
	c = config.WithoutLimits(!willRun)
	if m.central != "" {
		if c, err = config.LoadForResources(m.central); err != nil {
			return nil, err
		}
	}
	var documents []source.Document
	for _, path := range m.paths {
		documents = append(documents, readManifests(path)...)
	}
	return withWarnings(manifests.Compile(c, documents, options))
}

func readManifests(path string) []source.Document {
	if path != "-" {
		if _, err := os.Stat(path); err != nil {
			return []source.Document{{Name: path, Err: err}}
		}
		return files.Read(path).Documents
	}
	const largest = 64 << 20
	text, err := io.ReadAll(io.LimitReader(os.Stdin, largest+1))
	if len(text) > largest {
		err = fmt.Errorf("it is larger than %d MiB", largest>>20)
	}
	return []source.Document{{Name: "stdin", Text: text, Err: err}}
}

// readSecretFlags takes no value itself, which would show in the list of processes. Its errors repeat none, in case one was given.
func readSecretFlags(flags []string) (map[string]map[string][]byte, error) {
	secrets := map[string]map[string][]byte{}
	for _, flag := range flags {
		reference, from, hasSource := strings.Cut(flag, "=")
		name, key, _ := strings.Cut(reference, "/")
		if !hasSource || name == "" || key == "" {
			return nil, usagef("--secret takes NAME/KEY=VARIABLE or NAME/KEY=@FILE")
		}
		value, isFound := os.LookupEnv(from)
		if path, isFile := strings.CutPrefix(from, "@"); isFile {
			text, err := os.ReadFile(path) //nolint:gosec // the user names a file of their own
			value, isFound = string(text), err == nil
		}
		if !isFound {
			return nil, usagef("--secret %s: after the =, put the name of a variable that is set, or @ and a file that can be read",
				reference)
		}
		if secrets[name] == nil {
			secrets[name] = map[string][]byte{}
		}
		secrets[name][key] = []byte(value)
	}
	return secrets, nil
}

func (m *manifestFlags) validate() error {
	c, err := m.load(false)
	if err != nil {
		return err
	}
	fmt.Printf("The manifests are valid: %s, %s\n", humanize.Count(len(c.Journeys), "journey"), humanize.Count(len(c.Services), "service"))
	if m.central == "" {
		fmt.Println("Not checked: the limits, and which hosts they may reach. " +
			"For that: probe validate -f MANIFESTS --config CENTRAL-CONFIG")
	}
	return nil
}
