package main

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// The peers log only warnings, since probe logs nothing for a run either. Nobody's metrics are scraped in the window.

func gatus(binary string) contender {
	return contender{
		name: "Gatus", stores: "the last 100 runs of a check, and uptime", stagger: 222 * time.Millisecond,
		start: func(t *trial) error { return startGatus(t, binary) },
	}
}

func startGatus(t *trial, binary string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	t.admin = "http://127.0.0.1:" + port
	t.database = filepath.Join(t.folder, "gatus.db")
	if err := t.write("gatus.yaml", gatusConfig(t.load, t.site, port)); err != nil {
		return err
	}
	t.finish = func(r *result) error {
		metrics, err := get(t.ctx, t.admin+"/metrics")
		r.Passed = sumSeries(metrics, "gatus_results_total", `success="true"`)
		r.Runs = sumSeries(metrics, "gatus_results_total", "")
		return err
	}
	t.process, err = t.launch(binary, []string{"GATUS_CONFIG_PATH=gatus.yaml", "GATUS_LOG_LEVEL=WARN"})
	return err
}

func gatusConfig(l load, s site, port string) string {
	var config strings.Builder
	fmt.Fprintf(&config, "web: {address: 127.0.0.1, port: %s}\nmetrics: true\nstorage: {type: sqlite, path: gatus.db}\nendpoints:\n", port)
	for journey := range l.Journeys {
		fmt.Fprintf(&config, "  - {name: %s, group: %s, url: %q, interval: %s, conditions: ['[STATUS] == 200', '[BODY].price > 0']}\n",
			journeyName(journey), serviceName(l.service(journey)), s.priceURL(l, journey), l.Every)
	}
	return config.String()
}

// cloudprober has a probe for each check, which is what lets checks differ as journeys do. With asOne it has a single
// probe with many targets, which is cheaper.
func cloudprober(binary string, asOne bool) contender {
	name := "Cloudprober"
	if asOne {
		name += ", as one probe"
	}
	return contender{name: name, stores: "nothing", start: func(t *trial) error { return startCloudprober(t, binary, asOne) }}
}

func startCloudprober(t *trial, binary string, asOne bool) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	closed, err := freePort()
	if err != nil {
		return err
	}
	if err := t.write("ca.pem", t.site.CA); err != nil {
		return err
	}
	if err := t.write("cloudprober.cfg", cloudproberConfig(t.load, t.site, port, asOne)); err != nil {
		return err
	}
	t.finish = func(r *result) error {
		metrics, err := get(t.ctx, "http://127.0.0.1:"+port+"/metrics")
		r.Passed = sumSeries(metrics, "success", `ptype="http"`)
		r.Runs = sumSeries(metrics, "total", `ptype="http"`)
		return err
	}
	// It looks for a cloud's metadata server before it reads its flags, unless it is told where that is.
	env := []string{"GCE_METADATA_HOST=127.0.0.1:" + closed, "CLOUDPROBER_DISABLE_CLOUD_LOGGING=true"}
	t.process, err = t.launch(binary, env, "--config_file=cloudprober.cfg",
		"--cloud_metadata=none", "--disable_cloud_logging", "--disable_sys_metrics", "--min_log_level=WARNING")
	return err
}

func cloudproberConfig(l load, s site, port string, asOne bool) string {
	var config strings.Builder
	// Naming a surfacer turns off the default one that prints every result.
	fmt.Fprintf(&config, "host: \"127.0.0.1\"\nport: %s\nsurfacer { type: PROMETHEUS }\n", port)
	targets := 1
	if asOne {
		targets = l.Journeys
	}
	timeout := min(l.timeout(), l.Every).Milliseconds()
	betweenTargets := max(1, l.Every.Milliseconds()/int64(l.Journeys))
	trust := ""
	if l.TLS {
		trust = `tls_config { ca_cert_file: "ca.pem" }`
	}
	for first := 0; first < l.Journeys; first += targets {
		fmt.Fprintf(&config, `probe {
  name: %q
  type: HTTP
  interval_msec: %[2]d
  stats_export_interval_msec: %[2]d
  timeout_msec: %d
  http_probe { keep_alive: %t interval_between_targets_msec: %d %s }
  validator { name: "status" http_validator { success_status_codes: "200-299" } }
  validator { name: "price" json_validator { jq_filter: ".price > 0" } }
  targets {
`, journeyName(first), l.Every.Milliseconds(), timeout, l.Reuse, betweenTargets, trust)
		for journey := first; journey < first+targets; journey++ {
			fmt.Fprintf(&config, "    endpoint { name: %q url: %q }\n", journeyName(journey), s.priceURL(l, journey))
		}
		config.WriteString("  }\n}\n")
	}
	return config.String()
}

const mostScrapes = 256

const blackboxConfig = `modules:
  price:
    prober: http
    timeout: %s
    http: {preferred_ip_protocol: ip4, fail_if_body_json_not_matches_cel: "body.price > 0.0"}
`

// blackbox checks only when it is scraped, so the benchmark plays Prometheus, whose cost is not counted.
func blackbox(binary string) contender {
	return contender{
		name: "blackbox_exporter", stores: "nothing", stateless: true,
		start: func(t *trial) error { return startBlackbox(t, binary) },
	}
}

func startBlackbox(t *trial, binary string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	t.admin = "http://127.0.0.1:" + port
	if err := t.write("blackbox.yaml", fmt.Sprintf(blackboxConfig, t.timeout())); err != nil {
		return err
	}
	t.process, err = t.launch(binary, nil, "--config.file=blackbox.yaml", "--web.listen-address=127.0.0.1:"+port, "--log.level=warn")
	if err != nil {
		return err
	}
	err = poll(t.ctx, func() (bool, error) {
		_, err := get(t.ctx, t.admin+"/-/healthy")
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	scrapeBlackbox(t)
	return nil
}

// scrapeBlackbox asks for each check when it is due, until the trial ends.
func scrapeBlackbox(t *trial) {
	var passed, runs atomic.Int64
	t.background.Go(func() {
		t.pace(t.ctx, mostScrapes, func(journey int) {
			ctx, cancel := context.WithTimeout(t.ctx, t.timeout())
			defer cancel()
			address := t.admin + "/probe?module=price&target=" + url.QueryEscape(t.site.priceURL(t.load, journey))
			metrics, _ := get(ctx, address) // a failed scrape counts as a failed run
			runs.Add(1)
			passed.Add(sumSeries(metrics, "probe_success", ""))
		})
	})
	t.finish = func(r *result) error {
		r.Passed = passed.Load()
		r.Runs = runs.Load()
		return nil
	}
}
