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

// TestOutages runs only when asked, since it takes minutes under the race detector.
func TestOutages(t *testing.T) {
	for _, half := range halves {
		if *half.isWanted {
			t.Run(half.name, func(t *testing.T) {
				results := playAll(t, half.outages)
				fmt.Print(report(half.name, results))
				checkGoal(t, results)
			})
		}
	}
}

// checkGoal wants the right cause for nine visible outages in ten, and no wrong one.
func checkGoal(t *testing.T, results []result) {
	visible, found := 0, 0
	for _, r := range results {
		if r.isVisible() {
			visible++
		}
		got := r.score(r.seen)
		if got == right {
			found++
		}
		if got == wrong {
			t.Errorf("%s: the cause is wrong: %s", r.name, r.likelyCause())
		}
	}
	if found*10 < visible*9 {
		t.Errorf("the cause was found for %d of %d visible outages, want nine in ten", found, visible)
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
