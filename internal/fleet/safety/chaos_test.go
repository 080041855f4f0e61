package safety

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

var seeds = flag.Uint64("seeds", 8, "how many fleets the chaos test plays")

// chaos does one harm to the fleet, or mends one.
func (r *rig) chaos(random *rand.Rand, probes []*probe) {
	at := random.IntN(len(probes))
	p := probes[at]
	switch random.IntN(16) {
	case 0:
		r.nats.Cut(p.name)
	case 1:
		r.nats.Hang(p.name)
	case 2:
		r.nats.LoseAnswers(p.name)
	case 3:
		probes[at] = p.restart().monitor()
	case 4:
		if random.IntN(4) == 0 {
			r.nats.Wipe()
		}
	default:
		r.nats.Mend(p.name)
	}
}

func (r *rig) mendAll(probes []*probe) {
	for _, p := range probes {
		r.nats.Mend(p.name)
	}
}

// The bound: one order, and one more only for a holder that stays missing for five minutes.
func TestChaosKeepsTheBounds(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withFleet(t, func(t *testing.T, r *rig) {
				random := rand.New(rand.NewPCG(seed, 20))
				r.shop.takes = 1200 * time.Millisecond // so that faults often meet a run
				specs := append(checkouts(2, seed%2 == 0), cart([]string{"SHOP_PASSWORD", "SHOP_TOKEN"}[seed/2%2]))
				probes := monitorAll(r.startAll(specs...))
				ignoresAt := random.IntN(12)
				for step := range 25 {
					time.Sleep(time.Duration(1+random.IntN(7000)) * time.Millisecond)
					r.shop.with(func() { r.shop.ignoresMarker = step >= ignoresAt })
					r.chaos(random, probes)
				}
				r.mendAll(probes)
				if orders := r.shop.orderCount(); orders > 1 {
					t.Errorf("%d orders within five minutes", orders)
				}

				time.Sleep(missingFor + 2*time.Minute)
				since := time.Now()
				time.Sleep(20 * time.Second)
				// A probe that is killed between its order and the answer never learns of it.
				killed := len(r.all) - len(probes)
				r.shop.with(func() {
					if orders := len(r.shop.orders); orders < 1 || orders > 1+min(killed, 1) {
						t.Errorf("%d orders, after %d kills", orders, killed)
					}
					if r.shop.mostInFlight > 1 || r.shop.mostItems > 1 {
						t.Errorf("%d dry runs at once, and %d items in the cart", r.shop.mostInFlight, r.shop.mostItems)
					}
				})
				wantQuarantined(t, probes...)
				for _, p := range probes {
					if len(p.ends(checks.Pass, since)["cart"]) == 0 {
						_, err := p.run(2)
						t.Errorf("the cart has not come back at %s: %v", p.location, err)
					}
				}
			})
		})
	}
}
