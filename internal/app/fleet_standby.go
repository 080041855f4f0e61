package app

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/standby"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
)

// stuckAfter is how long a hub may go without an evaluation before it leaves the lease to another.
const stuckAfter = 10 * time.Second

// peers is what a probe in a fleet has in common with the others' engines. It implements [evaluator.Peers].
type peers struct {
	silences *silences
	// hub is nil unless there may be other hubs.
	hub  *standby.Hub
	team *supervise.Team
}

type hubNameKey struct{}

// WithHubName names a hub that shares its host with another.
func WithHubName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, hubNameKey{}, name)
}

// hubName is for people, so it need not be unique. The admin address tells the hubs of one host apart.
func hubName(ctx context.Context, admin string) string {
	const longest = 63
	if name, ok := ctx.Value(hubNameKey{}).(string); ok {
		return name
	}
	host, _ := os.Hostname() // a hub without a name works as well
	name := humanize.Line(cmp.Or(host, "unnamed"), longest)
	if admin == "" {
		return name
	}
	return name + " (" + admin + ")"
}

// openPeers starts nothing. It returns nil for a probe that works by itself.
func (m *Monitor) openPeers(ctx context.Context, c *config.Config, stored store.State) (*peers, error) {
	if m.fleet == nil {
		return nil, nil
	}
	silences, err := m.openSilences(ctx, c, stored.Memory.Silences)
	if err != nil {
		return nil, err
	}
	p := &peers{silences: silences, team: supervise.NewTeam(ctx)}
	if c.MayHaveOtherHubs() {
		path, _ := filepath.Abs(c.Storage.Path) // without it, the hub is known by its name alone
		p.hub = standby.New(standby.Options{
			Bucket: m.fleet.bus.Bucket(bus.Hubs), Name: hubName(ctx, c.Listen.Admin), Path: path,
			Stored: stored, Store: m.store, Logger: m.logger,
		})
	}
	return p, nil
}

func (p *peers) hasHubs() bool { return p != nil && p.hub != nil }

// isNotifying reports whether this probe decides, notifies, tells customers and answers agents. It takes no lock.
// It turns false by the clock, so ask just before each thing that only one hub may do.
func (m *Monitor) isNotifying() bool { return !m.peers.hasHubs() || m.peers.hub.IsNotifying() }

// outboxOptions leaves out what is stored, since another hub may have sent it.
func (p *peers) outboxOptions(options alerting.OutboxOptions) alerting.OutboxOptions {
	if p.hasHubs() {
		options.Unsent, options.Receipts = nil, nil
		options.OnReceipt, options.MaySend, options.Shared = p.hub.NoteReceipt, p.hub.MaySend, p.hub.Shared
	}
	return options
}

func (p *peers) forEvaluator() evaluator.Peers {
	if p == nil {
		return nil
	}
	return p
}

func (p *peers) Meet(engine *alerting.Engine, now time.Time) {
	if p.hub != nil {
		p.hub.Meet(engine, now)
	}
}

func (p *peers) Share(changes alerting.Changes) {
	p.silences.share(changes.Silences)
	if p.hub != nil {
		p.hub.Share(changes)
	}
}

// joinPeers comes before the first evaluation.
func (m *Monitor) joinPeers() {
	p := m.peers
	if p == nil {
		return
	}
	p.team.Go(func(ctx context.Context) { p.silences.follow(ctx, m.evaluator) })
	if p.hub != nil {
		p.hub.Connect(standby.Parts{Outbox: m.outbox, Hurry: m.evaluator.Hurry, Fitness: m.fitness})
		p.team.Go(p.hub.Run)
	}
}

// leave shares the last receipts, and hands the lease over. Every wait in it has a deadline.
func (p *peers) leave() {
	if p == nil {
		return
	}
	p.silences.flush()
	p.team.Stop()
}

func (m *Monitor) fitness() standby.Fitness {
	if time.Since(m.evaluator.Snapshot().At) > stuckAfter {
		return standby.Stuck
	}
	if !m.peers.silences.isCaughtUp() || m.Roster().CatchingUp {
		return standby.Behind
	}
	return standby.Fit
}

// checkHubs puts what is wrong with a hub's own machine under its name, and adds what is wrong with the other hubs.
func (m *Monitor) checkHubs(latest *evaluator.Snapshot) conditions {
	hub := m.peers.hub
	found := m.checkSelf(latest.Within(hub.Prefix()))
	own := conditions{}
	for _, subject := range []string{"network", "host", "storage", "sharing"} {
		if c, isRaised := found[subject]; isRaised {
			own[subject] = c
			delete(found, subject)
		}
	}
	return hub.Conditions(own, found, m.fleet.bus.Problem(), func(subject string) bool { return latest.IsOpen(alerting.Monitor, subject) })
}

// conditionsFunc is what the evaluator asks for what is wrong with probe.
func (m *Monitor) conditionsFunc() func(*evaluator.Snapshot) conditions {
	if m.peers.hasHubs() {
		return m.checkHubs
	}
	return m.checkSelf
}

// Hubs says which hubs there are, which of them notifies, and whether this one is cut off. It is nil unless there may be several.
func (v *View) Hubs() *standby.Status {
	if !v.peers.hasHubs() {
		return nil
	}
	status := v.peers.hub.Status()
	return &status
}
