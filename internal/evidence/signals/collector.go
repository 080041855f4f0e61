package signals

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/humanize"
)

const (
	mostPods = 10
	// mostSeries is the limit for each signal, so that one with many labels cannot crowd out the others.
	mostSeries = 20
	// mostPoints is six hours at the default interval.
	mostPoints = 2160
	// forgetAfter is when a series that is not reported any more is dropped, to make room for others.
	forgetAfter = 24 * time.Hour
)

// Collector reads one service's signals. Its methods are safe for concurrent use.
type Collector struct {
	sources []Source
	// hosts lists the addresses of the service's pods.
	hosts func() []string

	mu     sync.Mutex
	series []Series
	gaps   [][]string // by source
}

// NewCollector returns a collector that has read nothing yet.
func NewCollector(sources []Source, hosts func() []string) *Collector {
	return &Collector{sources: sources, hosts: hosts, gaps: make([][]string, len(sources))}
}

// Snapshot returns the history. Its points are shared: do not modify them.
func (c *Collector) Snapshot() Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Snapshot{Series: slices.Clone(c.series), Gaps: slices.Concat(c.gaps...)}
}

// Run reads until ctx ends. Each source has a goroutine of its own, so one that hangs costs only its own evidence.
func (c *Collector) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reading := panics.Group{Cancel: cancel}
	for i, source := range c.sources {
		reading.Go(func() { c.follow(ctx, i, source) })
	}
	reading.Wait()
}

// follow reads the source with this index until ctx ends.
func (c *Collector) follow(ctx context.Context, index int, source Source) {
	previous := map[string]scraped{}
	wait := rand.N(min(source.Every, 2*time.Second))
	for sleep.Jittered(ctx, wait) {
		var gaps []string
		if source.Prometheus != "" {
			gaps = c.query(ctx, source)
		} else {
			previous, gaps = c.scrape(ctx, source, previous)
		}
		c.mu.Lock()
		c.gaps[index] = gaps
		c.mu.Unlock()
		wait = source.Every
	}
}

// query records the source's signals from a Prometheus server.
func (c *Collector) query(ctx context.Context, source Source) (gaps []string) {
	for _, s := range source.Signals {
		samples, err := query(ctx, source.Prometheus, source.Header, s.Query)
		if err != nil {
			gaps = append(gaps, fmt.Sprintf("%s cannot be read: %v", s.Name, err))
		} else if len(samples) == 0 {
			gaps = append(gaps, s.Name+" is missing: its query gives no series")
		}
		var readings []map[string]Point
		for _, sample := range samples {
			readings = append(readings, map[string]Point{sample.labels[s.By]: {Value: sample.value}})
		}
		gaps = append(gaps, c.record(s, readings)...)
	}
	return gaps
}

func (c *Collector) addresses(source Source) []string {
	addresses := source.URLs
	if source.Port != 0 {
		for _, host := range c.hosts() {
			addresses = append(addresses, "http://"+net.JoinHostPort(host, strconv.Itoa(source.Port))+source.Path)
		}
	}
	return addresses
}

// scrape records the source's signals from its metrics pages. It returns the pages by address, to be passed as
// previous next time, since a rate needs two readings.
func (c *Collector) scrape(ctx context.Context, source Source, previous map[string]scraped) (current map[string]scraped, gaps []string) {
	addresses := c.addresses(source)
	if len(addresses) == 0 {
		return nil, []string{"metrics cannot be read: no pod's address is known"}
	}
	if len(addresses) > mostPods {
		gaps = append(gaps, fmt.Sprintf("metrics are read from only %d of %d pods", mostPods, len(addresses)))
		addresses = addresses[:mostPods]
	}
	current, problem := scrapeAll(ctx, source, addresses)
	if problem != "" {
		gaps = append(gaps, problem)
	}
	for _, s := range source.Signals {
		gaps = append(gaps, c.recordFromPages(s, current, previous)...)
	}
	return current, gaps
}

// scrapeAll reads the pages at the same time. problem describes the first that could not be read.
func scrapeAll(ctx context.Context, source Source, addresses []string) (byAddress map[string]scraped, problem string) {
	wanted := map[string]bool{}
	for _, s := range source.Signals {
		wanted[s.Metric.Name] = true
		wanted[s.Per.Name] = true
	}
	pages := make([]page, len(addresses))
	errs := make([]error, len(addresses))
	var scraping panics.Group
	for i, address := range addresses {
		scraping.Go(func() { pages[i], errs[i] = scrape(ctx, address, source.Header, wanted) })
	}
	scraping.Wait()

	byAddress = map[string]scraped{}
	for i, address := range addresses {
		if errs[i] == nil {
			byAddress[address] = scraped{pages[i], time.Now()}
			continue
		}
		if u, err := url.Parse(address); err == nil && problem == "" {
			problem = fmt.Sprintf("the metrics page of %s cannot be read: %s", u.Host, humanize.Line(errs[i].Error(), 150))
		}
	}
	return byAddress, problem
}

// recordFromPages counts a signal as missing only if no page has its metrics.
func (c *Collector) recordFromPages(s Signal, current, previous map[string]scraped) (gaps []string) {
	var readings []map[string]Point
	var absent string
	for address, now := range current {
		if metric := s.missing(now.page); metric != "" {
			absent = metric
		} else {
			readings = append(readings, s.read(now, previous[address]))
		}
	}
	gaps = c.record(s, readings)
	if len(readings) == 0 && absent != "" {
		gaps = append(gaps, s.describeMissing(absent))
	}
	return gaps
}

func (s Signal) describeMissing(metric string) string {
	text := fmt.Sprintf("%s is missing: there is no %s", s.Name, metric)
	if s.Enable != "" {
		text += " (" + s.Enable + ")"
	}
	return text
}

// record adds a point to each of the signal's series. It only ever appends, which lets snapshots share the points.
func (c *Collector) record(s Signal, readings []map[string]Point) (gaps []string) {
	points := s.combine(readings, time.Now())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.series = slices.DeleteFunc(c.series, func(old Series) bool { return time.Since(old.Points[len(old.Points)-1].At) > forgetAfter })
	room := mostSeries
	for _, known := range c.series {
		if known.Metric.Name == s.Metric.Name && known.Query == s.Query && strings.HasSuffix(known.Name, s.Name) {
			room--
		}
	}
	for _, name := range slices.Sorted(maps.Keys(points)) {
		i := slices.IndexFunc(c.series, func(series Series) bool { return series.Name == name })
		if i < 0 && room <= 0 {
			gaps = []string{fmt.Sprintf("%s is read for only %d values of %s", s.Name, mostSeries, s.By)}
			continue
		}
		if i < 0 {
			i = len(c.series)
			room--
			c.series = append(c.series, Series{Signal: s})
			c.series[i].Name = name
		}
		history := &c.series[i]
		history.Points = append(history.Points[max(0, len(history.Points)-mostPoints+1):], points[name])
	}
	return gaps
}
