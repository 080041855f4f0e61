package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"
)

const probeBrowserConfig = `listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0'}
storage: {path: probe.db}
browser: {path: %q, sandbox: off}
journeys:
  - name: %s
    service: %s
    base_url: %s
    every: %s
    timeout: 30s
    tls: {ca: %q}
    steps:
      - browser:
          url: /shop
          do:
            - click: {role: button, name: Buy now}
            - fill: {label: Email, value: probe@example.com}
            - see: Total 19.99
            - click: {role: button, name: Place order}
          requests:
            - {url: /quote, read_only: calculates the total}
            - {url: /orders, stop: true, expect: json.total > 0}
        expect: size(page.errors) == 0
`

// Playwright's sandbox is off by default, and it records no trace, video or screenshot.
const playwrightConfig = `module.exports = {
  workers: 1,
  reporter: 'dot',
  use: {
    baseURL: %q,
    ignoreHTTPSErrors: true,
    viewport: {width: 1280, height: 800},
    launchOptions: {
      executablePath: %q,
      args: ['--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
    },
  },
};
`

const playwrightJourney = `const {test, expect} = require('@playwright/test');

test('buy a mug', async ({page}) => {
  const errors = [];
  page.on('pageerror', error => errors.push(error));
  await page.route('**/orders', route => route.abort());
  expect((await page.goto('shop')).ok()).toBe(true);
  await page.getByRole('button', {name: 'Buy now'}).click();
  await page.getByLabel('Email').fill('probe@example.com');
  await expect(page.getByText('Total 19.99')).toBeVisible();
  const order = page.waitForRequest('**/orders');
  await page.getByRole('button', {name: 'Place order'}).click();
  expect((await order).postDataJSON().total).toBeGreaterThan(0);
  expect(errors).toEqual([]);
});
`

// browsing is what a contender's whole tree of processes has used for some runs of the browser journey.
type browsing struct {
	treeUsage
	outcomes
}

func (r browsing) millisecondsPerRun() float64 { return milliseconds(r.CPU) / float64(r.Runs) }

func (r browsing) peakBytes() float64 {
	if r.Runs == 0 {
		return unknown
	}
	return float64(r.PeakPSS)
}

func (b *bench) besidePlaywright(ctx context.Context) error {
	l := load{Journeys: 1, PerService: 1, Every: max(b.every/10, 100*time.Millisecond), TLS: true}
	var rows [][]string
	var failures error
	add := func(name string, browse func(*trial) (browsing, error)) (r browsing) {
		// Its runs take as long as they take, so each adds to the trial's time.
		who := contender{name: name, start: func(*trial) error { return nil }, stagger: time.Duration(b.browserRuns) * 5 * time.Second}
		err := b.try(ctx, who, l, func(t *trial) (err error) {
			r, err = browse(t)
			return err
		})
		if err != nil {
			failures = errors.Join(failures, err)
			return browsing{}
		}
		rows = append(rows, []string{
			name, inMilliseconds.format(r.millisecondsPerRun()), inMegabytes.format(r.peakBytes()),
			whole(int(r.Runs)), percent(float64(r.Passed) / float64(r.Runs)),
		})
		return r
	}
	var ours, peer browsing
	if b.chromium != "" {
		ours = add("probe", b.browseWithProbe)
		if b.playwright != "" {
			peer = add("`playwright test` for each run", b.browseWithPlaywright)
		}
		b.report.table("A browser journey", "Two clicks, a field, a quote and an order that is stopped, over TLS. All processes count.",
			[]string{"", "CPU per run", "Peak PSS", "Runs", "Passed"}, rows)
	}
	b.report.atMostTimes("CPU per browser run, against Playwright",
		ours.millisecondsPerRun(), peer.millisecondsPerRun(), 0.5, inMilliseconds)
	b.report.atMostTimes("Peak PSS of a browser run, against Playwright", ours.peakBytes(), peer.peakBytes(), 1, inMegabytes)
	return failures
}

// browseWithProbe counts probe's whole life, so the start and the end of probe and its browser are shared among the runs.
func (b *bench) browseWithProbe(t *trial) (r browsing, err error) {
	t.database = filepath.Join(t.folder, "probe.db")
	config := fmt.Sprintf(probeBrowserConfig, b.chromium, journeyName(0), serviceName(0), t.site.baseURL(t.load, 0), t.Every, t.site.CA)
	if err := t.write("probe.yaml", config+b.probeConfig+"\n"); err != nil {
		return r, err
	}
	t.process, err = t.launchMetered(nil, b.probe, "run", "--config", "probe.yaml")
	if err != nil {
		return r, err
	}
	err = poll(t.ctx, func() (bool, error) {
		select {
		case <-t.process.exited:
			return false, t.process.failure()
		default:
		}
		seen, err := getJSON[arrivals](t.ctx, t.site.Control+"/arrivals")
		return err == nil && len(seen[0]) >= b.browserRuns, err
	})
	if err != nil {
		return r, err
	}
	if err := t.process.command.Process.Signal(syscall.SIGTERM); err != nil {
		return r, err
	}
	r.treeUsage, err = t.process.treeUsage()
	if err != nil {
		return r, err
	}
	var stored result
	if err := readDatabase(t, &stored); err != nil {
		return r, err
	}
	if stored.Passed == 0 {
		return r, fmt.Errorf("none of its %d runs passed: %s", stored.Runs, stored.warnings)
	}
	r.outcomes = stored.outcomes
	return r, nil
}

// browseWithPlaywright makes fewer runs, since each is like the last. The first fills Playwright's cache, and is not counted.
func (b *bench) browseWithPlaywright(t *trial) (r browsing, err error) {
	config := fmt.Sprintf(playwrightConfig, t.site.baseURL(t.load, 0)+"/", b.chromium)
	if err := errors.Join(t.write("playwright.config.js", config), t.write("buy.spec.js", playwrightJourney)); err != nil {
		return r, err
	}
	modules := filepath.Dir(filepath.Dir(b.playwright)) // npm puts the program in node_modules/.bin
	env := []string{"NODE_PATH=" + modules, "PWTEST_CACHE_DIR=" + filepath.Join(t.folder, "cache")}
	for run := range 1 + max(1, b.browserRuns/5) {
		p, err := t.launchMetered(env, b.playwright, "test")
		if err != nil {
			return r, err
		}
		used, err := p.treeUsage()
		if err != nil {
			return r, err
		}
		if run > 0 {
			r.CPU += used.CPU
			r.PeakPSS = max(r.PeakPSS, used.PeakPSS)
			r.Runs++
			r.Passed++ // it exits with 1 otherwise
		}
	}
	return r, nil
}
