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
			gaps = c.query(ctx, index)
		} else {
			previous, gaps = c.scrape(ctx, index, previous)
		}
		c.mu.Lock()
		c.gaps[index] = gaps
		c.mu.Unlock()
		wait = source.Every
	}
}

// query records the source's signals from a Prometheus server.
func (c *Collector) query(ctx context.Context, index int) (gaps []string) {
	source := c.sources[index]
	for at, s := range source.Signals {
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
		gaps = append(gaps, c.record(attempt{origin: origin{index, at}, readings: readings, missed: err != nil})...)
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
func (c *Collector) scrape(ctx context.Context, index int, previous map[string]scraped) (current map[string]scraped, gaps []string) {
	source := c.sources[index]
	addresses := c.addresses(source)
	unasked := max(0, len(addresses)-mostPods)
	if unasked > 0 {
		gaps = append(gaps, fmt.Sprintf("metrics are read from only %d of %d pods", mostPods, len(addresses)))
		addresses = addresses[:mostPods]
	}
	current, problem := scrapeAll(ctx, source, addresses)
	if len(addresses) == 0 {
		problem = "metrics cannot be read: no pod's address is known"
	}
	if problem != "" {
		gaps = append(gaps, problem)
	}
	for at, s := range source.Signals {
		readings := s.readPages(current, previous)
		gaps = append(gaps, c.record(attempt{origin{index, at}, readings, problem != "", unasked})...)
	}
	return current, append(gaps, missingFrom(current, source.Signals)...)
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

// readPages has the readings of each page that has the signal's metrics.
func (s Signal) readPages(current, previous map[string]scraped) (readings []map[string]Point) {
	for address, now := range current {
		if s.missing(now.page) == "" {
			readings = append(readings, s.read(now, previous[address]))
		}
	}
	return readings
}

// missingFrom describes the signals that no page has. Signals of one role are alternatives, as the two kinds of bulkhead are.
func missingFrom(pages map[string]scraped, signals []Signal) (gaps []string) {
	settled := map[Role]bool{}
	absent := make([]string, len(signals))
	for at, s := range signals {
		for _, p := range pages {
			if absent[at] = s.missing(p.page); absent[at] == "" {
				settled[s.Role] = true
				break
			}
		}
	}
	for at, s := range signals {
		if absent[at] != "" && (s.Role == Custom || !settled[s.Role]) {
			gaps = append(gaps, s.describeMissing(absent[at]))
			settled[s.Role] = true
		}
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

// attempt is one try to read a signal.
type attempt struct {
	origin
	readings []map[string]Point
	// missed says that a read failed. unasked counts the pods beyond the sample.
	missed  bool
	unasked int
}

// record adds a point to each of the signal's series. It only ever appends, which lets snapshots share the points.
func (c *Collector) record(a attempt) (gaps []string) {
	s, now := c.sources[a.source].Signals[a.signal], time.Now()
	points := s.combine(a.readings, now)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.series = slices.DeleteFunc(c.series, func(old Series) bool { return time.Since(old.Points[len(old.Points)-1].At) > forgetAfter })
	room := mostSeries
	for _, known := range c.series {
		if known.origin == a.origin {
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
			c.series = append(c.series, Series{Signal: s, origin: a.origin})
			c.series[i].Name = name
		}
		history := &c.series[i]
		point := points[name]
		point.Unasked = a.unasked
		history.Points = append(history.Points[max(0, len(history.Points)-mostPoints+1):], point)
	}
	c.noteFreshness(a, points, now)
	return gaps
}

// noteFreshness keeps a series' last point from passing for the present.
func (c *Collector) noteFreshness(a attempt, points map[string]Point, now time.Time) {
	for i := range c.series {
		series := &c.series[i]
		if series.origin != a.origin {
			continue
		}
		_, isFresh := points[series.Name]
		series.Stale, series.Unreadable = !isFresh, !isFresh && a.missed
		if a.missed {
			series.MissedAt = now
		}
	}
}
