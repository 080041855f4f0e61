package metrics

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/fleet/shard"
)

// Options shape /metrics.
type Options struct {
	// Location, unless it is empty, labels every metric of probe's own.
	Location string
	Shard    shard.Shard
	// Role labels them too, in a fleet. A hub's metrics are of all locations, so it leaves out its own.
	Role census.Role
	// PerService adds up each service's journeys.
	PerService bool
}

const (
	mostScrapes = 4
	// A registry gathers a whole scrape before it writes any, which for 10,000 journeys takes more memory than all
	// the rest of probe. So the series of services and journeys are written a batch at a time.
	seriesInABatch = 256
)

type handler struct {
	*Metrics
	Options
	own     prometheus.Gatherer
	labels  prometheus.Labels
	scrapes chan struct{}
}

// Handler serves /metrics, in the text format.
func (m *Metrics) Handler(options Options) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	labels := prometheus.Labels{}
	if options.Role != "" {
		labels["fleet_role"] = string(options.Role)
	}
	if options.Location != "" && options.Role != census.Hub {
		labels["location"] = options.Location
	}
	labelled := prometheus.WrapRegistererWith(labels, registry)
	labelled.MustRegister(m, m.lateness, m.panics)
	if own := options.Shard; own.Count > 0 {
		labelled.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "probe_shard_info", Help: "Always 1.",
			ConstLabels: prometheus.Labels{"shard": strconv.Itoa(own.Index), "shards": strconv.Itoa(own.Count)},
		}, func() float64 { return 1 }))
	}
	return &handler{Metrics: m, Options: options, own: registry, labels: labels, scrapes: make(chan struct{}, mostScrapes)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case h.scrapes <- struct{}{}:
		defer func() { <-h.scrapes }()
	default:
		http.Error(w, "Too many scrapes at once.", http.StatusServiceUnavailable)
		return
	}
	own, err := h.own.Gather()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Vary", "Accept-Encoding")
	out := io.Writer(w)
	if accepted := r.Header.Get("Accept-Encoding"); strings.Contains(accepted, "gzip") && !strings.Contains(accepted, "gzip;q=0") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer func() { _ = zipped.Close() }()
		out = zipped
	}
	_ = h.write(out, own) // an error means that the scraper has gone
}

// write writes the series of probe as a whole, and then those of its services and journeys.
func (h *handler) write(w io.Writer, own []*dto.MetricFamily) error {
	for _, f := range own {
		if _, err := expfmt.MetricFamilyToText(w, f); err != nil {
			return err
		}
	}
	services := h.source.Services()
	for _, f := range families {
		if err := h.writeFamily(w, f, services); err != nil {
			return err
		}
	}
	return nil
}

func (h *handler) writeFamily(w io.Writer, f family, services []alerting.ServiceStatus) error {
	desc := prometheus.NewDesc(f.name, f.help, f.labels, h.labels)
	b := batches{out: w, family: &dto.MetricFamily{Name: &f.name, Help: &f.help}}
	for i := 0; i < len(services) && b.err == nil; i++ {
		h.collect(b.add, f, desc, &services[i], h.PerService)
	}
	b.flush()
	return b.err
}

// batches writes one family in parts.
type batches struct {
	out    io.Writer
	family *dto.MetricFamily
	text   bytes.Buffer
	begun  bool
	err    error
}

func (b *batches) add(metric prometheus.Metric) {
	series := &dto.Metric{}
	b.err = cmp.Or(b.err, metric.Write(series))
	b.family.Metric = append(b.family.Metric, series)
	if len(b.family.Metric) == seriesInABatch {
		b.flush()
	}
}

func (b *batches) flush() {
	all := b.family.GetMetric()
	defer func() { b.family.Metric = all[:0] }()
	if len(all) == 0 || b.err != nil {
		return
	}
	b.family.Type = typeOf(all[0]).Enum()
	b.text.Reset()
	_, b.err = expfmt.MetricFamilyToText(&b.text, b.family)
	if b.err != nil {
		return
	}
	text := b.text.Bytes()
	for b.begun && text[0] == '#' { // HELP and TYPE may come only once
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	b.begun = true
	_, b.err = b.out.Write(text)
}

func typeOf(series *dto.Metric) dto.MetricType {
	switch {
	case series.GetCounter() != nil:
		return dto.MetricType_COUNTER
	case series.GetHistogram() != nil:
		return dto.MetricType_HISTOGRAM
	default:
		return dto.MetricType_GAUGE
	}
}
