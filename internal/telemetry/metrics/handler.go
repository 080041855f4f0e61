package metrics

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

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
	bufferSize  = 64 << 10
)

type handler struct {
	*Metrics
	Options
	own    prometheus.Gatherer
	labels prometheus.Labels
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
	return &handler{Metrics: m, Options: options, own: registry, labels: labels}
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
	out := bufio.NewWriterSize(w, bufferSize)
	for _, f := range own {
		if _, err := expfmt.MetricFamilyToText(out, f); err != nil {
			return err
		}
	}
	role, location := labelIfAny("fleet_role", h.labels["fleet_role"]), labelIfAny("location", h.labels["location"])
	services := h.states()
	for i := range families {
		if err := h.writeFamily(&text{out: out, role: role, location: location, family: &families[i]}, services); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (h *handler) writeFamily(out *text, services []serviceState) error {
	var sum totals
	for i := 0; i < len(services) && out.err == nil; i++ {
		h.writeService(out, &services[i], &sum)
	}
	return out.err
}

// writeService writes one service's series of a family. sum is room to work in.
func (h *handler) writeService(out *text, s *serviceState, sum *totals) {
	f := out.family
	out.service = s.name
	switch {
	case f.ofService != nil:
		f.ofService(out, s)
	case f.ofJourney != nil:
		for i := range s.journeys {
			out.journey = s.journeys[i].name
			f.ofJourney(out, &s.journeys[i])
		}
	case h.PerService: // the journey's name stays empty
		h.addUp(sum, s.journeys)
		f.ofCounts(out, sum)
	default:
		for i := range s.journeys {
			out.journey = s.journeys[i].name
			h.addUp(sum, s.journeys[i:i+1])
			f.ofCounts(out, sum)
		}
	}
}
