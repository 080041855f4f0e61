package standby

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds the chaos test plays")

// chaos plays faults at random instants, most of them close to a page or a resolution.
type chaos struct {
	*world
	random *rand.Rand
	story  []string
}

func TestUnderChaosOneHubNotifiesAndNoPageIsLost(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				c := &chaos{world: w, random: rand.New(rand.NewPCG(seed, 0))}
				defer func() {
					if t.Failed() {
						t.Log("\n" + strings.Join(c.story, "\n"))
					}
				}()
				w.services = []string{"cart", "mail", "shop"}
				w.pair()
				if seed%3 == 0 {
					w.add("c")
				}
				for _, service := range w.services {
					c.playOutage(service)
				}
				c.wait(time.Minute)
				w.wantSameHistory()
			})
		})
	}
}

func (c *chaos) tell(format string, args ...any) {
	c.story = append(c.story, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

// wait lets time pass, and checks all along that no two hubs take themselves to be the one that notifies.
func (c *chaos) wait(d time.Duration) {
	const step = 500 * time.Millisecond
	for ; d > 0; d -= step {
		time.Sleep(min(d, step))
		notifying := slices.DeleteFunc(slices.Clone(c.hubs), func(h *testHub) bool { return !h.IsNotifying() })
		if len(notifying) > 1 {
			c.t.Fatalf("%s and %s both notify", notifying[0].name, notifying[1].name)
		}
	}
}

func (c *chaos) upTo(longest time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(longest/time.Millisecond))) * time.Millisecond
}

func (c *chaos) playOutage(service string) {
	c.tell("%s goes down", service)
	c.set(service, true, 0)
	c.storm()
	if !slices.ContainsFunc(c.about(service), func(m message) bool { return m.Event == alerting.Opened }) {
		c.t.Fatalf("the outage of %s has paged nobody", service)
	}
	c.tell("%s recovers", service)
	recoveredAt := time.Now()
	c.set(service, false, 0)
	c.storm()
	c.judge(c.about(service), recoveredAt)
}

// storm ends when all has been well for long enough to take over and to retry.
func (c *chaos) storm() {
	c.wait(c.upTo(5 * time.Second))
	for range 1 + c.random.IntN(3) {
		c.strike()
		c.wait(c.upTo([]time.Duration{time.Second, 8 * time.Second, 40 * time.Second}[c.random.IntN(3)]))
	}
	c.tell("all is mended")
	c.nats.Up()
	c.setChat(false)
	for _, h := range c.hubs {
		h.thaw()
		h.mend()
		if h.stopParts == nil {
			h.start()
		}
	}
	c.wait(45 * time.Second)
}

func (c *chaos) strike() {
	h := c.hubs[c.random.IntN(len(c.hubs))]
	if at := slices.IndexFunc(c.hubs, (*testHub).IsNotifying); at >= 0 && c.random.IntN(4) > 0 {
		h = c.hubs[at]
	}
	faults := []struct {
		name string
		do   func()
	}{
		{"kill", h.kill},
		{"freeze", h.freeze},
		{"cut", h.cut},
		{"hang", func() { c.nats.Hang(h.name) }},
		{"lose answers", func() { c.nats.LoseAnswers(h.name) }},
		{"stop", func() { h.thaw(); h.stop() }},
		{"NATS down", c.nats.Down},
		{"wipe", c.nats.Wipe},
		{"chat down", func() { c.setChat(true) }},
	}
	fault := faults[c.random.IntN(len(faults))]
	c.tell("%s: %s", h.name, fault.name)
	fault.do()
}

func (c *chaos) judge(messages []message, recoveredAt time.Time) {
	isExcused := false
	latest := map[string]message{} // by incident
	for at, m := range messages {
		c.story = append(c.story, fmt.Sprintf("%s %s %s %s in %s, shared=%t cut=%t %s",
			m.at.Format("04:05.000"), m, m.Incident.ID, m.ID, m.thread, m.wasShared, m.wasCut, m.Incident.Resolution))
		// No other hub can know of a page that its sender could not share.
		isExcused = isExcused || m.Event == alerting.Opened && (!m.wasShared || m.wasCut)
		latest[m.Incident.ID] = m
		isMerger := strings.Contains(m.Incident.Resolution, "goes on as")
		if m.Event == alerting.Resolved && m.at.Before(recoveredAt) && !isMerger {
			c.t.Errorf("%s while the outage lasted", m)
		}
		if m.Event == alerting.Opened && m.Incident.OpenedAt.After(recoveredAt.Add(2*runEvery)) {
			c.t.Errorf("%s after the outage had ended", m)
		}
		before := messages[max(at-1, 0)]
		if before.by != m.by && m.at.Sub(before.at) < 300*time.Millisecond && !m.wasCut && !before.wasCut {
			c.t.Errorf("%s and %s were sent at once", before, m)
		}
	}
	for _, m := range latest {
		if m.Event != alerting.Resolved {
			c.t.Errorf("nobody has been told of the end of incident %s", m.Incident.ID)
		}
	}
	pages := slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.Event != alerting.Opened })
	if !isExcused {
		c.wantOneThread(messages)
		if len(pages) > 1 {
			c.t.Errorf("one outage paged %d times", len(pages))
		}
	}
}
