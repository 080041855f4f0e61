package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/config"
)

func initCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "init [URL]", Short: "Write a config to start from, and send nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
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
			fmt.Printf("Wrote %s. Try it with: probe check%s\n", path, flag)
			return nil
		},
	}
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
