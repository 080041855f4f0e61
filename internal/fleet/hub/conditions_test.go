package hub

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/testkit/probetest"
)

func (in *intake) conditions() map[string]alerting.Condition {
	found := map[string]alerting.Condition{}
	in.AddConditions(found, func(string) bool { return false })
	return found
}

// beat has each location say what is wrong with it, and lets the time until the next beat pass.
func (in *intake) beat(t *testing.T, conditions map[string]alerting.Condition, locations ...string) {
	for _, name := range locations {
		messages, _ := wire.EncodeReport(wire.Report{Boot: name, SentAt: time.Now(), Beat: &wire.Beat{Conditions: conditions}})
		probetest.Must(t, in.nats.Agent(name, name).Publish(t.Context(), bus.Fresh, fmt.Sprint(name, time.Now()), messages[0]))
	}
	time.Sleep(wire.BeatEvery)
}

func TestHubThatWakesGivesItsAgentsTimeToBeHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		time.Sleep(time.Second)
		in.beat(t, nil, "eu")
		in.nats.Hang("hub")
		time.Sleep(70 * time.Second)
		synctest.Wait()
		in.locked(func() { in.lookedAt = time.Now().Add(-70 * time.Second) }) // as if it had not run meanwhile
		if found := in.conditions(); len(found) > 0 {
			t.Errorf("on waking, it raises %v", found)
		}
		time.Sleep(reconnectTime)
		if found := in.conditions(); found[blindSubject].Severity != alerting.Critical {
			t.Errorf("it still hears nobody, and raises %v", found)
		}
	})
}

func TestATroubleOfSeveralAgentsIsOneConditionOnceTheyHaveSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		time.Sleep(time.Second)
		trouble := map[string]alerting.Condition{"storage": {Title: "probe: cannot write", Detail: "The disk is full."}}
		in.beat(t, trouble, "eu", "us")
		if found := in.conditions(); len(found) > 0 {
			t.Errorf("at the first beat, it raises %v", found)
		}
		for range settleTime / wire.BeatEvery {
			in.beat(t, trouble, "eu", "us")
		}
		found := in.conditions()
		if c := found["agent:storage"]; len(found) != 1 || c.Title != "probe: cannot write (at eu, us)" || c.Detail != "The disk is full." {
			t.Errorf("it raises %v", found)
		}
	})
}
