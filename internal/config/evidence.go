package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/telemetry/tracing"
)

const defaultSample = 5

// readEvidence follows readiness, which decides whether pods can be found.
func (d *serviceDraft) readEvidence(o *object) {
	d.Deadline = o.get("deadline").duration(0, time.Millisecond)
	for _, e := range o.get("dependency_timeouts").entries() {
		d.DependencyTimeouts = append(d.DependencyTimeouts, DependencyTimeout{e.key, e.duration(0, time.Millisecond)})
	}
	d.Pods.Sample = defaultSample
	pods := o.get("pods")
	if pods.present() && pods.describe() == "text" {
		if !pods.boolean(true) {
			d.Pods.Sample = 0
		}
	} else {
		pods.object("pods", func(o *object) { d.Pods = readPods(o) })
	}
	hasPods := d.Kubernetes != nil || len(d.Pods.Listed) > 0
	if pods.present() && !hasPods && d.Pods.Sample > 0 {
		pods.problemf("probe has no way to find these pods; add readiness.kubernetes, or list them under pods.list")
	}
	d.podSteps = o.at("pods", "steps")
	for _, v := range o.get("signals").list() {
		v.object("a signal", func(o *object) { d.addSignals(readSignalSource(o, hasPods)) })
	}
}

func readPods(o *object) evidence.PodOptions {
	options := evidence.PodOptions{
		Sample: o.get("sample").integer(defaultSample, 1, 20), Port: o.get("port").name(), Scheme: choice(o.get("scheme"), "", "http", "https"),
		Steps: each(o.get("steps"), value.name), Every: o.get("every").duration(0, shortestInterval),
	}
	taken := names{}
	for _, v := range o.get("list").list() {
		if v.describe() == "text" {
			options.Listed = append(options.Listed, readiness.Pod{Name: taken.claim("pod", v), Address: v.hostAndPort()})
			continue
		}
		v.object("a pod", func(o *object) {
			name, address := o.get("name"), o.need("address", "10.0.0.7:8080")
			if !name.present() {
				name = address
			}
			options.Listed = append(options.Listed, readiness.Pod{
				Name: taken.claim("pod", name), Address: address.hostAndPort(), ReadinessURL: o.get("readiness_url").url(),
				Version: o.get("version").name(), Node: o.get("node").name(), Zone: o.get("zone").name(),
			})
		})
	}
	return options
}

func (v value) hostAndPort() string {
	host, port, err := net.SplitHostPort(v.word())
	if _, badPort := strconv.ParseUint(port, 10, 16); v.present() && (err != nil || badPort != nil || host == "") {
		v.spoilf("a pod's address is a host and port, such as 10.0.0.7:8080, not %s", v.typed())
	}
	return v.word()
}

// podNames ties each readiness URL to its listed pod: by readiness_url, or else by a host that only one pod has.
func podNames(urls []*url.URL, listed []readiness.Pod) []string {
	names := make([]string, len(urls))
	for i, u := range urls {
		var sameHost []string
		for _, p := range listed {
			if host, _, _ := net.SplitHostPort(p.Address); p.ReadinessURL == u.String() {
				names[i] = p.Name
			} else if strings.EqualFold(host, u.Hostname()) {
				sameHost = append(sameHost, p.Name)
			}
		}
		if names[i] == "" && len(sameHost) == 1 {
			names[i] = sameHost[0]
		}
	}
	return names
}

// addSignals merges sources that read the same pages, so that each page is fetched once.
func (d *serviceDraft) addSignals(source signals.Source) {
	for i, s := range d.Signals {
		if slices.Equal(s.URLs, source.URLs) && s.Port == source.Port && s.Path == source.Path && s.Prometheus == source.Prometheus &&
			s.Every == source.Every && maps.EqualFunc(s.Header, source.Header, slices.Equal) {
			d.Signals[i].Signals = slices.Concat(s.Signals, source.Signals)
			return
		}
	}
	d.Signals = append(d.Signals, source)
}

func readSignalSource(o *object, hasPods bool) signals.Source {
	urls, port, server := o.get("urls"), o.get("port"), o.get("prometheus")
	preset, metric, query := o.get("preset"), o.get("metric"), o.get("query")
	source := signals.Source{
		URLs: each(urls, value.url), Port: port.integer(0, 1, 65535), Prometheus: server.url(),
		Header: o.get("headers").header(), Every: o.get("every").duration(10*time.Second, shortestInterval),
	}
	o.oneOf(urls, port, server)
	if port.present() && !hasPods {
		port.problemf("port means a port of the service's pods, which probe has no way to find; add readiness.kubernetes or pods.list, or give urls")
	}
	if o.oneOf(preset, metric, query) && server.present() != query.present() {
		o.problemf("query and prometheus go together; a preset or a metric is read from urls or a port")
	}
	chosen := signals.Presets[choice(preset, "", slices.Sorted(maps.Keys(signals.Presets))...)]
	source.Path = "/" + strings.TrimPrefix(cmp.Or(o.get("path").text(), chosen.Path, "/metrics"), "/")
	if source.Signals = chosen.Signals; !preset.present() {
		source.Signals = []signals.Signal{readSignal(o, metric, query)}
	}
	return source
}

func readSignal(o *object, metric, query value) signals.Signal {
	per, above, below := o.get("per"), o.get("above"), o.get("below")
	s := signals.Signal{
		Name: o.need("name", "queued jobs").name(), Metric: metric.selector(), Per: per.selector(), Query: query.text(),
		Rate: o.get("rate").boolean(false), By: o.get("by").name(), Unit: signals.Number,
	}
	s.Split = s.By != ""
	s.Above, s.Below = above.threshold(&s.Unit), below.threshold(&s.Unit)
	if per.present() && !s.Rate && s.Unit != signals.Seconds {
		s.Unit = signals.OutOf
	}
	s.Unit = choice(o.get("unit"), s.Unit, signals.Number, signals.Seconds, signals.Percent)
	if query.present() && (per.present() || s.Rate) {
		query.problemf("per and rate are for a metric; with a query, write them in PromQL")
	}
	return s
}

func (v value) selector() signals.Selector {
	s, err := signals.ParseSelector(v.text())
	if err != nil && v.present() {
		v.spoilf("%s is not usable: %v", v.typed(), err)
	}
	return s
}

// threshold takes a number, a percentage or a duration, and the last two tell the unit.
func (v value) threshold(unit *signals.Unit) *float64 {
	if !v.present() {
		return nil
	}
	if n, err := strconv.ParseFloat(v.word(), 64); err == nil {
		return &n
	}
	if *unit = signals.Percent; v.isPercentage() {
		return new(v.percentage(0, 100))
	}
	*unit = signals.Seconds
	return new(v.duration(0, 0).Seconds())
}

func (s *sections) readTracing(c *Config) {
	s.single("tracing").object("tracing", func(o *object) {
		link := o.get("url")
		// Parsed only to check it: writing it out again would escape the braces.
		if link.parsedURL(); link.present() && !strings.Contains(link.text(), "{trace_id}") {
			link.problemf("url needs {trace_id} where the id goes, such as https://jaeger.example.com/trace/{trace_id}")
		}
		c.TraceURL = strings.TrimSpace(link.text())
		o.get("otlp").object("otlp", func(o *object) {
			c.OTLP = &tracing.Options{URL: o.need("url", "http://collector:4318").parsedURL(), Header: o.get("headers").header()}
		})
	})
}
