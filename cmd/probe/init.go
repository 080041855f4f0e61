package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/notify/slack"
)

func initCommand(g *globals) *cobra.Command {
	var wantsManifest bool
	var fromCluster clusterStart
	command := &cobra.Command{
		Use: "init [URL]", Short: "Write a config to start from, and send nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if wantsManifest {
				return printSlackManifest(strings.Join(args, ""))
			}
			if fromCluster != (clusterStart{}) {
				return fromCluster.write(command.Context(), g, args)
			}
			address := "https://example.com/"
			every := "5m" // seldom, since it is somebody else's server
			if len(args) > 0 {
				address = args[0]
				every = "10s"
			}
			text, err := config.Starter(address, every)
			if err != nil {
				return usagef("%w", err)
			}
			return g.writeStarter(text, "")
		},
	}
	command.Flags().BoolVar(&wantsManifest, "slack-manifest", false,
		"print a Slack app's manifest instead, for Socket Mode or, if URL is the dashboard's, for calls to it")
	fromCluster.addFlags(command)
	return command
}

func (g *globals) writeStarter(text []byte, remark string) error {
	path, _ := g.configPath()
	if err := writeNew(path, text); errors.Is(err, fs.ErrExist) {
		return usagef("%s exists, and is left as it is; name another file with --config", path)
	} else if err != nil {
		return usagef("%w; name a file that can be written with --config", err)
	}
	flag := ""
	if g.config != "" {
		flag = fmt.Sprintf(" --config %q", g.config)
	}
	fmt.Printf("Wrote %s%s. Try it with: probe check%s\n", path, remark, flag)
	return nil
}

func printSlackManifest(adminURL string) error {
	if u, err := url.Parse(adminURL); adminURL != "" && (err != nil || u.Scheme != "https" || u.Host == "") {
		return usagef("Slack calls only an https URL; give the dashboard's, or leave it out to use Socket Mode")
	}
	_, err := os.Stdout.Write(slack.Manifest(adminURL))
	return err
}

// writeNew refuses to replace a file, and leaves none behind if it fails.
func writeNew(path string, text []byte) error {
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) //nolint:gosec // the image's user must read it
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
