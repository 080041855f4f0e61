package hub

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestEachLocationKeepsItsOwnOutlineWhateverItsDigestSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		time.Sleep(time.Second)
		for _, agent := range [][2]string{{"asia", "j0"}, {"eu", "j0"}, {"us", "other"}} {
			location, service := agent[0], agent[1]
			outline := &wire.Outline{Digest: "same", Journeys: []wire.Journey{{Name: "j0", Service: service, Interval: time.Second}}}
			report := wire.Report{Boot: location, SentAt: time.Now(), Beat: &wire.Beat{Outline: "same"}, Outline: outline}
			messages, _ := wire.EncodeReport(report)
			for _, message := range messages {
				probetest.Must(t, in.nats.Agent(location, location).Publish(t.Context(), bus.Fresh, string(message), message))
			}
			time.Sleep(2 * time.Second)
		}
		in.locked(func() {
			for name, differing := range map[string]int{"asia": 0, "eu": 0, "us": 1} {
				if s := in.locations[name].seats[""]; s.outline == nil || len(s.different) != differing {
					t.Errorf("%s has the outline %v, which differs in %v", name, s.outline, s.different)
				}
			}
		})
	})
}
