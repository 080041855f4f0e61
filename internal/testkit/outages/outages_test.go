package outages

import (
	"cmp"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/probe/probe/internal/testkit/probetest"
)

var seed = flag.Uint64("seed", 1, "the seed of the servers' ids, delays and chance failures")

var halves = []struct {
	name     string
	isWanted *bool
	outages  []outage
}{
	{"open", flag.Bool("open", false, "play the open half"), slices.Concat(openVisible, openInvisible)},
	{"held-back", flag.Bool("held-back", false, "play the held-back half"), slices.Concat(heldBackVisible, heldBackInvisible)},
}

// TestOutages measures. It fails only if an outage could not be played, or opened no incident.
func TestOutages(t *testing.T) {
	for _, half := range halves {
		if *half.isWanted {
			t.Run(half.name, func(t *testing.T) { fmt.Print(report(half.name, playAll(t, half.outages))) })
		}
	}
}

func playAll(t *testing.T, outages []outage) []result {
	var results []result
	for _, o := range outages {
		t.Run(o.name, func(t *testing.T) {
			r := result{outage: o}
			synctest.Test(t, func(t *testing.T) { r.seen = play(t, o) })
			results = append(results, r)
			if r.score(r.seen) == noIncident {
				t.Error("no incident opened")
			}
		})
	}
	return results
}

// This plays nothing.
func TestEachHalfIsWellFormed(t *testing.T) {
	signer, err := newAuthority()
	probetest.Must(t, err)
	for _, half := range halves {
		invisible := 0
		for _, o := range half.outages {
			t.Run(o.name, func(t *testing.T) {
				o.parseConfig(t, signer)
				_, err := regexp.Compile(o.cause + "|" + o.earlier)
				probetest.Must(t, err)
				if !slices.IsSortedFunc(o.deploys, func(a, b deploy) int { return cmp.Compare(a.at, b.at) }) {
					t.Error("the deploys are not in order of time")
				}
			})
			if !o.isVisible() {
				invisible++
			}
		}
		if len(half.outages) != 24 || invisible != 6 {
			t.Errorf("the %s half has %d outages, %d of them invisible; want 24 and 6", half.name, len(half.outages), invisible)
		}
	}
}
