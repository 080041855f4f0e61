package outages

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	usuallyWatched = 15 * time.Minute
	usuallyLasts   = 5 * time.Minute
	// glance is how often the engineer looks at the incident.
	glance = time.Second
)

// sharedConfig comes before each outage's own. The newsletter is always well, and has nothing to do with the shop.
// Every play has a new authority, so that no two share a token or a connection.
const sharedConfig = `
listen: {admin: off, public: off}
defaults: {base_url: "http://shop.example.com", every: 10s, proxy: off, tls: {ca: %q}}
journeys: [{name: newsletter, every: 1m, base_url: "http://newsletter.example.com", steps: [{url: /health}]}]
---
`

// sighting is what the engineer saw of an outage.
type sighting struct {
	// incident is the shop's latest, as it last stood while it was open. It is nil if none opened.
	incident *alerting.Incident
	// firstOpened is when the shop's first incident opened.
	firstOpened time.Duration
	// causes has each likely cause that was shown, once, in order.
	causes []shownCause
}

type shownCause struct {
	at   time.Duration
	text string
}

func (o outage) parseConfig(t *testing.T, signer *authority) *config.Config {
	t.Helper()
	text := fmt.Sprintf(sharedConfig, signer.pem()) + o.config
	c, err := config.Parse(filepath.Join(t.TempDir(), "probe.yaml"), []byte(text), func(string) (string, bool) { return "", false })
	probetest.Must(t, err)
	return c
}

// play must be called inside a bubble.
func play(t *testing.T, o outage) sighting {
	signer, err := newAuthority()
	probetest.Must(t, err)
	onset := time.Now().Add(cmp.Or(o.watched, usuallyWatched))
	n := &network{outage: o, onset: onset, authority: signer, randoms: map[string]*rand.Rand{}}
	machine := host.New(host.Machine{Dial: n.dial, Lookup: n.lookUp, Descriptors: 1024, Memory: 256 << 20})
	c := o.parseConfig(t, signer)
	c.Storage.Path = filepath.Join(t.TempDir(), "probe.db")
	monitor, err := app.Start(host.With(context.Background(), machine), c, slog.New(slog.DiscardHandler))
	probetest.Must(t, err)
	defer func() {
		probetest.Must(t, monitor.Stop(context.Background()))
		time.Sleep(2 * silence.takes) // the servers' goroutines must end before the bubble does
	}()

	var seen sighting
	deploys := o.deploys
	for n.now() < cmp.Or(o.lasts, usuallyLasts) {
		time.Sleep(glance)
		for len(deploys) > 0 && deploys[0].at <= n.now() {
			// This is what POST /api/v1/deploys calls. A listener would be a real socket, which stops virtual time.
			_, err := monitor.MarkDeploy(t.Context(), deploys[0].service, deploys[0].version, "the pipeline")
			probetest.Must(t, err)
			deploys = deploys[1:]
		}
		for _, incident := range monitor.OpenIncidents() {
			if incident.Kind == alerting.Availability && incident.Service == "shop" {
				seen.note(incident, n.now())
			}
		}
	}
	return seen
}

func (s *sighting) note(incident alerting.Incident, now time.Duration) {
	if s.incident == nil {
		s.firstOpened = now.Round(time.Second)
	}
	s.incident = &incident
	cause, found := incident.Evidence.LikelyCause()
	if found && !slices.ContainsFunc(s.causes, func(c shownCause) bool { return c.text == cause.Text }) {
		s.causes = append(s.causes, shownCause{now.Round(time.Second), cause.Text})
	}
}
