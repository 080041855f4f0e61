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
	return contender{name: "probe", stores: "every run, rollups and incidents", start: func(t *trial) error {
		if seed != nil {
			t.database = t.databaseOf("probe")
			if err := seedDatabase(t, b.days, seed); err != nil {
				return fmt.Errorf("seed the history: %w", err)
			}
		}
		return b.startProbe(t, "")
	}}
}

// startProbe makes probe the trial's contender. keys are top-level YAML to add to its config.
func (b *bench) startProbe(t *trial, keys string) (err error) {
	t.database = t.databaseOf("probe")
	t.process, err = b.launchProbe(t, "probe", keys)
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
}

// launchProbe starts a probe with the trial's journeys. Its config and its database have the name.
func (b *bench) launchProbe(t *trial, name, keys string) (*process, error) {
	storage := fmt.Sprintf("storage: {path: %s.db}\n", name)
	if err := t.write(name+".yaml", storage+probeConfig(t.load, t.site)+keys+b.probeConfig+"\n"); err != nil {
		return nil, err
	}
	return t.launch(b.probe, nil, "run", "--config", name+".yaml")
}

func (t *trial) databaseOf(name string) string { return filepath.Join(t.folder, name+".db") }

func probeConfig(l load, s site) string {
	var config strings.Builder
	config.WriteString("listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0'}\n")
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
		if l.Checkout {
			fmt.Fprintf(&config, threeSteps, s.baseURL(l, journey))
		} else {
			fmt.Fprintf(&config, oneStep, s.priceURL(l, journey))
		}
	}
	return config.String()
}

// finishProbe takes the outcomes from the database, which shows that they were stored.
func finishProbe(t *trial, r *result) error {
	if err := stopProbe(t, r, t.Journeys); err != nil {
		return err
	}
	return readDatabase(t, r)
}

// stopProbe charges each run its share of writing the rollups, which a short window would miss.
func stopProbe(t *trial, r *result, runsPerInterval int) error {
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
		runs := float64(runsPerInterval) * float64(checkpoints.Every) / float64(t.Every)
		r.rollupCPU = microseconds(stopping.cpu) / runs
		r.cpuPerRun += r.rollupCPU
		r.writtenPerRun += float64(stopping.written) / runs
	}
	return nil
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
