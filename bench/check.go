package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// systemRoots is Debian's bundle. Both programs read it, as they would for a public site, with the target's root added.
const systemRoots = "/etc/ssl/certs/ca-certificates.crt"

func (b *bench) checkBesideCurl(ctx context.Context) (err error) {
	nobody := contender{name: "probe check and curl", start: func(*trial) error { return nil }}
	var rows [][]string
	for _, scheme := range []string{"HTTP", "HTTPS"} {
		l := load{Journeys: 1, PerService: 1, Every: b.every, TLS: scheme == "HTTPS"}
		err = errors.Join(err, b.try(ctx, nobody, l, func(t *trial) error {
			ours, curl, err := b.timeCommands(t)
			if err != nil {
				return err
			}
			rows = append(rows, []string{scheme, formatMilliseconds(ours), formatMilliseconds(curl)})
			b.report.atMostTimes("`probe check` over "+scheme+", against curl", milliseconds(ours), milliseconds(curl), 2, inMilliseconds)
			return nil
		}))
	}
	b.report.table("One URL, from start to exit", fmt.Sprintf("The median of %d starts each, in turns.", b.starts()),
		[]string{"", "`probe check`", "curl"}, rows)
	return err
}

func (b *bench) starts() int { return 10 * b.rounds }

// timeCommands returns the median time of each program.
func (b *bench) timeCommands(t *trial) (ours, curl time.Duration, err error) {
	roots, err := os.ReadFile(systemRoots)
	if err != nil {
		return 0, 0, err
	}
	if err := t.write("roots.pem", string(roots)+t.site.CA); err != nil {
		return 0, 0, err
	}
	url := t.site.priceURL(t.load, 0)
	commands := [][]string{{b.probe, "check", url}, {"curl", "--silent", "--show-error", "--fail", url}}
	times := make([][]time.Duration, len(commands))
	for range b.starts() {
		for i, words := range commands {
			took, err := timeCommand(t, words)
			if err != nil {
				return 0, 0, err
			}
			times[i] = append(times[i], took)
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	return percentile(times[0], 0.5), percentile(times[1], 0.5), nil
}

func timeCommand(t *trial, words []string) (time.Duration, error) {
	command := exec.CommandContext(t.ctx, words[0], words[1:]...) //nolint:gosec // the user names the programs
	command.Dir = t.folder
	command.Env = append(t.environment(), "SSL_CERT_FILE="+filepath.Join(t.folder, "roots.pem"))
	began := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", words[0], err, output)
	}
	return time.Since(began), nil
}
