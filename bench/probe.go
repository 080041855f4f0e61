package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/checkpoints"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

const (
	oneStep = `      - {url: %q, expect: ["json.price > 0"]}
`
	threeSteps = `      - name: login
        method: POST
        url: %[1]s/login
        json: {user: probe}
        read_only: opens a session and writes no business data
        capture: {token: json.token}
      - name: product
        url: %[1]s/product
        headers: {Authorization: "Bearer {{ vars.token }}"}
        expect: ["json.price > 0"]
      - name: checkout
        method: POST
        url: %[1]s/checkout
        headers: {Authorization: "Bearer {{ vars.token }}"}
        json: {sku: A1, quantity: 1}
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}
        expect: ["json.price > 0"]
`
)

var probeListeners = regexp.MustCompile(`dashboard=(\S+) status_page=(\S+) `)

// ours is probe, with a database that seed has filled unless it is nil.
func (b *bench) ours(seed func(*seeder)) contender {
	return contender{name: "probe", stores: "every run, rollups and incidents", start: func(t *trial) (err error) {
		t.database = filepath.Join(t.folder, "probe.db")
		if seed != nil {
			if err := seedDatabase(t, b.days, seed); err != nil {
				return fmt.Errorf("seed the history: %w", err)
			}
		}
		if err := t.write("probe.yaml", probeConfig(t.load, t.site)+b.probeConfig+"\n"); err != nil {
			return err
		}
		t.process, err = t.launch(b.probe, nil, "run", "--config", "probe.yaml")
		if err != nil {
			return err
		}
		urls, err := t.process.await(t.ctx, probeListeners)
		if err != nil {
			return err
		}
		t.admin = urls[1]
		t.public = urls[2]
		t.finish = func(r *result) error { return finishProbe(t, r) }
		return nil
	}}
}

func probeConfig(l load, s site) string {
	var config strings.Builder
	config.WriteString("listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0'}\nstorage: {path: probe.db}\n")
	fmt.Fprintf(&config, "defaults:\n  every: %s\n  timeout: %s\n", l.Every, l.timeout())
	if l.Reuse {
		config.WriteString("  connections: reuse\n")
	}
	if l.Punctual {
		config.WriteString("  jitter: 0%\n")
	}
	if l.TLS {
		fmt.Fprintf(&config, "  tls: {ca: %q}\n", s.CA)
	}
	if l.Public {
		config.WriteString("services:\n")
		for service := range l.services() {
			fmt.Fprintf(&config, "  - {name: %s, public: true}\n", serviceName(service))
		}
	}
	config.WriteString("journeys:\n")
	for journey := range l.Journeys {
		fmt.Fprintf(&config, "  - name: %s\n    service: %s\n    steps:\n", journeyName(journey), serviceName(l.service(journey)))
		if l.TLS {
			fmt.Fprintf(&config, threeSteps, s.baseURL(l, journey))
		} else {
			fmt.Fprintf(&config, oneStep, s.priceURL(l, journey))
		}
	}
	return config.String()
}

// finishProbe charges each run its share of writing the rollups, which a short window would miss, and takes the
// outcomes from the database, which shows that they were stored.
func finishProbe(t *trial, r *result) error {
	missedRollups := time.Since(t.process.started) < checkpoints.Every
	stopping, err := t.stop()
	if err != nil {
		return err
	}
	if state := t.process.command.ProcessState; !state.Success() {
		lines := strings.Split(strings.TrimSpace(t.process.printed()), "\n")
		warning := fmt.Sprintf("stopped with %s, so the share of its rollups may be too low: `%s`", state, lines[len(lines)-1])
		r.warnings = append(r.warnings, warning)
	}
	if missedRollups {
		runs := float64(t.Journeys) * float64(checkpoints.Every) / float64(t.Every)
		r.rollupCPU = microseconds(stopping.cpu) / runs
		r.cpuPerRun += r.rollupCPU
		r.writtenPerRun += float64(stopping.written) / runs
	}
	return readDatabase(t, r)
}

func readDatabase(t *trial, r *result) error {
	db, err := store.Open(t.ctx, store.Options{Path: t.database})
	if err != nil {
		return err
	}
	return errors.Join(readOutcomes(t, db, r), db.Close(t.ctx))
}

func readOutcomes(t *trial, db *store.Store, r *result) error {
	for service := range t.services() {
		if t.hangs(service * t.PerService) {
			continue
		}
		query := alerting.RollupQuery{Service: serviceName(service), Daily: true, From: t.process.started, To: time.Now()}
		days, err := db.Rollups(t.ctx, query)
		if err != nil {
			return err
		}
		for _, day := range days {
			r.Runs += day.Runs
			r.Passed += day.Runs - day.Failed
		}
	}
	if r.Passed < r.Runs {
		return warnOfFailures(t, db, r)
	}
	return nil
}

// warnOfFailures quotes one failed run, of a journey that was not meant to hang.
func warnOfFailures(t *trial, db *store.Store, r *result) error {
	for journey := range t.Journeys {
		bad, err := db.Runs(t.ctx, alerting.RunQuery{Journey: journeyName(journey), OnlyBad: true, Limit: 1})
		if err != nil {
			return err
		}
		if len(bad) > 0 && bad[0].Failure != nil && !t.hangs(journey) {
			f := bad[0].Failure
			failed := counted(int(r.Runs-r.Passed), "run")
			r.warnings = append(r.warnings, fmt.Sprintf("had %s fail, one at %s with `%s`", failed, humanize.Step(f.Step), f.Message))
			break
		}
	}
	return nil
}
