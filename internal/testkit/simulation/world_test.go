package simulation

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/store"
)

// world plays a plan, and records what happens outside probe.
type world struct {
	*plan
	t       *testing.T
	folder  string
	began   time.Time
	servers map[string]server // by address
	names   names
	log     bytes.Buffer
	logger  *slog.Logger
	process *process
	// written gets a value when a write arrives, if somebody waits for one.
	written chan struct{}

	mu              sync.Mutex
	random          *rand.Rand
	visitsByTrace   map[string]*visit
	arrivals        map[*shop][]moment
	overloadedUntil map[*shop]moment
	// caller is the probe of a fleet whose request is being served.
	caller *probe
	// database is open from the first look at the debts until the process ends.
	database *store.Shared
	record
}

// record is what the oracles go by. Each list is in order of time.
type record struct {
	visits    []*visit
	orders    []*order
	writes    []*write
	cleanups  []*cleanup
	readiness []readinessAnswer
	inboxes   []inbox
	// pagerCalls includes the calls that the pager refused.
	pager      []pagerEvent
	pagerCalls []moment
	// happened has the events as they came about, which may be later and longer than planned.
	happened []event
	releases []event
	// operated has the pauses of journeys and the maintenance windows.
	operated []event
	ended    moment
}

// process is one life of probe.
type process struct {
	*app.Monitor
	host *host.Host
	link *link
}

func (w *world) now() moment                 { return time.Since(w.began) }
func (w *world) momentOf(t time.Time) moment { return t.Sub(w.began) }
func (w *world) sleepUntil(at moment)        { time.Sleep(at - w.now()) }
func (w *world) coin() bool                  { return w.random.IntN(2) == 0 }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v\n%s", err, w.config(w.names))
	}
}

// newWorld must be called inside a bubble.
func newWorld(t *testing.T, p *plan, folder string) *world {
	time.Sleep(p.offset)
	w := &world{
		plan: p, t: t, folder: folder, began: time.Now(), servers: map[string]server{}, written: make(chan struct{}),
		names:         names{journeys: map[*endpoint]int{}, services: map[*endpoint]int{}},
		random:        rand.New(rand.NewPCG(p.seed, 1)),
		visitsByTrace: map[string]*visit{}, arrivals: map[*shop][]moment{}, overloadedUntil: map[*shop]moment{},
	}
	w.logger = slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{ReplaceAttr: w.inStoryTime}))
	w.openShops()
	w.openInboxes()
	return w
}

func play(t *testing.T, p *plan, folder string) *world {
	w := newWorld(t, p, folder)
	w.writeConfig()
	w.start()
	for _, e := range p.events {
		w.waitUntil(e.at)
		if e.afterWrite > 0 {
			w.waitForWrite()
			time.Sleep(e.afterWrite)
		}
		w.bringAbout(e)
	}
	w.waitUntil(max(p.end(), w.now()) + afterword)
	w.waitForQuiet()
	w.ended = w.now()
	w.stop()
	// Goroutines that a process has left behind must end before the bubble does.
	time.Sleep(time.Minute)
	return w
}

func (w *world) inStoryTime(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.TimeKey {
		a.Value = slog.StringValue(clock(w.now()))
	}
	return a
}

const (
	// afterword is how long a story goes on at least, for whatever the last fault may still set off.
	afterword      = 20 * time.Second
	operatorsRound = 5 * time.Second
	// reloadTime is how long probe takes to notice a changed file, and to hear from readiness again.
	reloadTime = 3100 * time.Millisecond
)

// waitForQuiet gives up once every resolution is overdue. What happens meanwhile can put that off.
func (w *world) waitForQuiet() {
	for due := w.lastResolution(); w.now() < due; due = w.lastResolution() {
		for w.now() < due {
			if w.isQuiet() {
				return
			}
			w.waitUntil(w.now() + operatorsRound)
		}
	}
}

