package alerting

import (
	"testing"
	"time"

	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/insider"
)

func TestAnOutageIsNotDatedFromWhenItWasAMinority(t *testing.T) {
	for name, restarts := range map[string]bool{"the others fall silent": false, "they do not return after a restart": true} {
		t.Run(name, func(t *testing.T) {
			r := calmFleet(t, Options{})
			r.repeat(20, ".F.")
			r.expect(warned)
			lastPass := r.last["ap/pay"].StartedAt
			if restarts {
				r.restart()
			}
			r.stand(voters.Silent, "ap", "us")
			r.repeat(8, " F ")
			if page := r.expect(escalated)[0].Incident; page.Impact == "" || page.ImpactSince.Before(lastPass) {
				t.Fatalf("impact %q since %v, but the majority passed at %v", page.Impact, page.ImpactSince, lastPass)
			}
		})
	}
}

func TestAWarningThatReturnsToAnEarlierOutageIsNoRecovery(t *testing.T) {
	r := calmFleet(t, Options{Services: []Service{merging("checkout", "pay")}})
	r.repeat(8, "FFF")
	r.repeat(30, "...")
	r.repeat(20, ".F.")
	lastPass := r.last["ap/pay"].StartedAt
	r.stand(voters.Silent, "ap", "us")
	r.repeat(8, " F ")
	sent := r.expect(paged, pageEnds, warned, warningEnd, paged)
	if sent[1].Incident.Superseded || !sent[3].Incident.Superseded {
		t.Errorf("the recovery is %+v, and the warning's end %+v", sent[1].Incident, sent[3].Incident)
	}
	if episode := sent[4].Incident.LatestEpisode(); episode.Since.Before(lastPass) || episode.ImpactSince.Before(lastPass) {
		t.Errorf("%+v, but the majority passed at %v", episode, lastPass)
	}
}

func (r *fleetRig) expectUnconfirmed(want int) {
	r.t.Helper()
	r.wait(time.Second)
	if got := r.Open()[0].Journeys[0].Unconfirmed; got != want {
		r.t.Fatalf("counted %d unconfirmed dry runs, want %d", got, want)
	}
}

func TestALateUnconfirmedDryRunCountsOnce(t *testing.T) {
	r := calmFleet(t, Options{})
	r.repeat(8, "UU ")
	late := r.runAt("us", "pay", 'U', r.now.Add(-time.Minute))
	r.Internal(insider.Key{}).ObserveLate(late, r.now)
	r.expectUnconfirmed(17)
	r.Internal(insider.Key{}).ObserveFrom(late, r.now) // as one of the latest runs, which an agent sends after a cut
	r.expectUnconfirmed(17)
}

func TestUnconfirmedDryRunsCountWhileNoHubDecides(t *testing.T) {
	for name, restarts := range map[string]bool{"the standby saw it all": false, "it started midway": true} {
		t.Run(name, func(t *testing.T) {
			r := calmFleet(t, Options{})
			r.repeat(8, "UUU")
			if restarts {
				r.restart()
			}
			shared := r.Open()[0]
			r.Internal(insider.Key{}).StandBy(false)
			r.Internal(insider.Key{}).Adopt(shared, r.now)
			r.wait(5 * time.Second)
			r.repeat(3, "UUU")
			r.Internal(insider.Key{}).TakeOver(nil, r.now)
			r.repeat(4, "UUU")
			r.expectUnconfirmed(45)
		})
	}
}
