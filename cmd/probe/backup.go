package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/store"
)

func backupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy the database to a new file, also while probe runs", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return backUp(command.Context(), g, args[0]) },
	}
}

func backUp(ctx context.Context, g *globals, file string) error {
	path, _ := g.configPath()
	process, err := config.LoadProcess(path)
	if err != nil {
		return err
	}
	db, err := store.OpenShared(ctx, process.Storage.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return usagef("there is no database at %s; run this where probe runs, with its config", process.Storage.Path)
	}
	if err != nil {
		return err
	}
	err = errors.Join(db.Backup(ctx, file), db.Close())
	switch {
	case errors.Is(err, fs.ErrExist):
		return usagef("%s exists, and is left as it is; name a new file", file)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return usagef("cannot create %s; name a file in a folder that exists and can be written", file)
	case err != nil:
		return fmt.Errorf("no backup was made: %w", err)
	}
	fmt.Printf("Copied %s to %s\n", process.Storage.Path, file)
	return nil
}