// isQuiet only decides when a story may end. It asks probe too, so that no page that is still on its way is missed.
func (w *world) isQuiet() bool {
	queued := slices.ContainsFunc(w.process.Notifiers(), func(d alerting.DestinationStatus) bool { return d.Queued > 0 })
	if queued || len(w.process.OpenIncidents()) > 0 {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.ContainsFunc(w.writes, func(wr *write) bool { return wr.isOwedAt(w.now()) && wr.at < w.now()-time.Second }) {
		return false
	}
	return !slices.ContainsFunc(w.inboxes, func(in inbox) bool { return len(in.openAt(w.now())) > 0 })
}

func (w *world) waitForWrite() {
	select {
	case <-w.written:
	case <-time.After(15 * time.Second):
	}
}

func (w *world) waitUntil(at moment) {
	for w.now() < at {
		w.sleepUntil(min(at, w.now()+operatorsRound))
		w.auditCarts()
		w.answerSafetyPages()
	}
}

// answerSafetyPages does as a page for orders says, once the server is fixed: it undoes them, and releases the journey.
// A debt is left to probe.
func (w *world) answerSafetyPages() {
	w.mu.Lock()
	var released []message
	for _, m := range w.inboxes[0].openAt(w.now()) {
		e := w.named(m.Incident.Subject).endpoint
		marker, _ := w.markerOf(e)
		if !m.isOfOrders() || w.now() < marker.to+marker.lag {
			continue
		}
		for _, o := range w.orders {
			o.undone = o.undone || o.endpoint == e
		}
		released = append(released, m)
	}
	w.mu.Unlock()
	for _, m := range released {
		at, journey := w.now(), w.named(m.Incident.Subject)
		// The resolution of an earlier release may still be on its way, and a second release would end the journey's debts.
		isOpen := slices.ContainsFunc(w.process.OpenIncidents(), func(i alerting.Incident) bool { return i.ID == m.Incident.ID })
		if isOpen && w.process.Release(w.names.journey(journey.endpoint, strconv.Itoa(journey.sku)), "operator") == nil {
			w.releases = append(w.releases, event{at: at, endpoint: journey.endpoint})
		}
	}
}

func (w *world) bringAbout(e event) {
	e.at = w.now()
	w.mu.Lock()
	w.happened = append(w.happened, e)
	w.mu.Unlock()
	switch e.action {
	case restart:
		w.stop()
		time.Sleep(e.length)
		w.start()
	case crash:
		w.kill()
		time.Sleep(e.length)
		w.start()
	case pause:
		w.process.link.pausedUntil.Store(int64(e.at + e.length))
		w.process.host.Pause(e.length)
		time.Sleep(e.length)
	case fullDisk:
		w.fillDisk(e.length)
	case pauseJourneys, maintain:
		w.operate(e)
	case runByHand:
		for _, sku := range e.endpoint.skus() {
			_ = w.process.RunNow(w.names.journey(e.endpoint, sku), "operator") // refused under a quarantine
		}
	default:
		w.edit(e)
	}
	w.mu.Lock()
	w.happened[len(w.happened)-1].length = w.now() - e.at
	w.mu.Unlock()
}

func (w *world) edit(e event) {
	switch e.action {
	case renameJourneys:
		w.names.journeys[e.endpoint]++
	case renameServices:
		w.names.services[e.endpoint]++
	case renameNotifier:
		w.names.notifiers++
	default:
	}
	if e.byRestart {
		w.stop()
		w.writeConfig()
		w.start()
		return
	}
	w.writeConfig()
	time.Sleep(reloadTime)
	if problem := w.process.ConfigProblem(); problem != "" {
		w.t.Errorf("the config was not reloaded: %s", problem)
	}
}

func (w *world) configPath() string { return filepath.Join(w.folder, "probe.yaml") }

// writeConfig makes the file longer each time, since its time of change comes from the real clock, which hardly moves.
func (w *world) writeConfig() {
	text := w.config(w.names) + strings.Repeat("\n", len(w.happened))
	w.must(os.WriteFile(w.configPath(), []byte(text), 0o600))
}

func (w *world) start() {
	c, err := config.Load(w.configPath())
	w.must(err)
	p := &process{link: &link{world: w, dead: make(chan struct{})}}
	p.host = host.New(host.Machine{Dial: p.link.dial, Descriptors: w.descriptors, Memory: 256 << 20})
	p.Monitor, err = app.Start(host.With(context.Background(), p.host), c, w.logger)
	w.must(err)
	w.process = p
}

func (w *world) stop() {
	// A shutdown waits for a run at a pod on a mutex, and virtual time stands still while any goroutine does that.
	for synctest.Wait(); w.process.link.toPods.Load() > 0; synctest.Wait() {
		time.Sleep(usualLatency)
	}
	w.must(w.process.Stop(context.Background()))
	close(w.process.link.dead)
	w.auditCarts()
	w.closeDatabase()
}

// kill is kill -9. The goroutines still have to be stopped, but nothing that they send or store from now on counts.
func (w *world) kill() {
	data := filepath.Join(w.folder, "data")
	saved := data + strconv.Itoa(len(w.happened))
	synctest.Wait()
	w.auditCarts()
	w.closeDatabase()
	w.must(os.CopyFS(saved, os.DirFS(data)))
	w.logger.Info("killed; what it logs until the next start has no effect")
	close(w.process.link.dead)
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	w.must(w.process.Stop(ended))
	w.must(os.RemoveAll(data))
	w.must(os.Rename(saved, data))
}
