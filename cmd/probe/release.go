package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/store"
)

func releaseCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use: "release JOURNEY", Short: "Lift a journey's quarantine, or end its debt", Args: cobra.ExactArgs(1),
		Long: "Lift a journey's quarantine. " +
			"Fix the server first: if it still ignores the dry-run marker, the next run is another real write.\n\n" +
			"For a journey that is not quarantined, end its debt without a proof. Undo the write yourself first: probe forgets it.",
		RunE: func(command *cobra.Command, args []string) error {
			err := g.release(command.Context(), args[0])
			if errors.Is(err, check.ErrNotQuarantined) {
				return usagef("%w", err)
			}
			if err != nil {
				return err
			}
			fmt.Printf("Released %s. Any journey that this had stopped runs again at its next scheduled time.\n", args[0])
			return nil
		},
	}
}

// release changes the database itself if it is here and no probe has it open. Otherwise it asks the running probe.
func (g *globals) release(ctx context.Context, journey string) error {
	if path, isLocal := g.localConfig(); isLocal {
		if err := check.Release(ctx, path, journey); !errors.Is(err, store.ErrInUse) {
			return err
		}
	}
	c, err := g.client()
	if err != nil {
		return err
	}
	return c.Do(ctx, "journeys", journey, "release")
}
