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

// readEvidence must come after readReadiness, which decides whether pods can be found. So can those of a namespace's service.
func (d *serviceDraft) readEvidence(o *object, ofNamespace bool) {
	d.Deadline = o.get("deadline", scalar, "How long its callers wait, for probe audit.", "5s").duration(0, time.Millisecond)
	for _, e := range o.get("dependency_timeouts", dictionary, "How long it waits for what it calls, for probe audit.").entries() {
		d.DependencyTimeouts = append(d.DependencyTimeouts, DependencyTimeout{e.key, e.duration(0, time.Millisecond)})
	}

	d.Pods.Sample = defaultSample
	pods := o.get("pods", scalar|mapping, "Runs straight at its pods.", "off")
	if !pods.isText() {
		pods.object("pods", func(o *object) { d.Pods = readPods(o) })
	} else if !pods.boolean(true) {
		d.Pods.Sample = 0
	}
	hasPods := d.Kubernetes != nil || ofNamespace || len(d.Pods.Listed) > 0
	if pods.present() && !hasPods && d.Pods.Sample > 0 && len(d.Gate.Addresses) == 0 {
		pods.problemf("probe has no way to find these pods; add readiness.kubernetes, or list them under pods.list")
	}
	d.podSteps = o.at("pods", "steps")

	sources := o.get("signals", mappings, "Metrics to read when it has an incident. Each has a source, and a preset, a metric or a query.")
	for _, v := range sources.list() {
		v.object("a signal", func(o *object) { d.addSignals(readSignalSource(o, hasPods)) })
	}
}

func readPods(o *object) evidence.PodOptions {
	options := evidence.PodOptions{
		Sample: o.get("sample", scalar, "How many are asked.", "5").integer(defaultSample, 1, 20),
		Port:   o.get("port", scalar, "The name or number of the customers' port.").name(),
		Scheme: choice(o.get("scheme", scalar, "If not as the URL says.", "http", "https"), "", "http", "https"),
		Steps:  each(o.get("steps", scalars, "The steps that go to the pod."), value.name),
		Every:  o.get("every", scalar, "Also asks one pod at this interval.").duration(0, shortestInterval),
	}
	taken := names{}
	for _, v := range o.get("list", scalars|mappings, "Pods outside Kubernetes. Each is an address, or a mapping.").list() {
		if v.isText() {
			options.Listed = append(options.Listed, readiness.Pod{Name: taken.claim("pod", v), Address: v.podAddress()})
		} else {
			v.object("a pod", func(o *object) { options.Listed = append(options.Listed, readPod(o, taken)) })
		}
	}
	return options
}

func readPod(o *object, taken names) readiness.Pod {
	address := o.need("address", scalar, "A host and port.", "10.0.0.7:8080")
	name := o.get("name", scalar, "The default is the address.")
	if !name.present() {
		name = address
	}
	return readiness.Pod{
		Name:         taken.claim("pod", name),
		Address:      address.podAddress(),
		ReadinessURL: o.get("readiness_url", scalar, "Which of the readiness URLs is its own.").url(),
		Version:      o.get("version", scalar, "As evidence.").name(),
		Node:         o.get("node", scalar, "As evidence.").name(),
		Zone:         o.get("zone", scalar, "As evidence.").name(),
	}
}

func (v value) podAddress() string {
	host, ok := hostBeforePort(v.word())
	if v.present() && (!ok || host == "") {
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
			host, _, _ := net.SplitHostPort(p.Address)
			if p.ReadinessURL == u.String() {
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
	urls := o.get("urls", scalars, "Metrics pages.")
	port := o.get("port", scalar, "Instead of urls: a port of each pod.")
	server := o.get("prometheus", scalar, "Instead of urls: a server, for a query.")
	source := signals.Source{
		URLs:       each(urls, value.url),
		Port:       port.integer(0, 1, 65535),
		Prometheus: server.url(),
		Header:     o.get("headers", dictionary, "Sent with each request.").header(),
		Every:      o.get("every", scalar, "The time between reads.", "10s").duration(10*time.Second, shortestInterval),
	}
	o.oneOf(urls, port, server)
	if port.present() && !hasPods {
		port.problemf("port means a port of the service's pods, which probe has no way to find; " +
			"add readiness.kubernetes or pods.list, or give urls")
	}

	presetNames := slices.Sorted(maps.Keys(signals.Presets))
	preset := o.get("preset", scalar, "Signals for a known kind of server.", presetNames...)
	metric := o.get("metric", scalar, "A selector.")
	query := o.get("query", scalar, "PromQL.")
	if o.oneOf(preset, metric, query) && server.present() != query.present() {
		o.problemf("query and prometheus go together; a preset or a metric is read from urls or a port")
	}
	chosen := signals.Presets[choice(preset, "", presetNames...)]
	path := cmp.Or(o.get("path", scalar, "With port.", "/metrics").text(), chosen.Path, "/metrics")
	source.Path = "/" + strings.TrimPrefix(path, "/")
	source.Signals = chosen.Signals
	if !preset.present() {
		source.Signals = []signals.Signal{readSignal(o, metric, query)}
	}
	return source
}

func readSignal(o *object, metric, query value) signals.Signal {
	name := o.get("name", scalar, "What alerts call it.")
	o.reportIfMissing(name, "queued jobs")
	per := o.get("per", scalar, "A selector to divide by.")
	s := signals.Signal{
		Name:   name.name(),
		Metric: metric.selector(),
		Per:    per.selector(),
		Query:  query.text(),
		Rate:   o.get("rate", scalar, "For a counter.", "true").boolean(false),
		By:     o.get("by", scalar, "A label to split by.").name(),
		Unit:   signals.Number,
	}
	s.Split = s.By != ""
	s.Above = o.get("above", scalar, "A threshold.", "90%").threshold(&s.Unit)
	s.Below = o.get("below", scalar, "A threshold.").threshold(&s.Unit)
	if per.present() && !s.Rate && s.Unit != signals.Seconds {
		s.Unit = signals.OutOf
	}
	unit := o.get("unit", scalar, "How it is shown.", string(signals.Number), string(signals.Seconds), string(signals.Percent))
	s.Unit = choice(unit, s.Unit, signals.Number, signals.Seconds, signals.Percent)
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

// threshold takes a number, a percentage or a duration, and sets the unit for the last two.
func (v value) threshold(unit *signals.Unit) *float64 {
	if !v.present() {
		return nil
	}
	if n, err := strconv.ParseFloat(v.word(), 64); err == nil {
		return &n
	}
	if v.isPercentage() {
		*unit = signals.Percent
		return new(v.percentage(0, 100))
	}
	*unit = signals.Seconds
	return new(v.duration(0, 0).Seconds())
}

func (s *sections) readTracing(c *Config) {
	s.single("tracing").object("tracing", func(o *object) {
		link := o.get("url", scalar, "A link to a trace, with {trace_id} in it.")
		link.parsedURL() // only to check it: writing it out again would escape the braces
		if link.present() && !strings.Contains(link.text(), "{trace_id}") {
			link.problemf("url needs {trace_id} where the id goes, such as https://jaeger.example.com/trace/{trace_id}")
		}
		c.TraceURL = strings.TrimSpace(link.text())
		o.get("otlp", mapping, "Exports probe's own spans.").object("otlp", func(o *object) {
			c.OTLP = &tracing.Options{
				URL:    o.need("url", scalar, "An OTLP/HTTP collector.", "http://collector:4318").parsedURL(),
				Header: o.get("headers", dictionary, "Sent with each export.").header(),
			}
		})
	})
}
