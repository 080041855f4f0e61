package simulation

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/store"
)

// probe is one machine of a fleet, through all its restarts.
type probe struct {
	role
	folder string
	// process is nil while it is not running.
	process *process
	hasRun  bool
	// cut is empty while its way to NATS is sound.
	cut action
	// runs has the endpoints that its location and shard give it.
	runs []*endpoint

	longestStop time.Duration
	// page is its status page at the end. made has the runs that its agent stored, and heard those that its hub did.
	page        string
	made, heard []alerting.Run
}

func (p *probe) String() string     { return p.name }
func (p *probe) configPath() string { return filepath.Join(p.folder, "probe.yaml") }

func (f *fleetWorld) hasNATSInside(p *probe) bool { return p.isHub && f.fleet.embedded }

func (f *fleetWorld) connect(p *probe) {
	switch p.cut {
	case cutOff:
		f.nats.Cut(p.name)
	case hang:
		f.nats.Hang(p.name)
	case loseAnswers:
		f.nats.LoseAnswers(p.name)
	default:
		f.nats.Mend(p.name)
	}
}

func (f *fleetWorld) startProbe(p *probe) {
	f.writeConfigOf(p)
	c, err := config.Load(p.configPath())
	f.must(err)
	c = c.ForShard(p.shard)
	p.runs = where(f.endpoints, func(e *endpoint) bool {
		return p.location != "" && slices.ContainsFunc(c.Journeys, func(j config.Journey) bool { return f.named(j.Name()).endpoint == e })
	})
	if f.hasNATSInside(p) && p.hasRun {
		f.changeNATS(-1)
	}
	f.connect(p)
	life := &process{link: &link{world: f.world, probe: p, dead: make(chan struct{})}}
	life.host = host.New(host.Machine{Dial: life.link.dial, Descriptors: f.descriptors, Memory: 256 << 20})
	ctx := app.WithHubName(bus.WithOpener(host.With(context.Background(), life.host), f.nats.Opener(p.name)), p.name)
	life.Monitor, err = app.Start(ctx, c, f.logger.With("probe", p.name))
	f.must(err)
	p.process, p.hasRun = life, true
}

func (f *fleetWorld) stopProbe(p *probe) {
	began := f.now()
	f.must(p.process.Stop(context.Background()))
	close(p.process.link.dead)
	p.process, p.longestStop = nil, max(p.longestStop, f.now()-began)
	if f.hasNATSInside(p) {
		f.changeNATS(1)
	}
}

// killProbe is kill -9, as in [world.kill].
func (f *fleetWorld) killProbe(p *probe) {
	data := filepath.Join(p.folder, "data")
	synctest.Wait()
	f.must(os.CopyFS(data+"-saved", os.DirFS(data)))
	f.logger.Info("killed; what it logs until its next start has no effect", "probe", p.name)
	f.nats.Cut(p.name)
	close(p.process.link.dead)
	if f.hasNATSInside(p) {
		f.changeNATS(1)
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	f.must(p.process.Stop(ended))
	f.must(os.RemoveAll(data))
	f.must(os.Rename(data+"-saved", data))
	p.process = nil
}

// statusPage is what a hub shows customers.
func statusPage(p *probe) string {
	var lines []string
	for _, e := range p.process.PublicRecord().Entries() {
		line := fmt.Sprintf("%s %s %q %s, shown: %t; ongoing: %t", e.ID, e.Kind, e.Heading(), e.ShownImpact(), e.IsShown(), e.IsOngoing())
		for _, u := range e.ShownUpdates() {
			line += fmt.Sprintf("\n  %s %s %s %s", u.At.UTC().Format(time.TimeOnly), u.Stage, u.Impact, u.Body)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// readRuns comes after the probe's last stop.
func (f *fleetWorld) readRuns(p *probe) {
	path := filepath.Join(p.folder, "data", "probe.db")
	if p.isHub {
		p.heard = f.runsIn(path)
		path += "-agent"
	}
	if p.location != "" {
		p.made = f.runsIn(path)
	}
}

func (f *fleetWorld) runsIn(path string) (all []alerting.Run) {
	ctx := context.Background()
	s, err := store.Open(ctx, store.Options{Path: path, Logger: f.logger})
	f.must(err)
	for _, e := range f.endpoints {
		for _, sku := range e.skus() {
			runs, err := s.Runs(ctx, alerting.RunQuery{Journey: f.names.journey(e, sku), Limit: 10000})
			f.must(err)
			all = append(all, runs...)
		}
	}
	f.must(s.Close(ctx))
	return all
}
